"""A multirate EKF. P advances once in a covariance step of several steps, whose algebra is done here all at once."""

from dataclasses import dataclass, replace

import numpy as np

from kinobs.reference.filters.attitudes import restated
from kinobs.reference.filters.base import Belief, Given, Outcome, Place, ReferenceFilter, judge
from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.initialisation import LEAST_PRIOR, Initialiser, InitialStep
from kinobs.reference.filters.integrators import transition_matrix
from kinobs.reference.filters.kalman import shortest
from kinobs.reference.filters.monitor import Mask
from kinobs.reference.filters.setup import Setup
from kinobs_codegen.interface import Status
from kinobs_codegen.symbolic.vectors import Floats

SHARPEST = 1000


@dataclass(frozen=True)
class CovarianceStep:
    """What a covariance step starts with, and what it has gathered so far."""

    a: Floats
    """The Jacobian that the state's steps use."""
    h: Floats
    accepted: Floats
    places: tuple[Place, Place]
    """Where `a` and `h` were found."""
    corrections: Floats
    """What whole updates would have done to the state, since the weights of learning were set."""
    updated: Floats | None = None
    """P after the samples of the covariance step before."""
    flags: int = 0
    inputs: tuple[Floats, ...] = ()
    """Since the last covariance step began."""
    has_forecast: bool = False
    wants_inflation: bool = False
    step: int = 0


@dataclass(frozen=True)
class Opening:
    """As things stood when the covariance step began."""

    a: Floats
    h: Floats
    r: Floats
    accepted: Floats
    is_inflating: bool
    place: Place


@dataclass(frozen=True)
class MultirateBelief(Belief):
    """Its `p` holds for the whole covariance step."""

    current: CovarianceStep
    opening: Opening | None


class MultirateInitialiser(Initialiser):
    """P holds for a whole covariance step, so first samples only widen it, and there is no fit of the pose."""

    def _set_variance(self, now: InitialStep, i: int, measured: float) -> None:
        if now.p[i, i] < LEAST_PRIOR * measured:
            now.p = np.diag(np.diag(now.p))
            now.p[i, i] = LEAST_PRIOR * measured

    def _tested_variance(self, now: InitialStep, i: int) -> float:
        assert now.progress.kept
        return float(now.progress.kept[1][i])

    def _loses_correlations(self, now: InitialStep, i: int, variance: float) -> bool:
        return True

    def _is_too_precise(self, now: InitialStep, sensors: frozenset[int]) -> bool:
        return False


