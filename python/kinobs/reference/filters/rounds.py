"""An EKF whose covariance advances once in a round of steps, with each round's algebra done all at once."""

from dataclasses import dataclass, replace

import numpy as np

from kinobs.reference.filters.kalman import Kalman, shortest
from kinobs.reference.filters.twin import Belief, Outcome, Place, Setup, Twin
from kinobs_codegen.interface import Status
from kinobs_codegen.vectors import Floats

SHARPEST = 1000


@dataclass(frozen=True)
class Round:
    """What a round starts with, and what it has gathered so far."""

    a: Floats
    """The Jacobian that the state's steps use."""
    h: Floats
    heard: Floats
    places: tuple[Place, Place]
    """Where `a` and `h` were found."""
    inputs: tuple[Floats, ...] = ()
    """Since the last round began."""
    has_forecast: bool = False
    wants_doubt: bool = False
    step: int = 0


@dataclass(frozen=True)
class Opening:
    """As things stood when the round began."""

    a: Floats
    h: Floats
    r: Floats
    heard: Floats
    is_doubted: bool
    place: Place


@dataclass(frozen=True)
class RoundBelief(Belief):
    """Its `p` holds for the whole round."""

    round: Round
    opening: Opening | None


class RoundTwin(Twin):
    def __init__(self, kalman: Kalman, setup: Setup, steps: int, linearised: int, inputs: Floats) -> None:
        """The new A is in use after the step `linearised` of each round. The first is for these `inputs`."""
        super().__init__(kalman, setup)
        self._steps, self._linearised, self._inputs = steps, linearised, inputs

    def start(self) -> Belief:
        states, sensors = len(self.setup.initial), len(self.setup.r)
        place = self.setup.initial, self._inputs, 0.0
        a = self.kalman.dynamics.rate_jacobian(*place)
        first = Round(a, np.zeros((sensors, states)), np.zeros(sensors), (place, place))
        return RoundBelief(**vars(super().start()), round=first, opening=None)

    def step(self, belief: Belief, u: Floats, y: Floats, fresh: np.ndarray, t: float) -> tuple[Outcome, Belief]:
        dynamics, available = self.kalman.dynamics, np.flatnonzero(fresh & np.isfinite(y)).tolist()
        before, belief = belief, self._seed(belief, u, y, available, t)
        assert isinstance(belief, RoundBelief)
        now, opening, prior, p = belief.round, belief.opening, belief.x, belief.p
        now = replace(now, inputs=(*now.inputs, u))
        if not opening or not now.step:
            place, r = (prior, np.mean(now.inputs, axis=0), t), self.setup.r * self.setup.softening(t) ** 2
            slopes = dynamics.rate_jacobian(*place), dynamics.measure_jacobian(*place)
            opening = Opening(*slopes, r, now.heard, now.wants_doubt, place)
            now = replace(now, heard=np.zeros(len(y)), wants_doubt=False, inputs=())
        available = available if now.has_forecast else []
        innovation = shortest(y - dynamics.measure(prior, u, t), dynamics.periods)
        alone = np.diag(np.diag(now.h @ p @ now.h.T))
        used, judged = self._gate(belief, alone, innovation, opening.r, available)
        is_used = np.isin(np.arange(len(y)), used)
        weights = np.maximum(opening.heard - 1, 0) / 2 + is_used
        x = prior + _gain(p, now.h, opening.r, weights) @ (np.where(is_used, innovation, 0) / np.maximum(weights, 1))
        x_next = self.kalman.advance(x, u, t, now.a, about=prior)
        places, p_next = now.places, p
        if now.step == self._linearised:
            now = replace(now, a=opening.a, places=(opening.place, places[1]))
        now = replace(now, heard=now.heard + is_used, step=(now.step + 1) % self._steps)
        if not now.step:
            p_next = self._next_covariance(p, now.h, opening)
            now = replace(now, h=opening.h, has_forecast=True, places=(opening.place, opening.place))
        status = Status.REJECTED_SAMPLE * (len(used) < len(available))
        levels, strikes = judged.levels, judged.strikes
        if strikes.max() >= self.setup.lost_steps:
            now, levels, strikes = replace(now, wants_doubt=True), np.ones(len(y)), np.zeros(len(y))
            status |= Status.DIVERGED
        after = replace(belief, x=x_next, p=p_next, levels=levels, strikes=strikes, round=now, opening=opening)
        return Outcome(before, x, p, status, prior, places), after

    def resumed(self, belief: Belief, x: Floats, p: Floats) -> Belief:
        """In the course of a round, the C's covariance is not whole."""
        assert isinstance(belief, RoundBelief)
        return replace(belief, x=x) if belief.round.step else super().resumed(belief, x, p)

    def _next_covariance(self, p: Floats, h: Floats, opening: Opening) -> Floats:
        span = self._steps * self.kalman.step
        p = p - _gain(p, h, opening.r, opening.heard) @ h @ p
        f = round_transition(opening.a, span, self.kalman.dynamics.positions)
        p = self._cap(f @ (p + p.T) @ f.T / 2 + self.process_noise(np.ones(len(p)), self._steps))
        return p + np.diag(self.setup.doubts) * opening.is_doubted


def _gain(p: Floats, h: Floats, r: Floats, weights: Floats) -> Floats:
    """Each sensor counts as `weights` samples."""
    s, gain, counted = h @ p @ h.T, np.zeros_like(h.T), weights > 0
    noise = np.maximum(r[counted] / weights[counted], np.diag(s)[counted] / SHARPEST)
    gain[:, counted] = np.linalg.solve(s[np.ix_(counted, counted)] + np.diag(noise), h[counted] @ p).T
    return gain


def round_transition(a: Floats, span: float, positions: int) -> Floats:
    """Half a drift of the positions whose rates are speeds, a kick of all else, and another half."""
    unit = np.eye(len(a))
    nearest = unit[np.abs(a).argmax(axis=1)]
    drifts = (np.arange(len(a)) < positions) & (np.abs(a - nearest).max(axis=1) < 1e-12)
    fading = np.maximum(-span * np.diag(a), 0)
    reach = np.where(drifts, 0, span * (1 + fading / 2) / (1 + fading + fading**2 / 2))
    drift = unit + span / 2 * drifts[:, None] * a
    return np.asarray(drift @ (unit + reach[:, None] * a) @ drift, float)
