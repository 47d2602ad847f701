"""Sets the state from the first samples.

It follows a start near the prior, as those of `verify` and the self-test are. It has no search for a pose far from it.
"""

from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import least_squares

from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.kalman import shortest
from kinobs.reference.filters.setup import Setup
from kinobs_codegen.symbolic.vectors import Floats

FIRST, MOST_RESTARTS, WAKING_STEPS, CONFIRMATION_TIME = 3, 4, 16, 2.5
LEAST_PRIOR, MOST_PRIOR, TOO_PRECISE = 4, 100, 2**20


@dataclass
class Progress:
    awaited: dict[int, int]
    """By sensor, the samples still to come: the first, and two that confirm it."""
    latest: dict[int, float] = field(default_factory=dict)
    kept: tuple[Floats, Floats] | None = None
    """The state and its variances before the samples that are not yet confirmed."""
    age: int = 0
    restarts: int = 0

    @property
    def without_sample(self) -> frozenset[int]:
        return frozenset(j for j, count in self.awaited.items() if count == FIRST)


@dataclass
class InitialStep:
    """What one step of the initialisation works on."""

    x: Floats
    p: Floats
    progress: Progress
    u: Floats
    t: float
    r: Floats
    """The variances of this step's samples."""
    has_moved: bool = False


