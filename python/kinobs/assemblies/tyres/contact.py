"""How a tyre meets a plane: the same for every force law."""

from dataclasses import dataclass

import casadi as ca

from kinobs_codegen.physics.motion import Travel
from kinobs_codegen.symbolic.vectors import Expression, stack


@dataclass(frozen=True, eq=False)
class Contact:
    """In the contact's axes: x forward, y left, and z along the road's normal."""

    deflection: Expression
    """Below zero in the air."""
    deflection_rate: Expression
    vx: Expression
    vy: Expression
    """With `vx`, the velocity that the contact point would have if the wheel did not spin."""
    spin: Expression
    """Positive when rolling forward."""
    sin_camber: Expression
    """Positive when the wheel leans to the right."""
    cos_camber: Expression
    yaw_rate: Expression
    """About the normal, without the spin."""


@dataclass(frozen=True, eq=False)
class Patch:
    """Where the contact is, in the axes of the wheel's motion."""

    axes: ca.SX
    arm: ca.SX
    """From the wheel's centre."""


def touch(
    centre: Travel, axle: ca.SX, turning: ca.SX, spin: ca.SX, radii: tuple[Expression, Expression], plane: ca.SX
) -> tuple[Contact, Patch]:
    """A torus with an outer and a crown radius, on the plane whose unit normal and offset are `plane`.

    `axle` points to the left, `turning` is its carrier's angular velocity, and `spin` the wheel's rate on it.
    """
    normal, (radius, crown) = plane[:3], radii
    sine, nodding = ca.dot(axle, normal), ca.dot(turning, axle)
    cosine = ca.sqrt(ca.fmax(1 - sine**2, 1e-6))
    forward = ca.cross(axle, normal) * (1 / cosine)
    left = ca.cross(normal, forward)
    height = ca.dot(normal, centre.value) - plane[3]
    arm = (radius - crown) * sine * left - height * normal
    carried = turning - nodding * axle
    velocity = centre.rate + ca.cross(carried, arm)
    vx, vy, vz, yaw_rate = *(ca.dot(axis, velocity) for axis in (forward, left, normal)), ca.dot(carried, normal)
    contact = Contact((radius - crown) * cosine + crown - height, -vz, vx, vy, spin + nodding, sine, cosine, yaw_rate)
    return contact, Patch(ca.horzcat(*(stack([axis]) for axis in (forward, left, normal))), arm)
