"""The kernels that predict the state and the sensors, in the form that each family of filters needs."""

import math
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from kinobs_codegen.filters.integrators import IMPLICIT
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage, matrix_argument
from kinobs_codegen.filters.transition import Step, Transition
from kinobs_codegen.graphs import size
from kinobs_codegen.mechanics.implicit import Smooth
from kinobs_codegen.vectors import stack


@dataclass(frozen=True, eq=False)
class FilterEquations:
    kernels: list[list[Kernel]]
    """Each as a list of alternatives that do the same."""
    sensor_pattern: NDArray[np.bool_]
    output_pattern: NDArray[np.bool_]
    """Which entries of the Jacobians the kernels write."""


def linearised(transition: Transition, continuous: bool) -> FilterEquations:
    """The EKF linearises the sensors at the prior and the dynamics at the posterior. The continuous EKF does both at
    the prior, and its correction enters the state equation as a forcing term during the step."""
    prior, posterior, vector = (ca.SX.sym(name, transition.size) for name in ("prior", "posterior", "vector"))
    about, correction = prior if continuous else posterior, posterior - prior
    sensors = _Linear(transition, transition.reduced.measurements, prior)
    readings = transition.at(periodic_readings(transition), prior)
    outputs = _Linear(transition, transition.reduced.outputs, about)
    values = outputs.value + outputs.matrix @ correction if continuous else outputs.value
    sense = Stage(
        "sense",
        "What the sensors should read, and H.",
        [Argument("x", prior)],
        [Argument("expected", readings), sensors.argument("jacobian")],
    )
    kernels = []
    for jacobian in transition.rate_jacobians(about, halfway=not continuous):
        # Spread over the step, the correction acts half a step late on average, so it is carried that far first.
        forcing = correction / transition.step + jacobian @ correction / 2 if continuous else 0
        step = transition.advance(about, jacobian, forcing)
        step = replace(step, change=step.change - correction) if continuous else step
        results = [*_step_arguments(step), Argument("outputs", values), outputs.argument("gradients")]
        advance = Stage(
            "advance", "The outputs, and the change of the state over one step.", [Argument("x", posterior)], results
        )
        for product in transition.propagations(jacobian, vector):
            propagate = Stage(
                "propagate",
                "F times a vector.",
                [Argument("vector", vector)],
                [Argument("product", product)],
                calls=2 * transition.size,
            )
            kernels.append(Kernel("step", [sense, advance, propagate]))
    return FilterEquations([kernels], sensors.pattern, outputs.pattern)


def sampled(transition: Transition, points: int, poses: int) -> FilterEquations:
    """For sigma points. Those that differ from the centre only in speeds and states share the work of its pose."""
    centre, positions = ca.SX.sym("centre", transition.size), transition.positions
    point = ca.SX.sym("point", transition.size)
    pose, rest = Argument("x", point[:positions]), [f"x[{index}]" for index in range(positions, transition.size)]
    motion = Argument("x", stack(point.nonzeros()[positions:]), rest)
    outputs = _Linear(transition, transition.reduced.outputs, centre)
    is_implicit = transition.integrator in IMPLICIT
    jacobian = min(transition.rate_jacobians(centre, halfway=False), key=size) if is_implicit else ca.SX()
    readings = transition.at(periodic_readings(transition), point)
    sense = [
        Stage("sense_pose", "What the sensors need of a pose.", [pose], [], calls=poses),
        Stage("sense", "What the sensors should read.", [motion], [Argument("expected", readings)], calls=points),
    ]
    advance = [
        Stage(
            "report",
            "The outputs, and what all points share.",
            [Argument("x", centre)],
            [Argument("outputs", outputs.value), outputs.argument("gradients")],
        ),
        Stage("pose", "What a step needs of its first pose.", [pose], [], calls=poses),
        Stage(
            "advance",
            "The change of the state over one step.",
            [motion],
            _step_arguments(transition.advance(point, jacobian)),
            calls=points,
        ),
    ]
    return FilterEquations(
        [[Kernel("sense", sense)], [Kernel("step", advance)]], np.zeros((0, 0), bool), outputs.pattern
    )


def periodic_readings(transition: Transition) -> ca.SX:
    """The sensors' readings, less whole periods that come from counted turns: they would only cost digits."""
    reduced, readings = transition.reduced, []
    counts = [slot.symbol for slot in transition.slots if slot.is_count]
    for channel, reading in zip(reduced.system.channels, reduced.measurements.value.nonzeros(), strict=True):
        for count in counts if channel.period else ():
            if _grows_by_periods(reading, count, channel.period):
                reading = ca.substitute(reading, count, ca.SX(0))
        readings.append(reading)
    return stack(readings)


def _grows_by_periods(reading: ca.SX, count: ca.SX, period: float) -> bool:
    slope = ca.densify(ca.jacobian(reading, count))
    return slope.is_constant() and not slope.is_zero() and abs(math.remainder(float(slope) / period, 1)) < 1e-9


def _step_arguments(step: Step) -> list[Argument]:
    return [Argument("change", step.change), Argument("memory", step.memory), Argument("margins", step.margins)]


class _Linear:
    """A function and its Jacobian at one state."""

    def __init__(self, transition: Transition, function: Smooth, state: ca.SX) -> None:
        self.value = transition.at(function.value, state)
        self.matrix = transition.at(min(function.jacobians, key=size), state)
        self.pattern = ca.DM(self.matrix.sparsity(), 1).full() > 0

    def argument(self, name: str) -> Argument:
        places = list(zip(*self.matrix.sparsity().get_triplet(), strict=True))
        return matrix_argument(name, places, stack(self.matrix.nonzeros()))
