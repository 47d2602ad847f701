"""Force elements. Their laws are in `physics.force_laws`."""

from typing import Annotated, Literal

from pydantic import Field

from kinobs_codegen.model.base import FOLD_CASE, GROUND, Curve, Part, Value, Vector


class Strut(Part):
    """An element that acts along the line between a point of each body, or else on the coordinate `joint`."""

    bodies: tuple[str, str] | None = None
    points: tuple[Vector, Vector] | None = None
    joint: str | None = None


class Spring(Strut):
    """A spring and a damper. The curves give tension against extension and against its rate."""

    type: Literal["spring"] = "spring"
    stiffness: Value = 0.0
    damping: Value = 0.0
    free_length: Value | None = None
    preload: Value = 0.0
    spring_curve: Curve | None = None
    damper_curve: Curve | None = None


class Stop(Strut):
    """End stops. They only push, by stiffness × depth × (1 + damping × the depth's rate)."""

    type: Literal["stop"] = "stop"
    stiffness: Value
    damping: Value = 0.0
    lower: Value | None = None
    upper: Value | None = None


class Actuator(Strut):
    """Pushes its ends apart, or its coordinate forward, by any expression."""

    type: Literal["actuator"] = "actuator"
    value: Value


class Cylinder(Strut):
    """A hydraulic cylinder, head side first. With `flows` and `volumes`, its two pressures are states."""

    type: Literal["cylinder"] = "cylinder"
    bore: Value
    rod: Value
    pressures: tuple[Value, Value]
    flows: tuple[Value, Value] | None = None
    volumes: tuple[Value, Value] | None = None
    bulk_modulus: Value = 1.4e9
    damping: Value = 0.0
    friction: Value = 0.0
    friction_speed: Value = 0.005


class Load(Part):
    """A force at a point of a body and a torque on it, in the axes of the body `axes`."""

    type: Literal["load"] = "load"
    body: str
    at: Vector | None = None
    force: Vector = (0.0, 0.0, 0.0)
    torque: Vector = (0.0, 0.0, 0.0)
    axes: str = GROUND
    against: str = GROUND


AnyForce = Annotated[Spring | Stop | Actuator | Cylinder | Load, Field(discriminator="type"), FOLD_CASE]
