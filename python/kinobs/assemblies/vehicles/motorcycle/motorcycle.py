"""A machine on its tyres, with what an observer of it needs."""

from collections.abc import Collection
from functools import partial
from typing import Literal

import casadi as ca

from kinobs.assemblies.base import Parts, Site, merged
from kinobs.assemblies.roads.road import Road
from kinobs.assemblies.tyres.law import TyreLaw
from kinobs.assemblies.tyres.tyre import Tyre
from kinobs.assemblies.vehicles.motorcycle import noise, terrain
from kinobs.assemblies.vehicles.motorcycle.components import Wheel
from kinobs.assemblies.vehicles.motorcycle.machine import ENDS, GRAVITY, Control, Machine
from kinobs.assemblies.vehicles.motorcycle.statics import preloaded
from kinobs.assemblies.vehicles.motorcycle.unknowns import (
    TILTS,
    Unknown,
    held_handlebar,
    pitched_imu,
    traction_error,
    unknowns,
    without_sticking,
)
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Part, Value, Vector
from kinobs_codegen.model.forces import Actuator, Load
from kinobs_codegen.model.joints import Free
from kinobs_codegen.model.model import Output
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import stack

SLIP_SPEED = 1.0
"""In m/s. Slips are taken against at least this speed."""
MOST_LEAN = 1.4
"""In radians. Beyond it the machine has fallen, or the filter is lost."""
MOST_DEFLECTION = 0.15
"""Of the tyre's radius, as drawn."""


class Aerodynamics(Part):
    """Areas times their coefficients. The forces act along the frame's axes."""

    centre: Vector
    drag_area: Value
    lift_area: Value = 0.0
    air_density: Value = 1.225

    def force(self, scene: Scene) -> ca.SX:
        half, speed = scene.scalar(self.air_density, "kg/m^3") / 2, scene.ground_speed
        drag, lift = (scene.scalar(area, "m^2") for area in (self.drag_area, self.lift_area))
        return half * speed * stack([-drag * ca.fabs(speed), 0, lift * speed])