class Initialiser:
    def __init__(self, model: DiscreteModel, setup: Setup) -> None:
        self._dynamics, self._step, self._setup = model.dynamics, model.step, setup
        self._fit_sensors, self._fit_states = (list(each) for each in setup.fit)
        self._is_motion = np.isin(np.arange(len(setup.initial)), [*range(model.dynamics.positions), *setup.integrals])

    def begin(self) -> Progress:
        return Progress(dict.fromkeys([*self._setup.direct_measurements, *self._fit_sensors], FIRST))

    def step(self, before: InitialStep, samples: dict[int, float]) -> InitialStep:
        x, p, progress = before.x, before.p, before.progress
        if not any(progress.awaited.values()):
            return before
        now = deepcopy(before)
        due = [j for j in samples if progress.awaited.get(j)]
        now.progress.latest |= samples
        if due and not progress.kept:
            now.progress.kept = x, np.maximum(np.diag(p), self._setup.initial_variances * self._is_motion)
        self._use_direct(now, [j for j in due if j in self._setup.direct_measurements], progress.latest)
        if self._is_too_precise(now, progress.without_sample.intersection(due, self._fit_sensors)):
            self._start_over(now)
            self._fit(now)
        counted = [j for j in due if samples[j] != progress.latest.get(j) or progress.age >= WAKING_STEPS]
        self._count(now.progress, {*counted, *now.progress.without_sample.intersection(due)})
        return now

    def _count(self, progress: Progress, sensors: set[int]) -> None:
        for j in sensors:
            progress.awaited[j] -= 1
        if progress.age * self._step >= CONFIRMATION_TIME:
            progress.awaited |= dict.fromkeys(progress.latest, 0)
            progress.latest = {}
        if any(progress.awaited.get(j) for j in progress.latest):
            progress.age += 1
        else:
            progress.kept, progress.age = None, 0

    def _use_direct(self, now: InitialStep, sensors: list[int], before: dict[int, float]) -> None:
        is_contradicted = False
        for j in sensors:
            if now.progress.awaited[j] == FIRST:
                self._set(now, j)
            else:
                is_contradicted |= self._contradicts(now, j, before[j])
        if is_contradicted and now.progress.restarts < MOST_RESTARTS:
            now.progress.restarts += 1
            self._start_over(now)

    def _direct(self, now: InitialStep, j: int) -> tuple[int, float, float]:
        """The state that the sensor reads, its gain and its residual."""
        i, place = self._setup.direct_measurements[j], (now.x, now.u, now.t)
        residual = now.progress.latest[j] - self._dynamics.measure(*place)[j]
        return i, self._dynamics.measure_jacobian(*place)[j, i], residual

    def _set(self, now: InitialStep, j: int) -> None:
        i, gain, residual = self._direct(now, j)
        now.x[i], now.has_moved = now.x[i] + residual / gain, True
        if tie := self._setup.ties.get(i):
            now.x[tie[0]] = tie[1] * now.x[i]
        self._set_variance(now, i, now.r[j] / gain**2)

    def _set_variance(self, now: InitialStep, i: int, measured: float) -> None:
        """Of a state that a sample has set, with this variance."""
        _decorrelate(now.p, i, np.clip(now.p[i, i], LEAST_PRIOR * measured, MOST_PRIOR * measured))

    def _tested_variance(self, now: InitialStep, i: int) -> float:
        """The state's variance, against which a confirming sample is judged."""
        return float(now.p[i, i])

    def _loses_correlations(self, now: InitialStep, i: int, variance: float) -> bool:
        """Whether a state does, when it starts over with this variance."""
        return bool(i < self._dynamics.positions or now.p[i, i] > 2 * variance)

    def _contradicts(self, now: InitialStep, j: int, before: float) -> bool:
        (i, gain, residual), period = self._direct(now, j), self._dynamics.periods[j]
        if period and abs(now.progress.latest[j] - before) > 1.5 * period:
            return True
        if period:
            residual -= period * round(residual / period)
        variance = self._tested_variance(now, i)
        return bool(residual**2 > self._setup.gate**2 * (gain**2 * variance + now.r[j]))

    def _start_over(self, now: InitialStep) -> None:
        assert now.progress.kept
        now.has_moved = True
        now.x, variances = now.progress.kept[0].copy(), now.progress.kept[1]
        for i, variance in enumerate(variances):
            if self._loses_correlations(now, i, variance):
                _decorrelate(now.p, i, variance)
            now.p[i, i] = max(now.p[i, i], variance)
        for j in sorted(self._setup.direct_measurements.keys() & now.progress.latest):
            self._set(now, j)
            now.progress.awaited[j] = FIRST

    def _weights(self, now: InitialStep, sensors: list[int]) -> tuple[Floats, Floats]:
        """The variance of each reading from the fitted states, and that from all else."""
        shares = self._dynamics.measure_jacobian(now.x, now.u, now.t)[sensors] ** 2 * np.diag(now.p)
        others = np.delete(shares, self._fit_states, axis=1)
        return shares[:, self._fit_states].sum(axis=1), now.r[sensors] + others.sum(axis=1)

    def _is_too_precise(self, now: InitialStep, sensors: frozenset[int]) -> bool:
        if not sensors:
            return False
        spreads, variances = self._weights(now, sorted(sensors))
        return bool((spreads > TOO_PRECISE * variances).any())

    def _fit(self, now: InitialStep) -> None:
        sensors, states = [j for j in self._fit_sensors if j in now.progress.latest], self._fit_states
        y, variances = np.array([now.progress.latest[j] for j in sensors]), self._weights(now, sensors)[1]
        start, stds = now.x[states], np.sqrt(np.diag(now.p))[states]

        def misfit(change: Floats) -> tuple[Floats, Floats]:
            now.x[states] = start + stds * change
            place = now.x, now.u, now.t
            residuals = shortest(y - self._dynamics.measure(*place)[sensors], self._dynamics.periods[sensors])
            return residuals, self._dynamics.measure_jacobian(*place)[np.ix_(sensors, states)]

        # A weak prior holds what the sensors leave open.
        weights, weak = variances**-0.5, 0.01 * np.eye(len(states))
        solution = least_squares(
            lambda change: np.concatenate([weights * misfit(change)[0], weak @ change]),
            np.zeros(len(states)),
            lambda change: np.vstack([-weights[:, None] * misfit(change)[1] * stds, weak]),
        )
        residuals, h = misfit(solution.x)
        information = np.diag(stds**-2) + h.T @ (h / (MOST_PRIOR * variances + residuals**2)[:, None])
        now.p[np.ix_(states, states)] = np.linalg.inv(information)


def _decorrelate(p: Floats, i: int, variance: float) -> None:
    p[i], p[:, i] = 0, 0
    p[i, i] = variance
