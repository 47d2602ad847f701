"""Joints between two bodies, and the links, gears and rolling contacts that restrict them further."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from kinobs_codegen.model.base import FOLD_CASE, GROUND, LOWER, Name, Part, Value, Vector

Angles = Annotated[Literal["xyz", "xzy", "yxz", "yzx", "zxy", "zyx"], LOWER]


class Sampled(Part):
    """Motion known from samples. The filter forms its rate and acceleration, which change by white `jerk`."""

    signal: Name
    noise: Value
    jerk: Value
    column: str = ""


class Held(Part):
    """A position set by inputs and parameters. It moves so slowly that its rate and acceleration count as zero."""

    held: Value


def _motion_kind(given: Any) -> str:
    if isinstance(given, dict | Part):
        return "<held>" if "held" in (str(key).lower() for key in dict(given)) else "<sampled>"
    return "<formula>"


Motion = Annotated[
    Annotated[Value, Tag("<formula>")] | Annotated[Sampled, Tag("<sampled>")] | Annotated[Held, Tag("<held>")],
    Discriminator(_motion_kind),
]


class Joint(Part):
    """The second body moves relative to the first, about the point `at`."""

    bodies: tuple[str, str]
    at: Vector


class Fixed(Joint):
    type: Literal["fixed"] = "fixed"
    at: Vector = (0.0, 0.0, 0.0)


class OneAxis(Joint):
    """A joint with one coordinate, which has the joint's name and the value `drawn` in the drawn pose."""

    axis: Vector
    drawn: Value = 0.0
    range: tuple[Value, Value] | None = None
    motion: Motion | None = None
    drive: Value = 0.0
    stiffness: Value = 0.0
    rest: Value | None = None
    damping: Value = 0.0
    friction: Value = 0.0
    friction_speed: Value = 0.05
    inertia: Value = 0.0


class Revolute(OneAxis):
    type: Literal["revolute"] = "revolute"
    axis: Vector = "z"


class Prismatic(OneAxis):
    type: Literal["prismatic"] = "prismatic"
    friction_speed: Value = 0.005


class Compound(Joint):
    """A joint with several coordinates. `names` replaces their names, and `drawn` their values as drawn."""

    names: tuple[Name, ...] | None = None
    drawn: tuple[Value, ...] | None = None
    ranges: dict[str, tuple[Value, Value]] = Field(default_factory=dict)
    """By coordinate."""


class Cylindrical(Compound):
    type: Literal["cylindrical"] = "cylindrical"
    axis: Vector


class Universal(Compound):
    type: Literal["universal"] = "universal"
    axes: tuple[Vector, Vector]


class Planar(Compound):
    type: Literal["planar"] = "planar"
    axis: Vector = "z"
    heading_speeds: bool = False


class Spherical(Compound):
    """With `angles`, three successive rotations; without, an attitude that has no singular pose."""

    type: Literal["spherical"] = "spherical"
    angles: Angles | None = None


class Free(Compound):
    type: Literal["free"] = "free"
    angles: Angles | None = None
    heading_speeds: bool = False


class Distance(Part):
    """A massless rod with a ball at each end. Its length is the drawn one."""

    type: Literal["distance"] = "distance"
    bodies: tuple[str, str]
    points: tuple[Vector, Vector]


class Gear(Part):
    """The second coordinate moves `ratio` times as far as the first. For a rack, that is the pinion's radius."""

    type: Literal["gear", "rack"] = "gear"
    joints: tuple[str, str]
    ratio: Value


class Rolling(Part):
    """A thin wheel that rolls without slip on a plane of the body `on`, which it touches as drawn."""

    type: Literal["rolling"] = "rolling"
    body: str
    centre: Vector
    axis: Vector
    radius: Value
    normal: Vector
    on: str = GROUND


AnyJoint = Annotated[
    Revolute | Prismatic | Fixed | Cylindrical | Universal | Planar | Spherical | Free | Distance | Gear | Rolling,
    Field(discriminator="type"),
    FOLD_CASE,
]
