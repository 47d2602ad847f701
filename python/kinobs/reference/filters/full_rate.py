"""The step of a filter that advances its covariance in every step."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kinobs.reference.filters.base import Belief, Given, Outcome, ReferenceFilter, judge
from kinobs.reference.filters.kalman import Forecast, shortest, update
from kinobs.reference.filters.learning import Learning
from kinobs_codegen.interface import Status
from kinobs_codegen.symbolic.vectors import Floats


class Cycle(NamedTuple):
    """The posterior, and the prediction without its process noise."""

    x: Floats
    p: Floats
    learning: Learning
    x_next: Floats
    p_next: Floats
    centre: Floats
    """The state in which the outputs are found."""


class FullRate(ReferenceFilter):
    @abstractmethod
    def forecast(self, x: Floats, p: Floats, u: Floats, t: float) -> Forecast:
        """What the sensors should read."""

    @abstractmethod
    def predict(self, prior: Floats, x: Floats, p: Floats, u: Floats, t: float) -> tuple[Floats, Floats]:
        """The posterior x and p one step on, without the process noise."""

    def step(self, belief: Belief, given: Given) -> tuple[Outcome, Belief]:
        learner, monitor = self.learner, belief.monitor.copy()
        if inflations := monitor.begin(given.u, np.diag(belief.p)):
            belief = replace(belief, x=learner.forget(belief.learning, belief.x), p=self._inflate(belief.p, inflations))
        belief, u, t = self._prepare(replace(belief, monitor=monitor), given), monitor.input, given.t
        monitor.rules = self.setup.rules_at(monitor.rules, belief.x, u)
        innovations = np.full((2, len(given.y)), np.nan)
        updated = belief
        if self.smoother:
            x, p, lag = self._use_late_samples(belief, given, belief.p, _absorb, innovations)
            updated = replace(belief, x=x, p=p, lag=lag, before_late=belief)
        x, p, learning, x_next, p_next, centre = self._cycle(updated, given, innovations)
        lag = self.smoother.corrected(updated.lag, x) if self.smoother else belief.lag
        scales = self._adapt(belief, x, p) if self.setup.adaptive else belief.scales
        factors = (
            self.setup.noise_factors(x_next if self.setup.predicts_in_place else belief.x, u) * monitor.process_scales
        )
        q = self.setup.process_noise(self.model.step, scales * factors)
        x_next, p_next = self._restate(x_next, learner.add_noise(learning, p_next, q))
        monitor.status |= given.pose_flags | self.unbounded(p_next)
        p_next = self._cap(p_next)
        if inflations := monitor.end(np.diag(p_next)):
            x_next, p_next = learner.forget(learning, x_next, monitor.is_newly_lost), self._inflate(p_next, inflations)
        status = monitor.status | Status.PARAMETER_LIMIT * learner.is_at_limit(learning, x_next)
        after = replace(belief, x=x_next, p=p_next, scales=scales, learning=learning, lag=lag)
        return Outcome(x, p, status, innovations, (centre, u, t)), after

    def _cycle(self, belief: Belief, given: Given, innovations: Floats) -> Cycle:
        """Updates and predicts. The samples' innovations and their variances are noted in `innovations`."""
        u, t, sensors = belief.monitor.input, given.t, range(len(given.y))
        forecast = self.forecast(belief.x, belief.p, u, t)
        x, p = self._update(belief, given, innovations, sensors, (belief.x, belief.p, forecast))
        x, p, learning = self._learn(belief, x, p)
        return Cycle(x, p, learning, *self.predict(belief.x, x, p, u, t), self._centre(belief.x, x))

    def _centre(self, prior: Floats, posterior: Floats) -> Floats:
        return posterior

    def _update(
        self,
        belief: Belief,
        given: Given,
        innovations: Floats,
        sensors: Sequence[int],
        prior: tuple[Floats, Floats, Forecast],
    ) -> tuple[Floats, Floats]:
        """With those of the `sensors` that the monitor accepts."""
        (x, p, forecast), r = prior, belief.monitor.noise
        innovation = shortest(given.y - forecast.mean, self.model.dynamics.periods)
        used = judge(belief.monitor, given, sensors, innovation, forecast.covariance, r, innovations)
        return update(x, p, forecast, innovation, r, used)

    def _learn(self, belief: Belief, x: Floats, p: Floats) -> tuple[Floats, Floats, Learning]:
        """Takes back, from a whole update, what the learned states may not have of it."""
        prior = belief.prior
        if not len(self.learner.states):
            return x, p, prior.learning
        learning = self.learner.question(prior.learning, prior.monitor)
        signs = self.setup.conditions(prior.x, prior.monitor.input)
        learning = self.learner.weigh(learning, prior.monitor, x - prior.x, prior.p, p, signs)
        x, learning = self.learner.correct(learning, prior.x, x)
        return x, self.learner.withhold(learning, prior.p, p), learning

    def _adapt(self, belief: Belief, x: Floats, p: Floats) -> Floats:
        taken = np.diag(belief.p - p)
        is_telling = taken > 1e-3 * np.diag(belief.p)
        ratio = np.minimum((x - belief.x) ** 2 / np.where(is_telling, taken, 1), 9)
        return np.where(is_telling, np.clip(belief.scales * (1 + 0.02 * (ratio - 1)), 0.01, 1e4), belief.scales)

    def _restate(self, x: Floats, p: Floats) -> tuple[Floats, Floats]:
        """The other attitude of the same rotation, with the Jacobian by complex steps."""
        for positions, speeds in self.setup.attitudes:
            if x[positions] @ x[positions] > 20:
                stepped = np.array([_shadow(x + 1e-30j * unit, positions, speeds) for unit in np.eye(len(x))]).T
                x, p = stepped[:, 0].real, stepped.imag @ p @ stepped.imag.T * 1e60
        return x, p


def _shadow(x: np.ndarray, positions: list[int], speeds: list[int]) -> np.ndarray:
    a, rate, other = x[positions], x[speeds], x.copy()
    other[positions], other[speeds] = -16 * a / (a @ a), -16 * (rate - 2 * a * (a @ rate) / (a @ a)) / (a @ a)
    return other


def _absorb(sensor: int, p: Floats, row: Floats, noise: float) -> tuple[Floats, Floats]:
    gain = p @ row / (row @ p @ row + noise)
    keep = np.eye(len(p)) - np.outer(gain, row)
    return gain, keep @ p @ keep.T + noise * np.outer(gain, gain)
