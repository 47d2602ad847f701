"""One corner of a car: its linkage, with a wheel that is driven, braked and carried by a tyre."""

from dataclasses import dataclass

import casadi as ca

from kinobs.assemblies.base import Parts, merged
from kinobs.assemblies.tyres.tyre import Tyre
from kinobs.assemblies.vehicles.car.linkage import Linkage
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.forces import Actuator, Load, Stop
from kinobs_codegen.model.geometry import Axisymmetric, Body
from kinobs_codegen.model.joints import Revolute
from kinobs_codegen.physics.scene import Scene

BRAKE_GRAB = 150.0
"""The rate, per second, at which a brake that can hold its wheel takes away the last of its spin."""


@dataclass(frozen=True, eq=False)
class Corner:
    linkage: Linkage
    opposite: str
    preload: Value
    drive_torque: Value
    """The whole car's."""
    brake_pressure: Value

    def parts(self, **tyre_keys: Value) -> Parts:
        linkage, name, axle = self.linkage, self.linkage.name, self.linkage.axle
        wheel, centre, axis = f"{name}_wheel", linkage.points["wheel_centre"], linkage.spin_axis
        inertia = Axisymmetric(axis=axis, along=axle.wheel_inertia[0], across=axle.wheel_inertia[1])
        mounting = {"wheel": wheel, "carrier": linkage.upright, "centre": centre, "axis": axis}
        tyre = Tyre(law=axle.tyre, force_factor=f"{name}_tyre_factor", **mounting, **tyre_keys)
        own = {
            "bodies": {wheel: Body(mass=axle.wheel_mass, centre=centre, inertia=inertia)},
            "joints": {f"{name}_spin": Revolute(bodies=(linkage.upright, wheel), at=centre, axis=axis)},
            "forces": self._suspension() | self._drive_and_brake(),
            "variables": {
                f"{name}_relief": 0.0,
                f"{name}_parking_torque": 0.0,
                f"{name}_nominal_drive": lambda scene: self._drive(scene) * ca.SX(axis),
                f"{name}_turning": self._turning,
                f"{name}_nominal_brake": self._brake,
            },
            "assemblies": {name: tyre},
            "outputs": {f"{name}_f{axis}": {"value": f"{name}_f{axis}", "unit": "N"} for axis in "xyz"},
        }
        return merged(linkage.parts(), own)

    def _suspension(self) -> Parts:
        linkage, name, axle = self.linkage, self.linkage.name, self.linkage.axle
        twist = f"{self.opposite}_travel - {linkage.travel}"
        forces: Parts = {
            f"{name}_spring": linkage.element("spring", preload=self.preload, free_length=axle.spring.free_length),
            f"{name}_damper": linkage.element("damper"),
            f"{name}_anti_roll": Actuator(
                joint=linkage.travel, value=lambda scene: scene.scalar(axle.anti_roll) * scene.scalar(twist)
            ),
        }
        if axle.stops:
            lower, upper = axle.stops
            forces[f"{name}_stops"] = Stop(
                joint=linkage.travel, lower=lower, upper=upper, stiffness=axle.stop_stiffness
            )
        return forces

    def _drive_and_brake(self) -> Parts:
        """The engine is on the chassis, which therefore takes the drive's reaction, unless a live axle does."""
        linkage, name = self.linkage, self.linkage.name
        shaft = Load(
            body=f"{name}_wheel",
            torque=f"driveline_factor * {name}_nominal_drive",
            axes=linkage.upright,
            against=linkage.upright if linkage.axle.type == "live_axle" else linkage.chassis,
        )
        brake = Actuator(joint=f"{name}_spin", value=f"{name}_brake_factor * {name}_nominal_brake")
        return {f"{name}_shaft": shaft, f"{name}_brake": brake}

    def _drive(self, scene: Scene) -> ca.SX:
        """An open differential halves the axle's share."""
        return scene.scalar(self.linkage.axle.drive_share) / 2 * scene.scalar(self.drive_torque, "N m")

    def _turning(self, scene: Scene) -> ca.SX:
        """The torque that a brake must hold."""
        return scene.driveline_factor * self._drive(scene) + scene.lookup(f"{self.linkage.name}_spin_torque")

    def _brake(self, scene: Scene) -> ca.SX:
        """Dry friction gives what it takes to hold the wheel, up to what the pressure allows.

        The brake's factor changes only that limit. A parking brake has none.
        """
        name, axle = self.linkage.name, self.linkage.axle
        pressure = scene.scalar(self.brake_pressure, "Pa") - scene.lookup(f"{name}_relief")
        most = scene.scalar(axle.brake) * ca.fmax(pressure, 0)
        grab = BRAKE_GRAB * scene.scalar(axle.wheel_inertia[0]) * scene.lookup(f"{name}_spin_rate")
        turning = scene.lookup(f"{name}_turning")
        most = ca.fmin(most, ca.fabs(turning) + scene.brake_reserve * scene.scalar(axle.wheel_inertia[0]))
        factor, parked = scene.lookup(f"{name}_brake_factor"), scene.lookup(f"{name}_parking_torque")
        return -parked / factor - ca.fmin(ca.fmax((turning - parked + grab) / factor, -most), most)
