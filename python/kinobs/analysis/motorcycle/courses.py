"""The paths that a rider can be asked to follow."""

import math
from pathlib import Path

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import brentq

from kinobs.assemblies.roads.path import SPACING, Line
from kinobs.assemblies.roads.tables import leading_columns
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.symbolic.vectors import Floats

TIGHTEST = 3.0
"""In metres: the radius at about full steering lock."""
LEAD_IN = 30.0
LONGEST = 100_000.0
PathSource = str | Path | Floats
"""A file of x and y, an array of them, "eight[:RADIUS]" or "straight[:LENGTH]"."""


def course(path: PathSource) -> Line:
    with located("path", "" if isinstance(path, np.ndarray) else str(path)):
        points = _points(path)
        if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
            raise KinobsError("needs rows of two finite numbers, x and y")
        if np.linalg.norm(np.diff(points, axis=0), axis=1).sum() > LONGEST:
            raise KinobsError(f"is longer than {LONGEST / 1000:g} km; is it in metres?")
        line = Line(points)
        _require_rideable(line)
    return line


def figure_of_eight(radius: float) -> Floats:
    """A straight, a left and a right loop of this radius, and a straight. Each change of curvature takes 0.8 radii."""

    def points(loop: float) -> Floats:
        ramp, lead = 0.8 * radius, LEAD_IN
        knots = lead + np.array([0, ramp, loop - ramp, loop + ramp, 2 * loop - ramp, 2 * loop])
        along = np.linspace(0, 2 * (loop + lead), 2001)
        heading = cumulative_trapezoid(np.interp(along, knots, [0, 1, 1, -1, -1, 0]) / radius, along, initial=0)
        return cumulative_trapezoid(np.column_stack([np.cos(heading), np.sin(heading)]), along, axis=0, initial=0)

    # The length of a loop at which it comes back to where it began.
    return points(brentq(lambda loop: points(loop)[1000, 1], 4 * radius, 2 * math.pi * radius + 0.7 * radius))


def _points(path: PathSource) -> Floats:
    if isinstance(path, np.ndarray):
        return path.astype(float)
    kind, _, size = str(path).partition(":")
    if kind == "eight":
        return figure_of_eight(_size(size or "25"))
    if kind == "straight":
        return np.array([[0, 0], [_size(size or "200"), 0]])
    if not Path(path).is_file():
        raise KinobsError("is neither a file, nor eight[:RADIUS] or straight[:LENGTH]")
    return leading_columns(Path(path), "xy")


def _size(text: str) -> float:
    try:
        size = float(text)
    except ValueError:
        size = math.nan
    if not 0 < size <= LONGEST:
        raise KinobsError(f"needs a size in metres above zero, not '{text}'")
    return size


def _require_rideable(line: Line) -> None:
    """Headings are compared, since a spline that doubles back along itself shows no curvature."""
    if len(line.points) * SPACING < TIGHTEST:
        raise KinobsError(f"is shorter than {TIGHTEST:g} m")
    turns = np.abs(np.diff(np.unwrap(line.headings)))
    curvatures = np.fmax(turns / SPACING, np.abs(line.curvatures[:-1]))
    if curvatures.max() > 1 / TIGHTEST:
        index = int(curvatures.argmax())
        (x, y), radius = line.points[index], 1 / curvatures[index]
        where = f"after {index * SPACING:.0f} m, at x = {x:.1f} m, y = {y:.1f} m"
        raise KinobsError(f"bends with a radius of {radius:.2g} m {where}; a motorcycle needs {TIGHTEST:g} m or more")
