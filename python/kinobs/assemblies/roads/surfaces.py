"""Surfaces, each of which finds the plane that a wheel touches."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from kinobs_codegen.symbolic.vectors import Floats

PATCH = 0.15
"""In metres. A tyre spans unevenness that is shorter than its contact patch."""


class Surface(Protocol):
    def contact(self, centre: Floats, radius: float) -> tuple[Floats, Floats] | None:
        """The unit normal and a point where a sphere is nearest to the surface; None off the road."""

    def height(self, x: float, y: float) -> float:
        """NaN off the road."""


@dataclass(frozen=True)
class Plane:
    """Its rise for each metre along x and along y."""

    rise: tuple[float, float]

    def contact(self, centre: Floats, radius: float) -> tuple[Floats, Floats]:
        return self._contact

    @cached_property
    def _contact(self) -> tuple[Floats, Floats]:
        return upward(*self.rise), np.zeros(3)

    def height(self, x: float, y: float) -> float:
        return self.rise[0] * x + self.rise[1] * y


@dataclass(frozen=True)
class HeightField:
    """A gentle surface. The wheel touches the plane that fits four points around the spot below its centre."""

    height: Callable[[float, float], float]

    def contact(self, centre: Floats, radius: float) -> tuple[Floats, Floats] | None:
        x, y, half = float(centre[0]), float(centre[1]), PATCH / 2
        ahead, behind = self.height(x + half, y), self.height(x - half, y)
        left, right = self.height(x, y + half), self.height(x, y - half)
        if math.isnan(mean := (ahead + behind + left + right) / 4):
            return None
        return upward((ahead - behind) / PATCH, (left - right) / PATCH), np.array([x, y, mean])


def upward(rise_x: float, rise_y: float) -> Floats:
    size = math.hypot(rise_x, rise_y, 1.0)
    return np.array([-rise_x / size, -rise_y / size, 1 / size])
