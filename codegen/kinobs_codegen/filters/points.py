"""The constants of each set of sigma points. `runtime_c/linalg/ko_points.h` says how they are used."""

import math
from dataclasses import dataclass

SIMPLEX_REACH = 3.0
"""In deviations. Fifty states would put the points at seven, where a tyre's stiffness of 1 ± 0.2 is negative."""


@dataclass(frozen=True)
class PointSet:
    count: int
    weight: float
    """Of each point but the centre."""
    bend_scale: float
    spread: float = 0.0
    bend_shift: float = 0.0
    simplex_scales: tuple[float, ...] = ()
    alpha: float = 1.0
    """The points are drawn at this share of their distance, and a function's changes there are divided by it."""

    def distinct(self, states: int) -> int:
        """How many points differ in the first so many states."""
        return states + 2 if self.simplex_scales else 2 * states + 1


def point_set(filter_name: str, states: int) -> PointSet | None:
    pairs = 2 * states + 1
    if filter_name == "ukf":  # κ = 1, so that no weight is negative
        weight, share = 1 / (2 * (states + 1)), states / (states + 1)
        # Shifting every bend by this much of the mean takes the mean's own square out of their sum of squares.
        shift = 2 * (1 - math.sqrt(1 - share)) / share
        return PointSet(pairs, weight, math.sqrt(weight / 2), math.sqrt(states + 1), shift)
    if filter_name == "cdkf":  # a spread of √3 matches a Gaussian's fourth moment
        return PointSet(pairs, 1 / 6, math.sqrt(2) / 6, math.sqrt(3))
    if filter_name == "ssukf":  # all points weigh the same
        alpha = min(SIMPLEX_REACH / math.sqrt(states + 2), 1.0)
        weight = 1 / (states + 2) / alpha**2
        scales = tuple(1 / math.sqrt(d * (d + 1) * weight) for d in range(1, states + 1))
        return PointSet(states + 2, weight, 1 / math.sqrt(states + 1), simplex_scales=scales, alpha=alpha)
    return None
