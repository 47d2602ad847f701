"""How a mechanism moves at one instant, and what loads it. The generator and the reference each find their own.

Vectors are in *working axes*, and points count from their origin. Those may be the world's, or a vehicle's at this
instant, in which its parts hardly turn. Velocities and accelerations are always those seen from the ground.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import casadi as ca
import numpy as np

from kinobs_codegen.symbolic.vectors import Expression, Floats, tidy, zeros


class Travel(NamedTuple):
    """A coordinate, a length or a point, and its first two derivatives."""

    value: ca.SX
    rate: ca.SX
    acceleration: ca.SX


@dataclass(frozen=True, eq=False)
class Frame:
    """A body's motion. `rotation @ axes.T` takes a vector as drawn to where it points now."""

    rotation: ca.SX
    anchor: ca.SX
    """A point of the body, as drawn."""
    origin: Travel
    """How the anchor moves."""
    angular_velocity: ca.SX
    angular_acceleration: ca.SX
    axes: Floats = field(default_factory=lambda: np.eye(3))

    def direction(self, drawn: Expression, scale: float = 0.0) -> ca.SX:
        return self.rotation @ tidy(ca.SX(ca.DM(self.axes.T)) @ ca.SX(drawn), scale)

    def local(self, vector: ca.SX) -> ca.SX:
        """A vector's components along the body's own x, y and z, which are the world's as drawn."""
        return tidy(ca.DM(self.axes)) @ (self.rotation.T @ vector)

    def point(self, drawn: ca.SX) -> Travel:
        arm = self.direction(drawn - self.anchor, scale=1.0)
        swing = ca.cross(self.angular_velocity, arm)
        turning = ca.cross(self.angular_acceleration, arm) + ca.cross(self.angular_velocity, swing)
        return Travel(self.origin.value + arm, self.origin.rate + swing, self.origin.acceleration + turning)


def ground_frame() -> Frame:
    return Frame(ca.densify(ca.SX.eye(3)), zeros(), Travel(zeros(), zeros(), zeros()), zeros(), zeros())


class Wrench(NamedTuple):
    """A force through the point `position`, and a torque."""

    force: ca.SX
    torque: ca.SX
    position: ca.SX

    def moment_about(self, point: ca.SX) -> ca.SX:
        return self.torque + ca.cross(self.position - point, self.force)


@dataclass(frozen=True, eq=False)
class Motion:
    frames: Mapping[str, Frame]
    """By body, the ground included."""
    coordinates: Mapping[str, Travel]
    reaction: Callable[[str], Wrench] | None = None
    """All that a joint, link or rolling contact exerts on its second body or wheel, efforts on the joint included."""
    origin: ca.SX = field(default_factory=zeros)
    """Where in the world the working axes start."""


@dataclass(eq=False)
class Loads:
    """Everything but gravity. They may be linear in the accelerations, as a rotor's inertia is."""

    wrenches: list[tuple[str, Wrench]] = field(default_factory=list)
    """By the body on which each acts, which may be the ground."""
    efforts: list[tuple[str, ca.SX]] = field(default_factory=list)
    """Forces and torques that drive a joint coordinate forward."""
