"""A whole observer: the filter, with its gate, recovery, adaptive noise and late samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinobs.reference.filters.initialisation import Initialiser, Progress
from kinobs.reference.filters.kalman import Forecast, Kalman, shortest
from kinobs.samples import Samples
from kinobs_codegen.interface import Status
from kinobs_codegen.vectors import Floats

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
    softening: Callable[[float], float]
    """Multiplies the sensors' noise, by the time since the start."""
    gate: float
    delays: list[int]
    seeds: dict[int, int]
    """By sensor, the state that its first sample sets."""
    ties: dict[int, tuple[int, float]]
    """By such a state, another that is set with it, and its ratio to the first."""
    attitudes: list[tuple[list[int], list[int]]]
    adaptive: bool
    doubts: Floats
    caps: Floats
    lost_steps: int
    fit: tuple[Sequence[int], Sequence[int]] = ((), ())
    """The sensors that tell of the first pose through the kinematics, and the positions that they set.

    Only single precision needs the fit near the prior."""


@dataclass(frozen=True)
class Belief:
    """Before a step."""

    x: Floats
    p: Floats
    levels: Floats
    strikes: Floats
    scales: Floats
    progress: Progress

    @property
    def unseeded(self) -> frozenset[int]:
        """The sensors whose next sample sets a state."""
        return self.progress.unheard


@dataclass(frozen=True)
class Outcome:
    before: Belief
    x: Floats
    p: Floats
    status: int
    """Of the flags, only REJECTED_SAMPLE and DIVERGED."""
    centre: Floats
    """The outputs are found here, and carried to `x` by their Jacobian."""
    places: tuple[Place, Place] | None = None
    """Where the outputs' Jacobian was found for their values and for their deviations, if not in this step."""


class Twin:
    def __init__(self, kalman: Kalman, setup: Setup) -> None:
        self.kalman, self.setup = kalman, setup
        self._initialiser = Initialiser(kalman, setup)

    def start(self) -> Belief:
        setup, sensors = self.setup, len(self.setup.r)
        x, p = setup.initial, np.diag(setup.initial_variances)
        return Belief(x, p, np.ones(sensors), np.zeros(sensors), np.ones(len(x)), self._initialiser.begin())

    def run(self, samples: Samples) -> list[Outcome]:
        """Each step's outcome from what had arrived by then. A late sample has its steps done again."""
        values, fresh = np.zeros_like(samples.sensors), np.zeros_like(samples.fresh)
        beliefs, outcomes = {0: self.start()}, []
        for now in range(len(samples)):
            taken = {
                j: now - delay for j, delay in enumerate(self.setup.delays) if samples.fresh[now, j] and delay <= now
            }
            for j, then in taken.items():
                values[then, j], fresh[then, j] = samples.sensors[now, j], True
            for k in range(min(taken.values(), default=now), now + 1):
                outcome, beliefs[k + 1] = self.step(
                    beliefs[k], samples.inputs[k], values[k], fresh[k], k * self.kalman.step
                )
            outcomes.append(outcome)
        return outcomes

    def step(self, belief: Belief, u: Floats, y: Floats, fresh: np.ndarray, t: float) -> tuple[Outcome, Belief]:
        kalman, setup = self.kalman, self.setup
        available = np.flatnonzero(fresh & np.isfinite(y)).tolist()
        before, belief = belief, self._seed(belief, u, y, available, t)
        r, used, n = setup.r * setup.softening(t) ** 2, list[int](), len(belief.x)

        def hear(sensors: list[int], x: Floats, p: Floats, forecast: Forecast) -> tuple[Floats, Floats]:
            nonlocal belief
            innovation = shortest(y - forecast.mean, kalman.dynamics.periods)
            accepted, belief = self._gate(belief, forecast.covariance, innovation, r, sensors)
            used.extend(accepted)
            return kalman.update(x, p, forecast, innovation, r, accepted)

        if (linear := kalman.linear_sensors) is None:
            x, p = hear(available, belief.x, belief.p, kalman.forecast(belief.x, belief.p, u, t))
            x_next, p_next = kalman.predict(belief.x, x, p, u, t)
            centre = belief.x if kalman.is_extended and kalman.linearises_once else x
        else:
            first, rest = [j for j in available if j in linear], [j for j in available if j not in linear]
            centre, p = hear(first, belief.x, belief.p, kalman.linear_forecast(belief.x, belief.p, u, t))
            both, joint = hear(rest, *kalman.joint_forecast(centre, p, u, t))
            x, p, x_next, p_next = both[:n], joint[:n, :n], both[n:], joint[n:, n:]
        scales = self._adapt(belief, x, p) if setup.adaptive else belief.scales
        x_next, p_next = self._restate(x_next, p_next + self.process_noise(scales))
        after = replace(belief, x=x_next, p=self._cap(p_next), scales=scales)
        status = Status.REJECTED_SAMPLE * (len(used) < len(available))
        if after.strikes.max() >= setup.lost_steps:
            after = replace(after, p=after.p + np.diag(setup.doubts), levels=np.ones(len(y)), strikes=np.zeros(len(y)))
            status |= Status.DIVERGED
        return Outcome(before, x, p, status, centre), after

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

    def _seed(self, belief: Belief, u: Floats, y: Floats, available: list[int], t: float) -> Belief:
        is_multirate = type(belief) is not Belief
        samples = {j: float(y[j]) for j in available}
        x, p, progress = self._initialiser.step(belief.x, belief.p, belief.progress, samples, u, t, is_multirate)
        return replace(belief, x=x, p=p, progress=progress)

    def _gate(
        self, belief: Belief, covariance: Floats, innovation: Floats, r: Floats, available: list[int]
    ) -> tuple[list[int], Belief]:
        """Each sample is judged given those accepted before it."""
        s, gate = covariance + np.diag(r), self.setup.gate**2
        levels, strikes, used = belief.levels.copy(), belief.strikes.copy(), list[int]()
        for j in available:
            weights = np.linalg.solve(s[np.ix_(used, used)], s[used, j])
            surprise = (innovation[j] - weights @ innovation[used]) ** 2 / (s[j, j] - weights @ s[used, j])
            limit = gate * (1 + max(levels[j], 1)) / 2
            levels[j] += (min(surprise, limit) - levels[j]) / 16
            strikes[j] = strikes[j] + (surprise > gate) if levels[j] > 1.5 * gate else 0
            used += [j] * bool(surprise <= limit)
        return used, replace(belief, levels=levels, strikes=strikes)

    def _adapt(self, belief: Belief, x: Floats, p: Floats) -> Floats:
        taken = np.diag(belief.p - p)
        is_telling = taken > 1e-3 * np.diag(belief.p)
        ratio = np.minimum((x - belief.x) ** 2 / np.where(is_telling, taken, 1), 9)
        return np.where(is_telling, np.clip(belief.scales * (1 + 0.02 * (ratio - 1)), 0.01, 1e4), belief.scales)

    def _cap(self, p: Floats) -> Floats:
        for k, cap in enumerate(self.setup.caps):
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


def _shadow(x: np.ndarray, positions: list[int], speeds: list[int]) -> np.ndarray:
    a, rate, other = x[positions], x[speeds], x.copy()
    other[positions], other[speeds] = -16 * a / (a @ a), -16 * (rate - 2 * a * (a @ rate) / (a @ a)) / (a @ a)
    return other
