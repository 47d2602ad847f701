"""Refuses rounds that would cost accuracy or honesty, by what they do to the model as linearised in one pose."""

from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca
import numpy as np
from scipy.linalg import expm

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.housekeeping import noise_matrix
from kinobs_codegen.filters.rounds import Rounds, reach
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.symbolic.vectors import Floats

ROUNDS = 40
SHARPEST = 1000
"""`KO_SHARPEST`."""
MOST_LOSS, MOST_BOAST = 10.0, 1.5
"""Limits on a state's error, over that of the EKF without rounds and over its own reported deviation."""


class Verdict(NamedTuple):
    """For each state, the ratios that `MOST_LOSS` and `MOST_BOAST` limit."""

    losses: Floats
    boasts: Floats

    @property
    def is_sound(self) -> bool:
        return bool(np.all(self.losses <= MOST_LOSS) and np.all(self.boasts <= MOST_BOAST))


@dataclass(frozen=True, eq=False)
class Rehearsal:
    rounds: Rounds
    settings: Settings
    a: Floats
    h: Floats

    def require_sound(self, when: str) -> None:
        if not np.all(np.isfinite(self.h)) or (verdict := self.verdict(self.rounds.steps)).is_sound:
            return
        most = next((steps for steps in range(self.rounds.steps - 1, 1, -1) if self.verdict(steps).is_sound), 0)
        losses, boasts = (np.nan_to_num(ratios, nan=np.inf) for ratios in verdict)
        ratios, measure = (boasts, "its deviation") if boasts.max() > MOST_BOAST else (losses, "what it need be")
        size = f"{ratios.max():.1f} times {measure}" if ratios.max() < 1000 else "unbounded"
        shorter = f"{most * self.rounds.transition.step:g} s, or " * bool(most)
        raise KinobsError(
            f"{self.rounds.span:g} s is too long: {when}the error of '{self.settings.elements[ratios.argmax()].name}' "
            f"would be {size}; use {shorter}0 for every step",
            "observer.covariance_step",
        )

    def verdict(self, steps: int) -> Verdict:
        """Follows three covariances: the filter's own, that of its errors, and the least that there can be."""
        channels, step = self.rounds.transition.reduced.system.channels, self.rounds.transition.step
        intervals = np.array([max(round(channel.interval), 1) for channel in channels])
        r = np.array([self._value(f"{channel.name}_noise") for channel in channels]) ** 2
        own = np.diag([self._value(f"{element.name}_initial_std") for element in self.settings.elements]) ** 2
        true, best, heard, sums = own, own, np.zeros(len(r)), np.zeros((3, len(own)))
        exact, rough, q, round_q = expm(step * self.a), self._map(steps * step), self._q(step), self._q(steps * step)
        with np.errstate(all="ignore"):
            for index in range(ROUNDS):
                fresh = np.arange(index * steps, (index + 1) * steps)[:, None] % intervals == 0
                for now in fresh:
                    weights = np.maximum(heard - 1, 0) / 2 + now
                    true = self._corrected(true, self._gain(own, r, weights) * now / np.maximum(weights, 1), r)
                    best = self._corrected(best, self._gain(best, r, now, np.inf), r)
                    sums += np.array([np.diag(each) for each in (true, best, own)]) * (index >= ROUNDS // 2)
                    true, best = exact @ true @ exact.T + q, exact @ best @ exact.T + q
                own = rough @ (own - self._gain(own, r, heard) @ self.h @ own) @ rough.T + round_q
                own, heard = (own + own.T) / 2, fresh.sum(axis=0)
            return Verdict(np.sqrt(sums[0] / sums[1]), np.sqrt(sums[0] / sums[2]))

    def _value(self, name: str) -> float:
        return self.settings.variables[name].value

    def _q(self, span: float) -> Floats:
        return noise_matrix(self.rounds.transition, self.settings, span)

    def _map(self, span: float) -> Floats:
        unit = np.eye(len(self.a))
        drifts = np.isin(np.arange(len(unit)), list(self.rounds.drifts))[:, None]
        drift = unit + span / 2 * drifts * self.a
        return np.asarray(drift @ (unit + np.array(reach(ca.DM(np.diag(self.a)), span)) * ~drifts * self.a) @ drift)

    def _gain(self, p: Floats, r: Floats, weights: Floats, sharpest: float = SHARPEST) -> Floats:
        spread = self.h @ p @ self.h.T
        noise = np.maximum(r, weights * np.diag(spread) / sharpest)
        return np.asarray(
            np.linalg.solve(weights[:, None] * spread + np.diag(noise), (weights[:, None] * self.h) @ p).T
        )

    def _corrected(self, p: Floats, gain: Floats, r: Floats) -> Floats:
        kept = np.eye(len(p)) - gain @ self.h
        return np.asarray(kept @ p @ kept.T + gain * r @ gain.T)
