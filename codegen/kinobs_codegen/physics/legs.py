"""Finds the legs of a mechanism: rods and telescopic struts that are held at two points and nowhere else."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from kinobs_codegen.model.base import GROUND
from kinobs_codegen.physics.mechanism import Chain, Coordinate, Mechanism, RigidBody
from kinobs_codegen.physics.scope import DEVIATION, Scope
from kinobs_codegen.symbolic.vectors import Floats


@dataclass(frozen=True, eq=False)
class End:
    """A ball, a universal joint or a hinge between a leg and its neighbour."""

    name: str
    joint: Chain
    neighbour: str
    bodies: tuple[str, ...]
    """Those of the leg that the joint holds. They are fixed to each other."""

    @property
    def is_ball(self) -> bool:
        return len(self.joint.coordinates) == 3

    @property
    def is_hinge(self) -> bool:
        return len(self.joint.coordinates) == 1

    @property
    def axes(self) -> list[Floats]:
        """The first is fixed in the neighbour, and the last in the leg."""
        return [each.axis for each in self.joint.coordinates][:: 1 if self.joint.parent == self.neighbour else -1]


@dataclass(frozen=True, eq=False)
class Leg:
    ends: tuple[End, End]
    slide: Chain | None = None
    """The prismatic or cylindrical joint between its halves. Without one, both ends hold the same bodies."""

    @property
    def name(self) -> str:
        return self.ends[0].name

    @property
    def bodies(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.ends[0].bodies + self.ends[1].bodies))

    @property
    def joints(self) -> list[str]:
        return [end.name for end in self.ends] + ([self.stroke.joint] if self.stroke else [])

    @property
    def stroke(self) -> Coordinate | None:
        return self.slide.coordinates[0] if self.slide else None

    @property
    def twists(self) -> bool:
        """Whether its halves can spin apart."""
        return self.slide is not None and len(self.slide.coordinates) == 2

    @property
    def span(self) -> ca.SX:
        """From the first end to the second, as drawn."""
        return self.ends[1].joint.at - self.ends[0].joint.at

    @property
    def carries_torque(self) -> bool:
        """About its own axis, from one neighbour to the other."""
        return not (self.twists or any(end.is_ball for end in self.ends))

    def guide(self, end: End) -> End:
        """The end that sets the spin of this end's bodies about the leg. If that is a ball, nothing sets it."""
        return end if self.twists else min(self.ends, key=lambda each: len(each.joint.coordinates))


def scattered(scope: Scope, with_tolerances: bool) -> Scope:
    """With other values of the variable parameters. What holds for these holds for all."""
    random = np.random.default_rng(0)
    moved = {
        name: value + random.uniform(0.005, 0.01) * (abs(value) or 1)
        for name, value in scope.nominal.items()
        if with_tolerances or not name.startswith(DEVIATION)
    }
    return Scope(scope.model, scope.symbols, {**scope.nominal, **moved})


def find_legs(mechanism: Mechanism, scope: Scope, tolerance: float) -> list[Leg]:
    """A hinge must lie across its leg within `tolerance` radians, and a slide along it within ten times that.

    A slide's slant changes the leg's length only by its square.
    """
    legs = [leg for leg in _candidates(mechanism) if _is_straight(leg, scope, tolerance)]
    taken = Counter(body for leg in legs for body in leg.bodies)
    return [leg for leg in legs if not any(taken[end.neighbour] for end in leg.ends)]


def is_round(body: RigidBody, leg: Leg, scope: Scope, tolerance: float) -> bool:
    """Whether the body is balanced about the leg's axis, and alike all around it."""
    span, inertia = scope.nominal_of(leg.span), scope.nominal_of(body.inertia).reshape(3, 3)
    axis = span / np.linalg.norm(span)
    offset = np.cross(axis, scope.nominal_of(body.mass * (body.centre - leg.ends[0].joint.at)))
    along = axis @ inertia @ axis
    across = (np.trace(inertia) - along) / 2
    uneven = inertia - across * np.eye(3) - (along - across) * np.outer(axis, axis)
    size = scope.nominal_of(body.mass)[0] * (span @ span) + np.trace(inertia)
    return bool(np.abs(uneven).max() + np.linalg.norm(offset) * np.linalg.norm(span) <= tolerance * size)


def _candidates(mechanism: Mechanism) -> Iterator[Leg]:
    pieces = _pieces(mechanism)
    for bodies, joints in pieces.items():
        ends = [end for name in joints if (end := _end(mechanism, name, bodies))]
        if len(ends) == 2 and not any(end.is_hinge for end in ends):
            yield Leg((ends[0], ends[1]))
    for name, joint in mechanism.joints.items():
        halves = [bodies for body in (joint.parent, joint.child) for bodies in pieces if body in bodies]
        if _is_slide(joint) and len(set(halves)) == 2:
            first, second = (_end(mechanism, each, half) for half in halves for each in pieces[half] if each != name)
            if first and second and not (first.is_hinge and second.is_hinge):
                yield Leg((first, second), joint)


def _pieces(mechanism: Mechanism) -> dict[tuple[str, ...], list[str]]:
    """The rigid sets of bodies that have just two joints, with those joints."""
    names = [GROUND, *mechanism.bodies]
    welded = DisjointSet(names)
    for joint in mechanism.joints.values():
        if not joint.coordinates:
            welded.merge(joint.parent, joint.child)
    held = {GROUND, *(body for link in mechanism.links.values() for body in link.bodies)}
    held |= {body for roller in mechanism.rollers.values() for body in (roller.body, roller.on)}
    moving, found = {name: joint for name, joint in mechanism.joints.items() if joint.coordinates}, {}
    for bodies in welded.subsets():
        joints = [name for name, joint in moving.items() if {joint.parent, joint.child} & bodies]
        if len(joints) == 2 and not held & bodies:
            found[tuple(sorted(bodies, key=names.index))] = joints
    return found


def _end(mechanism: Mechanism, name: str, bodies: tuple[str, ...]) -> End | None:
    joint = mechanism.joints[name]
    geared = {each for coupling in mechanism.couplings.values() for each in (coupling.driver, coupling.driven)}
    if any(c.kind == "translation" or c.prescribed or c.name in geared for c in joint.coordinates):
        return None
    neighbour = joint.child if joint.parent in bodies else joint.parent
    return None if neighbour in bodies else End(name, joint, neighbour, bodies)


def _is_slide(joint: Chain) -> bool:
    return [each.kind for each in joint.coordinates] in (["translation"], ["translation", "rotation"])


def _is_straight(leg: Leg, scope: Scope, tolerance: float) -> bool:
    span = scope.nominal_of(leg.span)
    if (length := np.linalg.norm(span)) < 1e-9 or leg.ends[0].neighbour == leg.ends[1].neighbour:
        return False
    axis, errors = span / length, list[Any]([0.0])
    errors += [abs(end.axes[0] @ axis) for end in leg.ends if end.is_hinge]
    if leg.slide:
        errors.append(np.linalg.norm(np.cross(leg.slide.coordinates[0].axis, axis)) / 10)
    if leg.slide and leg.twists:
        errors.append(np.linalg.norm(np.cross(scope.nominal_of(leg.slide.at - leg.ends[0].joint.at), axis)) / length)
    # A universal joint whose axes share a plane with the leg is locked one way, and lets the leg spin.
    universals = [end.axes for end in leg.ends if not (end.is_ball or end.is_hinge)]
    return bool(max(errors) <= tolerance) and all(
        abs(np.cross(first, second) @ axis) > 1e-3 for first, second in universals
    )
