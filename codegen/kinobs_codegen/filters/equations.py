"""The parts from which the filters build their kernels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from kinobs_codegen.filters.kernel import Argument, Kernel, Stage, matrix_argument
from kinobs_codegen.filters.transition import Step, Transition
from kinobs_codegen.mechanics.implicit import Smooth
from kinobs_codegen.symbolic.graphs import size
from kinobs_codegen.symbolic.vectors import stack

SMALL_STATES = 8
COSTLY_DYNAMICS = 1000


@dataclass(frozen=True, eq=False)
class FilterEquations:
    kernels: list[list[Kernel]]
    """Each as a list of alternatives that do the same."""
    sensor_pattern: NDArray[np.bool_]
    """Which entries of H the kernels write."""
    light_rows: list[bool]
    """The rows of F that a kernel of their own gives cheaply; empty if there is none."""


def has_costly_sensors(transition: Transition) -> bool:
    """A sensor of acceleration needs the dynamics. Where those are costly, it shares them with the prediction."""
    return transition.reduced.senses_acceleration and size(transition.reduced.rate.value) > COSTLY_DYNAMICS


def propagate_stages(
    vector: ca.SX, product: ca.SX, light: list[bool], purpose: str = "F times a vector."
) -> list[Stage]:
    given, rows = [Argument("vector", vector)], [row for row, is_light in enumerate(light) if is_light]
    stages = [Stage("propagate", purpose, given, [Argument("product", product)], 2 * vector.numel() - len(rows))]
    if rows:
        again = ca.SX.sym("again", vector.numel())
        results = Argument("product", ca.substitute(product[rows], vector, again), [f"product[{row}]" for row in rows])
        stages.append(
            Stage("propagate_light", "Its cheap rows alone.", [Argument("vector", again)], [results], len(rows))
        )
    return stages


def upper_argument(name: str, matrix: ca.SX, places: Sequence[tuple[int, int]] = ()) -> Argument:
    """The upper triangle of a covariance, column by column or in the order of `places`."""
    count, entries = matrix.size1(), ca.densify(matrix).nonzeros()
    places = places or [(row, column) for column in range(count) for row in range(column + 1)]
    return matrix_argument(name, places, stack(entries[row + count * column] for row, column in places))


def periodic_readings(transition: Transition) -> ca.SX:
    """The sensors' readings, less whole periods that come from counted turns: they would only cost digits."""
    reduced, readings = transition.reduced, []
    counts = [slot.symbol for slot in transition.slots if slot.is_count]
    for channel, reading in zip(reduced.system.channels, reduced.measurements.value.nonzeros(), strict=True):
        for count in counts if channel.period else ():
            slope = ca.densify(ca.jacobian(reading, count))
            if slope.is_constant() and not slope.is_zero():
                reading = ca.substitute(reading, count, ca.SX(0)) + _within_period(float(slope), count, channel.period)
        readings.append(reading)
    return stack(readings)


def _within_period(slope: float, count: ca.SX, period: float) -> ca.SX:
    """Behind a gear, a turn is only a part of the sensor's period."""
    is_whole = abs(math.remainder(slope, period)) < min(1e-9 * abs(slope), 1e-6 * period)
    return ca.SX(0) if is_whole else ca.remainder(slope * count, period)


def step_arguments(step: Step) -> list[Argument]:
    return [Argument("change", step.change), Argument("memory", step.memory), Argument("margins", step.margins)]


@dataclass(frozen=True, eq=False)
class Linear:
    """A function and its Jacobian at one state."""

    value: ca.SX
    matrix: ca.SX

    @property
    def pattern(self) -> NDArray[np.bool_]:
        return ca.DM(self.matrix.sparsity(), 1).full() > 0

    def argument(self, name: str, entries: ca.SX | None = None) -> Argument:
        places = list(zip(*self.matrix.sparsity().get_triplet(), strict=True))
        return matrix_argument(name, places, stack((self.matrix if entries is None else entries).nonzeros()))

    def with_entries(self, symbols: Sequence[ca.SX]) -> ca.SX:
        """The Jacobian as a later kernel reads it. Entries that are constant are built in."""
        pairs = zip(self.matrix.nonzeros(), symbols, strict=True)
        return ca.SX(self.matrix.sparsity(), stack(own if own.is_constant() else symbol for own, symbol in pairs))

    def variances(self) -> Kernel:
        """The diagonal of G P Gᵀ."""
        given = ca.SX.sym("g", self.matrix.sparsity())
        upper = ca.SX.sym("p", ca.Sparsity.upper(given.size2()))
        halved = upper - ca.diag(ca.diag(upper)) / 2
        rows = ca.vertsplit(self.with_entries(given.nonzeros())) if given.size1() else ()
        variances = stack(2 * (row @ (halved @ row.T)) for row in rows)
        inputs = [self.argument("gradients", given), upper_argument("p", upper)]
        stage = Stage("output_variances", "The outputs' variances.", inputs, [Argument("variances", variances)])
        return Kernel(stage.name, [stage])


def linearise(transition: Transition, state: ca.SX, *functions: Smooth) -> list[Linear]:
    joint = functions[0].beside(*functions[1:])
    edges = np.cumsum([0, *(function.value.numel() for function in functions)]).tolist()
    matrices = ca.vertsplit(transition.at(joint.jacobian, state), edges)
    return [
        Linear(transition.at(function.value, state), matrix if matrix.size1() else ca.SX(0, transition.size))
        for function, matrix in zip(functions, matrices, strict=True)
    ]
