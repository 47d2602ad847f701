"""What the arrays of the kernels hold, and the model's quantities at a few random points, for the comments in the C."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import casadi as ca
import numpy as np

from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.ekf import Ekf
from kinobs_codegen.filters.joint_sigma_point import JointSigmaPoint
from kinobs_codegen.filters.multirate import Multirate
from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.symbolic.recognition import POINTS, UNKNOWN, Quantities
from kinobs_codegen.symbolic.vectors import Floats, stack

LEAST_SPREAD = 0.1
"""Of the random points: in SI units, or as a share of a larger value."""


@dataclass(frozen=True, eq=False)
class Array:
    meaning: str
    shape: tuple[int, ...]
    labels: Sequence[str]
    """Row by row."""
    symbols: Sequence[ca.SX] = ()
    """The model's own, if the entries stand for such."""

    def indices(self, name: str) -> dict[str, int]:
        """Of the labels, by each entry's place in C."""
        places = product(*([f"[{index}]" for index in range(size)] for size in self.shape))
        return {name + "".join(place): index for index, place in enumerate(places)}


@dataclass(frozen=True, eq=False)
class Legend:
    arrays: Mapping[str, Array] = field(default_factory=dict)
    """By an argument's name, or by "stage.argument" where that stage gives it another meaning."""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Of each fitted map, by its name."""
    samples: Mapping[int, Floats] = field(default_factory=dict)
    """The values of the model's symbols at the points, by their hashes."""
    quantities: Quantities = field(default_factory=lambda: Quantities([], np.empty((0, POINTS))))

    def array(self, stage: str, argument: str) -> Array | None:
        return self.arrays.get(f"{stage}.{argument}", self.arrays.get(argument))


def vector(meaning: str, names: Sequence[str], label: str = "{}", symbols: Sequence[ca.SX] = ()) -> Array:
    return Array(meaning, (len(names),), [label.format(name) for name in names], symbols)


def _matrix(meaning: str, rows: Sequence[str], columns: Sequence[str], label: str = "d({})/d({})") -> Array:
    return Array(meaning, (len(rows), len(columns)), [label.format(*pair) for pair in product(rows, columns)])


def legend_of(design: Design) -> Legend:
    samples = _samples(design)
    columns = {table.name: table.columns for table in design.reduced.tables}
    arrays = _common_arrays(design) | dict(_arrays_of_the_filter(design))
    return Legend(arrays, columns, samples, _quantities(design, samples))


def _common_arrays(design: Design) -> dict[str, Array]:
    system, states, outputs = design.system, design.reduced.names, list(design.outputs)
    sensors, slots = [channel.name for channel in system.channels], design.transition.memory.nonzeros()
    inputs = [source.symbol for source in system.inputs.values()]
    return {
        "x": vector("the state", states, symbols=design.reduced.state.nonzeros()),
        "input": vector("the inputs", list(system.inputs), symbols=inputs),
        "time": vector("the time", ["t"], symbols=[system.time]),
        "memory": vector("whole turns, offsets and the loops' last pose", list(map(str, slots)), symbols=slots),
        "change": vector("the change of the state over the step", states, "change of {}"),
        "margins": vector(
            "below zero when out of range or nearly singular", ["the ranges", "the loops"], "margin of {}"
        ),
        "expected": vector("what the sensors should read", sensors),
        "readings": vector("what the sensors read", sensors),
        "jacobian": _matrix("H", sensors, states),
        "outputs": vector("the outputs", outputs),
        "gradients": _matrix("G, the Jacobian of the outputs", outputs, states),
        "vector": vector("a small change of the state", states, "d({})"),
        "product": vector("that change, propagated", states, "propagated d({})"),
        "p": _matrix("P", states, states, "cov({}, {})"),
        "next": _matrix("the propagated P", states, states, "propagated cov({}, {})"),
        "excess": vector("zero unless there are whole turns or offsets to count", ["their sum of squares"]),
        "variances": vector("the diagonal of R", sensors, "var({})"),
        "output_variances.variances": vector("the diagonal of G P G'", outputs, "var({})"),
        "initial": vector("the initial state", states, "initial {}"),
        "spreads.variances": vector("the initial diagonal of P", states, "initial var({})"),
        "inflations": vector("the covariance inflation", states, "inflation of var({})"),
        "caps": vector("the largest diagonal of P", states, "largest var({})"),
        "whole": vector("the state with its whole turns and offsets", states, "whole {}"),
        "margin": vector("below zero when an attitude must be restated", ["margin of the attitudes"]),
        "before": _matrix("P before it is restated", states, states, "cov({}, {})"),
        "restated": vector("the restated state", states, "restated {}"),
        "restate.jacobian": _matrix("its Jacobian", states, states, "d(restated {})/d({})"),
    }


