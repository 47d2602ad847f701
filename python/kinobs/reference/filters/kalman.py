"""Prediction and update for each filter, on any model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kinobs.reference.filters.integrators import NEEDS_JACOBIAN, drift, integrate, transition_matrix
from kinobs.reference.filters.transforms import transform
from kinobs_codegen.symbolic.vectors import Floats


class Dynamics(Protocol):
    """`rate` and `measure` take one state, or one in each row."""

    positions: int
    periods: Floats
    """Of the sensors; zero for none."""

    def rate(self, x: Floats, u: Floats, t: float) -> Floats: ...
    def measure(self, x: Floats, u: Floats, t: float) -> Floats: ...
    def rate_jacobian(self, x: Floats, u: Floats, t: float) -> Floats: ...
    def measure_jacobian(self, x: Floats, u: Floats, t: float) -> Floats: ...


def shortest(difference: Floats, periods: Floats) -> Floats:
    return difference - periods * np.round(difference / np.where(periods > 0, periods, np.inf))


@dataclass(frozen=True)
class Forecast:
    """The sensors' mean and covariance without their noise, and their covariance with the state."""

    mean: Floats
    covariance: Floats
    cross: Floats
    jacobian: Floats | None = None


@dataclass(frozen=True)
class Kalman:
    dynamics: Dynamics
    filter: str
    integrator: str
    step: float
    linearises_once: bool = False
    """Whether the EKF keeps its linearisation at the prior for the prediction, the first slope included."""
    drift: Floats | None = None
    """A linear map of the state, such that the step's sigma points lie along the Cholesky factor of the mapped P."""
    linear_sensors: list[int] | None = None
    """If one set of sigma points serves the sensors and the step: the sensors that are used before it is drawn."""
    ranges: tuple[Floats | float, Floats | float] = (-np.inf, np.inf)
    """Of the states. The model is never evaluated at a sigma point outside them."""

    @property
    def is_extended(self) -> bool:
        return self.filter in ("ekf", "cekf")

    def within_ranges(self, x: Floats) -> Floats:
        return np.clip(x, *self.ranges)

    def forecast(self, x: Floats, p: Floats, u: Floats, t: float) -> Forecast:
        if self.is_extended:
            return self.linear_forecast(x, p, u, t)
        return Forecast(*transform(self.filter, lambda points: self._measure(points, u, t), x, p))

    def linear_forecast(self, x: Floats, p: Floats, u: Floats, t: float) -> Forecast:
        h = self.dynamics.measure_jacobian(x, u, t)
        return Forecast(self.dynamics.measure(x, u, t), h @ p @ h.T, p @ h.T, h)

    def joint_forecast(self, x: Floats, p: Floats, u: Floats, t: float) -> tuple[Floats, Floats, Forecast]:
        """The state and the next one, less its process noise, as one Gaussian; and the sensors' forecast for that."""
        a, both = self._integrator_jacobian(x, u, t), 2 * len(x)

        def together(points: Floats) -> Floats:
            return np.hstack([points, self._advance_points(points, u, t, a), self._measure(points, u, t)])

        mean, joint = self._transform_mapped(together, x, p)
        return mean[:both], joint[:both, :both], Forecast(mean[both:], joint[both:, both:], joint[:both, both:])

    def _transform_mapped(self, function: Callable[[Floats], Floats], x: Floats, p: Floats) -> tuple[Floats, Floats]:
        d = np.eye(len(x)) if self.drift is None else self.drift
        back = np.linalg.inv(d).T
        return transform(self.filter, lambda points: function(points @ back), d @ x, d @ p @ d.T)[:2]

    def _advance_points(self, points: Floats, u: Floats, t: float, a: Floats | None) -> Floats:
        within = self.within_ranges(points)
        return self.advance(within, u, t, a) + (points - within)

    def _measure(self, points: Floats, u: Floats, t: float) -> Floats:
        values = self.dynamics.measure(self.within_ranges(points), u, t)
        return values[0] + shortest(values - values[0], self.dynamics.periods)

    def _integrator_jacobian(self, x: Floats, u: Floats, t: float) -> Floats | None:
        return self.dynamics.rate_jacobian(x, u, t) if self.integrator in NEEDS_JACOBIAN else None

    @staticmethod
    def update(
        x: Floats, p: Floats, forecast: Forecast, innovation: Floats, r: Floats, used: list[int]
    ) -> tuple[Floats, Floats]:
        """With all the `used` sensors at once. `r` is each sensor's variance."""
        s = (forecast.covariance + np.diag(r))[np.ix_(used, used)]
        gain = np.linalg.solve(s, forecast.cross[:, used].T).T
        if forecast.jacobian is None:
            p = p - gain @ s @ gain.T
        else:
            keep = np.eye(len(x)) - gain @ forecast.jacobian[used]
            p = keep @ p @ keep.T + (gain * r[used]) @ gain.T
        return x + gain @ innovation[used], (p + p.T) / 2

    def predict(self, prior: Floats, x: Floats, p: Floats, u: Floats, t: float) -> tuple[Floats, Floats]:
        """Without the process noise. The continuous filter sets out from `prior`, and reaches x by a forcing term."""
        if not self.is_extended:
            a = self._integrator_jacobian(x, u, t)
            return self._transform_mapped(lambda points: self._advance_points(points, u, t, a), x, p)
        about = prior if self.filter == "cekf" or self.linearises_once else x
        a = self.linearise(about, u, t)
        f = transition_matrix(self.integrator, a, self.step, self.dynamics.positions)
        if self.filter == "cekf":
            return self.advance(prior, u, t, a, (x - prior) / self.step + a @ (x - prior) / 2), f @ p @ f.T
        return self.advance(x, u, t, a, about=prior if self.linearises_once else None), f @ p @ f.T

    def linearise(self, x: Floats, u: Floats, t: float) -> Floats:
        if self.integrator == "leapfrog" and self.filter == "ekf" and not self.linearises_once:
            middle = drift(lambda x, _: self.dynamics.rate(x, u, t), x, self.step, self.dynamics.positions)
            return self.dynamics.rate_jacobian(middle, u, t + self.step / 2)
        return self.dynamics.rate_jacobian(x, u, t)

    def advance(
        self,
        x: Floats,
        u: Floats,
        t: float,
        a: Floats | None,
        forcing: Floats | float = 0.0,
        about: Floats | None = None,
    ) -> Floats:
        """The first slope follows from the linearisation, if that is `about` a nearby state."""
        if self.integrator == "taylor" and about is not None:
            slope = self.dynamics.rate(about, u, t + self.step / 2)
            return x + self.step * (slope + np.asarray(a) @ (x + self.step / 2 * slope - about))
        nearby = [] if about is None else [about]

        def rate(x: Floats, since: float) -> Floats:
            if nearby:
                near = nearby.pop()
                return self.dynamics.rate(near, u, t + since) + np.asarray(a) @ (x - near)
            return self.dynamics.rate(x, u, t + since) + forcing

        return integrate(self.integrator, rate, x, self.step, self.dynamics.positions, a)
