"""How much of each update a bias or an estimated parameter takes: the partial-update Schmidt filter."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from kinobs.reference.filters import thresholds as limits
from kinobs.reference.filters.monitor import Mask, Monitor
from kinobs_codegen.symbolic.vectors import Floats


@dataclass(frozen=True)
class Learned:
    state: int
    lower: float
    upper: float
    thresholds: list[float]
    """For each band of speeds, the information in one step that counts as excitation."""
    is_parameter: bool


@dataclass(frozen=True)
class Learning:
    """Each array has a row for each learned state, and the name that the runtime gives it."""

    weight: Floats
    """The share of a correction that the state takes."""
    kept: Floats
    """The share of the last update that its deviation was spared."""
    excitation: Floats
    acquiring: Floats
    """Time constants until its variance may fall."""
    excess: Floats
    """How far beyond its range the sensors would have it."""
    variance: Floats
    widening: Floats
    corrections: Floats
    shares: Floats
    """These two have a column for each of two stages of smoothing."""
    usual: Floats
    """The median of the smoothed corrections squared, over what the filter expects."""
    usual_weight: Floats
    is_questioned: Floats
    """1 for a parameter that gets its prior variance back at the next update."""
    speed_band: int


@dataclass(frozen=True)
class SpeedBands:
    """Noise passes for more information at speed, so the thresholds of excitation depend on it."""

    ends: list[float]
    inverse_scales: Floats
    """For each state; zero unless it is a speed."""

    def of(self, x: Floats) -> int:
        return int(np.searchsorted(self.ends, np.abs(x * self.inverse_scales).max()))


@dataclass(frozen=True)
class Prior:
    """Of all the states."""

    x: Floats
    variances: Floats
    widest: Floats
    """The variances to which they may drift."""


class Learner:
    def __init__(
        self, states: list[Learned], prior: Prior, bands: SpeedBands, step: float, steps: int, eps: float
    ) -> None:
        """P is updated once in so many `steps`. A share of a variance below twice `eps` counts as rounding."""
        self.states, self._span, self._eps = np.array([each.state for each in states], int), step * steps, eps
        self._prior, self._prior_variance, self._widest = (each[self.states] for each in astuple(prior))
        self._is_parameter, self._bands = np.array([each.is_parameter for each in states], bool), bands
        self._thresholds = steps * np.reshape([each.thresholds for each in states], (-1, len(bands.ends) + 1))
        self._lower, self._upper = np.reshape([(each.lower, each.upper) for each in states], (-1, 2)).T

    def start(self) -> Learning:
        """A bias counts as excited from the start."""
        is_bias, zeros, pairs = 1.0 * ~self._is_parameter, np.zeros(len(self.states)), np.zeros((len(self.states), 2))
        return Learning(
            weight=is_bias,
            excitation=limits.MOST_EXCITATION * is_bias,
            acquiring=zeros + limits.ACQUIRING,
            usual=zeros + 1,
            usual_weight=zeros + self._weight(limits.FIRST_USUAL_TIME),
            kept=zeros,
            excess=zeros,
            variance=zeros,
            widening=zeros,
            corrections=pairs,
            shares=pairs,
            is_questioned=zeros,
            speed_band=0,
        )

    def begin(self, learning: Learning, x: Floats, step: int) -> Learning:
        return learning if step % limits.CHECK_STEPS else replace(learning, speed_band=self._bands.of(x))

    def question(self, learning: Learning, monitor: Monitor) -> Learning:
        for j in monitor.questioned:
            is_read = monitor.rules.sensors[j].reads[self.states] & self._is_parameter
            learning = replace(learning, is_questioned=np.maximum(learning.is_questioned, is_read))
        return learning

    def forget(self, learning: Learning, x: Floats, with_parameters: bool = False) -> Floats:
        """When P is inflated. What has taken up a fault would keep the sensor from agreeing again."""
        cleared = x.copy()
        is_spoilt = self.implausible(learning, x)[self.states] & (~self._is_parameter | with_parameters)
        cleared[self.states[is_spoilt]] = self._prior[is_spoilt]
        return cleared

    def weigh(
        self, old: Learning, monitor: Monitor, correction: Floats, p: Floats, updated: Floats, signs: Floats | float
    ) -> Learning:
        """Sets the weights from what a whole update would do: make this `correction`, and take `p` to `updated`.

        `signs` are those of the states' `learn_while`.
        """
        before, after = np.diag(p)[self.states], np.diag(updated)[self.states]
        share = np.maximum(1 - after / before - 2 * self._eps, 0)
        least = self._thresholds[:, old.speed_band] * np.abs(after) + self._span / limits.SLOWEST_LEARNING
        recent, present = old.excitation * (signs >= 0), np.minimum((signs > 0) * share / least, limits.MOST_EXCITATION)
        excitation = self._smoothed(recent, present)
        is_excited, is_parameter = excitation >= 1, self._is_parameter
        is_observed = is_excited | (~is_parameter & (before < limits.OBSERVED * self._prior_variance))
        learns = is_observed & (monitor.may_learn | (~is_parameter & (not monitor.has_settled)))
        weight = learns * np.where(is_parameter, limits.MOST_NARROWING / np.maximum(share, limits.MOST_NARROWING), 1)
        is_acquiring = learns & is_parameter & (old.acquiring > -limits.REFINING)
        acquiring = old.acquiring - is_acquiring * np.maximum(share * weight, self._span * limits.ACQUIRING_RATE)
        new = replace(old, weight=weight, excitation=excitation, acquiring=acquiring, variance=before)
        new = replace(new, excess=old.excess * (1 - share * weight))
        return self._test_for_jumps(new, is_excited & is_parameter, correction[self.states], share)

    def is_tie(self, one: Learning, other: Learning) -> bool:
        """Whether the two differ on an excitation that is within rounding of its threshold."""
        differs = (one.excitation >= 1) != (other.excitation >= 1)
        return bool((differs & (np.abs(one.excitation - other.excitation) < self._rounding)).any())

    def difference(self, one: Learning, other: Learning) -> Floats:
        """In the weights, and in the counts that will decide them."""
        excitation = np.maximum(np.abs(one.excitation - other.excitation) - self._rounding, 0)
        return np.abs([one.weight - other.weight, one.kept - other.kept, one.acquiring - other.acquiring, excitation])

    @property
    def _rounding(self) -> float:
        """How far one update may move an excitation by the rounding of a variance alone."""
        return 8 * self._eps * limits.SLOWEST_LEARNING / limits.EXCITATION_TIME

    def correct(self, old: Learning, prior: Floats, updated: Floats) -> tuple[Floats, Learning]:
        """The state that takes its weighted share of an update, within the ranges."""
        x, wanted = updated.copy(), prior[self.states] + old.weight * (updated - prior)[self.states]
        x[self.states] = np.clip(wanted, self._lower, self._upper)
        pace = np.select([~self._is_parameter, old.acquiring > 0, old.acquiring > -limits.REFINING], _PACES, 1)
        return x, replace(old, kept=1 - pace * old.weight, excess=old.excess + wanted - x[self.states])

    def withhold(self, learning: Learning, prior: Floats, updated: Floats) -> Floats:
        """The covariance of a partial update."""
        kept = np.zeros(len(prior))
        kept[self.states] = learning.kept
        return updated + np.outer(kept, kept) * (prior - updated)

    def add_noise(self, learning: Learning, p: Floats, q: Floats) -> Floats:
        """What is not being learned drifts only so far."""
        noisy, own = p + q, (self.states, self.states)
        noisy[own] = np.minimum(noisy[own], np.maximum(p[own], self._widest)) + learning.widening
        return noisy

    def widen(self, p: Floats, inflations: Floats) -> Floats:
        """After a divergence, what has been learned is as uncertain as at first, and no more."""
        wide, own = p + np.diag(inflations), (self.states, self.states)
        wide[own] = np.maximum(p[own], self._prior_variance)
        return wide

    def implausible(self, learning: Learning, x: Floats) -> Mask:
        """The states that are far outside their prior, or held in their range against the sensors."""
        is_far = (x[self.states] - self._prior) ** 2 > limits.FAR_FROM_PRIOR * self._widest
        found = np.zeros(len(x), bool)
        found[self.states] = is_far | (
            self._is_parameter & (learning.excess**2 > limits.OUTSIDE_BAND * learning.variance)
        )
        return found

    def is_at_limit(self, learning: Learning, x: Floats) -> bool:
        is_at_end = (x[self.states] <= self._lower) | (x[self.states] >= self._upper)
        return bool(is_at_end.any() or self.implausible(learning, x).any())

    def _test_for_jumps(self, old: Learning, is_tested: Mask, correction: Floats, share: Floats) -> Learning:
        """A parameter whose recent corrections are unusual, and larger than its band, gets its prior variance back."""
        corrections, shares = (
            np.where(is_tested[:, None], self._smoothed_twice(stages, value), stages)
            for stages, value in ((old.corrections, correction), (old.shares, share))
        )
        squared, mean_share = corrections[:, 1] ** 2, shares[:, 1]
        expected = mean_share * old.variance * self._weight(limits.JUMP_TIME) / 4
        least = np.maximum(limits.OUTSIDE_BAND * old.variance, limits.LEAST_JUMP * self._prior_variance)
        stands_out = (squared > limits.UNUSUAL * old.usual * expected) & (squared > least * mean_share**2)
        has_jumped = is_tested & stands_out & (old.variance < limits.NARROWED * self._prior_variance)
        weight = old.usual_weight * is_tested
        usual = old.usual * (1 + np.where(squared > old.usual * expected, weight, -weight))
        return replace(
            old,
            corrections=corrections * ~has_jumped[:, None],
            shares=shares,
            usual=np.clip(usual, limits.LEAST_USUAL, 1),
            usual_weight=np.maximum(
                old.usual_weight - limits.USUAL_SLOWING * weight**2, self._weight(limits.USUAL_TIME)
            ),
            widening=np.maximum(has_jumped, old.is_questioned) * np.maximum(self._prior_variance - old.variance, 0),
            is_questioned=np.zeros(len(share)),
            acquiring=np.where(has_jumped, limits.ACQUIRING, old.acquiring),
        )

    def _weight(self, time: float) -> float:
        return self._span / (time + self._span)

    def _smoothed(self, mean: Floats, value: Floats, time: float = limits.EXCITATION_TIME) -> Floats:
        return mean + (value - mean) * self._weight(time)

    def _smoothed_twice(self, stages: Floats, value: Floats) -> Floats:
        first = self._smoothed(stages[:, 0], value, limits.JUMP_TIME)
        return np.column_stack([first, self._smoothed(stages[:, 1], first, limits.JUMP_TIME)])


_PACES = [1, 0, limits.HALF_NARROWING]
"""At which a deviation falls: a bias's, and a parameter's while it is acquired and while it is refined."""
