"""The interface of a reference filter, and what all share: the start, the monitor and late samples."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import ClassVar

import numpy as np

from kinobs.reference.filters import thresholds
from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.health import Reading
from kinobs.reference.filters.initialisation import Initialiser, InitialStep, Progress
from kinobs.reference.filters.late import Lag, Smoother
from kinobs.reference.filters.learning import Learning
from kinobs.reference.filters.monitor import Mask, Monitor
from kinobs.reference.filters.setup import Setup
from kinobs.reference.filters.signs import Signs
from kinobs.support.samples import Samples
from kinobs_codegen.interface import Status
from kinobs_codegen.symbolic.vectors import Floats

Place = tuple[Floats, Floats, float]
"""A state, inputs and a time."""
Absorb = Callable[[int, Floats, Floats, float], tuple[Floats, Floats]]
"""From a sensor, P, a row of H and a variance, the gain and the next P."""


@dataclass(frozen=True)
class Belief:
    """Before a step."""

    x: Floats
    p: Floats
    scales: Floats
    progress: Progress
    monitor: Monitor
    learning: Learning
    lag: Lag = field(default=Lag(), kw_only=True)
    before_late: "Belief | None" = field(default=None, kw_only=True)
    """The prior, if late samples have corrected this one already."""

    @property
    def prior(self) -> "Belief":
        return self.before_late or self


@dataclass(frozen=True)
class Given:
    """What one step takes."""

    u: Floats
    y: Floats
    fresh: Mask
    t: float
    pose_flags: int = 0
    """OUT_OF_RANGE and NEAR_SINGULAR, which come from a bundle's own way of closing its loops."""
    tags: Floats | None = None
    judged: Floats | None = None
    """Innovations and their variances, in two rows, for the monitor to judge in place of the filter's own."""


@dataclass(frozen=True)
class Outcome:
    x: Floats
    p: Floats
    status: int
    innovations: Floats
    """These and their variances, in two rows. They are NaN where there was no sample to judge."""
    centre: Place
    """The outputs are found here, and carried to `x` by their Jacobian."""
    places: tuple[Place, Place] | None = None
    """Where the outputs' Jacobian was found for their values and for their deviations, if not in this step."""
    verdicts: Mask | None = None
    """Whether each state is valid, then whether each input and sensor is at fault. Only `run` gives these."""


