"""Restates a parallel mechanism in the coordinates of its platform, from which every leg follows in closed form.

Each leg gives way to a constraint on the distance between its ends, and a platform that only legs held gets a free
joint. A platform that its loops keep from turning loses its attitude.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import casadi as ca
import numpy as np
from scipy.linalg import null_space

from kinobs_codegen.mechanics.closures import Strut, as_strut
from kinobs_codegen.mechanics.loops import RANK_TOLERANCE, Group, Loops
from kinobs_codegen.mechanics.parametrisation import Parametrisation
from kinobs_codegen.mechanics.probe import Probe
from kinobs_codegen.mechanics.tree import Quasi
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.physics.legs import Leg, find_legs, scattered
from kinobs_codegen.physics.mechanism import Chain, Coordinate, Link, Mechanism, RigidBody
from kinobs_codegen.physics.mentions import Mentions, mentions
from kinobs_codegen.physics.scope import DEVIATION
from kinobs_codegen.symbolic.vectors import Floats, stack, tidy, zeros

EXACT = {"single": 2e-5, "double": 1e-10}
"""In radians: how nearly a leg must be straight, or a platform level, for the difference to pass as rounding."""
WALKS, STRIDES, STRIDE = 2, 4, 0.25


@dataclass(frozen=True, eq=False)
class Condensed:
    original: Parametrisation
    parametrisation: Parametrisation
    """With the same degrees of freedom, for the mechanism without its legs."""
    legs: list[Leg]
    tolerance: float


def condense(parametrisation: Parametrisation, precision: str) -> Condensed | None:
    """None if the mechanism has nothing to gain. A loop with one degree of freedom has its fitted map."""
    loops = parametrisation.loops
    system, mechanism = loops.system, loops.system.mechanism
    has_tolerances = any(name.startswith(DEVIATION) for name in system.parameters)  # their analysis needs few digits
    tolerance = EXACT["single" if has_tolerances else precision]
    groups = [group for group in loops.groups if group.mobility > 1]
    looped = {name for group in groups for name in [*group.joints, *(each.joint for each in group.coordinates)]}
    legs = [leg for leg in find_legs(mechanism, scattered(system.scope, False), tolerance) if leg.name in looped]
    held = set(_platforms(mechanism, looped))
    has_rods = bool(held and mechanism.links.keys() & looped)
    if not legs and not has_rods:
        return None
    named, motion = mentions(system), _Motion(loops, tolerance)
    legs = [leg for leg in legs if _can_go(leg, parametrisation, named)]
    kept = named.coordinates | set(parametrisation.freedoms.positions)
    kept |= {name for coupling in mechanism.couplings.values() for name in (coupling.driver, coupling.driven)}
    # A leg's hold on its neighbours' spin is dropped with it, which is right only if the other loops imply it.
    for chosen in dict.fromkeys([tuple(legs), tuple(leg for leg in legs if not leg.carries_torque)]):
        restated = _with_quasi_velocities(_without(chosen, loops), held, kept)
        restated = restated if named.reactions else _translating(restated, looped, motion)
        found = Loops(replace(system, mechanism=restated))
        if (chosen or has_rods) and _moves_alike(found, parametrisation):
            return Condensed(parametrisation, replace(parametrisation, loops=found), list(chosen), tolerance)
    return None


def _platforms(mechanism: Mechanism, looped: set[str]) -> Iterator[str]:
    """The free joints of platforms that stand on three or more rods or legs."""
    ends = Counter(body for name in looped & mechanism.links.keys() for body in mechanism.links[name].bodies)
    joints = [mechanism.joints[name] for name in looped & mechanism.joints.keys()]
    ends.update(body for joint in joints if not _is_free(joint) for body in (joint.parent, joint.child))
    for name, joint in mechanism.joints.items():
        if name in looped and _is_free(joint) and joint.parent == GROUND and ends[joint.child] >= 3:
            yield name


def _is_free(joint: Chain) -> bool:
    return len(joint.coordinates) == 6


def _can_go(leg: Leg, parametrisation: Parametrisation, named: Mentions) -> bool:
    """Whether all that the model wants of the leg follows from its ends.

    An angle follows only up to whole turns, which a leg on the ground does not make.
    """
    mechanism, guides = parametrisation.loops.system.mechanism, [leg.guide(end) for end in leg.ends]
    own = [joint for joint in mechanism.joints.values() if {joint.parent, joint.child} & set(leg.bodies)]
    angles = {each.name for joint in own for each in joint.coordinates if each is not leg.stroke}
    known = {each.name for end in guides if end.neighbour == GROUND for each in end.joint.coordinates}
    geared = {name for coupling in mechanism.couplings.values() for name in (coupling.driver, coupling.driven)}
    fixed = geared | {name for name in angles if mechanism.coordinates[name].prescribed}
    needed = fixed | set(parametrisation.freedoms.positions) | (named.coordinates - known)
    is_cut_open = any(mechanism.joints.get(name) in own for name in named.reactions if _is_weld(mechanism, name))
    is_indeterminate = leg.carries_torque and bool(named.reactions)
    return not (any(end.is_ball for end in guides) or angles & needed or is_cut_open or is_indeterminate)


def _is_weld(mechanism: Mechanism, name: str) -> bool:
    return name in mechanism.joints and not mechanism.joints[name].coordinates


def _without(legs: tuple[Leg, ...], loops: Loops) -> Mechanism:
    """A stroke stays a coordinate, of a slider that has no mass."""
    mechanism, gone = loops.system.mechanism, {body for leg in legs for body in leg.bodies}
    bodies = {name: body for name, body in mechanism.bodies.items() if name not in gone}
    joints = {name: joint for name, joint in mechanism.joints.items() if not {joint.parent, joint.child} & gone}
    joints |= dict(_platform_joints(legs, list(joints.values()), loops))
    for leg in legs:
        if stroke := leg.stroke:
            slider, at = f"<{stroke.name}>", leg.ends[0].joint.at
            bodies[slider] = RigidBody(ca.SX(0), at, zeros(3, 3))
            joints[stroke.joint] = Chain(leg.ends[0].neighbour, slider, at, (stroke,))
    links = {leg.name: Strut.of(leg, loops.system.scope) for leg in legs}
    return replace(mechanism, bodies=bodies, joints=joints, links=mechanism.links | links)


def _platform_joints(legs: tuple[Leg, ...], joints: list[Chain], loops: Loops) -> Iterator[tuple[str, Chain]]:
    """Each starts from the body that carries all of its platform's legs, and lies amid their upper ends."""
    taken, ways = loops.system.mechanism.coordinates, [leg.ends[::way] for leg in legs for way in (1, -1)]
    for stem in (stem for stem in map("platform{}".format, count(1)) if not any(n.startswith(stem) for n in taken)):
        paths = _paths(joints)
        loose = [
            (foot.neighbour, head) for foot, head in ways if foot.neighbour in paths and head.neighbour not in paths
        ]
        if not loose:
            return
        ((platform, _),) = Counter(head.neighbour for _, head in loose).most_common(1)
        feet, heads = zip(*((foot, head.joint.at) for foot, head in loose if head.neighbour == platform), strict=True)
        base = next(body for body in paths[feet[0]] if all(body in paths[foot] for foot in feet))
        at = tidy(ca.DM(np.mean([loops.system.scope.nominal_of(head) for head in heads], axis=0)), loops.size)
        joints = [*joints, Chain(base, platform, at, _free_coordinates(f"<{platform}>", stem))]
        yield f"<{platform}>", joints[-1]


