"""Refuses a covariance step that would cost accuracy or consistency, judged on the model as linearised in one pose."""

from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca
import numpy as np
from scipy.linalg import expm

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.model_noise import given_noise
from kinobs_codegen.filters.noise import noise_matrix
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.split_step import effective_step
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.symbolic.vectors import Floats

COVARIANCE_STEPS = 40
SHARPEST = 1000.0
"""No sensor counts as more than this many times better than its forecast, so that rounding leaves P definite."""
MOST_LOSS, MOST_OVERCONFIDENCE = 10.0, 1.5
"""Limits on a state's error, over that of the single-rate EKF and over its own reported deviation."""


class Verdict(NamedTuple):
    """For each state, the ratios that `MOST_LOSS` and `MOST_OVERCONFIDENCE` limit."""

    losses: Floats
    overconfidence: Floats

    @property
    def is_sound(self) -> bool:
        return bool(np.all(self.losses <= MOST_LOSS) and np.all(self.overconfidence <= MOST_OVERCONFIDENCE))


@dataclass(frozen=True, eq=False)
class CovarianceAnalysis:
    transition: Transition
    settings: Settings
    kinematic: list[int]
    held: list[int]
    """States whose condition keeps them from being learned in this pose, so that they lose nothing."""
    a: Floats
    h: Floats

    def require_sound(self, steps: int, when: str) -> None:
        if not np.all(np.isfinite(self.h)) or (verdict := self.verdict(steps)).is_sound:
            return
        most = next((fewer for fewer in range(steps - 1, 1, -1) if self.verdict(fewer).is_sound), 0)
        losses, overconfidence = (np.nan_to_num(ratios, nan=np.inf) for ratios in verdict)
        ratios, measure = (
            (overconfidence, "its deviation")
            if overconfidence.max() > MOST_OVERCONFIDENCE
            else (losses, "what it need be")
        )
        size = f"{ratios.max():.1f} times {measure}" if ratios.max() < 1000 else "unbounded"
        shorter = f"{most * self.transition.step:g} s, or " * bool(most)
        worst = self.settings.elements[ratios.argmax()].name
        raise KinobsError(
            f"{steps * self.transition.step:g} s is too long: {when}the error of '{worst}' "
            f"would be {size}; use {shorter}0 for every step",
            "observer.covariance_step",
        )

    def verdict(self, steps: int) -> Verdict:
        """Follows three covariances: the filter's own, that of its errors, and the least that there can be."""
        channels, step = self.transition.reduced.system.channels, self.transition.step
        intervals = np.array([max(round(channel.interval), 1) for channel in channels])
        r = np.array([self._value(f"{channel.name}_noise") for channel in channels]) ** 2
        added = given_noise(self.transition.reduced.system)
        r += np.array([added.get(channel.name, 0.0) for channel in channels]) ** 2
        own = np.diag([self._value(f"{element.name}_initial_std") for element in self.settings.elements]) ** 2
        true, best, accepted, sums = own, own, np.zeros(len(r)), np.zeros((3, len(own)))
        exact, rough, q, long_q = expm(step * self.a), self._map(steps * step), self._q(step), self._q(steps * step)
        with np.errstate(all="ignore"):
            for index in range(COVARIANCE_STEPS):
                fresh = np.arange(index * steps, (index + 1) * steps)[:, None] % intervals == 0
                for now in fresh:
                    weights = np.maximum(accepted - 1, 0) / 2 + now
                    true = self._corrected(true, self._gain(own, r, weights) * now / np.maximum(weights, 1), r)
                    best = self._corrected(best, self._gain(best, r, now, np.inf), r)
                    sums += np.array([np.diag(each) for each in (true, best, own)]) * (index >= COVARIANCE_STEPS // 2)
                    true, best = exact @ true @ exact.T + q, exact @ best @ exact.T + q
                own = rough @ (own - self._gain(own, r, accepted) @ self.h @ own) @ rough.T + long_q
                own, accepted = (own + own.T) / 2, fresh.sum(axis=0)
            sums[:, self.held] = 1
            return Verdict(np.sqrt(sums[0] / sums[1]), np.sqrt(sums[0] / sums[2]))

    def _value(self, name: str) -> float:
        return self.settings.variables[name].value

    def _q(self, span: float) -> Floats:
        return noise_matrix(self.transition, self.settings, span)

    def _map(self, span: float) -> Floats:
        unit = np.eye(len(self.a))
        is_kinematic = np.isin(np.arange(len(unit)), self.kinematic)[:, None]
        half = unit + span / 2 * is_kinematic * self.a
        steps = np.array(effective_step(ca.DM(np.diag(self.a)), span))
        return np.asarray(half @ (unit + steps * ~is_kinematic * self.a) @ half)

    def _gain(self, p: Floats, r: Floats, weights: Floats, sharpest: float = SHARPEST) -> Floats:
        spread = self.h @ p @ self.h.T
        noise = np.maximum(r, weights * np.diag(spread) / sharpest)
        return np.asarray(
            np.linalg.solve(weights[:, None] * spread + np.diag(noise), (weights[:, None] * self.h) @ p).T
        )

    def _corrected(self, p: Floats, gain: Floats, r: Floats) -> Floats:
        kept = np.eye(len(p)) - gain @ self.h
        return np.asarray(kept @ p @ kept.T + gain * r @ gain.T)
