"""The dynamics of an open tree and their derivatives, by recursions in each link's own axes.

The forces come from the recursive Newton-Euler algorithm, and the mass matrix from composite rigid bodies. The
derivatives are those of Singh, Russell and Wensing. Inertial parameters are first regrouped after Gautier and Khalil.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.kinematics import Kinematics
from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.mechanics.spatial import Coriolis, Inertia, Spatial, Transform
from kinobs_codegen.mechanics.tree import Node
from kinobs_codegen.symbolic.vectors import stack, zeros

LEAST_LINKS = 3


def suits_recursion(kinematics: Kinematics) -> bool:
    """Whether it is a spatial tree whose speeds are its joints' rates. A planar one is cheaper in the world's axes."""
    pose, freedoms = kinematics.pose, kinematics.freedoms
    is_open = set(freedoms.moving) == set(pose.names) and not (kinematics.tracks or pose.tree.cuts or freedoms.headings)
    is_spatial = any(turn.base is not pose.tree.ground for turn in pose.axes.turns.values())
    return is_open and is_spatial and len(pose.names) == len(pose.tree.nodes) >= LEAST_LINKS


def summed_speeds(kinematics: Kinematics) -> ca.DM:
    """The matrix T from the speeds to those of the links. Of two hinges on one axis, such as a motor and its elastic
    gear, the second link turns from where the first does, at the sum of their rates. Neither then carries the other."""
    moving, turns = kinematics.freedoms.moving, kinematics.pose.axes.turns
    sums = np.eye(kinematics.speeds.numel())
    for node in kinematics.pose.tree.nodes if suits_recursion(kinematics) else ():
        if parent := _coaxial_parent(kinematics.pose, node):
            own, above = (moving.index(each.coordinates[0].name) for each in (node, parent))
            sums[own] += turns[node].sign * turns[parent].sign * sums[above]
    return ca.sparsify(ca.DM(sums))


def inverse_of(sums: ca.DM) -> ca.DM:
    return ca.sparsify(ca.DM(np.linalg.inv(sums.full()).round()))


def _coaxial_parent(pose: Pose, node: Node) -> Node | None:
    is_parallel = node.kind == "rotation" and pose.axes.turns[node].previous is node.parent
    return node.parent if is_parallel and pose.arm(node)[:2].is_zero() else None


@dataclass(frozen=True, eq=False)
class _Motion:
    """Of a link, in its own axes."""

    velocity: Spatial
    angular_acceleration: ca.SX
    acceleration: ca.SX
    """Of its origin, less gravity."""

    @cached_property
    def _swing(self) -> ca.SX:
        spin = self.velocity.angular
        return ca.skew(self.angular_acceleration) + ca.skew(spin) @ ca.skew(spin)

    def acceleration_at(self, arm: ca.SX) -> ca.SX:
        return self.acceleration + self._swing @ arm

    def spatial_acceleration(self) -> Spatial:
        convective = ca.cross(self.velocity.angular, self.velocity.linear)
        return Spatial(self.angular_acceleration, self.acceleration - convective)

    def force_on(self, inertia: Inertia) -> Spatial:
        spin = self.velocity.angular
        moment = ca.cross(spin, inertia.tensor @ spin) + inertia.tensor @ self.angular_acceleration
        moment += ca.cross(inertia.first_moment, self.acceleration)
        return Spatial(moment, inertia.mass * self.acceleration + self._swing @ inertia.first_moment)


@dataclass(eq=False)
class _Link:
    index: int
    """Among the speeds."""
    parent: "_Link | None"
    transform: Transform
    axis: Spatial
    inertia: Inertia


class Recursion:
    """Generalised forces are those along the `summed_speeds`, and leave out all loads but gravity."""

    def __init__(self, kinematics: Kinematics, gravity: ca.SX) -> None:
        self._links, self._sums, self._gravity = _links(kinematics), summed_speeds(kinematics), gravity
        self._speeds = self._sums @ kinematics.speeds
        self._composites = {link: link.inertia for link in self._links}
        for link in reversed(self._links):
            if link.parent:
                self._composites[link.parent] += link.transform.inertia_to_parent(self._composites[link])

    def mass_matrix(self) -> ca.SX:
        matrix = ca.SX(len(self._links), len(self._links))
        for link in self._links:
            for above, (force,) in _carried(link, self._composites[link] @ link.axis):
                matrix[link.index, above.index] = matrix[above.index, link.index] = above.axis.dot(force)
        return matrix @ self._sums

    def efforts(self, accelerations: ca.SX) -> ca.SX:
        forces = self._forces(self._motions(accelerations))
        return stack(link.axis.dot(forces[link]) for link in sorted(self._links, key=lambda link: link.index))

    def jacobian(self, accelerations: ca.SX) -> ca.SX:
        """Of `efforts`, by the joints' coordinates and then their rates."""
        motions, count = self._motions(accelerations), len(self._links)
        forces, coriolis = self._forces(motions), self._coriolis(motions)
        rates = {link: motion.velocity.cross_motion(link.axis) for link, motion in motions.items()}
        second_rates = {
            link: motion.spatial_acceleration().cross_motion(link.axis) + motion.velocity.cross_motion(rates[link])
            for link, motion in motions.items()
        }
        by_position, by_speed = zeros(count, count), zeros(count, count)
        for link in self._links:
            inertia, own, axis = self._composites[link], coriolis[link], link.axis
            moved = own @ rates[link] + inertia @ second_rates[link] + axis.cross_force(forces[link])
            sped = own @ axis + (inertia @ rates[link]).times(2)
            for above, carried in _carried(link, moved, sped, inertia @ axis, own.transposed_times(axis)):
                (moved, sped, momentum, deflection), i, j = carried, link.index, above.index
                by_position[j, i], by_speed[j, i] = above.axis.dot(moved), above.axis.dot(sped)
                by_position[i, j] = deflection.dot(rates[above]) + momentum.dot(second_rates[above])
                by_speed[i, j] = deflection.dot(above.axis) + 2 * momentum.dot(rates[above])
        return ca.horzcat(by_position @ self._sums, by_speed @ self._sums)

    def _motions(self, accelerations: ca.SX) -> dict[_Link, _Motion]:
        ground, motions = _Motion(Spatial(), zeros(), -self._gravity), dict[_Link, _Motion]()
        accelerations = self._sums @ accelerations
        for link in self._links:
            parent, turn, arm = (
                motions[link.parent] if link.parent else ground,
                link.transform.to_child,
                link.transform.arm,
            )
            spin = parent.velocity.angular
            carried = Spatial(turn(spin), turn(parent.velocity.linear + ca.cross(spin, arm)))
            own, change = link.axis.times(self._speeds[link.index]), link.axis.times(accelerations[link.index])
            motions[link] = _Motion(
                carried + own,
                turn(parent.angular_acceleration) + ca.cross(carried.angular, own.angular) + change.angular,
                turn(parent.acceleration_at(arm)) + 2 * ca.cross(carried.angular, own.linear) + change.linear,
            )
        return motions

    def _forces(self, motions: dict[_Link, _Motion]) -> dict[_Link, Spatial]:
        """What each link needs, with all that it carries."""
        forces = {link: motion.force_on(link.inertia) for link, motion in motions.items()}
        for link in reversed(self._links):
            if link.parent:
                forces[link.parent] += link.transform.force_to_parent(forces[link])
        return forces

    def _coriolis(self, motions: dict[_Link, _Motion]) -> dict[_Link, Coriolis]:
        found = {link: link.inertia.coriolis(motion.velocity) for link, motion in motions.items()}
        for link in reversed(self._links):
            if link.parent:
                found[link.parent] += link.transform.coriolis_to_parent(found[link])
        return found


