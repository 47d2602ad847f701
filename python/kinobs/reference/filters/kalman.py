"""The measurement update that the filters share."""

from dataclasses import dataclass

import numpy as np

from kinobs.reference.filters.discrete import Dynamics
from kinobs_codegen.symbolic.vectors import Floats


def shortest(difference: Floats, periods: Floats) -> Floats:
    return difference - periods * np.round(difference / np.where(periods > 0, periods, np.inf))


@dataclass(frozen=True)
class Forecast:
    """The sensors' mean and covariance without their noise, and their covariance with the state."""

    mean: Floats
    covariance: Floats
    cross: Floats
    jacobian: Floats | None = None


def linear_forecast(dynamics: Dynamics, x: Floats, p: Floats, u: Floats, t: float) -> Forecast:
    h = dynamics.measure_jacobian(x, u, t)
    return Forecast(dynamics.measure(x, u, t), h @ p @ h.T, p @ h.T, h)


def update(
    x: Floats, p: Floats, forecast: Forecast, innovation: Floats, r: Floats, used: list[int]
) -> tuple[Floats, Floats]:
    """With all the `used` sensors at once. `r` is each sensor's variance."""
    s = (forecast.covariance + np.diag(r))[np.ix_(used, used)]
    gain = np.linalg.solve(s, forecast.cross[:, used].T).T
    if forecast.jacobian is None:
        p = p - gain @ s @ gain.T
    else:
        keep = np.eye(len(x)) - gain @ forecast.jacobian[used]
        p = keep @ p @ keep.T + (gain * r[used]) @ gain.T
    return x + gain @ innovation[used], (p + p.T) / 2
