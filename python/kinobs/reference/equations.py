"""The unreduced equations of motion, from which every formulation starts."""

from collections.abc import Iterable
from functools import cached_property

import casadi as ca
import numpy as np

from kinobs.reference.algebra import along
from kinobs.reference.constraints import constraints
from kinobs.reference.natural import NaturalCoordinates, common_axis
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.physics.motion import Motion, Travel, Wrench
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.system import System, symbols_of
from kinobs_codegen.symbolic.vectors import Floats, stack, zeros


class Equations:
    """With velocities w, the equations are `gaps` = 0, `matrix` w = `imposed_rates`, and

    `imbalance` + `matrix`ᵀ `multipliers` = 0, where `imbalance` is M w' less the applied and gyroscopic forces.
    The rows are the constraints' gaps, then the prescribed coordinates, then the slips of rolling contacts.
    """

    def __init__(self, system: System, normal: Floats | None) -> None:
        self.system, self.size = system, _size(system)
        self.natural = natural = NaturalCoordinates(system.mechanism, normal)
        self.states = symbols_of(system.states)
        self.givens = stack([symbols_of(system.inputs), symbols_of(system.parameters), system.time])
        self._constraints = dict(constraints(natural, self.size))
        prescribed = {name: Travel(*c.prescribed) for name, c in system.mechanism.coordinates.items() if c.prescribed}
        self.prescribed_coordinates = stack(natural.scalars[name].value for name in prescribed)
        self.prescribed = Travel(*(stack(travel[order] for travel in prescribed.values()) for order in range(3)))
        self.joint_gaps = stack(constraint.gaps for constraint in self._constraints.values())
        self.gaps = stack([self.joint_gaps, self.prescribed_coordinates - self.prescribed.value])
        self._slips = slips = stack(constraint.slips for constraint in self._constraints.values())
        self.matrix = ca.vertcat(natural.jacobian(self.gaps), ca.jacobian(slips, natural.velocity))
        self.imposed_rates, self.imposed_accelerations = (
            stack([zeros(self.joint_gaps.numel()), values, zeros(slips.numel())]) for values in self.prescribed[1:]
        )
        self.multipliers = ca.SX.sym("multiplier", self.matrix.size1())
        self._coordinates = natural.coordinates()
        self.scene = Scene(system, Motion(natural.frames, self._coordinates | prescribed, self._reaction))
        self.state_rates, self.measurements = self.scene.state_rates(), self.scene.measurements()
        self.outputs = self.scene.outputs()

    @cached_property
    def imbalance(self) -> ca.SX:
        """By virtual power: each force, inertia's included, against the velocity of what it acts on."""
        loads, frames = self.scene.loads(), self.natural.frames
        totals = {name: self._inertia_less_weight(name) for name in self.system.mechanism.bodies}
        for body, wrench in loads.wrenches:
            if body != GROUND:
                totals[body] -= stack([wrench.force, wrench.moment_about(frames[body].origin.value)])
        forces = stack([*totals.values(), *(-effort for _, effort in loads.efforts)])
        rates = stack([*map(self._twist, totals), *(self._coordinates[name].rate for name, _ in loads.efforts)])
        return ca.densify(ca.jacobian(rates, self.natural.velocity).T @ forces)

    @cached_property
    def mass(self) -> ca.SX:
        return ca.jacobian(self.imbalance, self.natural.acceleration)

    @cached_property
    def energy(self) -> ca.SX:
        """Kinetic energy, and the potential of the weights from the world's origin. Springs are not counted."""
        velocity, frames = self.natural.velocity, self.natural.frames
        moment = sum(body.mass * frames[name].origin.value for name, body in self.system.mechanism.bodies.items())
        return ca.dot(velocity, self.mass @ velocity) / 2 - ca.dot(self._gravity, moment)

    def scales(self, names: Iterable[str]) -> Floats:
        """For each coordinate, the move that weighs as much as a radian."""
        slides = {name for name, c in self.system.mechanism.coordinates.items() if c.kind == "translation"}
        return np.array([self.size if name in slides else 1.0 for name in names])

    def without_acceleration(self, expression: ca.SX) -> ca.SX:
        return ca.substitute(expression, self.natural.acceleration, zeros(self.natural.acceleration.numel()))

    @cached_property
    def drift(self) -> ca.SX:
        """The constraints on the accelerations are `matrix` w' + `drift` = 0."""
        pose, pose_rate = self.natural.pose, self.natural.pose_rate
        rates = stack([along(self.gaps, pose, pose_rate), self._slips])
        return along(rates, pose, pose_rate) - self.imposed_accelerations

    @cached_property
    def _gravity(self) -> ca.SX:
        return self.scene.gravity()

    def _twist(self, body: str) -> ca.SX:
        frame = self.natural.frames[body]
        return stack([frame.origin.rate, frame.angular_velocity])

    def _inertia_less_weight(self, name: str) -> ca.SX:
        body, frame = self.system.mechanism.bodies[name], self.natural.frames[name]
        spin, spin_rate = frame.rotation.T @ frame.angular_velocity, frame.rotation.T @ frame.angular_acceleration
        torque = body.inertia @ spin_rate + ca.cross(spin, body.inertia @ spin)
        return stack([body.mass * (frame.origin.acceleration - self._gravity), frame.rotation @ torque])

    def _reaction(self, joint: str) -> Wrench:
        """A joint's coordinates are unknowns too, so its multipliers carry the efforts on them as well."""
        mechanism, point = self.system.mechanism, self._constraints[joint].point
        body, sign = mechanism.loaded_body(joint), -1
        if body == GROUND:  # which has no equations: take the opposite of what the other body feels
            body, sign = self._first_body(joint), 1
        rows = self._rows(joint)
        power = ca.dot(self.multipliers[rows], self.matrix[rows, :] @ self.natural.velocity)
        frame, twist = self.natural.frames[body], self._twist(body)
        load = sign * stack(ca.gradient(power, item) if item.is_symbolic() else 0 for item in twist.nonzeros())
        wrench = Wrench(load[:3], load[3:], frame.origin.value)
        return Wrench(wrench.force, wrench.moment_about(point), point)

    def _first_body(self, joint: str) -> str:
        mechanism = self.system.mechanism
        if joint in mechanism.joints:
            return mechanism.joints[joint].parent
        return mechanism.links[joint].bodies[0] if joint in mechanism.links else mechanism.rollers[joint].on

    def _rows(self, joint: str) -> list[int]:
        named = self._constraints.items()
        owners = [name for name, constraint in named for _ in range(constraint.gaps.numel())]
        owners += [""] * self.prescribed_coordinates.numel()
        owners += [name for name, constraint in named for _ in range(constraint.slips.numel())]
        return [row for row, owner in enumerate(owners) if owner == joint]


class _NeedsSpace(Exception):
    pass


class _PlaneEquations(Equations):
    def _reaction(self, joint: str) -> Wrench:
        raise _NeedsSpace


def equations_of(system: System) -> Equations:
    """In the plane where that will do, which is several times faster. Reactions have moments out of the plane."""
    try:
        if (normal := common_axis(system.mechanism)) is not None:
            return _PlaneEquations(system, normal)
    except _NeedsSpace:
        pass
    return Equations(system, None)


def _size(system: System) -> float:
    """A typical distance between the points at which the bodies are held."""
    mechanism = system.mechanism
    points = [chain.at for chain in mechanism.joints.values()] + [body.centre for body in mechanism.bodies.values()]
    points += [point for link in mechanism.links.values() for point in link.points]
    places = np.unique(system.scope.nominal_of(stack(points)).reshape(-1, 3).round(9), axis=0)
    distances = np.sort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)
    return float(np.median(distances[:, min(2, len(places) - 1)])) or 1.0
