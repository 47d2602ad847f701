"""The scope in which the laws of forces and sensors are evaluated: a system, in a given motion."""

import ast
from functools import partial
from typing import Self

import casadi as ca

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model import expressions
from kinobs_codegen.model.base import GROUND, Vector
from kinobs_codegen.model.joints import Free, Planar
from kinobs_codegen.physics.assembly import check_bodies
from kinobs_codegen.physics.freedoms import along_heading
from kinobs_codegen.physics.motion import Frame, Motion, Travel, Wrench
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Expression

# The functions of motion that an expression may call, and what they take: n is a name, v a point or vector.
MOTION_FUNCTIONS = {
    "position": "nv",
    "velocity": "nv",
    "acceleration": "nv",
    "direction": "nv",
    "local": "nv",
    "angular_velocity": "n",
    "angular_acceleration": "n",
    "reaction_force": "n",
    "reaction_torque": "n",
}


class MotionScope(Scope):
    def __init__(self, system: System, motion: Motion, *, accelerations_known: bool = True) -> None:
        symbols = {name: variable.symbol for name, variable in system.variables.items()}
        super().__init__(system.model, symbols, system.scope.nominal)
        self.system, self.motion, self._accelerations_known = system, motion, accelerations_known
        define = self._definitions
        define["t"] = lambda: system.time
        for name in system.mechanism.coordinates:
            define[name] = partial(self._travel, name, 0)
            define[f"{name}_rate"] = partial(self._travel, name, 1)
            define[f"{name}_accel"] = partial(self._travel, name, 2)
        for name, joint in self.model.joints.items():
            if isinstance(joint, Planar | Free) and joint.heading_speeds:
                for index, coordinate in enumerate(system.mechanism.joints[name].coordinates[:2]):
                    define[f"{coordinate.name}_speed"] = partial(self._heading_speed, name, index)
        for name, value in self.model.variables.items():
            define[name] = partial(self.value, value, place=f"variables.{name}")
        for name, output in self.model.outputs.items():
            if output.value != name:
                define[name] = partial(self.scalar, output.value, place=f"outputs.{name}")

    def _heading_speed(self, joint: str, index: int) -> ca.SX:
        x, y, *rest = self.system.mechanism.joints[joint].coordinates
        yaw = self._travel(next(each.name for each in rest if each.kind == "rotation"), 0)
        return along_heading(yaw, self._travel(x.name, 1), self._travel(y.name, 1))[index]

    def gravity(self) -> ca.SX:
        return self.from_world(self._before_accelerations().vector(self.model.gravity, "m/s^2", place="gravity"))

    # What an expression may call, in world axes

    def position(self, body: str, point: Vector) -> ca.SX:
        return self.motion.origin + self.to_world(self.point(body, point).value)

    def velocity(self, body: str, point: Vector) -> ca.SX:
        return self.to_world(self.point(body, point).rate)

    def acceleration(self, body: str, point: Vector) -> ca.SX:
        self._need_accelerations()
        return self.to_world(self.point(body, point).acceleration)

    def direction(self, body: str, vector: Vector) -> ca.SX:
        return self.to_world(self.frame(body).direction(self._as_vector(vector)))

    def local(self, body: str, vector: Vector) -> ca.SX:
        return self.frame(body).local(self.from_world(self._as_vector(vector)))

    def angular_velocity(self, body: str) -> ca.SX:
        return self.to_world(self.frame(body).angular_velocity)

    def angular_acceleration(self, body: str) -> ca.SX:
        self._need_accelerations()
        return self.to_world(self.frame(body).angular_acceleration)

    def reaction_force(self, joint: str) -> ca.SX:
        return self.to_world(self._reaction(joint).force)

    def reaction_torque(self, joint: str) -> ca.SX:
        """About the joint's point on its second body."""
        wrench, chain = self._reaction(joint), self.system.mechanism.joints.get(joint)
        point = self.frame(chain.child).point(chain.at).value if chain else wrench.position
        return self.to_world(wrench.moment_about(point))

    def call(self, name: str, arguments: list[ast.expr]) -> Expression:
        if name in self.model.tables:
            return super().call(name, arguments)
        if name not in MOTION_FUNCTIONS:
            raise unknown("function", name, [*expressions.FUNCTIONS, *MOTION_FUNCTIONS, *self.model.tables])
        kinds = MOTION_FUNCTIONS[name]
        if len(arguments) != len(kinds) or not (owner := expressions.name_of(arguments[0])):
            takes = "a joint" if name.startswith("reaction") else "a body" + " and a point or vector" * (kinds == "nv")
            raise KinobsError(f"{name}() takes {takes}")
        return getattr(self, name)(owner, *(expressions.evaluate_vector(node, self) for node in arguments[1:]))

    # For the laws, in working axes

    def to_world(self, vector: ca.SX) -> ca.SX:
        return self.motion.frames[GROUND].local(vector)

    def from_world(self, vector: ca.SX) -> ca.SX:
        return self.motion.frames[GROUND].rotation @ vector

    def frame(self, body: str) -> Frame:
        check_bodies(self, [body])
        return self.motion.frames[body]

    def point(self, body: str, point: Vector) -> Travel:
        drawn = self._as_vector(point)
        self.nominal_of(drawn)  # a point that wandered over its body would need further terms
        return self.frame(body).point(drawn)

    def coordinate(self, name: str) -> Travel:
        if name not in self.system.mechanism.coordinates:
            raise unknown("joint coordinate", name, self.system.mechanism.coordinates)
        return self.motion.coordinates[name]

    def _as_vector(self, vector: Vector) -> ca.SX:
        return vector if isinstance(vector, ca.SX) else self.vector(vector, "m")

    def _travel(self, name: str, order: int) -> ca.SX:
        if order == 2 and not self.system.mechanism.coordinates[name].prescribed:
            self._need_accelerations()
        return self.motion.coordinates[name][order]

    def _reaction(self, joint: str) -> Wrench:
        self._need_accelerations()
        mechanism = self.system.mechanism
        if joint not in (known := [*mechanism.joints, *mechanism.links, *mechanism.rollers]):
            raise unknown("joint", joint, known)
        assert self.motion.reaction is not None
        return self.motion.reaction(joint)

    def _before_accelerations(self) -> Self:
        return type(self)(self.system, self.motion, accelerations_known=False) if self._accelerations_known else self

    def _need_accelerations(self) -> None:
        if not self._accelerations_known:
            raise KinobsError("a force cannot depend on an acceleration or a reaction; pass it through a state")
