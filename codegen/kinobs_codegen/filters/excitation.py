"""How much information on a parameter the filter draws from sensor noise alone.

The filter differentiates by a parameter at its estimate of the other states, which noise keeps moving. So it
seems to learn even when nothing excites the parameter, and what it learns is biased: regression with errors in the
regressor. A covariance analysis at a few operating points finds the size of that, and real excitation must exceed it.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.linalg import expm

from kinobs_codegen.filters.noise import noise_matrix
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.symbolic.vectors import Floats

SPEED_BANDS = (2.0, 8.0, 32.0, 128.0)
"""How fast the fastest speed may be in each band, in its initial deviations. The last has no end."""
POINTS, STEPS, RUNS = 6, 250, 12
QUANTILE = 0.8
"""Of the points, since some random ones are far from any real motion."""
MARGIN = 25.0
"""A regressor must be five times what noise makes of it, or hours of rest would still let some noise through."""


def thresholds(transition: Transition, settings: Settings, parameters: list[int]) -> dict[int, list[float]]:
    """For each of these states and each band of speeds, the information in one step that counts as real."""
    if not parameters:
        return {}
    analysis, bands = _Analysis(transition, settings, parameters), [np.zeros(len(parameters))]
    with np.errstate(all="ignore"):
        for speed in SPEED_BANDS:
            found = analysis.information(analysis.points(speed))
            bands.append(np.quantile(found, QUANTILE, axis=0) if len(found) else bands[-1])
    least = MARGIN * np.transpose(bands[1:])
    return {state: [float(f"{each:.1e}") for each in row] for state, row in zip(parameters, least, strict=True)}


class _Analysis:
    """It works in units of each state's initial deviation and of each sensor's noise."""

    def __init__(self, transition: Transition, settings: Settings, parameters: list[int]) -> None:
        reduced, system = transition.reduced, transition.reduced.system
        self._transition, self._parameters, self._random = transition, parameters, np.random.default_rng(0)
        self._others = [index for index in range(transition.size) if index not in parameters]
        self._start = np.array(settings.initial())
        self._drawn = np.array([element.drawn for element in settings.elements])
        self._stds = np.array([settings.variables[f"{name}_initial_std"].value for name in reduced.names])
        noises = [
            settings.variables[f"{each.name}_noise"].value * max(each.interval, 1) ** 0.5 for each in system.channels
        ]
        self._scales = np.concatenate([self._stds, noises])[:, None] / self._stds
        q = noise_matrix(transition, settings, transition.step) / np.outer(self._stds, self._stds)
        self._q = q[np.ix_(self._others, self._others)]
        self._evaluator = Evaluator(reduced)
        self._unscaled = self._evaluator.jacobian(reduced.rate.beside(reduced.measurements))

    def points(self, speed: float) -> Iterator[Floats]:
        """About the start, and moving in a way that can last, such as rolling: quickly damped motions are taken out."""
        size, first = len(self._start), self._transition.positions
        speeds = slice(first, first + len(self._transition.reduced.parametrisation.freedoms.speeds))
        rates = np.nan_to_num(self._jacobian(self._start, self._closed(self._start)[0])[:size])
        lasting = np.linalg.matrix_power(np.linalg.pinv(np.eye(size) - rates), 3)[speeds, speeds]
        for _ in range(POINTS):
            point = self._start / self._stds + self._random.standard_normal(size) * 10 ** self._random.uniform(
                -2, 0, size
            )
            point[self._parameters] = (self._start / self._stds)[self._parameters]
            motion = lasting @ self._random.standard_normal(len(lasting))
            point[speeds] += speed * self._random.uniform(0.25, 1) * motion / np.abs(motion).max(initial=1e-300)
            yield point * self._stds

    def information(self, points: Iterable[Floats]) -> Floats:
        """A row for each point at which the model can be evaluated."""
        nudges, found = np.eye(len(self._start))[self._parameters] * self._stds * 1e-3, []
        for point in points:
            memory, closes = self._closed(point)
            jacobians = np.array([self._jacobian(point + nudge, memory) for nudge in (0, *nudges)])
            if closes and np.all(np.isfinite(jacobians)):
                found.append(np.delete(np.delete(jacobians, self._parameters, 1), self._parameters, 2))
        if not found:
            return np.empty((0, len(nudges)))
        at, nudged = np.split(np.array(found), [1], axis=1)
        rows = self._through_filter(at, (nudged - at) * 1e3) / self._stds[self._parameters] ** 2
        return np.asarray(rows[np.isfinite(rows).all(axis=1)])

    def _closed(self, point: Floats) -> tuple[Floats, bool]:
        return self._evaluator.close_loops(self._drawn, point, strides=8)

    def _jacobian(self, state: Floats, memory: Floats) -> Floats:
        """A above H."""
        return np.asarray(self._unscaled(state, memory) / self._scales)

    def _through_filter(self, jacobians: Floats, mixed: Floats) -> Floats:
        """The first axis is the points'. Along the second, `mixed` has the Jacobians' derivative by each parameter."""
        n, step = len(self._others), self._transition.step
        halfway, h, p = expm(step / 2 * jacobians[:, :, :n]), jacobians[:, :, n:], np.eye(n)
        f, unit = halfway @ halfway, np.eye(h.shape[2])
        for _ in range(STEPS):
            spread = np.nan_to_num(h @ p @ h.mT, posinf=0, neginf=0)
            inverse = np.linalg.inv(spread + unit * (1 + 1e-12 * np.abs(spread).max(axis=(2, 3), keepdims=True)))
            gain = p @ h.mT @ inverse
            kept = np.eye(n) - gain @ h
            p = f @ (kept @ p @ kept.mT + gain @ gain.mT) @ f.mT + self._q
        errors, sensitivities, total = np.zeros((n, RUNS)), np.zeros((n, RUNS)), np.zeros(mixed.shape[:2])
        driving = step * halfway @ mixed[:, :, :n]
        for noise in self._random.standard_normal((STEPS, len(unit), RUNS)):
            regressors = h @ sensitivities + mixed[:, :, n:] @ errors
            total += np.sum(regressors * (inverse @ regressors), axis=(2, 3))
            errors = kept @ errors + gain @ noise
            sensitivities = f @ (sensitivities - gain @ regressors) + driving @ errors
            errors = f @ errors
        return total / (STEPS * RUNS)
