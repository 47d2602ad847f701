"""A model in discrete time: its dynamics, with an integrator and a step."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kinobs.reference.filters.integrators import NEEDS_JACOBIAN, integrate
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


@dataclass(frozen=True)
class DiscreteModel:
    dynamics: Dynamics
    integrator: str
    step: float
    ranges: tuple[Floats | float, Floats | float] = (-np.inf, np.inf)
    """Of the states. The model is never evaluated at a sigma point outside them."""

    def within_ranges(self, x: Floats) -> Floats:
        return np.clip(x, *self.ranges)

    def integrator_jacobian(self, x: Floats, u: Floats, t: float) -> Floats | None:
        """A, if the integrator needs it."""
        return self.dynamics.rate_jacobian(x, u, t) if self.integrator in NEEDS_JACOBIAN else None

    def advance(
        self,
        x: Floats,
        u: Floats,
        t: float,
        a: Floats | None,
        forcing: Floats | float = 0.0,
        about: Floats | None = None,
    ) -> Floats:
        """The first rate follows from the linearisation, if that is `about` a nearby state."""
        if self.integrator == "taylor" and about is not None:
            start = self.dynamics.rate(about, u, t + self.step / 2)
            return x + self.step * (start + np.asarray(a) @ (x + self.step / 2 * start - about))
        nearby = [] if about is None else [about]

        def rate(x: Floats, since: float) -> Floats:
            if nearby:
                near = nearby.pop()
                return self.dynamics.rate(near, u, t + since) + np.asarray(a) @ (x - near)
            return self.dynamics.rate(x, u, t + since) + forcing

        return integrate(self.integrator, rate, x, self.step, self.dynamics.positions, a)
