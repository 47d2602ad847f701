"""The road that a draft's vehicle runs on, in the model's world."""

import numpy as np

from kinobs.assemblies.base import Site
from kinobs.assemblies.roads.road import Road
from kinobs.studio.scene.draft import Draft
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Floats

_PROBE_RADIUS = 0.3


class Terrain:
    """Without a road, it is the plane z = 0."""

    def __init__(self, draft: Draft, scope: Scope) -> None:
        vehicle, assemblies = draft.vehicle(), draft.assemblies()
        name = vehicle.assembly.road if vehicle else ""
        road = assemblies.get(name)
        site = Site(name, scope, assemblies, draft.folder, [], {})
        self._road = road.laid(site, name) if isinstance(road, Road) else None
        self.up = self._road.up if self._road else np.array([0.0, 0.0, 1.0])
        """Against gravity."""

    def height(self, x: float, y: float, near: float = 0.0) -> float:
        """NaN beside the road. `near` is about how high the road is there."""
        if self._road is None:
            return 0.0
        try:
            plane = self._road.plane(np.array([x, y, near + _PROBE_RADIUS]), 0.0, _PROBE_RADIUS)
        except KinobsError:
            return np.nan
        return float((plane[3] - plane[0] * x - plane[1] * y) / plane[2])

    def fitted_plane(self, x: float, y: float, near: float) -> tuple[float, Floats]:
        """The height and the unit normal of the road over a vehicle's breadth."""
        ahead, behind, left, right = (
            self.height(x + dx, y + dy, near) for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))
        )
        normal = np.array([behind - ahead, right - left, 2.0])
        if not np.isfinite(normal).all():
            return near, np.array([0.0, 0.0, 1.0])
        return (ahead + behind + left + right) / 4, normal / np.linalg.norm(normal)
