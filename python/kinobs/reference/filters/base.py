"""The interface of a reference filter, and what all share: the start, the monitor and out-of-sequence measurements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from kinobs.reference.filters import thresholds
from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.health import Reading
from kinobs.reference.filters.initialisation import Initialiser, Progress
from kinobs.reference.filters.learning import Learning
from kinobs.reference.filters.monitor import Mask, Monitor
from kinobs.reference.filters.setup import Setup
from kinobs.support.samples import Samples
from kinobs_codegen.interface import Status
from kinobs_codegen.symbolic.vectors import Floats

Place = tuple[Floats, Floats, float]
"""A state, inputs and a time."""


@dataclass(frozen=True)
class Belief:
    """Before a step."""

    x: Floats
    p: Floats
    scales: Floats
    progress: Progress
    monitor: Monitor
    learning: Learning


@dataclass(frozen=True)
class Given:
    """What one step takes."""

    u: Floats
    y: Floats
    fresh: Mask
    t: float
    pose_flags: int = 0
    """OUT_OF_RANGE and NEAR_SINGULAR, which come from a bundle's own way of closing its loops."""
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
        """Each step's outcome from what had arrived by then. An out-of-sequence sample has its steps redone."""
        samples = self.setup.unsaturated(samples)
        values, fresh = np.zeros_like(samples.sensors), np.zeros_like(samples.fresh)
        beliefs, outcomes, flags = {0: self.start()}, [], pose_flags or [0] * len(samples)
        for now in range(len(samples)):
            taken = {
                j: now - delay for j, delay in enumerate(self.setup.delays) if samples.fresh[now, j] and delay <= now
            }
            for j, then in taken.items():
                values[then, j], fresh[then, j] = samples.sensors[now, j], True
            news, oldest = 0, min(taken.values(), default=now)
            beliefs[oldest].monitor.recall(beliefs[now].monitor)
            for k in range(oldest, now + 1):
                given = Given(samples.inputs[k], values[k], fresh[k], k * self.model.step, flags[k])
                outcome, beliefs[k + 1] = self.step(beliefs[k], given)
                news |= outcome.status & Status.DIVERGED
                for j in (j for j, then in taken.items() if then == k):
                    news |= beliefs[k + 1].monitor.health[j].flags
            outcomes.append(self._with_verdicts(replace(outcome, status=outcome.status | news), beliefs[now + 1]))
        return outcomes

    def unbounded(self, p: Floats) -> int:
        return Status.UNBOUNDED * bool((np.diag(p) > thresholds.NEARLY_CAPPED * self.setup.rules.caps).any())

    def resumed(self, belief: Belief, x: Floats, p: Floats) -> Belief:
        """With what the C had stored. Rounded to single precision, a very thin `p` may have no Cholesky factor."""
        scales = np.sqrt(np.diag(p))
        lack = max(-np.linalg.eigvalsh(p / np.outer(scales, scales))[0], 0)
        return replace(belief, x=x, p=p + np.diag(scales**2) * 2 * lack)

    def _prepare(self, belief: Belief, given: Given) -> Belief:
        """First samples may set the state."""
        monitor = belief.monitor
        samples = {j: float(given.y[j]) for j in np.flatnonzero(given.fresh & np.isfinite(given.y)).tolist()}
        x, p, progress = self._initialiser.step(belief.x, belief.p, belief.progress, samples, monitor.input, given.t)
        if progress.restarts > belief.progress.restarts:
            monitor.start_over(np.diag(p))
        elif (x != belief.x).any():
            monitor.unsettled, monitor.is_converging = monitor.rules.settle_steps, True
        learning = self.learner.begin(belief.learning, belief.x, monitor.steps)
        return replace(belief, x=x, p=p, progress=progress, learning=learning)

    def _inflate(self, p: Floats, times: int) -> Floats:
        return self.learner.widen(p, times * self.setup.inflations) if times else p

    def _with_verdicts(self, outcome: Outcome, after: Belief) -> Outcome:
        """No output's deviation bears on a state, or on the steps to come, so those are not worked out."""
        monitor, stds = after.monitor, np.zeros(len(self.setup.rules.needs))
        stds[: len(after.x)] = self.setup.with_tolerances(outcome.x, np.sqrt(np.diag(outcome.p)), *outcome.centre[1:])
        valid = monitor.validity(outcome.status, stds, self.learner.implausible(after.learning, after.x))
        return replace(outcome, verdicts=np.concatenate([valid[: len(after.x)], monitor.faults]))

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
    for j in sensors:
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