def _carried(link: _Link, *forces: Spatial) -> Iterator[tuple[_Link, tuple[Spatial, ...]]]:
    """The forces in the frame of the link, and in that of each link above it."""
    yield link, forces
    while link.parent:
        link, forces = link.parent, tuple(map(link.transform.force_to_parent, forces))
        yield link, forces


def _links(kinematics: Kinematics) -> list[_Link]:
    """Parents come first."""
    pose, links = kinematics.pose, dict[Node | None, _Link]()
    for node in pose.tree.nodes:
        index = kinematics.freedoms.moving.index(node.coordinates[0].name)
        parent = links[node.parent].parent if _coaxial_parent(pose, node) else links.get(node.parent)
        links[node] = _Link(index, parent, *_joint(pose, node), Inertia())
    for name, body in kinematics.system.mechanism.bodies.items():
        if (node := pose.tree.carriers[name]) in links:
            central = Inertia(ca.SX(body.mass), zeros(), pose.local(node, pose.local(node, body.inertia).T))
            links[node].inertia += central.shifted(pose.local(node, body.centre - node.anchor, scale=1.0))
    for link in reversed(links.values()):
        link.inertia = link.inertia.tidied()
        if link.axis.linear.is_zero():
            _regroup(link)
    return list(links.values())


def _joint(pose: Pose, node: Node) -> tuple[Transform, Spatial]:
    if node.kind == "translation":
        return Transform(pose.arm(node), ca.densify(ca.SX.eye(3))), Spatial(linear=pose.slide_axis(node))
    turn, name = pose.axes.turns[node], node.coordinates[0].name
    axis, cos, sin = Spatial(stack([0, 0, turn.sign])), pose.cos[name], pose.sin[name]
    arm = zeros()
    while parent := _coaxial_parent(pose, node):
        arm, node = arm + pose.arm(node), parent
    if not (previous := pose.axes.turns[node].previous):
        axes = pose.local(turn.base, turn.plane)
        return Transform(pose.arm(node) + axes @ arm, axes, cos, sin), axis
    _, cos_before, sin_before = pose.symbols_of(previous.coordinates[0].name)  # the variable is a sum of angles
    relative = cos * cos_before + sin * sin_before, sin * cos_before - cos * sin_before
    return Transform(pose.arm(node) + arm, ca.densify(ca.SX.eye(3)), *relative), axis


def _regroup(link: _Link) -> None:
    """Mass on a hinge's axis does not turn with it, so the parent takes that over: three of the ten parameters."""
    inertia, transform = link.inertia, link.transform
    across = ca.densify(ca.diag(stack([inertia.tensor[1, 1], inertia.tensor[1, 1], 0])))
    on_axis = Inertia(inertia.mass, stack([0, 0, inertia.first_moment[2]]), across)
    link.inertia = Inertia(ca.SX(0), stack([inertia.first_moment[:2], 0]), inertia.tensor - across).tidied()
    if link.parent:
        link.parent.inertia += Transform(transform.arm, transform.axes).inertia_to_parent(on_axis)
