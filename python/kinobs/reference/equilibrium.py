"""Finds rest or steady motion."""

import numpy as np
from numpy.typing import NDArray

from kinobs.reference.reduced import Reduced
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.symbolic.vectors import Floats, entries

MAX_ITERATIONS = 80
MAX_MOVE = 0.3
"""Radians by which a position may change in one iteration."""
BALANCED = 1e-11
STALLED = 1e-6
"""A step that removes no more than this share of the imbalance shows that the free states cannot remove it."""
NEGLIGIBLE = 1e-9
Mask = NDArray[np.bool_]


class Balance:
    """The dynamics at t = 0 with the inputs at their defaults, over the states that matter to them.

    Left out are constant states, and cyclic positions: those that no force depends on, such as a wheel's angle.
    In steady motion they alone keep changing.
    """

    def __init__(self, reduced: Reduced, start: Floats) -> None:
        self._reduced, self._start, system = reduced, start, reduced.system
        self._givens = values_of(system.inputs), values_of(system.parameters), 0.0
        self._positions = len(reduced.freedoms.positions)
        reduced.require_mass(start, *self._givens)
        self.active = ~self._cyclic()
        biases = {channel.bias_name for channel in system.channels}
        for name, rate in zip(system.states, entries(reduced.equations.state_rates), strict=True):
            self.active[reduced.names.index(name)] = not rate.is_zero() and name not in biases

    def jacobian(self, x: Floats) -> Floats:
        return self._reduced.rate_jacobian(x, *self._givens)[np.ix_(self.active, self.active)]

    def solve(self) -> Floats:
        """Near the start, or else the drawn pose. The speed of a cyclic position stays as given, if it can."""
        drawn = np.concatenate([self._reduced.drawn[: self._positions], self._start[self._positions :]])
        for free in (self.active & ~self._cruising(), self.active):
            for guess in (self._start, drawn):
                if (x := self._newton(guess.copy(), free)) is not None:
                    return x
        rates = self.active * np.abs(self._reduced.rate(self._start, *self._givens)) / self._reduced.scales
        name = self._reduced.names[rates.argmax()]
        raise KinobsError(f"there is no rest or steady motion near the start: '{name}' keeps changing", "start")

    def _cyclic(self) -> Mask:
        scales = self._reduced.scales
        scaled = np.abs(self._jacobian_nearby()) * scales / scales[:, None]
        matters = scaled > NEGLIGIBLE * np.maximum(scaled.max(axis=1, keepdims=True, initial=0), 1)
        cyclic = np.arange(len(scales)) < self._positions
        for _ in range(self._positions):
            cyclic &= ~matters[~cyclic].any(axis=0)
        return cyclic

    def _jacobian_nearby(self) -> Floats:
        """Away from the start, whose symmetry may hide a dependence."""
        nudge = 0.01 * self._reduced.scales * np.random.default_rng(0).uniform(0.5, 1, len(self._start))
        try:
            return self._reduced.rate_jacobian(self._start + nudge, *self._givens)
        except KinobsError:
            return self._reduced.rate_jacobian(self._start - nudge, *self._givens)

    def _cruising(self) -> Mask:
        freedoms, cruising = self._reduced.freedoms, np.zeros_like(self.active)
        for index, name in enumerate(freedoms.moving, self._positions):
            cruising[index] = self._start[index] != 0 and not self.active[freedoms.positions.index(name)]
        return cruising

    def _newton(self, x: Floats, free: Mask) -> Floats | None:
        """Steps of least norm, since an equilibrium may be one of a family."""
        scales = self._reduced.scales
        for _ in range(MAX_ITERATIONS):
            try:
                rate, jacobian = self._reduced.rate(x, *self._givens)[self.active], self.jacobian(x)
            except KinobsError:
                return None
            if not (np.isfinite(rate).all() and np.isfinite(jacobian).all()):
                return None
            scaled = jacobian * scales[self.active]
            sizes = np.maximum(np.abs(scaled).max(axis=1, initial=0), scales[self.active])
            if np.abs(rate / sizes).max(initial=0) < BALANCED:
                return x
            step, matrix, wanted = np.zeros_like(x), scaled[:, free[self.active]] / sizes[:, None], -rate / sizes
            step[free] = np.linalg.lstsq(matrix, wanted, rcond=1e-11)[0]
            if np.linalg.norm(matrix @ step[free]) < STALLED * np.linalg.norm(wanted):
                return None
            x += scales * step / max(1, np.abs(step[: self._positions]).max(initial=0) / MAX_MOVE)
        return None
