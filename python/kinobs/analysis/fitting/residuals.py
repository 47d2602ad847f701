"""What a sensor's innovations say of the fit."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from kinobs.support.samples import Floats

OUTLIER_SCORE = 5.0
LAGS = 20


@dataclass(frozen=True)
class Residuals:
    sensor: str
    samples: int
    nis: float
    """The mean squared innovation over its variance, outliers apart. One for a consistent filter."""
    outlier_share: float
    autocorrelation: list[float]
    """From a lag of one sample on."""
    is_coloured: bool


def residuals(sensor: str, scores: Floats) -> Residuals:
    ordinary = scores[np.abs(scores) < OUTLIER_SCORE]
    count, power = len(ordinary), float(ordinary @ ordinary)
    outlier_share = 1 - count / len(scores) if len(scores) else 0.0
    if count <= LAGS or not power:
        return Residuals(sensor, len(scores), math.nan, outlier_share, [], is_coloured=False)
    correlations = np.array([ordinary[lag:] @ ordinary[:-lag] for lag in range(1, LAGS + 1)]) / power
    # Box and Pierce's test. In a long log it would also find a colour too faint to matter.
    is_coloured = chdtrc(LAGS, count * correlations @ correlations) < 1e-3 and np.abs(correlations).max() > 0.05
    return Residuals(sensor, len(scores), power / count, outlier_share, correlations.tolist(), bool(is_coloured))