def _arrays_of_the_filter(design: Design) -> Iterator[tuple[str, Array]]:
    """Those that hold only some of the sensors, or have an order of their own."""
    states, sensors = design.reduced.names, [channel.name for channel in design.system.channels]

    def readings(stage: str, channels: Sequence[int]) -> Iterator[tuple[str, Array]]:
        names = [sensors[channel] for channel in channels]
        yield f"{stage}.expected", vector("what these sensors should read", names)
        yield f"{stage}.jacobian", _matrix("their rows of H", names, states)

    if fit := design.initialisation.fit:
        yield from readings("read_at_rest", [sensor.channel for sensor in fit.sensors])
    if isinstance(kalman := design.filter, JointSigmaPoint):
        yield from readings("sense", kalman.linear_sensors)
        yield from readings("advance", kalman.other_sensors)
        order = kalman.levels.order
        names, symbols = [states[index] for index in order], design.reduced.state[order].nonzeros()
        for stage in ("advance", *(f"level{level}" for level in range(len(kalman.levels.ends)))):
            yield f"{stage}.x", vector("a sigma point, in the order of ko_order", names, symbols=symbols)
        yield "advance.change", vector("its change over the step, in the same order", names, "change of {}")
    if isinstance(kalman, Ekf) and (heavy := kalman.heavy_rows):
        rows = [f"next {states[row]}" for row in heavy.rows]
        labels = [f"d({row})/d({states[column]})" for column in heavy.columns for row in rows]
        yield "heavy", vector("G, the heavy rows of F, column by column", labels)
        yield "products", vector("P G', then G P G'", [f"cov({a}, {b})" for a, b in product([*states, *rows], rows)])
    if isinstance(kalman, Multirate):
        labels = [
            f"d({rows[row]})/d({states[column]})"
            for rows, matrix in zip((_rates(design), sensors, list(design.outputs)), kalman.block_rows, strict=True)
            for block in matrix
            for column, row in product(block.columns, block.rows)
        ]
        diagonal = [f"d({states[row]}')/d({states[row]})" for row in kalman.diagonal]
        yield "diagonal", vector("the entries of A's diagonal rows", diagonal)
        yield "correction", vector("the posterior less the prior", states, "correction of {}")
        yield "way", vector("the way from the prior to where the rates are wanted", states, "way of {}")
        yield "rates", vector("A times that way", states, "change of {}'")
        yield "shifts", vector("G times the correction", list(design.outputs), "change of {}")
        labels += diagonal + [f"effective step of {name}" for name in states]
        yield (
            "jacobians",
            vector("A, H and G in block-sparse rows, A's diagonal rows, then the effective steps", labels),
        )


def _rates(design: Design) -> list[str]:
    return [f"{name}'" for name in design.reduced.names]


def _samples(design: Design) -> dict[int, Floats]:
    """The state and the inputs vary about their start. Parameters, the memory and the time keep their defaults."""
    reduced, system, random = design.reduced, design.system, np.random.default_rng(0)

    def around(value: float, std: float = 0.0) -> Floats:
        return value + max(std, LEAST_SPREAD * max(abs(value), 1)) * random.standard_normal(POINTS)

    pairs = [(system.time, np.zeros(POINTS)), *((slot.symbol, np.full(POINTS, slot.drawn)) for slot in reduced.memory)]
    pairs += [(each.symbol, np.full(POINTS, each.value)) for each in system.parameters.values()]
    pairs += [(each.symbol, around(each.value)) for each in system.inputs.values()]
    for symbol, element in zip(reduced.state.nonzeros(), design.settings.elements, strict=True):
        ends = system.states[element.name].range if element.name in system.states else (-np.inf, np.inf)
        pairs.append((symbol, np.clip(around(element.initial, element.std), *ends)))
    return {symbol.element_hash(): values for symbol, values in pairs}


def _quantities(design: Design, samples: Mapping[int, Floats]) -> Quantities:
    reduced, sensors = design.reduced, [channel.name for channel in design.system.channels]

    def at_points(symbols: ca.SX) -> Floats:
        return np.reshape([samples.get(each.element_hash(), UNKNOWN) for each in symbols.nonzeros()], (-1, POINTS))

    names, column = reduced.quantities()
    names += [*sensors, *design.outputs, *_rates(design)]
    column = stack([column, reduced.measurements.value, reduced.outputs.value, reduced.rate.value])
    symbols = stack(ca.symvar(column))
    values = ca.Function("quantities", [symbols], [column]).map(POINTS)(at_points(symbols)).full()
    if design.filter.needs_jacobian:
        evaluator = Evaluator(reduced)
        points = zip(at_points(reduced.state).T, at_points(evaluator.context_symbols).T, strict=True)
        jacobian = evaluator.jacobian(reduced.rate)
        matrices = [jacobian(state, evaluator.drawn_memory, context).ravel() for state, context in points]
        names += _matrix("A", _rates(design), reduced.names).labels
        values = np.vstack([values, np.transpose(matrices)])
    return Quantities(names, values)
