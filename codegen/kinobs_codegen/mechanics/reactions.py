"""What joints, links and rolling contacts exert, once the motion is known. Built only for a model that asks."""

from functools import cached_property

import casadi as ca

from kinobs_codegen.mechanics.blocks import solve
from kinobs_codegen.mechanics.closures import as_strut, rim
from kinobs_codegen.mechanics.frames import Frames
from kinobs_codegen.mechanics.inverse_dynamics import inverse_dynamics
from kinobs_codegen.mechanics.kinematics import Kinematics
from kinobs_codegen.mechanics.loops import rank
from kinobs_codegen.physics.mechanism import RigidBody
from kinobs_codegen.physics.motion import Frame, Loads, Travel, Wrench
from kinobs_codegen.symbolic.vectors import stack, unit, zeros


class Reactions:
    def __init__(
        self, kinematics: Kinematics, frames: Frames, coordinates: dict[str, Travel], gravity: ca.SX, loads: Loads
    ):
        self._kinematics, self._frames, self._coordinates = kinematics, frames, coordinates
        self._mechanism, self._gravity, self._loads = kinematics.system.mechanism, gravity, loads
        self._unknowns: list[ca.SX] = []
        self._held: dict[str, Wrench] = {}
        self._holding = Loads()

    def __call__(self, joint: str) -> Wrench:
        unknowns, values = self._multipliers
        wrench = self._held[joint] if joint in self._held else self._in_tree(joint)
        return Wrench(*ca.substitute(list(wrench), [unknowns], [values]))

    @cached_property
    def _multipliers(self) -> tuple[ca.SX, ca.SX]:
        """The loads that constraints add so that the inverse dynamics vanish; the least such, if they are redundant."""
        self._add_unknown_loads()
        unknowns, frames = stack(self._unknowns), self._frames
        if unknowns.is_empty():
            return unknowns, unknowns
        loads = Loads(self._loads.wrenches + self._holding.wrenches, self._loads.efforts + self._holding.efforts)
        efforts = inverse_dynamics(self._mechanism, frames, self._coordinates, self._gravity, loads)
        jacobian = ca.sparsify(ca.jacobian(efforts, unknowns))
        rows, columns = (sorted(set(indices)) for indices in jacobian.sparsity().get_triplet())
        right = -ca.substitute(efforts, unknowns, zeros(unknowns.numel()))[rows]
        values = zeros(unknowns.numel())
        values[columns] = self._balance(jacobian[rows, columns], right, rows)
        return unknowns, values

    def _balance(self, jacobian: ca.SX, right: ca.SX, rows: list[int]) -> ca.SX:
        kinematics = self._kinematics
        if rank(kinematics.probe.drawn(jacobian)) == jacobian.size2():
            return solve(jacobian, right)
        # Constraints do no work, so the allowed motions are the directions that their loads cannot reach.
        # Added as columns, they complete the rank and take no share of the solution.
        rates = stack(kinematics.rates[name] for name in self._frames.rates)
        motions = ca.jacobian(rates, kinematics.speeds)[rows, :]
        return solve(ca.horzcat(jacobian, motions), right)[: jacobian.size2()]

    def _new(self, count: int) -> ca.SX:
        self._unknowns.append(ca.SX.sym(f"multiplier{len(self._unknowns)}", count))
        return self._unknowns[-1]

    def _hold(self, joint: str, first: str, second: str, wrench: Wrench) -> None:
        self._held[joint] = wrench
        self._holding.wrenches += [(second, wrench), (first, Wrench(-wrench.force, -wrench.torque, wrench.position))]

    def _add_unknown_loads(self) -> None:
        mechanism, bodies = self._mechanism, self._frames.bodies
        for cut in self._frames.pose.tree.cuts:
            wrench = Wrench(
                self._new(3),
                zeros() if cut.is_ball else self._new(3),
                bodies[cut.joint.child].point(cut.joint.at).value,
            )
            self._hold(cut.name, cut.end_name, cut.joint.child, wrench)
        for name, link in mechanism.links.items():
            start, end = (bodies[body].point(point).value for body, point in zip(link.bodies, link.points, strict=True))
            strut, thrust = as_strut(link), self._new(1)
            wrench = Wrench(thrust * unit(end - start), zeros(), end)
            if strut.stroke:
                self._holding.efforts.append((strut.stroke.name, -strut.sign * thrust))
            if strut.hinge:
                side, normal = strut.hinge
                across = self._new(1) * bodies[link.bodies[side]].direction(normal)
                wrench = Wrench(wrench.force + across, zeros(), (end, start)[side])
            self._hold(name, *link.bodies, wrench)
        for name, roller in mechanism.rollers.items():
            wheel, normal = bodies[roller.body], bodies[roller.on].direction(roller.normal)
            contact = wheel.point(roller.centre).value + rim(wheel.direction(roller.axis), normal, roller)
            self._hold(name, roller.on, roller.body, Wrench(self._new(3), zeros(), contact))
        for coupling in mechanism.couplings.values():
            effort = self._new(1)
            self._holding.efforts += [(coupling.driven, effort), (coupling.driver, -coupling.ratio * effort)]
        self._holding.efforts += [(name, self._new(1)) for name, c in mechanism.coordinates.items() if c.prescribed]

    def _in_tree(self, joint: str) -> Wrench:
        """Whatever the bodies beyond the joint need and get from nowhere else."""
        tree, chain = self._frames.pose.tree, self._mechanism.joints[joint]
        beyond = {body for body, (name, _) in tree.inboard.items() if name == joint}
        sign = 1 if chain.child in beyond else -1
        for body, (_, inner) in tree.inboard.items():
            if inner in beyond:
                beyond.add(body)
        beyond |= {cut.end_name for cut in tree.cuts if cut.joint.parent in beyond}
        applied = [wrench for body, wrench in self._loads.wrenches + self._holding.wrenches if body in beyond]
        needs = [
            inertial_wrench(body, self._frames.bodies[name], self._gravity)
            for name, body in self._mechanism.bodies.items()
            if name in beyond
        ]
        point = self._frames.bodies[chain.child].point(chain.at).value
        force = sum(wrench.force for wrench in needs) - sum(wrench.force for wrench in applied)
        torque = sum(wrench.moment_about(point) for wrench in needs) - sum(
            wrench.moment_about(point) for wrench in applied
        )
        return Wrench(sign * force, sign * torque, point)


def inertial_wrench(body: RigidBody, frame: Frame, gravity: ca.SX) -> Wrench:
    """What a body needs for its motion, beyond its weight."""
    centre, spin = frame.point(body.centre), frame.local(frame.angular_velocity)
    torque = body.inertia @ frame.local(frame.angular_acceleration) + ca.cross(spin, body.inertia @ spin)
    return Wrench(body.mass * (centre.acceleration - gravity), frame.direction(torque), centre.value)
