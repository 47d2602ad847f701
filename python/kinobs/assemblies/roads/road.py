"""The road of a simulation, and how it is laid under a vehicle."""

import math
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Annotated, Any, Literal

import casadi as ca
import numpy as np
from pydantic import BeforeValidator, NonNegativeInt

from kinobs.assemblies.base import Assembly, Parts, Site
from kinobs.assemblies.roads.mesh import Mesh
from kinobs.assemblies.roads.opencrg import OpenCrg
from kinobs.assemblies.roads.path import Line
from kinobs.assemblies.roads.roughness import Roughness
from kinobs.assemblies.roads.surfaces import HeightField, Plane, Surface, upward
from kinobs.assemblies.roads.tables import leading_columns
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.model import Lookup
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Floats, stack

Grade = Annotated[Literal["A", "B", "C", "D", "E", "F", "G", "H"], BeforeValidator(lambda given: str(given).upper())]
FOOTPRINT = (1.3, 0.7)
"""Half the length and width, in metres, over which the road is levelled under a vehicle at the start."""
LEAST_FRICTION = 0.01


class Road(Assembly):
    type: Literal["road"] = "road"
    slope: Value = 0.0
    bank: Value = 0.0
    """Like `slope`, a rise per metre: of a plane, along x and along y."""
    opencrg: str = ""
    points: str = ""
    alpha: Value | None = None
    roughness: Grade | None = None
    seed: NonNegativeInt = 0
    path: str = ""
    start: tuple[Value, Value] | None = None
    heading: Value | None = None
    friction: Value | None = None
    """In x, y, t and parameters. It multiplies the vehicle's own."""

    def parts(self, site: Site) -> Parts:
        self.laid(site, site.name)
        return {}

    def laid(self, site: Site, name: str) -> "LaidRoad":
        """Laid once, however many tyres ask."""
        if name not in site.shared:
            with site.placing(name):
                site.shared[name] = self._lay(site)
        return site.shared[name]

    def _lay(self, site: Site) -> "LaidRoad":
        surface, start, heading = self._surface(site)
        line = None
        if self.path:
            with located("path"):
                line = Line(leading_columns(site.file(self.path), "xy"))
            start, heading = line.points[0], line.headings[0]
        if self.start:
            start = np.array([site.scope.number(value, "m", place="start") for value in self.start])
        if self.heading is not None:
            heading = site.scope.number(self.heading, "rad", place="heading")
        roughness = Roughness(self.roughness, self.seed) if self.roughness else None
        if self.friction is not None:
            _scope_at(site.scope, *map(ca.SX, (*start, 0.0))).positive(self.friction, place="friction")
        return LaidRoad(surface, roughness, line, start, heading, self.friction)

    def _surface(self, site: Site) -> tuple[Surface, Floats, float]:
        """With the place and heading at which a vehicle starts unless told otherwise."""
        rise = site.scope.number(self.slope, place="slope"), site.scope.number(self.bank, place="bank")
        if any(rise) + bool(self.opencrg) + bool(self.points) > 1:
            raise KinobsError("takes only one of 'opencrg', 'points', and 'slope' with 'bank'")
        if self.opencrg:
            with located("opencrg"):
                grid = OpenCrg(site.file(self.opencrg))
            first = int(np.linalg.norm(grid.line[:-1] - grid.line[0], axis=1).searchsorted(2 * FOOTPRINT[0]))
            first = min(first, len(grid.headings) - 1)
            return HeightField(grid.height), grid.line[first], grid.headings[first]
        if self.points:
            alpha = None if self.alpha is None else site.scope.positive(self.alpha, "m", place="alpha")
            with located("points"):
                return Mesh(leading_columns(site.file(self.points), "xyz"), alpha), np.zeros(2), 0.0
        return Plane(rise), np.zeros(2), 0.0


