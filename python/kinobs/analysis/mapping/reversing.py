"""Where a vehicle seems to reverse, in a log whose speeds have no sign."""

import numpy as np
from scipy.ndimage import find_objects, label

from kinobs.analysis.mapping.orientation import smoothed
from kinobs.support.samples import Floats

AT_REST = 0.02
"""As a share of the top speed."""
SMOOTHING, SLOPE_TIMES = 0.5, (5.0, 60.0)
"""In seconds. Slower changes count as slope. The short time suits a turn on a hill, and the long a gentle move."""
SHORTEST = 1.5
"""In seconds. A shorter stretch of motion is not judged."""
LEAST_CORRELATION = 0.7
SLOW = 0.5
"""As a share of the top speed."""


def reversals(force: Floats, speed: Floats, step: float) -> list[slice]:
    """The stretches from rest to rest in which the specific force opposes the speed's rate.

    The fastest stretch is taken to be forward, so the accelerometers may have any mounting, and all may have any unit.
    """
    stretches = [own for own in _moves(speed) if own.stop - own.start > SHORTEST / step]
    if not is_unsigned(speed) or len(stretches) < 2:
        return []
    fastest, found = max(stretches, key=lambda own: speed[own].max()), list[slice]()
    quick, *slow_widths = (max(round(span / step), 1) for span in (SMOOTHING, *SLOPE_TIMES))
    change = np.gradient(speed)
    change[[0, -1]] = 0  # smoothing repeats the ends, and would make a lasting acceleration of one sample's noise
    for slow in slow_widths:
        readings, rate = (smoothed(each, quick) - smoothed(each, slow) for each in (force, change))
        forward = readings @ (_centred(rate[fastest]) @ readings[fastest])
        if _correlation(forward[fastest], rate[fastest]) > LEAST_CORRELATION:
            found += [own for own in stretches if _correlation(forward[own], rate[own]) < -LEAST_CORRELATION]
    return [own for own in stretches if own in found]


def slow_moves(speed: Floats) -> list[slice]:
    """The stretches from rest to rest that may be in reverse, even if `reversals` cannot show it."""
    return [own for own in _moves(speed) if speed[own].max() < SLOW * speed.max()] if is_unsigned(speed) else []


def is_unsigned(speed: Floats) -> bool:
    """Whether it is never clearly negative."""
    return bool(speed.min() >= -AT_REST * speed.max())


def _moves(speed: Floats) -> list[slice]:
    return [own for (own,) in find_objects(label(speed > AT_REST * speed.max())[0])]


def _correlation(first: Floats, second: Floats) -> float:
    first, second = _centred(first), _centred(second)
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1.0))


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean())
