"""Assemblies that hold a machine off the road: on a stand, or on a rig's actuators."""

from functools import partial

import casadi as ca

from kinobs.assemblies.base import Assembly, Parts, Site, merged
from kinobs.assemblies.vehicles.motorcycle.machine import CONTROLS, ENDS, GRAVITY, Machine
from kinobs.assemblies.vehicles.motorcycle.statics import preloaded, static_load
from kinobs_codegen.model.forces import Load
from kinobs_codegen.model.joints import Fixed, Planar
from kinobs_codegen.model.model import Input, Output, State
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import stack

ACTUATORS = tuple(f"{end}_{way}" for way in ("vertical", "longitudinal") for end in ENDS)
_GRAVITY = (0.0, 0.0, -GRAVITY)


class Stand(Assembly):
    """The frame is fixed, and the controls are inputs."""

    machine: Machine

    def parts(self, site: Site) -> Parts:
        held = {"gravity": _GRAVITY, "inputs": dict.fromkeys(CONTROLS, Input(unit="N m"))}
        return merged(
            held, {"joints": {"chassis": Fixed(bodies=("ground", "frame"))}}, preloaded(self.machine, site.scope)
        )


class Rig(Assembly):
    """Guides keep the machine upright and its steering straight. Each of `ACTUATORS` is an input: a commanded position.

    A servo follows it with a lag, and the oil and the fixture are a spring and a damper from there to the axle.
    """

    machine: Machine
    stiffness: tuple[float, float] = (100e3, 300e3)
    damping: tuple[float, float] = (800.0, 1500.0)
    """Like `stiffness`, along x and along z."""
    lag: float = 0.008

    def parts(self, site: Site) -> Parts:
        torso = self.machine.torso and self.machine.torso.but(locked=True)
        structure = preloaded(self.machine.but(torso=torso), site.scope)
        joints, handlebar = structure["joints"], self.machine.front.handlebar_joint
        joints[handlebar] = joints[handlebar].but(motion=0.0)
        structure["observer"]["coordinates"] = tuple(
            name for name in structure["observer"]["coordinates"] if name != "steer"
        )
        guides = Planar(bodies=("ground", "frame"), at="rear_axle", axis="y", names=("heave", "x", "pitch"))
        rig = {
            "gravity": _GRAVITY,
            "joints": {"chassis": guides},
            "inputs": dict.fromkeys(ACTUATORS, Input(unit="m")),
            "states": {f"{name}_servo": State(rate=f"({name} - {name}_servo) / {self.lag}") for name in ACTUATORS},
            "variables": dict.fromkeys(CONTROLS, 0.0),
            "outputs": self.machine.axle_outputs(),
        }
        return merged(rig, structure, *(self._actuators(end) for end in ENDS))

    def _actuators(self, end: str) -> Parts:
        push = f"{end}_push"
        return {
            "variables": {push: partial(self._push, end)},
            "forces": {f"{end}_actuators": Load(body=self.machine.carriers[end], at=f"{end}_axle", force=push)},
            "outputs": {
                f"{end}_{way}_force": Output(value=f"{push}.{axis}", unit="N")
                for way, axis in (("vertical", "z"), ("longitudinal", "x"))
            },
        }

    def _push(self, end: str, scene: Scene) -> ca.SX:
        """At zero command the vertical actuators carry the machine as it is drawn."""
        axle = scene.point(self.machine.carriers[end], f"{end}_axle")
        moved, commands = axle.value - scene.vector(f"{end}_axle"), (f"{end}_longitudinal", f"{end}_vertical")
        x, z = (
            stiffness * (scene.lookup(f"{command}_servo") - moved[axis]) - damping * axle.rate[axis]
            for axis, command, stiffness, damping in zip((0, 2), commands, self.stiffness, self.damping, strict=True)
        )
        return stack([x, 0, z + static_load(scene.system, end)])
