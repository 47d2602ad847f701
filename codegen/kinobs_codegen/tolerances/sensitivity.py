"""What sensor noise and each source of error do to a Kalman filter's estimates, at frozen operating points.

This is Bierman's sensitivity analysis. A source acts as a step. The part of it that all points share lasts for seconds,
and the rest only for as long as the motion stays near a point. Every recursion runs by doubling, so a short step
costs little more than a long one.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm

from kinobs_codegen.symbolic.vectors import Floats
from kinobs_codegen.tolerances.operating_points import Linearised

SETTLING = 4.0
"""The seconds after which the filter's gain is taken."""
LATER, SETTLED = 7, 2
"""So many more doublings of the time show whether an error ever settles, and where a slow filter leaves it."""
MOMENTS = 4
"""A step's effect is looked at so many times: at its end, and each at half the time of the one before."""


@dataclass(frozen=True)
class Errors:
    """The first axis is the points', and the second the estimates' or, for the innovations, the sensors'."""

    reported: Floats
    """The filter's own variances."""
    from_noise: Floats
    means: Floats
    """For each source, the error that it makes, and the mean square of that."""
    squares: Floats
    innovations: Floats
    """The mean square that the sources give them."""
    expected: Floats
    drifts: Floats
    """For each source, the rate of an error that nothing corrects."""

    @property
    def total(self) -> Floats:
        return np.asarray(self.from_noise + self.squares.sum(axis=2))


class Sensitivity:
    """It works in units of each state's initial deviation."""

    def __init__(self, points: Linearised, stds: Floats, sensors: int, step: float) -> None:
        n, self._stds, self._step = len(stds), stds, step
        a, self._h, g = np.split(points.by_state * stds, [n, n + sensors], axis=1)
        shared = np.broadcast_to(points.by_source.mean(axis=0), points.by_source.shape)
        parts = np.concatenate([shared, points.by_source - shared], axis=2)
        rates, self._readings, outputs = np.split(parts, [n, n + sensors], axis=1)
        self._g = np.concatenate([np.broadcast_to(np.diag(stds), a.shape), g], axis=1)
        self._outputs = np.concatenate([np.zeros_like(rates), outputs], axis=1)
        joint = np.pad(a * (step / stds[:, None]), ((0, 0), (0, n), (0, n))) + step * np.eye(2 * n, k=n)
        self._f, held = np.split(expm(joint)[:, :n], 2, axis=2)
        self._changes = held @ (rates / stds[:, None])
        self._doublings = max(math.ceil(math.log2(SETTLING / step)), MOMENTS)
        stay = min(2 / points.frequency, 2 * SETTLING) if points.frequency else 2 * SETTLING
        self._passing = min(max(round(math.log2(stay / step)), MOMENTS), self._doublings + 1)

    def errors(self, densities: Floats, r: Floats, real_densities: Floats, real_r: Floats, looks_far: bool) -> Errors:
        """For a filter with the first two, where the white noises are really the last two.

        All are squares, and `densities` is a matrix.
        """
        h, g, f, unit = self._h, self._g, self._f, np.eye(len(densities))
        p = self._riccati(densities * self._step / np.outer(self._stds, self._stds), h.mT @ (h / r[:, None]))
        expected = h @ p @ h.mT + np.diag(r)
        gain = np.linalg.solve(expected, h @ p).mT
        kept = unit - gain @ h
        closed, errors = f @ kept, f @ gain @ self._readings - self._changes
        noise = f @ (gain * real_r) @ (f @ gain).mT + np.diag(real_densities * self._step / self._stds**2)
        history = []
        for _ in range(self._doublings + 1):
            noise, errors = noise + closed @ noise @ closed.mT, errors + closed @ errors
            closed = closed @ closed
            history.append(errors)
        count = errors.shape[2] // 2
        lasting, passing = np.array(history[-MOMENTS:]), np.array(history[self._passing - MOMENTS : self._passing])
        readings, outputs = (each[..., :count] + each[..., count:] for each in (self._readings, self._outputs))

        def effects_of(lasting: Floats) -> tuple[Floats, Floats]:
            priors = lasting[..., :count] + passing[..., count:]
            innovations = readings - h @ priors
            return innovations, g @ (priors + gain @ innovations) - outputs

        (innovations, effects), drifts = effects_of(lasting), np.zeros_like(outputs)
        if looks_far:
            for _ in range(LATER):
                history.append(errors := errors + closed @ errors)
                closed = closed @ closed
            later = np.array(history[-LATER - 1 :])
            changes = g @ kept @ np.diff(later[..., :count] + later[..., count:], axis=0)
            drifts, settled = self._drifts(changes, effects[-1]), effects_of(later[SETTLED])[1]
            grows = np.median(np.mean(settled**2 - effects**2, axis=0), axis=0) > 0
            effects = np.where(
                grows & np.isfinite(settled) & (np.abs(drifts).sum(axis=(0, 2))[:, None] == 0), settled, effects
            )

        def variances(prior: Floats, sensors: Floats) -> Floats:
            return np.asarray(np.abs(np.sum((g @ (kept @ prior @ kept.mT + (gain * sensors) @ gain.mT)) * g, axis=2)))

        return Errors(
            variances(p, r),
            variances(noise, real_r),
            effects.mean(axis=0),
            np.mean(effects**2, axis=0),
            np.mean(innovations**2, axis=0).sum(axis=2),
            np.diagonal(expected, axis1=1, axis2=2),
            drifts,
        )

    def _drifts(self, changes: Floats, effects: Floats) -> Floats:
        """From what each later doubling adds. An error drifts if it grows noticeably, and much later still as fast."""
        first, before, last = np.nan_to_num(np.sum(changes[[0, -2, -1]] ** 2, axis=3), posinf=0)
        is_drifting = (last > 3 * before) & (last < 100 * before) & (first > np.sum(effects**2, axis=2) / 4)
        rates = np.nan_to_num(changes[0]) / (self._step * 2 ** (self._doublings + 1))
        return np.asarray(rates * (is_drifting.mean(axis=0) > 0.75)[:, None])

    def _riccati(self, q: Floats, information: Floats) -> Floats:
        """The prior's covariance after the settling time, by the structured doubling algorithm."""
        f, unit = self._f, np.eye(len(q))
        for _ in range(self._doublings):
            w = np.linalg.inv(unit + q @ information)
            q, information, f = q + f @ w @ q @ f.mT, information + f.mT @ information @ w @ f, f @ w @ f
        p = q + f @ np.linalg.solve(unit + information, f.mT)
        return np.asarray(p + p.mT) / 2