class Motorcycle(Machine):
    """Controls that are `measured` are inputs, and what is `estimated` is a state. The rest is zero."""

    type: Literal["motorcycle"] = "motorcycle"
    aerodynamics: Aerodynamics | None = None
    measured: tuple[Control, ...] = ()
    estimated: tuple[Unknown, ...] = ()
    front_share: Value = 0.75
    """Of an estimated `wheel_torque` that brakes."""
    friction: Value = 1.0
    road: str = ""
    speed: Value = 0.0
    """At the start."""

    @property
    def wheels(self) -> dict[str, Wheel]:
        return {"front": self.front.wheel, "rear": self.rear.wheel}

    def parts(self, site: Site) -> Parts:
        structure, laws = preloaded(self, site.scope), {end: self._law(site, end) for end in ENDS}
        mass = sum(site.scope.number(body.mass) for body in structure["bodies"].values())
        parts = merged(
            self._chassis(laws["rear"]),
            structure,
            unknowns(self.measured, self.estimated, self.front_share),
            terrain.carried_road(partial(self._push, mass)),
            self._outputs(),
        )
        parts = merged(parts, *(self._tyre(end) for end in ENDS))
        parts = merged(parts, self._noise(site, laws, structure["observer"]["coordinates"], parts["states"], mass))
        if "traction_error" in self.estimated:
            parts = merged(parts, traction_error())
        if "imu_pitch" in self.estimated:
            parts = merged(parts, pitched_imu(site))
        if "steer_torque" not in (*self.measured, *self.estimated):
            parts = merged(parts, held_handlebar(GRAVITY * mass))
        if "wheel_torque" in self.estimated:
            parts = merged(parts, without_sticking(structure["joints"]["front_spin"]))
        if self.aerodynamics:
            air = Load(body="frame", at=self.aerodynamics.centre, force=self.aerodynamics.force, axes="frame")
            parts = merged(parts, {"forces": {"air": air}})
        if self.road:
            road = site.other(self.road, Road, "road").laid(site, self.road)
            tilts = [name for name in TILTS if name in self.estimated]
            crown = laws["rear"].nominal_radii(site.scope)[1]
            parts = merged(parts, terrain.true_road(road, tilts, crown))
        return parts

    def _noise(
        self, site: Site, laws: dict[str, TyreLaw], coordinates: Collection[str], own: Collection[str], mass: float
    ) -> Parts:
        states = {*own, *(f"{end}_tyre_{name}" for end, law in laws.items() for name in law.states())}
        sliding = noise.of_sliding(laws, states, site.scope) if "friction_error" in states else {}
        if "bumps" in self.estimated:
            return merged(noise.with_bumps(coordinates, states, site, GRAVITY * mass), sliding)
        return merged(noise.without_bumps(coordinates, site), sliding)

    def _law(self, site: Site, end: str) -> TyreLaw:
        wheel, scope = self.wheels[end], site.scope
        law = site.other(wheel.tyre, TyreLaw, f"{end}.wheel.tyre").loaded(site)
        if wheel.ridden_tyre:
            site.other(wheel.ridden_tyre, TyreLaw, f"{end}.wheel.ridden_tyre")
        with site.placing(wheel.tyre):
            law.check(scope)
        radius, height = scope.nominal_of(stack([law.radii(scope)[0], scope.vector(wheel.axle)[2]]))
        if not 0 <= radius - height <= MOST_DEFLECTION * radius:
            cause = f"is {height:g} m high, but a tyre of radius {radius:g} m must press on the road as drawn"
            raise KinobsError(f"{cause}, and by at most {MOST_DEFLECTION:.0%}", f"{end}.wheel.axle")
        return law

    def _chassis(self, rear: TyreLaw) -> Parts:
        """It turns about the centre of the rear tyre's crown, which keeps its height at any lean."""

        def datum(scene: Scene) -> ca.SX:
            radius, crown = rear.radii(scene)
            return scene.vector(self.rear.wheel.axle) - stack([0, 0, radius - crown])

        names = ("x", "y", "heave", "yaw", "lean", "pitch")
        free = Free(bodies=("ground", "frame"), at="datum", angles="zxy", heading_speeds=True, names=names)
        free = free.but(ranges={"lean": (-MOST_LEAN, MOST_LEAN)})
        spins = {f"{end}_spin_rate": partial(self._starting_spin, end) for end in ENDS}
        return {
            "points": {"datum": datum},
            "joints": {"chassis": free},
            "forces": {"feet": Actuator(joint="lean", value="support_torque")},
            "variables": {
                "ground_speed": "cos(yaw) * x_rate + sin(yaw) * y_rate",
            },
            "start": {"x_speed": self.speed, **spins},
            "observer": {"initial_ties": {f"{end}_spin_rate": ("x_speed", f"{end}_axle.z") for end in ENDS}},
        }

    def _push(self, mass: float, scene: Scene) -> ca.SX:
        drag = self.aerodynamics.force(scene)[0] if self.aerodynamics else 0
        error = scene.traction_error if "traction_error" in self.estimated else 0
        return (scene.front_tyre_fx + scene.rear_tyre_fx + drag + error) * (1 / mass)

    def _starting_spin(self, end: str, scene: Scene) -> ca.SX:
        return scene.scalar(self.speed, "m/s") / scene.vector(f"{end}_axle")[2]

    def _tyre(self, end: str) -> Parts:
        mounting = {"wheel": f"{end}_wheel", "carrier": self.carriers[end], "centre": f"{end}_axle"}
        ground = {"plane": "carried_plane", "climb": "climb", "friction": self.friction, "road": self.road}
        tyre = Tyre.model_validate({"law": self.wheels[end].tyre, **mounting, **ground})
        if "bumps" in self.estimated:
            tyre = tyre.but(plane=partial(terrain.bumpy_plane, end))
        if "friction_error" in self.estimated:
            tyre = tyre.but(friction=lambda scene: scene.scalar(self.friction) * ca.exp(scene.friction_error))
        if f"{end}_radius_error" in self.estimated:
            tyre = tyre.but(rolling_factor=f"1 + {end}_radius_error")
        return {
            "assemblies": {f"{end}_tyre": tyre},
            "outputs": {f"{end}_load": Output(value=f"{end}_tyre_fz", unit="N")},
        }

    def _outputs(self) -> Parts:
        outputs = {
            "roll": Output(value="vertical_lean", unit="rad"),
            "speed": Output(value="ground_speed", unit="m/s"),
            **{f"{end}_slip": Output(value=partial(_slip, end, "slip_speed")) for end in ENDS},
            "sideslip": Output(value=lambda scene: ca.atan(_slip("rear", "side_speed", scene)), unit="rad"),
        }
        return {"outputs": outputs}


def _slip(end: str, which: str, scene: Scene) -> ca.SX:
    return scene.lookup(f"{end}_tyre_{which}") / ca.fmax(ca.fabs(scene.ground_speed), SLIP_SPEED)
