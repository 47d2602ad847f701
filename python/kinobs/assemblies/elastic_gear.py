"""A motor's rotor, and the elastic gear through which it turns a joint."""

from typing import Any, Literal

from kinobs.assemblies.base import Assembly, Parts, Site, entry_keys
from kinobs.assemblies.terms import term
from kinobs_codegen.errors import unknown
from kinobs_codegen.model.base import Value


class ElasticGear(Assembly):
    """The rotor is the joint NAME. `drive` acts on it, and the stiffness and the backlash are at the joint."""

    type: Literal["elastic_gear"] = "elastic_gear"
    joint: str
    ratio: Value
    stiffness: Value
    rotor_inertia: Value
    drive: Value = 0.0
    backlash: Value = 0.0
    damping: Value = 0.0
    efficiency: Value = 1.0
    rotor_damping: Value = 0.0
    rotor_friction: Value = 0.0
    friction_speed: Value = 1.0

    def parts(self, site: Site) -> Parts:
        site.scope.positive(self.rotor_inertia, "kg m^2", place="rotor_inertia")
        name, joint = site.name, self._joint(site)
        rotor: Parts = {
            "type": "revolute",
            "bodies": (joint["bodies"][0], f"{name}_rotor"),
            **{key: joint[key] for key in ("at", "axis") if key in joint},
            "drawn": f"{term(self.ratio, 'ratio')}*{term(joint.get('drawn', 0.0))}",
            "inertia": self.rotor_inertia,
            "drive": self.drive,
            "damping": self.rotor_damping,
            "friction": self.rotor_friction,
            "friction_speed": self.friction_speed,
        }
        keys = "ratio", "stiffness", "backlash", "damping", "efficiency", "friction_speed"
        gearbox = {"type": "gearbox", "joints": (name, self.joint)} | {key: getattr(self, key) for key in keys}
        # The teeth start relaxed, wherever the joint does.
        start = {
            name + end: f"{term(self.ratio)}*{term(given)}"
            for end in ("", "_rate")
            if (given := site.declared("start").get(self.joint + end)) is not None
        }
        return {
            "bodies": {f"{name}_rotor": {"mass": 0.0}},
            "joints": {name: rotor},
            "assemblies": {f"{name}_gear": gearbox},
            "start": start,
        }

    def _joint(self, site: Site) -> dict[str, Any]:
        joints = {name: entry_keys(entry) for name, entry in site.declared("joints").items()}
        known = [name for name, keys in joints.items() if keys.get("type") == "revolute" and keys.get("bodies")]
        if self.joint not in known:
            raise unknown("revolute joint", self.joint, known, "joint")
        return joints[self.joint]
