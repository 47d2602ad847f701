"""The mean and covariance of a function of a Gaussian, by sigma points."""

from collections.abc import Callable

import numpy as np

from kinobs_codegen.symbolic.vectors import Floats

Function = Callable[[Floats], Floats]
"""It takes a point in each row."""
Moments = tuple[Floats, Floats, Floats]
"""The mean, the covariance, and the covariance of x with the result."""
Transform = Callable[[Function, Floats, Floats], Moments]


def unscented(function: Function, x: Floats, p: Floats) -> Moments:
    return _weighted_moments(function, x, p, *symmetric(len(x), np.sqrt(len(x) + 1)))


def spherical_simplex(function: Function, x: Floats, p: Floats) -> Moments:
    """The function is read within three deviations, and extrapolated from the centre to points beyond that."""
    alpha = min(3 / np.sqrt(len(x) + 2), 1.0)

    def extrapolated(points: Floats) -> Floats:
        values = function(x + alpha * (points - x))
        return np.asarray(values[0] + (values - values[0]) / alpha)

    return _weighted_moments(function if alpha == 1 else extrapolated, x, p, *simplex(len(x)))


def central_difference(function: Function, x: Floats, p: Floats) -> Moments:
    n = len(x)
    mean, deviations, cross = _sample(function, x, p, *symmetric(n, np.sqrt(3)))
    plus, minus = deviations[1 : n + 1], deviations[n + 1 :]
    first, second = plus - minus, plus + minus - 2 * deviations[0]
    return mean, first.T @ first / 12 + second.T @ second / 18, cross


def _weighted_moments(function: Function, x: Floats, p: Floats, units: Floats, weights: Floats) -> Moments:
    mean, deviations, cross = _sample(function, x, p, units, weights)
    return mean, (deviations.T * weights) @ deviations, cross


def _sample(function: Function, x: Floats, p: Floats, units: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, each point's deviation from it, and the covariance of x with the result."""
    offsets = units @ np.linalg.cholesky(p).T
    values = function(x + offsets)
    mean = values[0] + weights @ (values - values[0])
    deviations = values - mean
    return mean, deviations, (offsets.T * weights) @ deviations


def symmetric(n: int, spread: float) -> tuple[Floats, Floats]:
    weights = np.full(2 * n + 1, 1 / (2 * spread**2))
    weights[0] = 1 - n / spread**2
    return spread * np.vstack([np.zeros(n), np.eye(n), -np.eye(n)]), weights


def simplex(n: int) -> tuple[Floats, Floats]:
    """Julier's spherical simplex, with equal weights."""
    weights, units = np.full(n + 2, 1 / (n + 2)), np.zeros((n + 2, n))
    for d in range(1, n + 1):
        units[1 : d + 1, d - 1], units[d + 1, d - 1] = -1, d
        units[:, d - 1] /= np.sqrt(d * (d + 1) * weights[1])
    return units, weights
