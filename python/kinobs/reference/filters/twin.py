"""A whole observer: the filter with its monitor, learning, adaptive noise and late samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinobs.reference.filters import thresholds
from kinobs.reference.filters.health import Reading
from kinobs.reference.filters.initialisation import Initialiser, Progress
from kinobs.reference.filters.kalman import Forecast, Kalman, shortest
from kinobs.reference.filters.learning import Learner, Learning
from kinobs.reference.filters.monitor import Mask, Monitor, Rules
from kinobs.support.samples import Samples
from kinobs_codegen.interface import Status
from kinobs_codegen.symbolic.vectors import Floats

Place = tuple[Floats, Floats, float]
"""A state, inputs and a time."""


@dataclass(frozen=True)
class Setup:
    initial: Floats
    initial_variances: Floats
    densities: Floats
    """Of the white noise on each element of the state."""
    periods: Floats
    """Of the state's elements; zero for none."""
    integrals: dict[int, int]
    """For each speed that is a position's rate, that position."""
    r: Floats
    gate: float
    delays: list[int]
    seeds: dict[int, int]
    """By sensor, the state that its first sample sets."""
    ties: dict[int, tuple[int, float]]
    """By such a state, another that is set with it, and its ratio to the first."""
    attitudes: list[tuple[list[int], list[int]]]
    adaptive: bool
    inflations: Floats
    rules: Rules
    learner: Learner
    fit: tuple[Sequence[int], Sequence[int]] = ((), ())
    """The sensors that tell of the first pose through the kinematics, and the positions that they set.

    Only single precision needs the fit near the prior."""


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


