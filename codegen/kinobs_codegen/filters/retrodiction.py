"""The fixed-lag smoother through which late samples reach the present state. Its C side is `ko_lag.h`."""

import math
from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm

from kinobs_codegen.filters import attitudes, noise
from kinobs_codegen.filters.base import Constants
from kinobs_codegen.filters.equations import Linear, linearise, periodic_readings
from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.monitor import Monitor
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.mechanics.evaluation import jacobian_at
from kinobs_codegen.physics.channels import Channel
from kinobs_codegen.symbolic.vectors import Floats, stack

WHOLE_STATE = 6
"""Up to so many states, the smoother has them all."""
NEGLIGIBLE = 0.3
"""A state's share in a late sample, over that sample's noise."""
ANALYSED_STEPS, ANALYSED_SECONDS = 500, 2.0
WORK, FEWEST_LINKS, MOST_LINKS = 600, 2, 32
"""The closed links are as many as keep sensors × links × states² within WORK."""


@dataclass(frozen=True, eq=False)
class Retrodiction:
    transition: Transition
    settings: Settings
    monitor: Monitor

    @property
    def _channels(self) -> list[Channel]:
        return self.transition.reduced.system.channels

    @cached_property
    def sensors(self) -> list[int]:
        """The late ones. One that only brings its accuracy is among them, with an age of zero."""
        return [j for j, channel in enumerate(self._channels) if channel.oldest]

    @property
    def steps(self) -> int:
        return max(channel.oldest for channel in self._channels)

    @property
    def stride(self) -> int:
        """The steps in a link."""
        affordable = WORK // (len(self.sensors) * len(self.lagged) ** 2)
        return math.ceil(self.steps / min(max(affordable, FEWEST_LINKS), MOST_LINKS))

    @cached_property
    def _readings(self) -> Linear:
        reduced = self.transition.reduced
        return linearise(self.transition, reduced.state, reduced.measurements.rows(self.sensors))[0]

    @cached_property
    def lagged(self) -> list[int]:
        """The states whose past errors the smoother follows. That of any other is taken to be its present error."""
        transition, aged = self.transition, [j for j in self.sensors if self._is_aged(j)]
        if not aged:
            return [int(self._readings.pattern.any(axis=0).argmax())]
        if transition.size <= WHOLE_STATE:
            return list(range(transition.size))
        observes = np.array([each.observes for each in self.monitor.sensors])
        prompt = [j for j in range(len(observes)) if j not in aged]
        a, h = self._linearised
        chosen = (observes[aged].any(axis=0) & ~observes[prompt].any(axis=0)) | self._matter(aged, prompt, a, h)
        speeds = slice(transition.positions, transition.size - len(transition.reduced.system.states))
        moves = np.array(ca.jacobian_sparsity(transition.reduced.rate.value, transition.reduced.state[speeds]), bool)
        for rotation, _ in attitudes.attitudes(transition):
            chosen[rotation] = chosen[rotation].any()
        chosen[speeds] |= (chosen[: transition.positions] @ moves[: transition.positions]).astype(bool)
        return np.flatnonzero(chosen).tolist() or [int(self._readings.pattern.any(axis=0).argmax())]

    @property
    def read(self) -> list[int]:
        """The lagged states, then the others that the late sensors read."""
        read = np.flatnonzero(self._readings.pattern.any(axis=0)).tolist()
        return self.lagged + [index for index in read if index not in self.lagged]

    @property
    def rotations(self) -> list[int]:
        """The places, among the lagged states, of those that jump when an attitude is restated."""
        turning = {index for rotation, _ in attitudes.attitudes(self.transition) for index in rotation}
        return [place for place, index in enumerate(self.lagged) if index in turning]

    def _is_aged(self, j: int) -> bool:
        return bool(self._channels[j].delay) or self._channels[j].max_age is not None

    @property
    def _linearised(self) -> list[Floats]:
        reduced, initial = self.transition.reduced, np.array(self.settings.initial())
        drawn = np.array([element.drawn for element in self.settings.elements])
        found = (jacobian_at(reduced, drawn, initial, each)[0] for each in (reduced.rate, reduced.measurements))
        return [np.nan_to_num(each) for each in found]

    def _matter(self, aged: list[int], prompt: list[int], a: Floats, h: Floats) -> NDArray[np.bool_]:
        """The states that a late sensor reads, unless the prompt sensors alone leave little doubt of them."""
        step, channels = self.transition.step, self._channels
        stds = np.array([self.settings.variables[f"{channel.name}_noise"].value for channel in channels])
        r = np.diag([stds[j] ** 2 * max(channels[j].interval, 1) for j in prompt])
        f, q = expm(a * step), noise.noise_matrix(self.transition, self.settings, step)
        p = np.diag([element.std**2 for element in self.settings.elements])
        with np.errstate(all="ignore"):  # what no prompt sensor observes may be unstable
            for _ in range(min(math.ceil(ANALYSED_SECONDS / step), ANALYSED_STEPS)):
                cross = h[prompt] @ p
                p = f @ (p - cross.T @ np.linalg.solve(cross @ h[prompt].T + r, cross)) @ f.T + q
                p = (p + p.T) / 2
            shares = np.abs(h[aged]) * np.sqrt(np.abs(np.diag(p))) / stds[aged, None]
        return np.asarray((~(shares < NEGLIGIBLE) & (h[aged] != 0)).any(axis=0))

    def constants(self) -> Constants:
        if not self.sensors:
            return {"LATE": 0}
        return {
            "LATE": len(self.sensors),
            "LAGGED": len(self.lagged),
            "LATE_READS": len(self.read),
            "LAG_STEPS": self.steps,
            "LINK_STEPS": self.stride,
            "LINKS": math.ceil((self.steps - 1) / self.stride) + 1,
            "LAGGED_ROTATIONS": len(self.rotations),
            "ACCURACIES": int(any(self._channels[j].accuracy_name for j in self.sensors)),
        }

    def kernels(self, scales: ca.SX) -> list[Kernel]:
        """`scales` are the factors on each state's process noise."""
        if not self.sensors:
            return []
        transition, lagged, reduced = self.transition, self.lagged, self.transition.reduced
        x, both = ca.SX.sym("x", transition.size), (reduced.measurements.rows(self.sensors), reduced.rate.rows(lagged))
        readings, rates = linearise(transition, x, *both)
        change = transition.step * rates.matrix[:, lagged]
        q = ca.SX(transition.size, transition.size)
        for (row, column), entry in noise.noise_entries(transition, self.settings, scales, transition.step).items():
            q[row, column] = q[column, row] = entry
        results = [
            Argument("late_readings", transition.at(periodic_readings(transition)[self.sensors], x)),
            _by_rows("late_rows", readings.matrix[:, self.read]),
            _by_rows("backward", (ca.SX.eye(len(lagged)) - change + change @ change / 2).T),
            _by_rows("lagged_noise", q[lagged, lagged]),
        ]
        purpose = "What the late sensors read now, and their H; for the lagged states, a step back and its noise."
        return [one_stage("read_late", purpose, [Argument("x", x)], results, inline=False)]


def _by_rows(name: str, matrix: ca.SX) -> Argument:
    """The entries that may differ from zero, of a flat array."""
    places = zip(*matrix.sparsity().get_triplet(), strict=True)
    entries = [f"{name}[{row * matrix.size2() + column}]" for row, column in places]
    return Argument(name, stack(matrix.nonzeros()), entries)
