"""The kernels that predict the state and the sensors, in the form that each family of filters needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from kinobs_codegen.filters.integrators import linear_step
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage, matrix_argument
from kinobs_codegen.filters.transition import Step, Transition
from kinobs_codegen.mechanics.implicit import Smooth
from kinobs_codegen.symbolic.vectors import stack

SMALL_STATES = 8
LIGHT_ENTRIES = 4


@dataclass(frozen=True, eq=False)
class FilterEquations:
    kernels: list[list[Kernel]]
    """Each as a list of alternatives that do the same."""
    sensor_pattern: NDArray[np.bool_]
    """Which entries of H the kernels write."""
    light_rows: list[bool]
    """The rows of F that a kernel of their own gives cheaply; empty if there is none."""


def linearised(transition: Transition, continuous: bool, once: bool) -> FilterEquations:
    """The EKF linearises the sensors at the prior and the dynamics at the posterior, unless it does both `once`, at
    the prior. So does the continuous EKF, whose correction enters the state equation as a forcing term."""
    prior, posterior, vector = (ca.SX.sym(name, transition.size) for name in ("prior", "posterior", "vector"))
    reduced, correction = transition.reduced, posterior - prior
    if once:
        rates, sensors, outputs = linearise(transition, prior, reduced.rate, reduced.measurements, reduced.outputs)
        jacobian, values = rates.matrix, outputs.value + outputs.matrix @ correction
    else:
        (sensors,), (rates, outputs) = (
            linearise(transition, prior, reduced.measurements),
            _linearise_step(transition, posterior),
        )
        jacobian, values = rates.matrix, outputs.value
    if continuous:
        # Spread over the step, the correction acts half a step late on average, so it is carried that far first.
        step = transition.advance(prior, jacobian, forcing=correction / transition.step + jacobian @ correction / 2)
        step = replace(step, change=step.change - correction)
    else:
        step = transition.advance(posterior, jacobian, linearised_at=prior if once else None)
    readings = [Argument("expected", transition.at(periodic_readings(transition), prior)), sensors.argument("jacobian")]
    results = [*step_arguments(step), Argument("outputs", values), outputs.argument("gradients")]
    stages = [
        Stage("sense", "What the sensors should read, and H.", [Argument("x", prior)], readings),
        Stage(
            "advance", "The outputs, and the change of the state over one step.", [Argument("x", posterior)], results
        ),
    ]
    products, light = transition.propagations(jacobian, vector), _light_rows(transition, jacobian)
    kernels = [Kernel("step", [*stages, *propagate_stages(vector, product, light)]) for product in products]
    return FilterEquations([kernels, [outputs.variances()]], sensors.pattern, light)


def _light_rows(transition: Transition, jacobian: ca.SX) -> list[bool]:
    """Those of a large F that read few states. Of F P Fᵀ, they need only meet each other."""
    if transition.size <= SMALL_STATES:
        return []
    entries, vector = ca.SX.sym("a", jacobian.sparsity()), ca.SX.sym("vector", transition.size)
    product = linear_step(transition.integrator, entries, vector, transition.step, transition.positions)
    light = [count <= LIGHT_ENTRIES for count in ca.DM(ca.jacobian_sparsity(product, vector), 1).full().sum(axis=1)]
    return [bool(each) for each in light] if any(light) else []


def _linearise_step(transition: Transition, state: ca.SX) -> list["Linear"]:
    """The rate and the outputs. Leapfrog's A is that of the pose in which it evaluates the dynamics."""
    reduced = transition.reduced
    if transition.integrator != "leapfrog":
        return linearise(transition, state, reduced.rate, reduced.outputs)
    (rates,) = linearise(transition, reduced.state, reduced.rate)
    return [
        replace(rates, matrix=transition.halfway(rates.matrix, state)),
        *linearise(transition, state, reduced.outputs),
    ]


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
        inputs = [self.argument("gradients", given), Linear(self.value, upper).argument("p")]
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
