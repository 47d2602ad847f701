"""Removes the spin of a round leg between two balls, which nothing drives and nothing reads.

Its angular momentum about its own axis stays zero. So it moves its neighbours exactly as does a leg that has no
inertia about that axis, and a universal joint in place of one ball.
"""

from dataclasses import replace

import casadi as ca
import numpy as np

from kinobs_codegen.physics.legs import End, Leg, find_legs, is_round, scattered
from kinobs_codegen.physics.mechanism import Chain, Coordinate, Mechanism, RigidBody
from kinobs_codegen.physics.mentions import Mentions, mentions
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats, tidy, triad, unit

ROUND = 1e-4
"""The imbalance that is taken for rounding in a model's figures."""


def without_idle_spins(system: System) -> System:
    mechanism, scope = system.mechanism, scattered(system.scope, with_tolerances=False)
    legs = [leg for leg in find_legs(mechanism, scope, ROUND) if any(leg.guide(end).is_ball for end in leg.ends)]
    legs = [leg for leg in legs if all(is_round(mechanism.bodies[name], leg, scope, ROUND) for name in leg.bodies)]
    if not legs:
        return system
    named, bodies, joints = mentions(system), dict(mechanism.bodies), dict(mechanism.joints)
    for leg in (leg for leg in legs if not _is_named(leg, system, named)):
        for end in (end for end in leg.ends if leg.guide(end).is_ball):
            bodies |= {name: _without_axial_inertia(mechanism.bodies[name], leg) for name in end.bodies}
            guide = leg.guide(end)
            joints[guide.name] = _universal(guide, system.scope.nominal_of(unit(leg.span)), mechanism)
    idle = replace(mechanism, bodies=bodies, joints=joints)
    removed = tuple(name for name in mechanism.coordinates if name not in idle.coordinates)
    balls = [each.name for leg in legs for end in leg.ends for each in end.joint.coordinates if end.is_ball]
    return replace(system, mechanism=idle, idle=tuple(dict.fromkeys([*removed, *balls])) if removed else ())


def _is_named(leg: Leg, system: System, named: Mentions) -> bool:
    model, observer = system.model, system.model.observer
    tables = model.start, observer.initial, observer.initial_std, observer.process_noise, observer.max_std
    given = {name.removesuffix("_rate") for table in (*tables, observer.coordinates) for name in table}
    turns = {each.name for end in leg.ends for each in end.joint.coordinates if end.is_ball}
    turns |= {leg.slide.coordinates[1].name} if leg.slide and leg.twists else set()
    return bool(turns & (given | named.coordinates) or named.bodies.intersection(leg.bodies))


def _without_axial_inertia(body: RigidBody, leg: Leg) -> RigidBody:
    axis = unit(leg.span)
    across = (ca.trace(body.inertia) - ca.dot(axis, body.inertia @ axis)) / 2
    return replace(body, inertia=tidy(across * (ca.SX.eye(3) - axis @ axis.T)))


def _universal(end: End, along: Floats, mechanism: Mechanism) -> Chain:
    """It locks where the leg lines up with its first axis. A crank's own axis is the one that its rod keeps from."""
    own = (joint.coordinates for joint in mechanism.joints.values() if end.neighbour in (joint.parent, joint.child))
    hinges = [moves[0].axis for moves in own if [each.kind for each in moves] == ["rotation"]]
    first = next((axis for axis in hinges if abs(axis @ along) < 0.9), triad(along)[:, 0])
    second = np.cross(along, first)
    axes = [first, second / np.linalg.norm(second)][:: 1 if end.joint.parent == end.neighbour else -1]
    coordinates = (Coordinate(f"{end.name}_{index}", end.name, "rotation", axis) for index, axis in enumerate(axes, 1))
    return replace(end.joint, coordinates=tuple(coordinates))
