"""The effort that each of the tree's variables lacks for a given motion: zero along every freedom in the true one.

The mass that a node carries at its hinges is lumped into the node's own inertia, which is constant. What is left to
pass down the tree is only how the carried mass swings.
"""

from dataclasses import dataclass, field

import casadi as ca

from kinobs_codegen.mechanics.frames import Frames, swing
from kinobs_codegen.mechanics.tree import Node
from kinobs_codegen.physics.mechanism import Mechanism
from kinobs_codegen.physics.motion import Loads, Travel
from kinobs_codegen.vectors import point_inertia, stack, tidy, zeros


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


def lacking_efforts(
    mechanism: Mechanism, frames: Frames, coordinates: dict[str, Travel], gravity: ca.SX, loads: Loads
) -> ca.SX:
    tree = frames.pose.tree
    burdens = _own_burdens(mechanism, frames, loads)
    speeds = [coordinates[name].rate for name, _ in loads.efforts]
    efforts = [-effort for _, effort in loads.efforts]
    for node in reversed(tree.nodes):
        burden, frame = burdens[node], frames.of[node]
        felt = frame.origin.acceleration - gravity
        _add_inertia(burden, frames, node, felt)
        speeds.append(frame.angular_velocity)
        efforts.append(burden.torque)
        whole_force = burden.mass * felt + burden.force
        if node.kind == "translation":
            speeds.append(frames.rates[node.coordinates[0].name])
            efforts.append(ca.dot(frame.rotation @ frames.pose.slide_axis(node), whole_force))
        assert node.parent
        _pass_down(burden, burdens[node.parent], frames, node, whole_force)
    return ca.densify(ca.jtimes(stack(speeds), stack(frames.rates.values()), stack(efforts), True))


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


def _add_inertia(burden: _Burden, frames: Frames, node: Node, felt: ca.SX) -> None:
    frame, inertia = frames.of[node], tidy(burden.inertia)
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
