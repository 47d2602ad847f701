"""A system in a given motion, with its loads, the rates of its states, its readings and its outputs."""

from functools import partial

import casadi as ca

from kinobs_codegen.errors import located
from kinobs_codegen.model.forces import Strut
from kinobs_codegen.physics import force_laws, sensor_laws
from kinobs_codegen.physics.motion import Loads, Motion
from kinobs_codegen.physics.motion_scope import MotionScope
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import stack


class Scene(MotionScope):
    def __init__(self, system: System, motion: Motion, *, accelerations_known: bool = True) -> None:
        super().__init__(system, motion, accelerations_known=accelerations_known)
        for name, element in self.model.forces.items():
            if isinstance(element, Strut):
                for quantity in force_laws.quantities(element):
                    self._definitions.setdefault(
                        f"{name}_{quantity}", partial(force_laws.quantity, self, name, quantity)
                    )

    def loads(self) -> Loads:
        return force_laws.loads(self._before_accelerations())

    def state_rates(self) -> ca.SX:
        return stack(state.rate(self) for state in self.system.states.values())

    def measurements(self) -> ca.SX:
        return stack(sensor_laws.reading(self, channel) + self._error(channel.name) for channel in self.system.channels)

    def _error(self, channel: str) -> ca.SX:
        return self.scalar(self.model.sensor_errors.get(channel, 0.0), place=f"sensor_errors.{channel}")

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

    def check_names(self) -> None:
        """Evaluate every definition, so that a mistake in one that nothing uses yet still shows."""
        for name in self.model.variables:
            with located(f"variables.{name}"):
                self.lookup(name)
        for name in self.model.tables:
            self.table(name, 0)
