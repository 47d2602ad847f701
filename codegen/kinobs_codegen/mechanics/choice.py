"""Chooses the independent coordinates and speeds, and says why where the mechanism or the user's choice cannot work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import null_space

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.mechanics.loops import RANK_TOLERANCE, Group, Loops, rank
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.model.joints import Free, OneAxis, Planar
from kinobs_codegen.model.poses import pose_joint
from kinobs_codegen.model.sensors import Encoder
from kinobs_codegen.physics.freedoms import Freedoms
from kinobs_codegen.physics.legs import find_legs
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats

WELL_POSED = 0.1
"""A preferred coordinate is passed over if it moves less than this share of the one that moves most."""
STRAIGHT = 1e-3


def choose_freedoms(system: System) -> Freedoms:
    return choose(Loops(system))


def choose(loops: Loops) -> Freedoms:
    system, names = loops.system, list(loops.coordinates)
    for group in loops.groups:
        _require_regular(group)
    jacobian = _drawn_jacobian(loops)
    prescribed = [name for name in names if loops.coordinates[name].prescribed]
    named = list(dict.fromkeys(system.model.observer.coordinates))
    with located("observer.coordinates"):
        for name in named:
            if name not in names:
                raise unknown("joint coordinate", name, names)
            if name in prescribed:
                raise KinobsError(f"'{name}' follows its 'motion', so it is not a degree of freedom")
    preferred = _preferred(loops)
    chosen = _independent(_motions(jacobian), names, prescribed + named, preferred)
    positions = [name for name in dict.fromkeys(named + list(system.mechanism.coordinates)) if name in chosen]
    positions = [name for name in positions if name not in prescribed]
    if not positions and not prescribed:
        held = ", ".join(dict.fromkeys(equation.joint for equation in loops.equations)) or "fixed joints"
        raise KinobsError(f"the mechanism is locked: it has no degree of freedom left by {held}", "joints")
    moving = positions
    if system.mechanism.rollers:
        rolling = _motions(np.vstack([jacobian, loops.slip_jacobian()]))
        chosen = _independent(rolling, names, prescribed, _speeds_first(loops, named + preferred, positions))
        moving = [name for name in positions if name in chosen]
    return Freedoms(tuple(positions), tuple(moving), headings=_headings(system, moving))


def choose_instead(loops: Loops, wanted: Sequence[str]) -> list[str]:
    """Independent positions that include the wanted coordinates, and as much of each wanted body's pose as can be."""
    system, required, preferred = loops.system, list[str](), list[str]()
    known, model = system.mechanism.coordinates, system.model
    with located("--coordinates"):
        for name in dict.fromkeys(wanted):
            if name in known and known[name].prescribed:
                raise KinobsError(f"'{name}' follows its 'motion', so it is not a degree of freedom")
            if name in known:
                required.append(name)
            elif joint := pose_joint(model, name):
                preferred += [coordinate.name for coordinate in system.mechanism.joints[joint].coordinates]
            else:
                raise unknown("joint coordinate or body", name, [*known, *model.bodies])
    own = choose(loops).positions
    observer = model.observer.but(coordinates=(*required, *preferred, *own))
    loops = Loops(replace(system, model=model.but(observer=observer)))  # its tree keeps the balls among them
    names = list(loops.coordinates)
    for name in (name for name in required if name not in names):
        raise KinobsError(f"'{name}' belongs to the ball that closes its loop", "--coordinates")
    prescribed = [name for name in names if known[name].prescribed]
    preferred = [name for name in dict.fromkeys([*preferred, *own, *names]) if name in names]
    chosen = _independent(_motions(_drawn_jacobian(loops)), names, prescribed + required, preferred, "--coordinates")
    return [name for name in dict.fromkeys([*required, *known]) if name in chosen and name not in prescribed]


def alternatives(loops: Loops) -> list[tuple[str, ...]]:
    """Other choices for `choose_instead`, in loops that no map covers. The model's own is first, if there are any.

    They are the coordinates that are measured, those that are driven, and those from which the rest of a loop follows
    in closed form: a platform's pose, or else the chain of joints from the ground to a cut.
    """
    model, own, found = loops.system.model, choose(loops).positions, list[tuple[str, ...]]()
    sensed = [sensor.joint for sensor in model.sensors.values() if isinstance(sensor, Encoder)]
    driven = [name for name, joint in model.joints.items() if isinstance(joint, OneAxis) and joint.drive]
    for group in (group for group in loops.groups if len(set(own) & set(group.names)) > 1):
        platforms, orders = _platforms(loops, group), [sensed, driven]
        for cut in [cut for cut in loops.tree.cuts if cut.name in group.joints and not platforms][:1]:
            ends = cut.end, loops.tree.carriers[cut.joint.child]
            orders += [[each.name for node in end.lineage()[::-1] for each in node.coordinates] for end in ends]
        prescribed = [each.name for each in group.coordinates if each.prescribed]
        for order in orders:
            preferred = [name for name in dict.fromkeys([*order, *own, *group.names]) if name in group.names]
            chosen = _independent(_motions(group.jacobian()), group.names, prescribed, preferred)
            found.append(tuple(name for name in group.names if name in chosen and name not in prescribed))
        found += [(body,) for body in platforms if not _has_pose(loops, body, own)]
    others = [names for names in dict.fromkeys(found) if not set(names) <= set(own)]
    return [own, *others] if others else []


def _platforms(loops: Loops, group: Group) -> list[str]:
    """The body that most of the group's legs and links hold, if those are three or more."""
    mechanism, joints = loops.system.mechanism, {*group.joints, *(each.joint for each in group.coordinates)}
    legs = [leg for leg in find_legs(mechanism, loops.system.scope, STRAIGHT) if leg.name in joints]
    held = Counter(end.neighbour for leg in legs for end in leg.ends)
    held.update(body for name, link in mechanism.links.items() if name in joints for body in link.bodies)
    del held[GROUND]
    return [body for body, count in held.most_common(1) if count >= 3]