def _paths(joints: list[Chain]) -> dict[str, list[str]]:
    """For each body that these joints lead to, the bodies on a shortest way from it to the ground."""
    paths, pairs = {GROUND: [GROUND]}, [(joint.parent, joint.child)[::way] for joint in joints for way in (1, -1)]
    while further := {outer: [outer, *paths[inner]] for inner, outer in pairs if inner in paths and outer not in paths}:
        paths |= further
    return paths


def _free_coordinates(joint: str, stem: str) -> tuple[Coordinate, ...]:
    axes = dict(zip("xyz", np.eye(3), strict=True))
    slides = (Coordinate(f"{stem}_{letter}", joint, "translation", axis) for letter, axis in axes.items())
    return *slides, *(Quasi(f"{stem}_r{letter}", joint, "attitude", axis) for letter, axis in axes.items())


def _with_quasi_velocities(mechanism: Mechanism, joints: set[str], kept: set[str]) -> Mechanism:
    """In those of these free joints whose rotations are of no interest."""
    changed = dict(mechanism.joints)
    for name in joints:
        joint = mechanism.joints[name]
        if not any(each.name in kept for each in joint.coordinates[3:]):
            pairs = zip(joint.coordinates[3:], np.eye(3), strict=True)
            turns = (Quasi(each.name, name, "attitude", axis) for each, axis in pairs)
            changed[name] = replace(joint, coordinates=(*joint.coordinates[:3], *turns))
    return replace(mechanism, joints=changed)


