"""A gearbox with play, elastic teeth and losses."""

from typing import Literal

from kinobs.assemblies.actuators.base import Device, law, smooth_sign
from kinobs.assemblies.base import Parts, Site
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Value


class Gearbox(Device):
    """Couples two revolute joints, input first. Backlash, stiffness and NAME_torque are those at the output."""

    type: Literal["gearbox"] = "gearbox"
    joints: tuple[str, str]
    ratio: Value
    stiffness: Value
    backlash: Value = 0.0
    """The whole play, from flank to flank."""
    damping: Value = 0.0
    """As a stop's: the torque grows by this share for each rad/s at which the teeth press further."""
    efficiency: Value = 1.0
    friction_speed: Value = 1.0

    def parts(self, site: Site) -> Parts:
        self._check(site)
        (first, second), name = self.joints, site.name
        laws = {
            "twist": f"{first} / $ratio - {second}",
            "twist_rate": f"{first}_rate / $ratio - {second}_rate",
            "direction": smooth_sign(f"{first}_rate", "$friction_speed"),
            "strain": "$twist - clip($twist, -$backlash / 2, $backlash / 2)",
            "torque": "$stiffness * $strain * max(1 + $damping * sign($strain) * $twist_rate, 0)",
            "loss": "(1 / $efficiency - 1) * abs($torque / $ratio) * $direction",
        }
        keys = "ratio", "stiffness", "backlash", "damping", "efficiency", "friction_speed"
        forces = {
            f"{name}_input": {"type": "actuator", "joint": first, "value": law(site, "-$torque / $ratio - $loss")},
            f"{name}_output": {"type": "actuator", "joint": second, "value": law(site, "$torque")},
        }
        return {"variables": self.variables(site, *keys, **laws), "forces": forces}

    def _check(self, site: Site) -> None:
        self.positive(site, "stiffness", "N*m/rad")
        self.positive(site, "friction_speed", "rad/s")
        self.positive(site, "backlash", "rad", or_zero=True)
        self.positive(site, "damping", "s/rad", or_zero=True)
        if site.scope.number(self.ratio, place="ratio") == 0:
            raise KinobsError("cannot be zero", "ratio")
        self.positive(site, "efficiency")
        if not site.scope.is_below(self.efficiency, 1.0, or_equal=True):
            raise KinobsError('is at most 1; write 0.81 or "81 %"', "efficiency")