class Twin:
    def __init__(self, kalman: Kalman, setup: Setup) -> None:
        self.kalman, self.setup, self.learner = kalman, setup, setup.learner
        self._initialiser = Initialiser(kalman, setup)

    def start(self) -> Belief:
        setup, variances = self.setup, self.setup.initial_variances
        progress, monitor = self._initialiser.begin(), Monitor.start(setup.rules, variances)
        x = self.kalman.within_ranges(setup.initial)
        return Belief(x, np.diag(variances), np.ones(len(x)), progress, monitor, self.learner.start())

    def run(self, samples: Samples, pose_flags: Sequence[int] | None = None) -> list[Outcome]:
        """Each step's outcome from what had arrived by then. A late sample has its steps done again."""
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
                given = Given(samples.inputs[k], values[k], fresh[k], k * self.kalman.step, flags[k])
                outcome, beliefs[k + 1] = self.step(beliefs[k], given)
                news |= outcome.status & Status.DIVERGED
                for j in (j for j, then in taken.items() if then == k):
                    news |= beliefs[k + 1].monitor.health[j].flags
            outcomes.append(self._with_verdicts(replace(outcome, status=outcome.status | news), beliefs[now + 1]))
        return outcomes

    def step(self, belief: Belief, given: Given) -> tuple[Outcome, Belief]:
        kalman, learner, monitor = self.kalman, self.learner, belief.monitor.copy()
        if inflations := monitor.begin(given.u, np.diag(belief.p)):
            belief = replace(belief, x=learner.forget(belief.learning, belief.x), p=self._widen(belief.p, inflations))
        belief, u, t = self._prepare(replace(belief, monitor=monitor), given), monitor.input, given.t
        n, sensors, r = len(belief.x), range(len(given.y)), monitor.noise
        innovations = np.full((2, len(sensors)), np.nan)

        def update(sensors: Sequence[int], x: Floats, p: Floats, forecast: Forecast) -> tuple[Floats, Floats]:
            innovation = shortest(given.y - forecast.mean, kalman.dynamics.periods)
            used = judge(monitor, given, sensors, innovation, forecast.covariance, r, innovations)
            return kalman.update(x, p, forecast, innovation, r, used)

        if (linear := kalman.linear_sensors) is None:
            x, p = update(sensors, belief.x, belief.p, kalman.forecast(belief.x, belief.p, u, t))
            x, p, learning = self._learn(belief, x, p)
            x_next, p_next = kalman.predict(belief.x, x, p, u, t)
            centre = belief.x if kalman.is_extended and kalman.linearises_once else x
        else:
            centre, p = update(linear, belief.x, belief.p, kalman.linear_forecast(belief.x, belief.p, u, t))
            both, joint = update([j for j in sensors if j not in linear], *kalman.joint_forecast(centre, p, u, t))
            x, p, learning = self._learn(belief, both[:n], joint[:n, :n])
            x_next, p_next = both[n:], learner.withhold(learning, belief.p, joint[n:, n:])
            held = learner.states[learning.kept > 0]
            x_next[held] = x[held]
        scales = self._adapt(belief, x, p) if self.setup.adaptive else belief.scales
        x_next, p_next = self._restate(x_next, learner.add_noise(learning, p_next, self.process_noise(scales)))
        monitor.status |= given.pose_flags | self.unbounded(p_next)
        p_next = self._cap(p_next)
        if inflations := monitor.end(np.diag(p_next)):
            x_next, p_next = learner.forget(learning, x_next), self._widen(p_next, inflations)
        status = monitor.status | Status.PARAMETER_LIMIT * learner.is_at_limit(learning, x_next)
        after = replace(belief, x=x_next, p=p_next, scales=scales, learning=learning)
        return Outcome(x, p, status, innovations, (centre, u, t)), after

    def unbounded(self, p: Floats) -> int:
        return Status.UNBOUNDED * bool((np.diag(p) > thresholds.NEARLY_CAPPED * self.setup.rules.caps).any())

    def resumed(self, belief: Belief, x: Floats, p: Floats) -> Belief:
        """With what the C had stored. Rounded to single precision, a very thin `p` may have no Cholesky factor."""
        scales = np.sqrt(np.diag(p))
        lack = max(-np.linalg.eigvalsh(p / np.outer(scales, scales))[0], 0)
        return replace(belief, x=x, p=p + np.diag(scales**2) * 2 * lack)

    def process_noise(self, scales: Floats, steps: int = 1) -> Floats:
        h, densities = steps * self.kalman.step, self.setup.densities * scales
        q = np.diag(densities * h)
        for speed, position in self.setup.integrals.items():
            q[np.ix_([position, speed], [position, speed])] = densities[speed] * np.array(
                [[h**3 / 3, h**2 / 2], [h**2 / 2, h]]
            )
        return q

    def _prepare(self, belief: Belief, given: Given) -> Belief:
        """First samples may set the state."""
        monitor, is_multirate = belief.monitor, type(belief) is not Belief
        samples = {j: float(given.y[j]) for j in np.flatnonzero(given.fresh & np.isfinite(given.y)).tolist()}
        x, p, progress = self._initialiser.step(
            belief.x, belief.p, belief.progress, samples, monitor.input, given.t, is_multirate
        )
        if progress.restarts > belief.progress.restarts:
            monitor.start_over(np.diag(p))
        elif (x != belief.x).any():
            monitor.unsettled, monitor.is_converging = monitor.rules.settle_steps, True
        learning = self.learner.begin(belief.learning, belief.x, monitor.steps)
        return replace(belief, x=x, p=p, progress=progress, learning=learning)

    def _learn(self, prior: Belief, x: Floats, p: Floats) -> tuple[Floats, Floats, Learning]:
        """Takes back, from a whole update, what the learned states may not have of it."""
        if not len(self.learner.states):
            return x, p, prior.learning
        learning = self.learner.question(prior.learning, prior.monitor)
        learning = self.learner.weigh(learning, prior.monitor, x - prior.x, prior.p, p)
        x, learning = self.learner.correct(learning, prior.x, x)
        return x, self.learner.withhold(learning, prior.p, p), learning

    def _widen(self, p: Floats, times: int) -> Floats:
        return self.learner.widen(p, times * self.setup.inflations) if times else p

    def _with_verdicts(self, outcome: Outcome, after: Belief) -> Outcome:
        """No output's deviation bears on a state, or on the steps to come, so those are not worked out."""
        monitor, stds = after.monitor, np.zeros(len(self.setup.rules.needs))
        stds[: len(after.x)] = np.sqrt(np.diag(outcome.p))
        valid = monitor.validity(outcome.status, stds, self.learner.implausible(after.learning, after.x))
        return replace(outcome, verdicts=np.concatenate([valid[: len(after.x)], monitor.faults]))

    def _adapt(self, belief: Belief, x: Floats, p: Floats) -> Floats:
        taken = np.diag(belief.p - p)
        is_telling = taken > 1e-3 * np.diag(belief.p)
        ratio = np.minimum((x - belief.x) ** 2 / np.where(is_telling, taken, 1), 9)
        return np.where(is_telling, np.clip(belief.scales * (1 + 0.02 * (ratio - 1)), 0.01, 1e4), belief.scales)

    def _cap(self, p: Floats) -> Floats:
        for k, cap in enumerate(self.setup.rules.caps):
            if p[k, k] > cap:
                noise = 1 / (1 / (0.9 * cap) - 1 / p[k, k])
                p = p - np.outer(p[k], p[k]) / (p[k, k] + noise)
        return p

    def _restate(self, x: Floats, p: Floats) -> tuple[Floats, Floats]:
        """The other attitude of the same rotation, with the Jacobian by complex steps."""
        for positions, speeds in self.setup.attitudes:
            if x[positions] @ x[positions] > 20:
                stepped = np.array([_shadow(x + 1e-30j * unit, positions, speeds) for unit in np.eye(len(x))]).T
                x, p = stepped[:, 0].real, stepped.imag @ p @ stepped.imag.T * 1e60
        return x, p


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


def _shadow(x: np.ndarray, positions: list[int], speeds: list[int]) -> np.ndarray:
    a, rate, other = x[positions], x[speeds], x.copy()
    other[positions], other[speeds] = -16 * a / (a @ a), -16 * (rate - 2 * a * (a @ rate) / (a @ a)) / (a @ a)
    return other