def _has_pose(loops: Loops, body: str, own: Sequence[str]) -> bool:
    joint = pose_joint(loops.system.model, body)
    return any(loops.coordinates[name].joint == joint for name in own)


def _drawn_jacobian(loops: Loops) -> Floats:
    names, blocks = list(loops.coordinates), []
    for group in loops.groups:
        block = np.zeros((len(group.joints), len(names)))
        block[:, [names.index(name) for name in group.names]] = group.jacobian()
        blocks.append(block)
    return np.vstack([np.zeros((0, len(names))), *blocks])


def _motions(jacobian: Floats) -> Floats:
    """An orthonormal basis of the moves that the constraints allow, a row for each coordinate."""
    if not jacobian.any():
        return np.eye(jacobian.shape[1])
    return null_space(jacobian, rcond=RANK_TOLERANCE / np.linalg.norm(jacobian, 2))


def _require_regular(group: Group) -> None:
    """A pose where the constraints lose rank has degrees of freedom that the mechanism around it does not."""
    motions = _motions(group.jacobian())
    if not motions.size or rank(group.jacobian()) == len(group.joints):
        return
    direction = motions @ np.random.default_rng(0).normal(size=motions.shape[1])
    nearby = group.close(0.02 * direction / np.linalg.norm(direction), motions.T, iterations=30)
    if nearby is None or rank(group.jacobian(nearby)) != rank(group.jacobian()):
        raise KinobsError(
            "its loop is drawn in a singular pose, with links in line, where it is locked or could move in several "
            "ways; draw it a little away from there",
            group.place,
        )


def _preferred(loops: Loops) -> list[str]:
    """The coordinates that the user evidently thinks in, then those nearest to the ground."""
    model = loops.system.model
    mentioned = [*model.start, *model.observer.initial, *model.observer.initial_std, *model.observer.process_noise]
    mentioned = [name.removesuffix("_rate") for name in [*mentioned, *model.observer.unknown_forces]]
    sensed = [sensor.joint for sensor in model.sensors.values() if isinstance(sensor, Encoder)]
    driven = [name for name, joint in model.joints.items() if isinstance(joint, OneAxis) and joint.drive]
    return [
        name for name in dict.fromkeys([*mentioned, *sensed, *driven, *loops.coordinates]) if name in loops.coordinates
    ]


def _speeds_first(loops: Loops, preferred: list[str], positions: list[str]) -> list[str]:
    """A wheel's travel over the plane follows from its turning at any heading, but not the other way about."""
    model = loops.system.model
    given = [name.removesuffix("_rate") for name in [*model.start, *model.observer.initial] if name.endswith("_rate")]
    candidates = [name for name in dict.fromkeys(given + preferred) if name in positions]

    def awkwardness(name: str) -> int:
        coordinate = loops.coordinates[name]
        if name in given:
            return 0
        normals = (roller.normal for roller in loops.system.mechanism.rollers.values())
        is_heading = any(abs(coordinate.axis @ normal) > 1 - 1e-9 for normal in normals)
        return 3 if coordinate.kind == "translation" else 1 + is_heading

    return sorted(candidates, key=awkwardness)


def _independent(
    motions: Floats, names: list[str], required: list[str], preferred: list[str], place: str = "observer.coordinates"
) -> list[str]:
    """Pick rows of `motions` that span it. What is left of each row is the move that the picks do not yet fix."""
    left, chosen = dict(zip(names, motions, strict=True)), []

    def pick(name: str) -> None:
        direction = left[name] / np.linalg.norm(left[name])
        left.update({other: row - direction * (row @ direction) for other, row in left.items()})
        chosen.append(name)

    for name in required:
        if np.linalg.norm(left[name]) < 1e-6:
            raise _dependent(name, chosen, motions, names, place)
        pick(name)
    while len(chosen) < motions.shape[1]:
        sizes = {name: float(np.linalg.norm(left[name])) for name in preferred}
        pick(next(name for name in preferred if sizes[name] >= WELL_POSED * max(sizes.values())))
    return chosen


def _dependent(name: str, chosen: list[str], motions: Floats, names: list[str], place: str) -> KinobsError:
    rows = motions[[names.index(other) for other in chosen]]
    weights = np.linalg.lstsq(rows.T, motions[names.index(name)])[0]
    setters = [other for other, weight in zip(chosen, weights, strict=True) if abs(weight) > 1e-6]
    reason = (
        f"follows from {', '.join(setters)}" if setters else "cannot move as drawn: it is locked or at a dead point"
    )
    count = f"the mechanism has {motions.shape[1]} degree{'s' * (motions.shape[1] != 1)} of freedom"
    return KinobsError(f"'{name}' cannot be set on its own: it {reason} ({count})", place)


def _headings(system: System, moving: list[str]) -> dict[str, tuple[str, str]]:
    found = {}
    for name, joint in system.model.joints.items():
        if isinstance(joint, Planar | Free) and joint.heading_speeds:
            x, y, *rest = system.mechanism.joints[name].coordinates
            yaw = next((coordinate for coordinate in rest if coordinate.kind == "rotation"), None)
            if not yaw or yaw.drawn or np.cross(x.axis, y.axis) @ yaw.axis < 1 - 1e-9 or {x.name, y.name} - {*moving}:
                cause = "needs free translations, and a first rotation about z that is zero as drawn"
                raise KinobsError(cause, f"joints.{name}.heading_speeds")
            found[yaw.name] = x.name, y.name
    return found
