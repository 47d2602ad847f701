"""A line to follow, seen from above."""

import math
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

SPACING = 0.25
CLOSING_GAP = 2.0
"""A line is a loop if its ends are nearer than this many of its longest strides."""


class Place(NamedTuple):
    nearest: int
    offset: float
    """To the left of the line."""
    heading: float


class Line:
    """A spline through the points, sampled closely. An open one goes straight on past its ends."""

    def __init__(self, points: Floats) -> None:
        points = points[np.diff(points, axis=0, prepend=np.inf).any(axis=1)]
        if len(points) < 2:
            raise KinobsError("needs two or more different points")
        strides, gap = np.linalg.norm(np.diff(points, axis=0), axis=1), np.linalg.norm(points[-1] - points[0])
        self.is_loop = bool(len(points) > 3 and gap < min(CLOSING_GAP * strides.max(), strides.sum() / 4))
        if self.is_loop and gap:
            points, strides = np.vstack([points, points[0]]), np.append(strides, gap)
        knots = np.concatenate([[0], np.cumsum(strides)])
        spline = CubicSpline(knots, points, bc_type="periodic" if self.is_loop else "natural")
        along = np.arange(0, knots[-1], SPACING)
        (dx, dy), (ddx, ddy) = spline(along, 1).T, spline(along, 2).T
        self.points, self.headings = spline(along), np.arctan2(dy, dx)
        self.curvatures = (dx * ddy - dy * ddx) / np.hypot(dx, dy) ** 3

    def ahead(self, index: int, distance: float) -> int:
        index, count = index + round(distance / SPACING), len(self.points)
        return index % count if self.is_loop else min(max(index, 0), count - 1)

    def locate(self, x: float, y: float, index: int) -> Place:
        """The nearest place, sought from `index`, so that a line may cross itself."""
        for _ in range(8):
            heading, dx, dy = self.headings.item(index), x - self.points.item(index, 0), y - self.points.item(index, 1)
            cos, sin = math.cos(heading), math.sin(heading)
            before, index = index, self.ahead(index, along := cos * dx + sin * dy)
            if index == before:
                break
        bend = self.curvatures.item(index) * min(max(along, -SPACING), SPACING)
        return Place(index, cos * dy - sin * dx, heading + bend)
