"""The scope in which forces, sensors and outputs are evaluated: a system, in a given motion."""

import ast
from functools import partial
from typing import TYPE_CHECKING

import casadi as ca

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model import expressions
from kinobs_codegen.model.base import GROUND, Vector
from kinobs_codegen.model.forces import Strut
from kinobs_codegen.physics import force_laws, sensor_laws
from kinobs_codegen.physics.assembly import check_bodies
from kinobs_codegen.physics.motion import Frame, Loads, Motion, Travel, Wrench
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Expression, stack

if TYPE_CHECKING:
    from kinobs_codegen.physics.system import System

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


class Scene(Scope):
    def __init__(self, system: "System", motion: Motion, *, accelerations_known: bool = True) -> None:
        symbols = {name: variable.symbol for name, variable in system.variables.items()}
        super().__init__(system.model, symbols, system.scope.nominal)
        self.system, self.motion, self._accelerations_known = system, motion, accelerations_known
        define = self._definitions
        define["t"] = lambda: system.time
        for name in system.mechanism.coordinates:
            define[name] = partial(self._travel, name, 0)
            define[f"{name}_rate"] = partial(self._travel, name, 1)
            define[f"{name}_accel"] = partial(self._travel, name, 2)
        for name, value in self.model.variables.items():
            define[name] = partial(self.value, value, place=f"variables.{name}")
        for name, output in self.model.outputs.items():
            if output.value != name:
                define[name] = partial(self.scalar, output.value, place=f"outputs.{name}")
        for name, element in self.model.forces.items():
            if isinstance(element, Strut):
                for quantity in force_laws.quantities(element):
                    define.setdefault(f"{name}_{quantity}", partial(force_laws.quantity, self, name, quantity))

    # What the equations of motion and the filter ask for

    def gravity(self) -> ca.SX:
        return self.from_world(self._before_accelerations().vector(self.model.gravity, "m/s^2", place="gravity"))

    def loads(self) -> Loads:
        return force_laws.loads(self._before_accelerations())

    def state_rates(self) -> ca.SX:
        return stack(state.rate(self) for state in self.system.states.values())

    def measurements(self) -> ca.SX:
        return stack(sensor_laws.reading(self, channel) for channel in self.system.channels)

    def outputs(self) -> ca.SX:
        found = self.model.outputs.items()
        return stack(self.scalar(output.value, output.unit, place=f"outputs.{name}") for name, output in found)

    def signals(self) -> ca.SX:
        """The inputs as a simulation drives them. They may feed back the motion."""
        scene, given = self._before_accelerations(), self.model.simulation.signals
        looked_up = self.model.simulation.looked_up
        return stack(
            scene.scalar(given[name], source.unit, place=f"simulation.signals.{name}")
            if name in given
            else (source.symbol if name in looked_up else source.value)
            for name, source in self.system.inputs.items()
        )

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

    def check_names(self) -> None:
        """Evaluate every definition, so that a mistake in one that nothing uses yet still shows."""
        for name in self.model.variables:
            with located(f"variables.{name}"):
                self.lookup(name)
        for name in self.model.tables:
            self.table(name, 0)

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

    def _before_accelerations(self) -> "Scene":
        return Scene(self.system, self.motion, accelerations_known=False) if self._accelerations_known else self

    def _need_accelerations(self) -> None:
        if not self._accelerations_known:
            raise KinobsError("a force cannot depend on an acceleration or a reaction; pass it through a state")