class Multirate(ReferenceFilter):
    initialiser_type = MultirateInitialiser

    def __init__(self, model: DiscreteModel, setup: Setup, steps: int, linearised: int, weighed: int) -> None:
        """Of the `steps`, the new A is in use after `linearised`, and new weights of learning after `weighed`."""
        super().__init__(model, setup)
        self._steps, self._linearised, self._weighed = steps, linearised, weighed

    def start(self) -> Belief:
        belief, states, sensors = super().start(), len(self.setup.initial), len(self.setup.r)
        place = belief.x, self.setup.rules.default_inputs, 0.0
        a = self.model.dynamics.rate_jacobian(*place)
        first = CovarianceStep(a, np.zeros((sensors, states)), np.zeros(sensors), (place, place), np.zeros(states))
        return MultirateBelief(**vars(belief), current=first, opening=None)

    def step(self, belief: Belief, given: Given) -> tuple[Outcome, Belief]:
        dynamics, learner, monitor = self.model.dynamics, self.learner, belief.monitor.copy()
        if inflations := monitor.begin(given.u, np.diag(belief.p)):
            belief = replace(belief, x=learner.forget(belief.learning, belief.x))
        belief, u, t = self._prepare(replace(belief, monitor=monitor), given), monitor.input, given.t
        assert isinstance(belief, MultirateBelief)
        now, opening, prior, p, learning = belief.current, belief.opening, belief.x, belief.p, belief.learning
        now = replace(now, inputs=(*now.inputs, u), wants_inflation=now.wants_inflation or inflations > 0)
        if not opening or not now.step:
            prior, jacobian = restated(prior, self.setup.attitudes)
            mean_input = np.mean(now.inputs, axis=0)
            monitor.rules = self.setup.rules_at(monitor.rules, prior, mean_input)
            now, opening = self._open(now, (prior, mean_input, t), monitor.noise)
            if jacobian is not None:
                p, h = jacobian @ p @ jacobian.T, now.h @ np.linalg.inv(jacobian)
                now = replace(now, a=opening.a, h=h, places=(opening.place,) * 2)
        x, innovations = prior, np.full((2, len(given.y)), np.nan)
        if now.has_forecast:
            innovation = shortest(given.y - dynamics.measure(prior, u, t), dynamics.periods)
            alone, sensors = np.diag(np.diag(now.h @ p @ now.h.T)), range(len(given.y))
            is_used = np.isin(sensors, judge(monitor, given, sensors, innovation, alone, opening.r, innovations))
            weights = np.maximum(opening.accepted - 1, 0) / 2 + is_used
            whole = _gain(p, now.h, opening.r, weights) @ (np.where(is_used, innovation, 0) / np.maximum(weights, 1))
            x, learning = learner.correct(learner.question(learning, monitor), prior, prior + whole)
            now = replace(now, accepted=now.accepted + is_used, corrections=now.corrections + whole)
        x_next = self.model.advance(x, u, t, now.a, about=prior)
        monitor.status |= given.pose_flags | now.flags
        places, p_next = now.places, p
        if now.step == self._linearised:
            now = replace(now, a=opening.a, places=(opening.place, places[1]))
        if now.step == self._weighed:
            updated = p - _gain(p, now.h, opening.r, opening.accepted) @ now.h @ p
            partial = learner.withhold(learning, p, (updated + updated.T) / 2)
            signs = self.setup.conditions(*opening.place[:2])
            learning = learner.weigh(learning, monitor, now.corrections, p, updated, signs)
            now = replace(now, updated=partial, corrections=np.zeros(len(x)))
        now = replace(now, step=(now.step + 1) % self._steps)
        if not now.step:
            assert now.updated is not None
            span = self._steps * self.model.step
            f = split_step_transition(opening.a, span, dynamics.positions)
            scales = belief.scales * monitor.process_scales * self.setup.noise_factors(*opening.place[:2])
            p_next = learner.add_noise(learning, f @ now.updated @ f.T, self.setup.process_noise(span, scales))
            now = replace(
                now, h=opening.h, has_forecast=True, places=(opening.place,) * 2, flags=self.unbounded(p_next)
            )
            p_next = self._inflate(self._cap(p_next), opening.is_inflating)
        if monitor.end(np.diag(p_next)):
            now, x_next = replace(now, wants_inflation=True), learner.forget(learning, x_next, monitor.is_newly_lost)
        status = monitor.status | Status.PARAMETER_LIMIT * learner.is_at_limit(learning, x_next)
        after = replace(belief, x=x_next, p=p_next, learning=learning, current=now, opening=opening)
        return Outcome(x, p, status, innovations, (prior, u, t), places), after

    def _prepare(self, belief: Belief, given: Given) -> Belief:
        """A change of P begins a new covariance step, which has no forecast, and of A only the kinematic rows."""
        after = super()._prepare(belief, given)
        assert isinstance(after, MultirateBelief)
        if np.array_equal(after.p, belief.p) and after.progress.restarts == belief.progress.restarts:
            return after
        now = after.current
        a = now.a * _is_kinematic(now.a, self.model.dynamics.positions)[:, None]
        return replace(after, current=CovarianceStep(a, now.h, 0 * now.accepted, now.places, 0 * now.corrections))

    def transition_jacobian(self, a: Floats) -> Floats:
        """The filter has no F for a single step, so its probe gives that of Euler's method."""
        return transition_matrix("euler", a, self.model.step, self.model.dynamics.positions)

    def resumed(self, belief: Belief, x: Floats, p: Floats) -> Belief:
        """In the course of a covariance step, the C's covariance is not whole."""
        assert isinstance(belief, MultirateBelief)
        return replace(belief, x=x) if belief.current.step else super().resumed(belief, x, p)

    def _open(self, now: CovarianceStep, place: Place, r: Floats) -> tuple[CovarianceStep, Opening]:
        jacobians = self.model.dynamics.rate_jacobian(*place), self.model.dynamics.measure_jacobian(*place)
        opening = Opening(*jacobians, r, now.accepted, now.wants_inflation, place)
        return replace(now, accepted=np.zeros(len(r)), wants_inflation=False, inputs=()), opening


def _gain(p: Floats, h: Floats, r: Floats, weights: Floats) -> Floats:
    """Each sensor counts as `weights` samples."""
    s, gain, counted = h @ p @ h.T, np.zeros_like(h.T), weights > 0
    noise = np.maximum(r[counted] / weights[counted], np.diag(s)[counted] / SHARPEST)
    gain[:, counted] = np.linalg.solve(s[np.ix_(counted, counted)] + np.diag(noise), h[counted] @ p).T
    return gain


def _is_kinematic(a: Floats, positions: int) -> Mask:
    """The positions whose rates are speeds."""
    nearest = np.eye(len(a))[np.abs(a).argmax(axis=1)]
    return np.asarray((np.arange(len(a)) < positions) & (np.abs(a - nearest).max(axis=1) < 1e-12))


def split_step_transition(a: Floats, span: float, positions: int) -> Floats:
    """Strang splitting: half a step of the positions whose rates are speeds, a step of all else, and another half."""
    unit, is_kinematic = np.eye(len(a)), _is_kinematic(a, positions)
    fading = np.maximum(-span * np.diag(a), 0)
    effective_step = np.where(is_kinematic, 0, span * (1 + fading / 2) / (1 + fading + fading**2 / 2))
    half = unit + span / 2 * is_kinematic[:, None] * a
    return np.asarray(half @ (unit + effective_step[:, None] * a) @ half, float)