class LaidRoad:
    """A vehicle is drawn on the plane z = 0, so the road is moved and tilted to lie there. Gravity tilts with it."""

    def __init__(
        self,
        surface: Surface,
        roughness: Roughness | None,
        line: Line | None,
        start: Floats,
        heading: float,
        friction: Value | None,
    ) -> None:
        self._surface, self._roughness, self.line, self._friction = surface, roughness, line, friction
        ahead = np.array([math.cos(heading), math.sin(heading)])
        corners = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]) * FOOTPRINT @ [ahead, (-ahead[1], ahead[0])]
        heights = [self._height(x, y) for x, y in (start + corners).tolist()]
        if not np.isfinite(heights).all():
            raise KinobsError(f"a vehicle at x = {start[0]:g} m, y = {start[1]:g} m is off the road", "start")
        rise_x, rise_y, height = np.linalg.lstsq(np.column_stack([corners, np.ones(4)]), heights)[0]
        normal, forward = upward(rise_x, rise_y), np.append(ahead, ahead @ [rise_x, rise_y])
        forward /= np.linalg.norm(forward)
        self.origin, self.axes = np.append(start, height), np.column_stack([forward, np.cross(normal, forward), normal])
        """Of the model's world, in the road's own coordinates."""
        self._into_world = np.block([[self.axes.T, np.zeros((3, 1))], [-self.origin, 1.0]])
        """Takes a plane's normal and offset from the road's coordinates."""

    @property
    def up(self) -> Floats:
        """Against gravity, in the model's world."""
        return self.axes[2]

    @property
    def is_plane(self) -> bool:
        return isinstance(self._surface, Plane) and not self._roughness

    def friction_under(self, tyre: str, centre: Callable[..., Any]) -> Parts:
        """The parts that give a tyre's variable NAME_road_friction in a simulation."""
        if (friction := self._friction) is None:
            return {}

        def read(scene: Scope) -> ca.SX:
            place = self.origin + self.axes @ centre(scene)
            return ca.fmax(_scope_at(scene, place[0], place[1], scene.t).scalar(friction), LEAST_FRICTION)

        return {"simulation": {"variables": {f"{tyre}_road_friction": read}}}

    def under(self, tyre: str, centre: Callable[..., Any], radius: float) -> Parts:
        """The parts that give a tyre's variable NAME_plane in a simulation."""
        if self.is_plane:
            return {"simulation": {"variables": {f"{tyre}_plane": lambda _: np.array([0.0, 0.0, 1.0, 0.0])}}}
        results = {f"{tyre}_road_{key}": float(key == "z") for key in ("x", "y", "z", "offset")}
        lookup = Lookup(argument=centre, read=partial(self.plane, radius=radius), results=results)
        plane = {f"{tyre}_plane": lambda scene: stack(map(scene.lookup, results))}
        return {"simulation": {"lookups": {tyre: lookup}, "variables": plane}}

    def beneath_roughness(self, name: str, centre: Callable[..., Any], radius: float) -> Parts:
        """Like `under`, for the hills and banks alone. The model's world stays where the rough road has put it."""
        smooth = copy(self)
        smooth._roughness = None
        if not smooth.is_plane:
            return smooth.under(name, centre, radius)
        plane = smooth.plane(np.zeros(3), 0.0, radius)
        return {"simulation": {"variables": {f"{name}_plane": lambda _: plane}}}

    def plane(self, centre: Floats, time: float, radius: float) -> Floats:
        """The unit normal and the offset of the plane that a wheel touches, in the model's world."""
        centre = self.origin + self.axes.dot(centre)
        found = self._surface.contact(centre, radius)
        if found is None:
            raise KinobsError(f"a wheel leaves the road at t = {time:.6g} s, x = {centre[0]:.6g}, y = {centre[1]:.6g}")
        # In plain numbers, since this runs for each wheel in each step.
        (nx, ny, nz), (x, y, z) = found[0].tolist(), found[1].tolist()
        if self._roughness:
            below_x, below_y, _ = centre.tolist()
            height, rise_x, rise_y = self._roughness.at(below_x, below_y)
            x, y, z = below_x, below_y, z + height - (nx * (below_x - x) + ny * (below_y - y)) / nz
            rise_x, rise_y = rise_x - nx / nz, rise_y - ny / nz
            nz = 1 / math.hypot(rise_x, rise_y, 1.0)
            nx, ny = -rise_x * nz, -rise_y * nz
        return self._into_world.dot((nx, ny, nz, nx * x + ny * y + nz * z))

    def _height(self, x: float, y: float) -> float:
        return self._surface.height(x, y) + (self._roughness.at(x, y)[0] if self._roughness else 0.0)


def _scope_at(scope: Scope, x: ca.SX, y: ca.SX, t: ca.SX) -> Scope:
    return Scope(scope.model, {**scope.symbols, "x": x, "y": y, "t": t}, scope.nominal)
