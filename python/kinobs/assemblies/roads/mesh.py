"""Surveyed points as a mesh of triangles, and the contact of a sphere with it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree, QhullError

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

CELL = 1.0
"""In metres. The triangles near each square of this size are gathered when a wheel first enters it."""
REMEMBERED_CELLS = 256
STEEP = 0.25
"""A contact that leans more than this may be with the mesh's rim."""
ALPHA_FACTOR = 5.0
"""The default alpha, as a multiple of the median circumradius. Random points leave practically no gap that wide."""


class _Triangles(NamedTuple):
    """By triangle, and all but the normals also by corner."""

    corners: Floats
    edges: Floats
    """From each corner to the next."""
    per_length: Floats
    """Each edge over the square of its length."""
    inward: Floats
    """Across each edge, in the triangle's plane."""
    normals: Floats


class Mesh:
    """The Delaunay triangles of the points seen from above, less those whose circumradius passes `alpha`."""

    def __init__(self, points: Floats, alpha: float | None) -> None:
        try:
            origin = points[:, :2].mean(axis=0) if len(points) else np.zeros(2)  # map coordinates lose digits
            corners = points[Delaunay(points[:, :2] - origin).simplices]
        except (QhullError, ValueError):
            raise KinobsError("needs three or more points that are not in one line") from None
        radii = _circumradii(corners[..., :2])
        is_kept = radii <= (alpha or ALPHA_FACTOR * np.median(radii))
        if not is_kept.any():
            raise KinobsError(f"leaves no triangle: the smallest has a circumradius of {radii.min():.3g} m", "alpha")
        self.triangles = corners[is_kept]
        flat = self.triangles[..., :2]
        self._low, self._high = flat.min(axis=1), flat.max(axis=1)
        self._tree, self._widest = KDTree((self._low + self._high) / 2), (self._high - self._low).max() / 2
        self._cells: dict[tuple[int, int, float], _Triangles] = {}

    def height(self, x: float, y: float) -> float:
        near = self._near(math.floor(x / CELL), math.floor(y / CELL), 0.0)
        offsets = np.array([x, y, 0.0]) - near.corners
        if not (is_below := _are_below(near, offsets)).any():
            return math.nan
        normal, offset = near.normals[is_below][0], offsets[is_below][0, 0]
        return float(-normal @ offset / normal[2])

    def contact(self, centre: Floats, radius: float) -> tuple[Floats, Floats] | None:
        near = self._near(math.floor(centre[0] / CELL), math.floor(centre[1] / CELL), radius)
        offsets = centre - near.corners
        gap = _shortest_gap(near, offsets) if len(offsets) else np.ones(3)
        # Only past the mesh's rim, or over a ridge, is the nearest point far from below the centre.
        if gap[0] ** 2 + gap[1] ** 2 > (STEEP * gap[2]) ** 2 and not _are_below(near, offsets).any():
            return None
        return gap * math.copysign(1 / math.sqrt(gap @ gap), gap[2]), centre - gap

    def _near(self, column: int, row: int, radius: float) -> _Triangles:
        if (key := (column, row, radius)) not in self._cells:
            if len(self._cells) >= REMEMBERED_CELLS:
                self._cells.clear()
            middle, reach = (np.array([column, row]) + 0.5) * CELL, CELL / 2 + radius
            found = np.array(self._tree.query_ball_point(middle, reach + self._widest, p=np.inf), dtype=int)
            overlaps = (self._low[found] <= middle + reach) & (self._high[found] >= middle - reach)
            self._cells[key] = _prepared(self.triangles[found[overlaps.all(axis=1)]])
        return self._cells[key]


def _are_below(near: _Triangles, offsets: Floats) -> NDArray[np.bool_]:
    sides = near.edges[..., 0] * offsets[..., 1] - near.edges[..., 1] * offsets[..., 0]
    return sides.min(axis=1) >= -1e-12


def _shortest_gap(near: _Triangles, offsets: Floats) -> Floats:
    """From the nearest point, which is inside a triangle or on an edge, to the centre."""
    along = np.minimum(np.maximum(np.vecdot(offsets, near.per_length), 0), 1)
    gaps = offsets - along[..., None] * near.edges
    for face in np.flatnonzero(np.vecdot(offsets, near.inward).min(axis=1) >= 0).tolist():
        gaps[face, 0] = (offsets[face, 0] @ near.normals[face]) * near.normals[face]
    gaps = gaps.reshape(-1, 3)
    return gaps[np.vecdot(gaps, gaps).argmin()]


def _prepared(corners: Floats) -> _Triangles:
    """SciPy lists each triangle's corners counterclockwise, so the normals point up."""
    edges = np.roll(corners, -1, axis=1) - corners
    normals = np.cross(edges[:, 0], edges[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    per_length = edges / (edges**2).sum(axis=2, keepdims=True)
    return _Triangles(corners, edges, per_length, np.cross(normals[:, None], edges), normals)


def _circumradii(corners: Floats) -> Floats:
    edges = np.roll(corners, -1, axis=1) - corners
    doubled_areas = np.abs(edges[:, 0, 0] * edges[:, 1, 1] - edges[:, 0, 1] * edges[:, 1, 0])
    return np.linalg.norm(edges, axis=2).prod(axis=1) / (2 * np.maximum(doubled_areas, 1e-300))