def _translating(mechanism: Mechanism, looped: set[str], motion: "_Motion") -> Mechanism:
    """Without the attitudes that never change. The two rods of a parallelogram are then one constraint."""
    known = motion.loops.system.mechanism.joints
    level = {
        name: replace(joint, coordinates=joint.coordinates[:3])
        for name, joint in mechanism.joints.items()
        if _is_free(joint) and (name in looped or name not in known) and motion.keeps_level(joint)
    }
    if not level:
        return mechanism
    links: dict[str, Link] = {}
    for name, link in mechanism.links.items():
        if not any(motion.are_twins(link, other) for other in links.values()):
            links[name] = link
    return replace(mechanism, joints=mechanism.joints | level, links=links)


def _moves_alike(found: Loops, parametrisation: Parametrisation) -> bool:
    """Every motion of the mechanism is one of the restated mechanism too, so counting them is enough."""
    freedoms, curves = parametrisation.freedoms, parametrisation.curves
    needed = {*freedoms.positions, *(name for curve in curves for name in curve.group.names)} - set(freedoms.phases)
    is_upright = all(node.sign > 0 for node in found.pose.matrices)
    return is_upright and needed <= found.coordinates.keys() and _mobility(found) == _mobility(parametrisation.loops)


def _mobility(loops: Loops) -> int:
    return len(loops.coordinates) - sum(len(group.names) - group.mobility for group in loops.groups)


class _Motion:
    """A few poses far from the drawn one. A geometry that can vary is taken with other values of its parameters."""

    def __init__(self, loops: Loops, tolerance: float) -> None:
        self._given, self._tolerance = loops, tolerance

    @cached_property
    def loops(self) -> Loops:
        system = self._given.system
        varies = any(group.varies for group in self._given.groups)
        return Loops(replace(system, scope=scattered(system.scope, with_tolerances=True))) if varies else self._given

    def keeps_level(self, joint: Chain) -> bool:
        pose, tree = self.loops.pose, self.loops.tree
        parent, child = (pose.rotation(tree.carriers[body], tree.ground) for body in (joint.parent, joint.child))
        turns = self._sampled(parent.T @ child)
        return len(turns) > WALKS and bool(np.ptp(turns, axis=0).max() <= self._tolerance)

    def are_twins(self, first: Link, second: Link) -> bool:
        """Whether two plain rods between the same bodies stay parallel and equally long."""
        if set(first.bodies) != set(second.bodies) or as_strut(first).stroke or as_strut(second).stroke:
            return False
        way = 1 if first.bodies == second.bodies else -1
        gaps = self._sampled(ca.horzcat(self._gap(first), way * self._gap(second)))
        return bool(np.abs(gaps[..., 0] - gaps[..., 1]).max() <= self._tolerance * np.abs(gaps).max())

    def _gap(self, link: Link) -> ca.SX:
        pose, tree = self.loops.pose, self.loops.tree
        pairs = zip(link.bodies, link.points, strict=True)
        start, end = (pose.reach(tree.carriers[body], point, tree.ground, tree.ground) for body, point in pairs)
        return end - start

    def _sampled(self, expression: ca.SX) -> Floats:
        scope = self.loops.system.scope
        values = stack(scope.nominal[name] for name in scope.symbols)
        return self._probe.posed(ca.substitute(expression, stack(scope.symbols.values()), values), self._poses)

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self.loops.system, self.loops.pose)

    @cached_property
    def _poses(self) -> list[dict[str, float]]:
        """The drawn one is first. If a loop cannot be walked, it is the only one."""
        random, poses = np.random.default_rng(0), list[dict[str, float]]([{}])
        for group in self.loops.groups:
            walks = [list(_walk(group, random)) for _ in range(WALKS * bool(group.mobility))]
            if not all(walks):
                return poses[:1]
            poses += [dict(zip(group.names, group.values(walk[-1]), strict=True)) for walk in walks]
        return poses


def _walk(group: Group, random: np.random.Generator) -> Iterator[Floats]:
    motions = null_space(group.jacobian(), rcond=RANK_TOLERANCE / np.linalg.norm(group.jacobian(), 2))
    direction, moves = motions @ random.normal(size=motions.shape[1]), np.zeros(len(group.names))
    for _ in range(STRIDES):
        if (closed := group.close(moves + STRIDE * direction / np.linalg.norm(direction), motions.T)) is None:
            return
        yield (moves := closed)
