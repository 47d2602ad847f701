"""The extended Kalman filter."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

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
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.filters.propagation import Form, HeavyRows, Propagation, cheapest_form
from kinobs_codegen.filters.transition import Transition

FEWEST_PARKED = 4
"""With so many states, P and the dynamics no longer fit the registers together."""
MOST_PRINTED = 6000
"""Multiply-adds of F P Fᵀ that may be straight-line code."""
MOST_UNROLLED_UPDATE = 1500
"""Likewise, roughly, of the sensors' products with P."""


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
    def form(self) -> Form:
        """A small filter would gain little by the trapezoidal rule."""
        return cheapest_form(self.transition, [Form.SPLIT_STEP, Form.TRAPEZOID][: 1 + (not self.is_small)])

    @property
    def heavy_rows(self) -> HeavyRows | None:
        heavy = None if self._is_by_columns else self._propagation.heavy
        return heavy if heavy and heavy.rows else None

    @cached_property
    def equations(self) -> FilterEquations:
        (stages, _, sensors, outputs), propagation = self._step, self._propagation
        vector, light = ca.SX.sym("vector", self.transition.size), list[bool]()
        if self._is_by_columns:
            light = propagation.light_rows if any(propagation.light_rows) else []
            ending = propagate_stages(vector, propagation.staged(vector), light)
        else:  # the host's smoother and `verify` still multiply by vectors
            (for_host,) = propagate_stages(vector, ca.densify(propagation.last @ (propagation.first @ vector)), [])
            ending = [replace(for_host, calls=0), *propagation.stages()]
        kernels = [Kernel("step", [*stages, *ending])]
        return FilterEquations([kernels, [outputs.variances()]], sensors.pattern, light)

    def constants(self, is_small: bool, inlined: set[str]) -> Constants:
        heavy, pattern = self.heavy_rows, self.equations.sensor_pattern
        return {
            "BY_COLUMNS": self._is_by_columns,
            "LIGHT_ROWS": bool(self.equations.light_rows),
            "HEAVY_ROWS": len(heavy.rows) if heavy else 0,
            "HEAVY_COLUMNS": len(heavy.columns) if heavy else 0,
            "KNOWS_PATTERNS": bool((pattern.sum() + 4 * len(pattern)) * self.transition.size <= MOST_UNROLLED_UPDATE),
            "PREDICTS_IN_PLACE": not is_small,
            "PARKS": is_small and self.transition.size >= FEWEST_PARKED,
            "READS_PRIOR": is_small and not any(channel.oldest for channel in self.transition.reduced.system.channels),
        }

    def tables(self) -> list[ConstantArray]:
        light = ConstantArray("light_rows", "bool", self.equations.light_rows, "The rows of F that have few entries.")
        tables = [table for table in super().tables() if not (self.is_small and table.name == "sensor_pattern")]
        return [light] * bool(self.equations.light_rows) + tables

    @cached_property
    def _step(self) -> "_Step":
        return _step(self.transition, self.is_continuous, self.linearises_once)

    @cached_property
    def _propagation(self) -> Propagation:
        return Propagation(self.transition, self.form, self._step.jacobian)

    @cached_property
    def _is_by_columns(self) -> bool:
        return self.transition.size > SMALL_STATES and self._propagation.is_cheaper_by_columns(MOST_PRINTED)


class _Step(NamedTuple):
    stages: list[Stage]
    jacobian: ca.SX
    sensors: Linear
    outputs: Linear


def _step(transition: Transition, continuous: bool, once: bool) -> _Step:
    prior, posterior = (ca.SX.sym(name, transition.size) for name in ("prior", "posterior"))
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
    return _Step(stages, jacobian, sensors, outputs)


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
