"""Inverse dynamics: the generalised force that each of the tree's variables needs for a given motion, beyond the loads.

In the true motion, that force is zero along every degree of freedom.

The mass that a node carries at its hinges is lumped into the node's own inertia, which is constant. What is left to
pass down the tree is only how the carried mass swings.
"""

from dataclasses import dataclass, field

import casadi as ca

from kinobs_codegen.mechanics.frames import Frames, swing
from kinobs_codegen.mechanics.tree import Node
from kinobs_codegen.physics.mechanism import Mechanism
from kinobs_codegen.physics.motion import Frame, Loads, Travel
from kinobs_codegen.symbolic.identities import simplified
from kinobs_codegen.symbolic.vectors import point_inertia, stack, tidy, zeros


@dataclass(eq=False)
class _Burden:
    """A node's share. Moments are about its anchor, and those of mass are in its own axes."""

    mass: ca.SX = field(default_factory=lambda: ca.SX(0))
    """Of the node and all that it carries."""
    first_moment: ca.SX = field(default_factory=zeros)
    inertia: ca.SX = field(default_factory=lambda: zeros(3, 3))
    force: ca.SX = field(default_factory=zeros)
    """What it and its load need beyond mass × the anchor's acceleration."""
    torque: ca.SX = field(default_factory=zeros)

    def lump(self, mass: ca.SX, arm: ca.SX) -> None:
        self.first_moment += mass * arm
        self.inertia += point_inertia(mass, arm)


def inverse_dynamics(
    mechanism: Mechanism, frames: Frames, coordinates: dict[str, Travel], gravity: ca.SX, loads: Loads
) -> ca.SX:
    burdens = _own_burdens(mechanism, frames, loads)
    powers = [(coordinates[name].rate, -effort) for name, effort in loads.efforts]
    for node, frame in reversed(frames.of.items()):
        if not node.parent:
            continue
        burden, felt = burdens[node], frame.origin.acceleration - gravity
        if node is not frames.base and _is_rotor(node, burden):
            powers.append(_spin_up(burden, burdens[frames.pose.axes.turns[node].base], frames, node))
        else:
            _add_inertia(burden, frame, felt)
        powers.append((frame.angular_velocity, burden.torque))
        whole_force = burden.mass * felt + burden.force
        if node is frames.base:
            powers.append((frame.origin.rate, whole_force))
            continue
        if node.kind == "translation":
            powers.append((frames.slides[node].rate, whole_force))
        _pass_down(burden, burdens[frames.arms[node].start], frames, node, whole_force)
    speeds, efforts = (stack(pair[index] for pair in powers) for index in (0, 1))
    return ca.densify(ca.jtimes(speeds, stack(frames.rates.values()), efforts, True))


def _own_burdens(mechanism: Mechanism, frames: Frames, loads: Loads) -> dict[Node, _Burden]:
    pose, carriers = frames.pose, frames.pose.tree.carriers
    burdens = {node: _Burden() for node in frames.of}
    for name, body in mechanism.bodies.items():
        node = carriers[name]
        burdens[node].mass += body.mass
        burdens[node].lump(body.mass, pose.local(node, body.centre - node.anchor, scale=1.0))
        burdens[node].inertia += pose.local(node, pose.local(node, body.inertia).T)
    for name, wrench in loads.wrenches:
        burdens[carriers[name]].force -= wrench.force
        burdens[carriers[name]].torque -= wrench.moment_about(frames.bodies[name].origin.value)
    return burdens


def _is_rotor(node: Node, burden: _Burden) -> bool:
    """Whether it is balanced about its hinge and alike all around it, so that its angle does not matter."""
    inertia = tidy(burden.inertia)
    uneven = stack([tidy(burden.first_moment), inertia[0, 0] - inertia[1, 1], inertia[0, 1], inertia[:2, 2]])
    return node.kind == "rotation" and _vanishes(uneven, inertia)


def _vanishes(expression: ca.SX, beside: ca.SX) -> bool:
    return tidy(stack([simplified(expression), ca.vec(beside)]))[: expression.numel()].is_zero()


def _spin_up(burden: _Burden, carrier: _Burden, frames: Frames, node: Node) -> tuple[ca.SX, ca.SX]:
    """Gives a rotor's inertial torque to the frame that it turns from. Returns its rate, and what drives that."""
    name, frame = node.coordinates[0].name, frames.of[frames.pose.axes.turns[node].base]
    axis, across, along = frames.of[node].rotation[:, 2], burden.inertia[0, 0], burden.inertia[2, 2]
    spin, change = frame.angular_velocity, frame.angular_acceleration
    momentum = (along - across) * ca.dot(axis, spin) + along * frames.rates[name]
    speeding = (along - across) * ca.dot(axis, change) + along * frames.second_rates[name]
    carrier.torque += across * change + speeding * axis + momentum * ca.cross(spin, axis)
    return frames.rates[name], along * (ca.dot(axis, change) + frames.second_rates[name])


def _add_inertia(burden: _Burden, frame: Frame, felt: ca.SX) -> None:
    inertia = tidy(burden.inertia)
    first_moment = frame.rotation @ tidy(burden.first_moment)
    spin, change = frame.rotation.T @ frame.angular_velocity, frame.rotation.T @ frame.angular_acceleration
    burden.torque += frame.rotation @ (inertia @ change + ca.cross(spin, inertia @ spin)) + ca.cross(first_moment, felt)
    burden.force += swing(frame, first_moment)


def _pass_down(burden: _Burden, parent: _Burden, frames: Frames, node: Node, whole_force: ca.SX) -> None:
    arm = frames.arms[node]
    parent.mass += burden.mass
    parent.force += burden.force
    if node.kind == "translation":
        parent.force += burden.mass * arm.acceleration
        parent.torque += ca.cross(arm.vector, whole_force)
    else:
        parent.lump(burden.mass, frames.pose.arm(node))
        parent.torque += ca.cross(arm.vector, burden.force)
