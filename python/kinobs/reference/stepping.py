"""Integrates the reduced dynamics to convergence, with the method that suits their stiffness."""

import math
from typing import Any

import numpy as np
from scipy.integrate import DOP853, RK45, Radau

from kinobs.reference.atlas import Atlas
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

# The local error that each method may estimate. The lower the order of its estimate, the more that overstates.
TOLERANCES = {DOP853: 1e-11, RK45: 1e-9, Radau: 1e-7}
HELD_TOLERANCE = 1e-9
STIFF, MILD = 6.0, 0.1
"""The fastest eigenvalue times the sampling step: where explicit methods crawl, and where one step is enough."""
STEPS_BETWEEN_REVIEWS = 200
MAX_STEPS_PER_SAMPLE = 20_000
MAX_SAMPLES_PER_STEP = 10
"""So that a system at rest does not step over a short bump."""


class Stepper:
    """Moves x forward in time. It changes the atlas's chart only when asked for a later time."""

    def __init__(self, atlas: Atlas, p: Floats, *, inputs_change: bool) -> None:
        self._atlas, self._p, self._inputs_change = atlas, p, inputs_change
        self._system = atlas.chart.reduced.system
        self._solver: Any = None
        self._method: Any = None
        self._jacobian: Floats | None = None
        self._steps = 0

    def start(self, x: Floats, u: Floats, t: float, until: float) -> None:
        """Hold the inputs at u from t to `until`."""
        self._u, self._until = u, until
        self._restart(x, t)

    def advance(self, t: float) -> Floats:
        for _ in range(MAX_STEPS_PER_SAMPLE):
            if self._solver.t >= t:
                return self._solver.y if self._solver.t == t else self._interpolant()(t)
            self._step()
        raise self._stuck()

    def _step(self) -> None:
        solver, self._steps = self._solver, self._steps + 1
        if (x := self._atlas.review(solver.y, self._u, self._p, solver.t)) is not None:
            self._method = None
            self._restart(x, solver.t)
        elif self._steps % STEPS_BETWEEN_REVIEWS == 0:
            self._method = None
            self._restart(solver.y, solver.t)
        self._dense = None
        with np.errstate(all="ignore"):
            self._solver.step()
        if self._solver.status == "failed":
            raise self._stuck()

    def _interpolant(self) -> Any:
        self._dense = self._dense or self._solver.dense_output()
        return self._dense

    def _restart(self, x: Floats, t: float) -> None:
        if self._method is None:
            self._choose_method(x, t)
        span, step = self._until - t, self._system.step
        stride = span / math.ceil(span / (self._solver.h_abs if self._solver else step / 10))
        tolerance = max(TOLERANCES[self._method], HELD_TOLERANCE * self._inputs_change)
        settings = {"rtol": tolerance / 10, "atol": tolerance * self._scales, "max_step": MAX_SAMPLES_PER_STEP * step}
        if self._method is Radau:
            self._is_jacobian_spare, settings["jac"] = True, self._jacobian_for_solver
        self._solver = self._method(self._rate, t, x, self._until, first_step=stride, **settings)

    def _choose_method(self, x: Floats, t: float) -> None:
        reduced = self._atlas.chart.reduced
        self._scales = reduced.scales
        if not np.isfinite(reduced.rate(x, self._u, self._p, t)).all():
            raise KinobsError(f"a force or a state's rate is not a finite number at t = {t:.6g} s")
        self._jacobian = self._differences(t, x)
        stiffness = np.abs(np.linalg.eigvals(self._jacobian)).max(initial=0) * self._system.step
        self._method = Radau if stiffness > STIFF else RK45 if self._inputs_change and stiffness < MILD else DOP853

    def _jacobian_for_solver(self, t: float, x: Floats) -> Floats | None:
        """A new solver gets the last Jacobian, and asks again if that converges badly."""
        if not self._is_jacobian_spare:
            self._jacobian = self._differences(t, x)
        self._is_jacobian_spare = False
        return self._jacobian

    def _differences(self, t: float, x: Floats) -> Floats:
        rate, nudges = self._rate(t, x), 1e-7 * self._scales
        columns = np.array([self._rate(t, x + nudge) - rate for nudge in np.diag(nudges)]).reshape(len(x), len(x))
        return np.nan_to_num(columns.T / nudges, posinf=0, neginf=0)

    def _rate(self, t: float, x: Floats) -> Floats:
        try:
            return self._atlas.chart.reduced.rate(x, self._u, self._p, t)
        except KinobsError:  # a trial step went too far, and the solver will shorten it
            return np.full(len(x), np.nan)

    def _stuck(self) -> KinobsError:
        return KinobsError(
            f"the motion cannot be followed past t = {self._solver.t:.6g} s: "
            "the mechanism locks there, or a force chatters or grows without bound"
        )
