"""The motion of every node and body from the tree's variables and their derivatives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import casadi as ca

from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.mechanics.tree import Cut, Node
from kinobs_codegen.physics.motion import Frame, Travel, ground_frame
from kinobs_codegen.symbolic.vectors import stack, zeros


@dataclass(frozen=True, eq=False)
class Offset:
    """How a node moves on the frame of `start`: by its own move, and those of the same kind that lead up to it."""

    start: Node
    rate: ca.SX
    change: ca.SX
    """Of the rate, as seen from `start`."""


@dataclass(frozen=True, eq=False)
class Arm:
    """From the anchor of `start` to a node's."""

    start: Node
    vector: ca.SX
    acceleration: ca.SX


class Frames:
    """In the pose's symbols and the axes of `base`. `of` leaves out the nodes between the ground and the base."""

    def __init__(
        self, pose: Pose, base: Node, rates: Mapping[str, ca.SX], second_rates: Mapping[str, ca.SX], start: Node
    ) -> None:
        """`start` is held still: the ground, or the base."""
        self.pose, self.rates, self.second_rates = pose, rates, second_rates
        self.of = {start: replace(ground_frame(), anchor=start.anchor, axes=pose.axes.of[start])}
        self.arms: dict[Node, Arm] = {}
        self.slides: dict[Node, Offset] = {}
        self._turns: dict[Node, Offset] = {}
        self.base, self.origin = start, zeros()
        for node in pose.tree.nodes:
            if node.parent in self.of and (node.kind == "translation" or self._turns_from(node) in self.of):
                self.of[node] = self._frame(node)
                if node is base:
                    self._work_in(base)
        self.bodies = {name: self.of[node] for name, node in pose.tree.carriers.items() if node in self.of}

    @classmethod
    def moving(cls, pose: Pose, base: Node) -> Self:
        """With symbols of its own for the variables' rates and accelerations."""
        rates, second_rates = (
            {name: ca.SX.sym(f"{kind}_{name}") for name in pose.names} for kind in ("rate", "change")
        )
        return cls(pose, base, rates, second_rates, pose.tree.ground)

    @classmethod
    def held(cls, pose: Pose, base: Node, rates: Mapping[str, ca.SX]) -> Self:
        """As seen from the base, while no variable accelerates. Hinges whose angles add to the base's are left out."""
        return cls(pose, base, rates, dict.fromkeys(rates, ca.SX(0)), base)

    def coordinates(self) -> dict[str, Travel]:
        orders: tuple[Mapping[str, ca.SX], ...] = self.pose.value, self.rates, self.second_rates
        found = {
            name: Travel(*(ca.SX(self.pose.coordinate(name, values, order)) for order, values in enumerate(orders)))
            for name in self.pose.names
        }
        for cut in self.pose.tree.cuts:
            if cut.is_ball:
                found |= self._ball_coordinates(cut)
        return found

    def derivative(self, expression: ca.SX) -> ca.SX:
        by_rates = ca.jtimes(expression, stack(self.rates.values()), stack(self.second_rates.values()))
        return self.pose.derivative(expression, self.rates) + by_rates

    def _work_in(self, base: Node) -> None:
        ground, frame = self.pose.tree.ground, self.of[base]
        back, self.base, self.origin = frame.rotation.T, base, frame.origin.value
        origin = Travel(zeros(), back @ frame.origin.rate, back @ frame.origin.acceleration)
        self.of = {
            ground: replace(ground_frame(), rotation=back, origin=Travel(-back @ self.origin, zeros(), zeros())),
            base: Frame(self.pose.rotation(base, base), base.anchor, origin, *self._own_spin(base), frame.axes),
        }

    def _own_spin(self, node: Node) -> tuple[ca.SX, ca.SX]:
        """Angular velocity and acceleration in the node's axes."""
        pose, node = self.pose, node.turning
        if not node.parent:
            return zeros(), zeros()
        before = self._turns_from(node)
        spin, change = (pose.rotation(node, before).T @ vector for vector in self._own_spin(before))
        relative, relative_change = self._turn(node, ca.SX.eye(3))
        return spin + relative, change + relative_change + ca.cross(spin, relative)

    def _frame(self, node: Node) -> Frame:
        assert node.parent
        pose, start = self.pose, node.parent
        arm, velocity, acceleration = self.of[start].rotation @ pose.arm(node), zeros(), zeros()
        if node.kind == "translation":
            axis, name = self.of[start].rotation @ pose.slide_axis(node), node.coordinates[0].name
            velocity, acceleration = axis * self.rates[name], axis * self.second_rates[name]
            if start.kind == "translation" and self._only_leads_on(start):
                before, arm = self.slides[start], self.arms[start].vector + arm
                start, velocity, acceleration = before.start, before.rate + velocity, before.change + acceleration
            self.slides[node] = Offset(start, velocity, acceleration)
        parent = self.of[start]
        acceleration += swing(parent, arm) + ca.cross(parent.angular_velocity, 2 * velocity)
        velocity += ca.cross(parent.angular_velocity, arm)
        self.arms[node] = Arm(start, arm, acceleration)
        origin = Travel(*(a + b for a, b in zip(parent.origin, (arm, velocity, acceleration), strict=True)))
        return Frame(pose.rotation(node, self.base), node.anchor, origin, *self._spin(node), pose.axes.of[node])

    def _spin(self, node: Node) -> tuple[ca.SX, ca.SX]:
        assert node.parent
        if node.kind == "translation":
            return self.of[node.parent].angular_velocity, self.of[node.parent].angular_acceleration
        start = self._turns_from(node)
        relative, change = self._turn(node, self.pose.rotation(node, self.base))
        if start.kind == "rotation" and self._only_leads_on(start):
            before = self._turns[start]
            start, change = before.start, before.change + change + ca.cross(before.rate, relative)
            relative += before.rate
        self._turns[node] = Offset(start, relative, change)
        frame = self.of[start]
        carried = ca.cross(frame.angular_velocity, relative)
        return frame.angular_velocity + relative, frame.angular_acceleration + change + carried

    def _turns_from(self, node: Node) -> Node:
        assert node.parent
        return self.pose.axes.turns[node].base if node.kind == "rotation" else node.parent.turning

    def _turn(self, node: Node, rotation: ca.SX) -> tuple[ca.SX, ca.SX]:
        """The node's own angular velocity and its change, where `rotation` has its axes."""
        if node.kind == "rotation":
            name = node.coordinates[0].name
            return rotation[:, 2] * self.rates[name], rotation[:, 2] * self.second_rates[name]
        if node.parent and node in self.pose.matrices:
            axes = self.pose.rotation(node.parent, self.base) @ self.pose.local(node.parent, ca.DM.eye(3))
            spin, change = (stack(each[c.name] for c in node.coordinates) for each in (self.rates, self.second_rates))
            return axes @ spin, axes @ change
        attitude = self.pose.attitude(node)
        own = _attitude_spin(attitude, self.derivative(attitude))
        return rotation @ own, rotation @ self.derivative(own)

    def _only_leads_on(self, node: Node) -> bool:
        """Such a node's motion over the ground is of no use, so the moves of a joint are added up first."""
        return node is not self.base and self.pose.tree.next_of(node) is not None

    def _ball_coordinates(self, cut: Cut) -> dict[str, Travel]:
        first, second = self.bodies[cut.joint.parent], self.bodies[cut.joint.child]
        relative = ca.horzcat(*(first.local(second.direction(column)) for column in ca.horzsplit(ca.DM.eye(3))))
        half_cosine = ca.sqrt(1 + ca.trace(relative)) / 2
        attitude = 2 * ca.inv_skew(relative) / (half_cosine * (1 + half_cosine))
        rate = self.derivative(attitude)
        parts = zip(
            cut.joint.coordinates[-3:], *map(ca.vertsplit, (attitude, rate, self.derivative(rate))), strict=True
        )
        return {coordinate.name: Travel(*travel) for coordinate, *travel in parts}


