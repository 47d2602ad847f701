"""The mean of repeated curves, its interval, and whether another curve could be their true mean."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from kinobs.support.samples import Floats

CONFIDENCE = 0.95
_LOGARITHMS = np.linspace(-35, 70, 700)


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

    If they do, any rotation of the runs' errors into one another is as likely as the errors that were seen, and their
    mean is like any other weighted sum of the same norm. For normal scatter that is exact, however the steps correlate.
    """
    errors = runs - curve
    products = errors @ errors.T
    weights = np.linalg.eigvalsh(products) - products.sum() / len(runs)
    return _chance_above_zero(weights / np.abs(weights).max()) if weights.any() else 1.0


def _chance_above_zero(weights: Floats) -> float:
    """Of a weighted sum of squared standard normal numbers, by Imhof's integral over the logarithm of its variable."""
    scaled = np.outer(np.exp(_LOGARITHMS), weights)
    integrand = np.sin(np.arctan(scaled).sum(axis=1) / 2) * np.exp(-np.log1p(scaled**2).sum(axis=1) / 4)
    return float(np.clip(round(0.5 + np.trapezoid(integrand, _LOGARITHMS) / np.pi, 12), 0, 1))
