"""Finds the white noise on each speed and sensor that stands in best for the slow errors of the tolerances."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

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
SLOWEST_DRIFT = 0.1
"""Per second, the share of its variance by which an unknown force may change."""
LEAST_GAIN = 0.03
"""Of the cost, for which a setting leaves its start."""
WIDTH = 0.25
"""The share of the cost that is the reported deviations', where the rest is the errors'."""
MOST_CORRELATION = 0.999
"""Keeps the matrix positive definite when it is rounded."""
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
    is_bias: NDArray[np.bool_]


def typical(squares: Floats) -> Floats:
    """The mean over the operating points."""
    return np.asarray(np.minimum(squares, OUTLYING * np.quantile(squares, 0.6, axis=0)).mean(axis=0))


@dataclass(frozen=True)
class Structure:
    """What a filter has besides the model's own states."""

    forces: dict[int, int] = field(default_factory=dict)
    """The unmodelled forces among the sources that are states, each with the speed that it acts on."""
    parameters: list[int] = field(default_factory=list)
    """The other sources that are states."""
    is_correlated: bool = False
    """Whether the speeds' noises go together, as the accelerations do that one force gives."""


class Search:
    """Its `sizes` are the squares of what is added to each state's noise density, and then to each sensor's noise."""

    def __init__(self, points: Linearised, noise: Noise, step: float, structure: Structure) -> None:
        own, m, forces, constants = len(noise.stds), len(noise.sensors), structure.forces, len(structure.parameters)
        self.points, self.structure = points.with_states(list(forces), structure.parameters), structure
        self._added, n = slice(own, own + len(forces) + constants), own + len(forces) + constants
        squares = typical(np.sum(self.points.by_source[:, : n + m] ** 2, axis=2))
        spreads = np.array([squares[i] / typical(points.by_source[:, i, k] ** 2) for k, i in forces.items()])
        self.noise = noise = replace(
            noise,
            stds=np.concatenate([noise.stds, np.sqrt(spreads), np.ones(constants)]),
            densities=np.pad(noise.densities, (0, n - own)),
            is_open=np.append(noise.is_open, np.repeat([True, False], [len(forces), constants])),
        )
        self._step = step
        self._quicker = Sensitivity(self.points.only(slice(SEARCHED_POINTS)), noise.stds, m, step)
        from_inputs = typical(self.points.by_input[:, : n + m] ** 2 @ noise.inputs**2)
        self.real_densities = np.where(noise.is_open, from_inputs[:n] * step, noise.densities**2)
        self.from_inputs, self._real_r = from_inputs[n:], noise.sensors**2 + from_inputs[n:]
        speeds, self.correlations = squares[:own] * noise.is_open[:own], np.eye(n)
        self._least, self._most = np.repeat([LEAST, 1 / MOST], [n, m]), np.repeat([MOST, MOST_FOR_SENSOR], [n, m])
        reads_speeds = points.by_state[:, own : own + m, noise.is_open[:own]].any(axis=(0, 2))
        self._is_searched = noise.reads_forces | reads_speeds | (squares[n:] > 2 * noise.sensors**2)
        self._least[n:] = np.minimum(1 / MOST, noise.sensors**2 / squares[n:])
        self._most[n:] = np.select([noise.reads_forces, reads_speeds], [MOST_FOR_SENSOR, MOST], 1)
        if structure.is_correlated:
            speeds, self.correlations[:own, :own] = _spread_and_correlations(self.points.elsewhere[:, :own], speeds)
        else:
            speeds[list(forces.values())] *= WITH_FORCE
            self._most[list(forces.values())] = 1
        added = np.pad(max(10 * points.frequency, SLOWEST_DRIFT) * spreads, (0, constants))
        self.start = np.concatenate([CORRELATION_TIME * speeds, added, squares[n:]])

    @cached_property
    def best(self) -> tuple[Floats, float]:
        """The sizes and their cost, by one setting at a time. Correlated speeds keep their proportions."""
        sizes, least, places = self.start, self._cost(self.start), np.arange(len(self.start))
        free = np.flatnonzero(self.start * np.append(self.noise.is_open, self._is_searched))
        together = free[free < self._added.start * self.structure.is_correlated]
        groups = [together] * bool(together.size) + list(np.setdiff1d(free, together)[:, None])
        for factor, group in product(FACTORS, groups):
            index = group[0]
            for change in (factor, 1 / factor):
                changes = np.where(np.isin(places, group), change, 1)
                while self._least[index] <= change * sizes[index] / self.start[index] <= self._most[index]:
                    if not (cost := self._cost(sizes * changes)) < least - LEAST_GAIN:
                        break
                    sizes, least = sizes * changes, cost
        return sizes, least

    def errors(self) -> Errors:
        """With the best sizes.

        At one operating point, a bias takes up any lasting error of its sensor. Motion tells the two apart, and the
        error then goes elsewhere. So each source counts with the larger of its effects with and without the biases.
        """
        found = self._errors(self.points, self.best[0], looks_far=True)
        is_bias = np.pad(self.noise.is_bias, (0, len(self.noise.stds) - len(self.noise.is_bias)))
        if not is_bias.any():
            return found
        other = self._errors(replace(self.points, by_state=self.points.by_state * ~is_bias), self.best[0])
        is_worse = typical(other.squares) > typical(found.squares)
        means, squares = np.where(is_worse, [other.means, other.squares], [found.means, found.squares])
        return replace(found, means=means, squares=squares)

    def _errors(self, points: Linearised | None, sizes: Floats, looks_far: bool = False) -> Errors:
        """Without `points`, at the first few."""
        n, intervals = len(self.noise.stds), self.noise.intervals
        r, real_r = (self._real_r + sizes[n:]) * intervals, self._real_r * intervals
        spreads = np.sqrt(self.real_densities + sizes[:n])
        sensitivity = Sensitivity(points, self.noise.stds, len(r), self._step) if points else self._quicker
        densities = self.correlations * np.outer(spreads, spreads)
        return sensitivity.errors(densities, r, self.real_densities, real_r, looks_far)

    def _cost(self, sizes: Floats) -> float:
        """Innovations that are larger than the filter expects count too: the monitor would take them for faults."""
        try:
            errors = self._errors(None, sizes)
        except np.linalg.LinAlgError:
            return np.inf
        logs = np.log(np.array([errors.total, errors.total + errors.reported]) + 1e-300)
        costs = np.delete((1 - WIDTH) * logs[0] + WIDTH * logs[1], self._added, axis=1).sum(axis=1)
        costs += np.log1p(errors.innovations / errors.expected).sum(axis=1)
        return float(np.nan_to_num(costs, nan=1e3, posinf=1e3).mean())


def _spread_and_correlations(effects: Floats, usual: Floats) -> tuple[Floats, Floats]:
    """Of what the sources do to the rates whose `usual` mean square is not zero."""
    effects = effects * (usual > 0)[:, None]
    sizes = np.sum(effects**2 / np.where(usual > 0, usual, 1)[:, None], axis=(1, 2))
    weights = np.nan_to_num(np.minimum(OUTLYING * np.quantile(sizes, 0.6) / sizes, 1))
    covariance = np.mean(weights[:, None, None] * effects @ effects.mT, axis=0)
    variances = np.diag(covariance).copy()
    correlations = MOST_CORRELATION * np.nan_to_num(covariance / np.sqrt(np.outer(variances, variances)))
    np.fill_diagonal(correlations, 1)
    return variances, correlations
