"""What joints, links, gears and rolling contacts demand of the natural coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import casadi as ca

from kinobs.reference import rotations
from kinobs.reference.natural import NaturalCoordinates
from kinobs_codegen.physics.mechanism import Chain, Coupling, Link, Roller
from kinobs_codegen.physics.motion import Frame
from kinobs_codegen.symbolic.vectors import entries, stack, triad, unit


@dataclass(frozen=True, eq=False)
class Constraint:
    gaps: ca.SX
    """Functions of the pose that must vanish."""
    point: ca.SX | None = None
    """Where its reaction acts."""
    slips: ca.SX = field(default_factory=lambda: stack([]))
    """Functions linear in the velocities that must vanish."""


def constraints(natural: NaturalCoordinates, size: float) -> Iterator[tuple[str, Constraint]]:
    """Lengths are divided by `size`, so that they weigh like angles."""
    mechanism = natural.mechanism
    yield from ((name, _joint(natural, name, chain, size)) for name, chain in mechanism.joints.items())
    yield from ((name, _link(natural, link, size)) for name, link in mechanism.links.items())
    yield from ((name, _gear(natural, gear, size)) for name, gear in mechanism.couplings.items())
    yield from ((name, _rolling(natural, roller, size)) for name, roller in mechanism.rollers.items())


def _place(frame: Frame, drawn: ca.SX) -> ca.SX:
    return frame.origin.value + frame.rotation @ (drawn - frame.anchor)


def _travelled(natural: NaturalCoordinates, name: str) -> ca.SX:
    return natural.scalars[name].value - natural.mechanism.coordinates[name].drawn


def _joint(natural: NaturalCoordinates, name: str, chain: Chain, size: float) -> Constraint:
    """The parent, carried through the joint's moves, must arrive at the child."""
    parent, child = natural.frames[chain.parent], natural.frames[chain.child]
    point, rotation = chain.at, parent.rotation
    for coordinate in chain.coordinates:
        if coordinate.kind == "translation":
            point = point + _travelled(natural, coordinate.name) * ca.SX(coordinate.axis)
        elif coordinate.kind == "rotation":
            angle = _travelled(natural, coordinate.name)
            rotation = rotation @ rotations.about(coordinate.axis, ca.cos(angle), ca.sin(angle))
    if name in natural.quaternions:
        rotation = rotation @ rotations.matrix_of(natural.quaternions[name])
    at = _place(child, chain.at)
    gaps = stack([(at - _place(parent, point)) / size, rotations.small_angles(child.rotation @ rotation.T)])
    return Constraint(stack(gap for gap in entries(gaps) if not gap.is_zero()), at)


def _link(natural: NaturalCoordinates, link: Link, size: float) -> Constraint:
    start, end = (_place(natural.frames[body], point) for body, point in zip(link.bodies, link.points, strict=True))
    return Constraint((ca.norm_2(end - start) - ca.norm_2(link.points[1] - link.points[0])) / size, end)


def _gear(natural: NaturalCoordinates, gear: Coupling, size: float) -> Constraint:
    gap = _travelled(natural, gear.driven) - gear.ratio * _travelled(natural, gear.driver)
    return Constraint(gap / size if natural.mechanism.coordinates[gear.driven].kind == "translation" else gap)


def _rolling(natural: NaturalCoordinates, roller: Roller, size: float) -> Constraint:
    wheel, floor = natural.frames[roller.body], natural.frames[roller.on]
    directions = floor.rotation @ ca.SX(triad(roller.normal))
    normal, axle = directions[:, 2], wheel.rotation @ ca.SX(roller.axis)
    contact = _place(wheel, roller.centre) - roller.radius * _upward(normal, axle)
    drawn_contact = roller.centre - roller.radius * _upward(ca.SX(roller.normal), ca.SX(roller.axis))
    height = ca.dot(normal, contact - _place(floor, drawn_contact))
    slip = _velocity_at(wheel, contact) - _velocity_at(floor, contact)
    return Constraint(height / size, contact, directions[:, :2].T @ slip / size)


def _upward(normal: ca.SX, axle: ca.SX) -> ca.SX:
    """From a wheel's lowest point to its centre."""
    return unit(normal - ca.dot(normal, axle) * axle)


def _velocity_at(frame: Frame, point: ca.SX) -> ca.SX:
    return frame.origin.rate + ca.cross(frame.angular_velocity, point - frame.origin.value)
