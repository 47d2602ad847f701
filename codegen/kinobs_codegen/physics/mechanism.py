"""Bodies and joints as expressions of the variable parameters, in world axes with the mechanism as drawn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import casadi as ca

from kinobs_codegen.symbolic.vectors import Floats

Kind = Literal["translation", "rotation", "attitude"]
RANGE_SLACK = 0.01
"""Of a range's width. The estimate of a joint that rests on its limit lies beyond that half of the time."""


@dataclass(frozen=True, eq=False)
class RigidBody:
    mass: ca.SX
    centre: ca.SX
    inertia: ca.SX
    """About the centre."""


@dataclass(frozen=True, eq=False)
class Coordinate:
    """A move along or about `axis`, by the coordinate less `drawn`.

    Three successive attitude coordinates, along x, y and z, are together the argument of `attitude_matrix`.
    """

    name: str
    joint: str
    kind: Kind
    axis: Floats
    drawn: float = 0.0
    range: tuple[float, float] | None = None
    prescribed: tuple[ca.SX, ca.SX, ca.SX] | None = None
    """Its value, rate and acceleration, from time, parameters and states."""

    @property
    def unit(self) -> str:
        return "m" if self.kind == "translation" else "rad"

    @property
    def effort_unit(self) -> str:
        return "N" if self.kind == "translation" else "N m"


@dataclass(frozen=True, eq=False)
class Chain:
    """A joint as successive moves from `parent` to `child`. Each carries `at` and the axes of those after it.

    Translations come first.
    """

    parent: str
    child: str
    at: ca.SX
    coordinates: tuple[Coordinate, ...]


@dataclass(frozen=True, eq=False)
class Link:
    """Two points that keep their drawn distance."""

    bodies: tuple[str, str]
    points: tuple[ca.SX, ca.SX]


@dataclass(frozen=True, eq=False)
class Coupling:
    """driven - its drawn value = ratio × (driver - its drawn value)."""

    driver: str
    driven: str
    ratio: ca.SX


@dataclass(frozen=True, eq=False)
class Roller:
    """A thin wheel on a plane of the body `on`. `normal` points from the plane to the wheel's side."""

    body: str
    on: str
    centre: ca.SX
    axis: Floats
    radius: ca.SX
    normal: Floats


@dataclass(frozen=True, eq=False)
class Mechanism:
    """`bodies` leaves out the ground."""

    bodies: dict[str, RigidBody]
    joints: dict[str, Chain]
    links: dict[str, Link]
    couplings: dict[str, Coupling]
    rollers: dict[str, Roller]

    @cached_property
    def coordinates(self) -> dict[str, Coordinate]:
        return {coordinate.name: coordinate for joint in self.joints.values() for coordinate in joint.coordinates}

    def loaded_body(self, joint: str) -> str:
        """The body on which a joint's reaction acts."""
        if joint in self.joints:
            return self.joints[joint].child
        return self.links[joint].bodies[1] if joint in self.links else self.rollers[joint].body
