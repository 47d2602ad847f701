"""A brushed DC motor, and the amplifier that drives its current."""

import math
from typing import Annotated, Literal

from kinobs.assemblies.actuators.base import Device, law
from kinobs.assemblies.actuators.control import pi_parts
from kinobs.assemblies.base import Parts, Site, merged
from kinobs_codegen.model.base import GROUND, LOWER, Value, Vector

_UNSURE_CURRENT = 1.0
"""In A, at the start."""


class DcMotor(Device):
    """A coreless motor, which has no cogging and no iron loss. It adds its rotor, on the joint NAME."""

    type: Literal["dc_motor"] = "dc_motor"
    voltage: Value
    resistance: Value
    inductance: Value
    torque_constant: Value
    rotor_inertia: Value
    no_load_current: Value = 0.0
    friction_speed: Value = 1.0
    current_noise: Value = 1.0
    stator: str = GROUND
    at: Vector = (0.0, 0.0, 0.0)
    axis: Vector = "z"

    def parts(self, site: Site) -> Parts:
        units = {"resistance": "ohm", "inductance": "H", "torque_constant": "N*m/A", "rotor_inertia": "kg*m^2"}
        for key, unit in units.items():
            self.positive(site, key, unit)
        self.positive(site, "no_load_current", "A", or_zero=True)
        name, keys = site.name, ("voltage", "resistance", "inductance", "torque_constant", "no_load_current")
        rate = law(site, f"($voltage - $resistance * $current - $torque_constant * {name}_rate) / $inductance")
        current = {"rate": rate, "unit": "A", "std": _UNSURE_CURRENT, "noise": self.current_noise}
        return {
            "variables": self.variables(site, *keys, torque="$torque_constant * $current"),
            "states": {f"{name}_current": current},
            "bodies": {f"{name}_rotor": {"mass": 0.0, "centre": self.at}},
            "joints": {name: self._joint(site)},
        }

    def _joint(self, site: Site) -> Parts:
        return {
            "type": "revolute",
            "bodies": (self.stator, f"{site.name}_rotor"),
            "at": self.at,
            "axis": self.axis,
            "inertia": self.rotor_inertia,
            "drive": law(site, "$torque"),
            "friction": law(site, "$torque_constant * $no_load_current"),
            "friction_speed": self.friction_speed,
        }


class Amplifier(Device):
    """Drives and brakes in either direction, and gives NAME_voltage. Its current follows the command as a lag.

    A "pi" loop finds the voltage that holds the current by integrating. A "feedforward" loop works it out from the
    motor's constants, and so spares an observer one state.
    """

    type: Literal["amplifier"] = "amplifier"
    motor: str
    command: Value
    supply_voltage: Value
    current_limit: Value
    bandwidth: Value
    """Of the current loop, in Hz."""
    loop: Annotated[Literal["pi", "feedforward"], LOWER] = "pi"

    def parts(self, site: Site) -> Parts:
        motor, number = site.other(self.motor, DcMotor, "motor"), site.scope.number
        supply, _ = self.positive(site, "supply_voltage", "V"), self.positive(site, "current_limit", "A")
        # The gains are set once, from the catalogue: they do not follow a constant that is tuned or estimated.
        resistance, inductance = site.scope.positive(motor.resistance), number(motor.inductance)
        laws = {
            "error": f"clip($command, -$current_limit, $current_limit) - {self.motor}_current",
            "gain": repr(math.tau * self.positive(site, "bandwidth", "Hz") * inductance),
        }
        if self.loop == "pi":
            laws["reset_time"] = repr(inductance / resistance)
        else:
            holding = f"{resistance} * {self.motor}_current + {number(motor.torque_constant)} * {self.motor}_rate"
            laws["voltage"] = f"clip($gain * $error + {holding}, -$supply_voltage, $supply_voltage)"
        own = {"variables": self.variables(site, "command", "supply_voltage", "current_limit", **laws)}
        return merged(own, pi_parts(site, "voltage", "$supply_voltage", "V", supply / 10)) if self.loop == "pi" else own