class ReferenceFilter(ABC):
    initialiser_type: ClassVar[type[Initialiser]] = Initialiser

    def __init__(self, model: DiscreteModel, setup: Setup) -> None:
        self.model, self.setup, self.learner = model, setup, setup.learner
        self._initialiser = self.initialiser_type(model, setup)
        self.smoother: Smoother | None = None
        """A model with late sensors needs one."""

    @abstractmethod
    def step(self, belief: Belief, given: Given) -> tuple[Outcome, Belief]:
        """This step's estimate, and the prediction for the next."""

    def linearise(self, x: Floats, u: Floats, t: float) -> Floats:
        """A, as the filter finds it for a step from x."""
        return self.model.dynamics.rate_jacobian(x, u, t)

    def transition_jacobian(self, a: Floats) -> Floats | None:
        """F of one step, as the filter's host probe gives it. It is None for a filter that has no F."""
        return None

    def start(self) -> Belief:
        setup, variances = self.setup, self.setup.initial_variances
        progress, monitor = self._initialiser.begin(), Monitor.start(setup.rules, variances)
        x = self.model.within_ranges(setup.initial)
        return Belief(x, np.diag(variances), np.ones(len(x)), progress, monitor, self.learner.start())

    def run(self, samples: Samples, pose_flags: Sequence[int] | None = None) -> list[Outcome]:
        samples, belief, outcomes = self.screened(samples), self.start(), []
        signs = Signs(self.setup.negatives, self.setup.r)
        for k, flags in zip(range(len(samples)), pose_flags or repeat(0), strict=False):
            given = self.given(samples, k, flags)
            held = np.where(np.isfinite(given.u), given.u, belief.monitor.input)
            given = replace(given, y=signs.give(given.y, belief.x, held))
            outcome, belief = self.step(belief, given)
            outcomes.append(self._with_verdicts(outcome, belief))
        return outcomes

    def screened(self, samples: Samples) -> Samples:
        """Without those that are saturated, and with NaN for those whose age or accuracy is impossible."""
        samples = self.setup.unsaturated(samples)
        return self.smoother.screened(samples) if self.smoother else samples

    def given(self, samples: Samples, k: int, pose_flags: int) -> Given:
        tags = None if samples.tags is None else samples.tags[k]
        return Given(samples.inputs[k], samples.sensors[k], samples.fresh[k], k * self.model.step, pose_flags, tags)

    def unbounded(self, p: Floats) -> int:
        return Status.UNBOUNDED * bool((np.diag(p) > thresholds.NEARLY_CAPPED * self.setup.rules.caps).any())

    def resumed(self, belief: Belief, x: Floats, p: Floats) -> Belief:
        """With what the C had stored. Rounded to single precision, a very thin `p` may have no Cholesky factor."""
        scales = np.sqrt(np.diag(p))
        lack = max(-np.linalg.eigvalsh(p / np.outer(scales, scales))[0], 0)
        return replace(belief, x=x, p=p + np.diag(scales**2) * 2 * lack)

    def _prepare(self, belief: Belief, given: Given) -> Belief:
        """The step joins the smoother's chain, and first samples may set the state."""
        monitor, lag, noise = belief.monitor, belief.lag, self.setup.r.copy()
        if smoother := self.smoother:
            lag = self._extended(belief, given)
            stated = [
                smoother.stated(each, given.tags if given.fresh[each.index] else None) for each in smoother.sensors
            ]
            noise[smoother.indices] = stated + smoother.staleness(lag, np.diag(belief.p))
        samples = {j: float(given.y[j]) for j in np.flatnonzero(given.fresh & np.isfinite(given.y)).tolist()}
        start = InitialStep(belief.x, belief.p, belief.progress, monitor.input, given.t, noise)
        now = self._initialiser.step(start, samples)
        x, p, progress = now.x, now.p, now.progress
        if progress.restarts > belief.progress.restarts:
            monitor.start_over(np.diag(p))
        elif now.has_moved:
            monitor.unsettled, monitor.is_converging = monitor.rules.settle_steps, True
        learning = self.learner.begin(belief.learning, belief.x, monitor.steps)
        belief = replace(belief, x=x, p=p, progress=progress, learning=learning, lag=lag)
        if smoother and now.has_moved:
            return replace(belief, lag=self._extended(replace(belief, lag=replace(lag, known=0)), given))
        return belief

    def _extended(self, belief: Belief, given: Given) -> Lag:
        assert self.smoother
        u, scales = belief.monitor.input, belief.scales * belief.monitor.process_scales
        q = self.setup.process_noise(self.model.step, scales * self.setup.noise_factors(belief.x, u))
        return self.smoother.extended(belief.lag, self._lagged_covariance(belief), q, belief.x, u, given.t)

    def _lagged_covariance(self, belief: Belief) -> Floats:
        return belief.p

    def _use_late_samples(
        self, belief: Belief, given: Given, p: Floats, absorb: Absorb, found: Floats
    ) -> tuple[Floats, Floats, Lag]:
        """One by one. Their innovations, with their variances, are noted in `found`."""
        assert self.smoother
        smoother, monitor, x, lag, usual = self.smoother, belief.monitor, belief.x, belief.lag, belief.monitor.noise
        for k, sensor in enumerate(smoother.sensors):
            j, age = sensor.index, smoother.age(sensor, given.tags)
            if given.fresh[j] and not np.isfinite(given.y[j]):
                monitor.admit(j, Reading(np.nan, np.nan, np.nan, np.nan))
            elif given.fresh[j] and smoother.reaches(lag, age):
                noise = usual[j] * (1 + (smoother.stated(sensor, given.tags) - self.setup.r[j]) / monitor.rules.r[j])
                sample = smoother.retrodict(lag, k, age, given.y[j], noise, x - belief.x)
                found[:, j] = sample.residual, sample.row @ p @ sample.row + sample.variance
                size, variance = (found if given.judged is None else given.judged)[:, j].tolist()
                if monitor.admit(j, Reading(float(given.y[j]), size, variance, sample.variance)):
                    gain, p = absorb(j, p, sample.row, sample.variance)
                    x, lag = x + gain * sample.residual, sample.lag
            else:
                monitor.miss(j)
        return x, p, lag

    def _inflate(self, p: Floats, times: int) -> Floats:
        return self.learner.widen(p, times * self.setup.inflations) if times else p

    def _with_verdicts(self, outcome: Outcome, after: Belief) -> Outcome:
        """No output's deviation bears on a state, or on the steps to come, so those are not worked out."""
        monitor, stds = after.monitor, np.zeros(len(self.setup.rules.needs))
        stds[: len(after.x)] = self.setup.with_tolerances(outcome.x, np.sqrt(np.diag(outcome.p)), *outcome.centre[1:])
        status = monitor.flag_unknown(outcome.status)
        valid = monitor.validity(status, stds, self.learner.implausible(after.learning, after.x))
        return replace(outcome, status=status, verdicts=np.concatenate([valid[: len(after.x)], monitor.faults]))

    def _cap(self, p: Floats) -> Floats:
        for k, cap in enumerate(self.setup.rules.caps):
            if p[k, k] > cap:
                noise = 1 / (1 / (0.9 * cap) - 1 / p[k, k])
                p = p - np.outer(p[k], p[k]) / (p[k, k] + noise)
        return p


def judge(
    monitor: Monitor, given: Given, sensors: Sequence[int], innovation: Floats, spread: Floats, r: Floats, found: Floats
) -> list[int]:
    """The sensors to use. Each sample is judged given those used before it, and is noted so in `found`."""
    s, used = spread + np.diag(r), list[int]()
    for j in (j for j in sensors if not monitor.rules.sensors[j].delay):  # the late ones have been judged
        if not given.fresh[j]:
            monitor.miss(j)
            continue
        if np.isfinite(given.y[j]):
            found[:, j] = innovation[j], s[j, j]
        size, variance = (found if given.judged is None else given.judged)[:, j].tolist()
        if monitor.admit(j, Reading(float(given.y[j]), size, variance, float(r[j]))):
            gain = s[j] / s[j, j]
            innovation, s = innovation - gain * innovation[j], s - np.outer(gain, s[j])
            used.append(j)
    return used