def floating_base(pose: Pose) -> Node:
    """The last node that carries the whole mechanism, if it turns about several axes. Otherwise the ground."""
    tree, turns = pose.tree, pose.axes.turns
    base, children = tree.ground, [node for node in tree.nodes if node.parent is tree.ground]
    if len(children) == 1:
        base = children[0]
        while following := tree.next_of(base):
            base = following
    base = base.turning
    if any(turn.previous is base for turn in turns.values()):  # angles that add up must start from the base or beyond
        base = turns[base].base
    is_spatial = base.kind == "attitude" or (base in turns and turns[base].base is not tree.ground)
    return base if is_spatial else tree.ground


def swing(frame: Frame, arm: ca.SX) -> ca.SX:
    """The acceleration of a vector that turns with the frame."""
    spin = frame.angular_velocity
    if sum(not part.is_zero() for part in spin.nonzeros()) == 1:  # about a fixed axis, one square serves every arm
        inward = ca.skew(spin) @ ca.skew(spin) @ arm
    else:
        inward = ca.cross(spin, ca.cross(spin, arm))
    return ca.cross(frame.angular_acceleration, arm) + inward


def _attitude_spin(attitude: ca.SX, rate: ca.SX) -> ca.SX:
    """Angular velocity in the turned axes."""
    rodrigues = attitude / 4
    size = ca.sumsqr(rodrigues)
    turned = (1 - size) * rate - 2 * ca.cross(rodrigues, rate) + 2 * ca.dot(rodrigues, rate) * rodrigues
    return turned * (1 / (1 + size) ** 2)
