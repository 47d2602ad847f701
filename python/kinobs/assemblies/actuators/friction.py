"""Friction in a revolute or prismatic joint, with a break-away peak. NAME_effort opposes the motion."""

from typing import Literal

from kinobs.assemblies.actuators.base import Device, law, smooth_sign
from kinobs.assemblies.base import Parts, Site, merged
from kinobs_codegen.model.base import Value


class _Friction(Device):
    joint: str
    coulomb: Value
    breakaway: Value
    stribeck_speed: Value
    viscous: Value = 0.0

    def _parts(self, site: Site, *keys: str, **laws: str) -> Parts:
        for key in ("coulomb", "breakaway", "stribeck_speed"):
            self.positive(site, key)
        self.positive(site, "viscous", or_zero=True)
        level = f"$coulomb + ($breakaway - $coulomb) * exp(-({self.joint}_rate / $stribeck_speed)^2)"
        keys = "coulomb", "breakaway", "stribeck_speed", "viscous", *keys
        return {
            "variables": self.variables(site, *keys, level=level, **laws),
            "forces": {site.name: {"type": "actuator", "joint": self.joint, "value": law(site, "-$effort")}},
        }


class StaticFriction(_Friction):
    """A function of the speed alone. It builds up over `friction_speed`, so a joint under load creeps."""

    type: Literal["static_friction"] = "static_friction"
    friction_speed: Value

    def parts(self, site: Site) -> Parts:
        self.positive(site, "friction_speed")
        rate = f"{self.joint}_rate"
        effort = f"$level * {smooth_sign(rate, '$friction_speed')} + $viscous * {rate}"
        return self._parts(site, "friction_speed", effort=effort)


class LuGre(_Friction):
    """Bristles that bend, and then slip. The state NAME_bristles is their effort, which scales better than a bend."""

    type: Literal["lugre"] = "lugre"
    stiffness: Value
    damping: Value = 0.0

    def parts(self, site: Site) -> Parts:
        self.positive(site, "stiffness")
        self.positive(site, "damping", or_zero=True)
        rate = f"{self.joint}_rate"
        laws = {
            "bending": f"{rate} - abs({rate}) * $bristles / $level",
            "effort": f"$bristles + $damping * $bending + $viscous * {rate}",
        }
        parts, size = self._parts(site, "stiffness", "damping", **laws), site.scope.number(self.coulomb)
        state = {"rate": law(site, "$stiffness * $bending"), "std": size / 2, "noise": size / 10}
        return merged(parts, {"states": {f"{site.name}_bristles": state | {"unit": site.scope.unit_of(self.coulomb)}}})
