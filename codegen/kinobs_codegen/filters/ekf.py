"""The extended Kalman filter."""

from dataclasses import dataclass, replace
from functools import cached_property

import casadi as ca

from kinobs_codegen.filters.base import ConstantArray, Constants, KalmanFilter
from kinobs_codegen.filters.equations import (
    SMALL_STATES,
    FilterEquations,
    Linear,
    has_costly_sensors,
    linearise,
    periodic_readings,
    propagate_stages,
    step_arguments,
)
from kinobs_codegen.filters.integrators import linear_step
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage, matrix_argument
from kinobs_codegen.filters.transition import Transition

LIGHT_ENTRIES = 4
MOST_HELD = 14
"""Two rows of so many states fit an FPU's 32 registers."""
DENSE = 0.75


@dataclass(frozen=True, eq=False)
class Ekf(KalmanFilter):
    name = "ekf"
    is_continuous: bool = False
    """Then the correction enters the state equation as a forcing term."""

    @cached_property
    def linearises_once(self) -> bool:
        """At the prior. Otherwise the sensors are linearised there, and the dynamics at the posterior."""
        return self.is_continuous or has_costly_sensors(self.transition)

    @cached_property
    def linear_sensors(self) -> list[int]:
        return list(range(len(self.transition.reduced.system.channels)))

    @cached_property
    def equations(self) -> FilterEquations:
        return _equations(self.transition, self.is_continuous, self.linearises_once)

    def constants(self, is_small: bool, inlined: set[str]) -> Constants:
        is_dense = any(stage.name == "transition" for stage in self.equations.kernels[0][0].stages)
        return {"LIGHT_ROWS": bool(self.equations.light_rows), "DENSE_TRANSITION": is_dense, "PAIRED": is_dense}

    def tables(self) -> list[ConstantArray]:
        light = ConstantArray("light_rows", "bool", self.equations.light_rows, "The rows of F that have few entries.")
        return [light] * bool(self.equations.light_rows) + super().tables()


def _equations(transition: Transition, continuous: bool, once: bool) -> FilterEquations:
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
    if SMALL_STATES < transition.size <= MOST_HELD and not light:
        matrix = ca.jacobian(products[-1], vector)
        if matrix.nnz() >= DENSE * matrix.numel():
            places = [(row, column) for column in range(transition.size) for row in range(transition.size)]
            whole = Stage("transition", "F.", [], [matrix_argument("f", places, ca.vec(ca.densify(matrix)))])
            kernels = [Kernel("step", [*kernels[-1].stages, whole])]
    return FilterEquations([kernels, [outputs.variances()]], sensors.pattern, light)


def _light_rows(transition: Transition, jacobian: ca.SX) -> list[bool]:
    """Those of a large F that read few states. Of F P Fᵀ, they need only meet each other."""
    if transition.size <= SMALL_STATES:
        return []
    entries, vector = ca.SX.sym("a", jacobian.sparsity()), ca.SX.sym("vector", transition.size)
    product = linear_step(transition.integrator, entries, vector, transition.step, transition.positions)
    light = [count <= LIGHT_ENTRIES for count in ca.DM(ca.jacobian_sparsity(product, vector), 1).full().sum(axis=1)]
    return [bool(each) for each in light] if any(light) else []


def _linearise_step(transition: Transition, state: ca.SX) -> list[Linear]:
    """The rate and the outputs. Leapfrog's A is that of the pose in which it evaluates the dynamics."""
    reduced = transition.reduced
    if transition.integrator != "leapfrog":
        return linearise(transition, state, reduced.rate, reduced.outputs)
    (rates,) = linearise(transition, reduced.state, reduced.rate)
    return [
        replace(rates, matrix=transition.halfway(rates.matrix, state)),
        *linearise(transition, state, reduced.outputs),
    ]
