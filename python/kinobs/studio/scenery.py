"""The road along a vehicle's path, with posts beside it that show the speed."""

import numpy as np
import viser

from kinobs.studio import shapes
from kinobs.studio.scene.terrain import Terrain
from kinobs_codegen.symbolic.vectors import Floats

_ACROSS = np.linspace(-4.0, 4.0, 9)
_BEYOND_THE_ENDS, _MOST_STATIONS, _STATIONS_BETWEEN_POSTS = 12.0, 800, 8
_ASPHALT, _POSTS = (196, 200, 206), (90, 150, 105)


def add_road(scene: viser.SceneApi, name: str, terrain: Terrain, path: Floats) -> None:
    grid = np.array([_section(terrain, *station) for station in _stations(path).tolist()])
    index = np.arange(grid.size // 3).reshape(grid.shape[:2])
    corners = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([corners[each] for each in (0, 1, 2, 0, 2, 3)], axis=-1).reshape(-1, 3)
    vertices, is_known = np.nan_to_num(grid).reshape(-1, 3), np.isfinite(grid[..., 2]).ravel()
    if len(faces := faces[is_known[faces].all(axis=1)]):
        scene.add_mesh_simple(f"{name}/surface", vertices, faces, color=_ASPHALT, side="double", cast_shadow=False)
    rungs = np.stack([grid[::2, :-1], grid[::2, 1:]], axis=2).reshape(-1, 2, 3) + 0.004 * terrain.up
    if len(rungs := rungs[np.isfinite(rungs).all(axis=(1, 2))]):
        scene.add_line_segments(f"{name}/rungs", rungs, (150, 156, 164), thickness=0.015, thickness_units="world")
    feet = grid[::_STATIONS_BETWEEN_POSTS, [0, -1]].reshape(-1, 3)
    if posts := [shapes.tube(foot, foot + 0.8 * terrain.up, 0.04) for foot in feet if np.isfinite(foot).all()]:
        scene.add_mesh_simple(f"{name}/posts", *shapes.joined(posts), color=_POSTS)


def _stations(path: Floats) -> Floats:
    """Evenly spaced rows of the path, which is carried straight on at both ends."""
    first, last = (row + way * np.array([np.cos(row[3]), np.sin(row[3]), 0, 0]) for row, way in _ends(path))
    path = np.vstack([first, path, last])
    distance = np.r_[0, np.cumsum(np.linalg.norm(np.diff(path[:, :2], axis=0), axis=1))]
    wanted = np.linspace(0, distance[-1], min(int(distance[-1]), _MOST_STATIONS))
    return np.column_stack([np.interp(wanted, distance, column) for column in path.T])


def _ends(path: Floats) -> list[tuple[Floats, float]]:
    return [(path[0], -_BEYOND_THE_ENDS), (path[-1], _BEYOND_THE_ENDS)]


def _section(terrain: Terrain, x: float, y: float, near: float, heading: float) -> list[tuple[float, float, float]]:
    places = zip(x - _ACROSS * np.sin(heading), y + _ACROSS * np.cos(heading), strict=True)
    return [(x, y, terrain.height(x, y, near)) for x, y in places]
