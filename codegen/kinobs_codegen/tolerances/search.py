"""Finds the white noise on each speed and sensor that stands in best for the slow errors of the tolerances."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kinobs_codegen.symbolic.vectors import Floats
from kinobs_codegen.tolerances.operating_points import Linearised
from kinobs_codegen.tolerances.sensitivity import Errors, Sensitivity

CORRELATION_TIME = 0.4
"""The search starts where an error of the dynamics counts as white noise that lasts so many seconds."""
SEARCHED_POINTS = 10
FACTORS = (25.0, 5.0)
LEAST, MOST = 0.1, 200.0
"""Of the start. Too little process noise costs far more than too much, where there are forces that nobody knows."""
MOST_FOR_SENSOR = 25.0
WITH_FORCE = 0.1
"""A speed whose unknown force is a state starts with this share, and gets no more."""
LEAST_GAIN = 0.03
"""Of the cost, for which a setting leaves its start."""
OUTLYING = 5.0
"""An operating point counts for no more than this many times the usual variance: some can hardly be observed."""


@dataclass(frozen=True)
class Noise:
    """As the model gives it, in SI units."""

    stds: Floats
    """Of the first guess."""
    densities: Floats
    is_open: NDArray[np.bool_]
    """Where the density is ours to choose."""
    sensors: Floats
    intervals: Floats
    inputs: Floats
    reads_forces: NDArray[np.bool_]
    """The sensors into which an error of the dynamics goes straight."""
    is_disturbance: NDArray[np.bool_]
    """The model's own states that noise drives."""


def typical(squares: Floats) -> Floats:
    """The mean over the operating points."""
    return np.asarray(np.minimum(squares, OUTLYING * np.quantile(squares, 0.6, axis=0)).mean(axis=0))


class Search:
    """Its `sizes` are the squares of what is added to each state's noise density, and then to each sensor's noise."""

    def __init__(self, points: Linearised, noise: Noise, step: float, forces: dict[int, int]) -> None:
        """`forces` has the sources that are to be estimated, each with the speed that it acts on."""
        own, count, m = len(noise.stds), len(forces), len(noise.sensors)
        squares = typical(np.sum(points.by_source[:, : own + m] ** 2, axis=2))
        spreads = np.array([squares[i] / typical(points.by_source[:, i, k] ** 2) for k, i in forces.items()])
        self.points, self._added, n = points.with_forces(list(forces)), slice(own, own + count), own + count
        self.noise = noise = replace(
            noise,
            stds=np.append(noise.stds, np.sqrt(spreads)),
            densities=np.append(noise.densities, np.zeros(count)),
            is_open=np.append(noise.is_open, np.ones(count, bool)),
        )
        self._sensitivity = Sensitivity(self.points, noise.stds, m, step)
        self._quicker = Sensitivity(self.points.first(SEARCHED_POINTS), noise.stds, m, step)
        from_inputs = typical(self.points.by_input[:, : n + m] ** 2 @ noise.inputs**2)
        self.real_densities = np.where(noise.is_open, from_inputs[:n] * step, noise.densities**2)
        self.from_inputs, self._real_r = from_inputs[n:], noise.sensors**2 + from_inputs[n:]
        speeds = CORRELATION_TIME * squares[:own] * noise.is_open[:own]
        self._start = np.concatenate([speeds, 10 * points.frequency * spreads, squares[own:]])
        self._start[list(forces.values())] *= WITH_FORCE
        self._least, self._most = np.repeat([LEAST, 1 / MOST], [n, m]), np.repeat([MOST, MOST_FOR_SENSOR], [n, m])
        self._most[list(forces.values())] = 1

    @cached_property
    def best(self) -> tuple[Floats, float]:
        """The sizes and their cost, by one setting at a time."""
        sizes, least = self._start, self._cost(self._start)
        for factor in FACTORS:
            for index in np.flatnonzero(self._start * np.append(self.noise.is_open, self.noise.reads_forces)):
                for change in (factor, 1 / factor):
                    changes = np.where(np.arange(len(sizes)) == index, change, 1)
                    while self._least[index] <= change * sizes[index] / self._start[index] <= self._most[index]:
                        if not (cost := self._cost(sizes * changes)) < least - LEAST_GAIN:
                            break
                        sizes, least = sizes * changes, cost
        return sizes, least

    def errors(self, sizes: Floats, is_quick: bool = False) -> Errors:
        n, intervals = len(self.noise.stds), self.noise.intervals
        r, real_r = (self._real_r + sizes[n:]) * intervals, self._real_r * intervals
        sensitivity = self._quicker if is_quick else self._sensitivity
        return sensitivity.errors(self.real_densities + sizes[:n], r, self.real_densities, real_r)

    def _cost(self, sizes: Floats) -> float:
        """Innovations that are larger than the filter expects count too: the monitor would take them for faults."""
        try:
            errors = self.errors(sizes, is_quick=True)
        except np.linalg.LinAlgError:
            return np.inf
        costs = np.log(np.delete(errors.total, self._added, axis=1) + 1e-300).sum(axis=1)
        costs += np.log1p(errors.innovations / errors.expected).sum(axis=1)
        return float(np.nan_to_num(costs, nan=1e3, posinf=1e3).mean())
