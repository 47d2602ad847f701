"""The mean of repeated curves, its interval, and whether another curve could be their true mean."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from kinobs.samples import Floats

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Band:
    """Student's interval for the mean at each step."""

    mean: Floats
    half_width: Floats

    @classmethod
    def of(cls, runs: Floats) -> "Band":
        count = len(runs)
        quantile = stats.t.ppf((1 + CONFIDENCE) / 2, count - 1)
        return cls(runs.mean(axis=0), quantile * runs.std(axis=0, ddof=1) / np.sqrt(count))

    def share_inside(self, curve: Floats) -> float:
        return float(np.mean(np.abs(curve - self.mean) <= self.half_width))


def chance_of(runs: Floats, curve: Floats) -> float:
    """How often runs that scatter about `curve` would leave their mean this far from it, in mean square.

    An F test. Neighbouring steps are alike, so their effective number is found from the runs' own covariance.
    """
    count, deviations = len(runs), runs - runs.mean(axis=0)
    covariance = deviations @ deviations.T / (count - 1)  # between runs: it has the eigenvalues of that between steps
    error = count * float(np.sum((curve - runs.mean(axis=0)) ** 2))
    if not np.trace(covariance) > 0:
        return float(error == 0)
    steps = _effective_steps(covariance / np.trace(covariance), count - 1, runs.shape[1])
    return float(stats.f.sf(error / np.trace(covariance), steps, steps * (count - 1)))


def _effective_steps(covariance: Floats, freedoms: int, most: int) -> float:
    """Satterthwaite's (tr Σ)² / tr Σ², from unbiased estimates of both. `covariance` has a trace of one."""
    if freedoms == 1:
        return 1.0
    square = float(np.sum(covariance**2))
    return float(np.clip((freedoms + 1 - 2 * square) / max(freedoms * square - 1, 1e-12), 1, most))
