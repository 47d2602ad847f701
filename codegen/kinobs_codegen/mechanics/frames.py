"""The motion of every node and body in world axes, from the tree's variables and their derivatives."""

from collections.abc import Mapping
from dataclasses import dataclass

import casadi as ca

from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.mechanics.tree import Cut, Node
from kinobs_codegen.physics.motion import Frame, Travel, ground_frame
from kinobs_codegen.vectors import stack, zeros


@dataclass(frozen=True, eq=False)
class Arm:
    """From the parent's anchor to a node's."""

    vector: ca.SX
    acceleration: ca.SX


class Frames:
    """In the pose's symbols, and symbols of its own for the variables' rates and accelerations."""

    def __init__(self, pose: Pose) -> None:
        self.pose, tree = pose, pose.tree
        self.rates = {name: ca.SX.sym(f"rate_{name}") for name in pose.names}
        self.second_rates = {name: ca.SX.sym(f"second_rate_{name}") for name in pose.names}
        self.of: dict[Node, Frame] = {tree.ground: ground_frame()}
        self.arms: dict[Node, Arm] = {}
        for node in tree.nodes:
            self.of[node] = self._frame(node)
        self.bodies = {name: self.of[node] for name, node in tree.carriers.items()}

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

    def _frame(self, node: Node) -> Frame:
        assert node.parent
        pose, parent = self.pose, self.of[node.parent]
        arm = parent.rotation @ pose.arm(node)
        velocity = ca.cross(parent.angular_velocity, arm)
        acceleration = swing(parent, arm)
        if node.kind == "translation":
            axis, name = parent.rotation @ pose.slide_axis(node), node.coordinates[0].name
            velocity += axis * self.rates[name]
            acceleration += axis * self.second_rates[name] + ca.cross(parent.angular_velocity, axis) * (
                2 * self.rates[name]
            )
        self.arms[node] = Arm(arm, acceleration)
        origin = Travel(*(a + b for a, b in zip(parent.origin, (arm, velocity, acceleration), strict=True)))
        return Frame(pose.rotation(node, pose.tree.ground), node.anchor, origin, *self._spin(node), pose.axes.of[node])

    def _spin(self, node: Node) -> tuple[ca.SX, ca.SX]:
        assert node.parent
        rotation, base = self.pose.rotation(node, self.pose.tree.ground), self.of[node.parent]
        if node.kind == "rotation":
            name, base = node.coordinates[0].name, self.of[self.pose.axes.turns[node].base]
            relative, change = rotation[:, 2] * self.rates[name], rotation[:, 2] * self.second_rates[name]
        elif node.kind == "attitude":
            attitude = self.pose.attitude(node)
            own = _attitude_spin(attitude, self.derivative(attitude))
            relative, change = rotation @ own, rotation @ self.derivative(own)
        else:
            relative, change = zeros(), zeros()
        carried = ca.cross(base.angular_velocity, relative)
        return base.angular_velocity + relative, base.angular_acceleration + change + carried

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
