"""A tyre on a wheel: a load, and the states of its law."""

from dataclasses import replace
from functools import partial
from typing import Literal

import casadi as ca

from kinobs.assemblies.base import Assembly, Parts, Site, merged
from kinobs.assemblies.roads.road import Road
from kinobs.assemblies.tyres.contact import touch
from kinobs.assemblies.tyres.law import TyreLaw
from kinobs_codegen.model.base import Value, Vector
from kinobs_codegen.model.forces import Load
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import stack

# Where each part lies in the variable NAME_response.
_FORCE, _TORQUE, _LOCAL, _RATES = slice(0, 3), slice(3, 6), 6, 12


class Tyre(Assembly):
    """It runs on the plane z = `ground`, and in a simulation on `road` if there is one.

    NAME_fx, NAME_fy and NAME_fz are its forces in the contact's axes. NAME_spin_torque is what turns the wheel.
    NAME_slip_speed and NAME_side_speed are how fast its tread slides backward and to the left.
    """

    type: Literal["tyre"] = "tyre"
    law: str
    wheel: str
    carrier: str
    """The body that holds the wheel's axle."""
    centre: Vector
    axis: Vector = "y"
    friction: Value = 1.0
    rolling_factor: Value = 1.0
    """It multiplies the law's rolling radius, as wear and pressure do."""
    slip_error: Value = 0.0
    """In radians. The law sees a wheel that is steered so much further to the left."""
    force_factor: str = "1"
    """An expression that multiplies all its forces and torques, as a higher pressure would."""
    ground: Value = 0.0
    plane: Value | None = None
    """In place of `ground`: a variable that holds a unit normal and an offset."""
    climb: Value = 0.0
    """How fast the model's world rises through that plane."""
    road: str = ""

    def parts(self, site: Site) -> Parts:
        name, law = site.name, site.other(self.law, TyreLaw, "law").loaded(site)

        def part(index: int | slice) -> partial[ca.SX]:
            return partial(_pick, f"{name}_response", index)

        def scaled(index: int) -> Value:
            return lambda scene: scene.scalar(self.force_factor) * part(index)(scene)

        # The load is text, so that a tolerance of the factor is seen, and takes the place of the default one.
        force, torque = (f"({self.force_factor}) * {name}_nominal_{key}" for key in ("force", "torque"))
        parts = {
            "variables": {
                f"{name}_plane": self.plane or (lambda scene: stack([0, 0, 1, scene.scalar(self.ground, "m")])),
                f"{name}_road_friction": 1.0,
                f"{name}_response": partial(self._respond, name, law),
                f"{name}_nominal_force": part(_FORCE),
                f"{name}_nominal_torque": part(_TORQUE),
                **{f"{name}_f{axis}": scaled(_LOCAL + index) for index, axis in enumerate("xyz")},
                f"{name}_spin_torque": scaled(_LOCAL + 3),
                f"{name}_slip_speed": part(_LOCAL + 4),
                f"{name}_side_speed": part(_LOCAL + 5),
            },
            "states": {
                f"{name}_{end}": state.but(rate=part(_RATES + index))
                for index, (end, state) in enumerate(law.states().items())
            },
            "forces": {name: Load(body=self.wheel, at=self.centre, force=force, torque=torque)},
        }
        if not self.road:
            return parts
        radius = law.nominal_radii(site.scope)[0]
        road = site.other(self.road, Road, "road").laid(site, self.road)
        return merged(parts, road.under(name, self._position, radius), road.friction_under(name, self._position))

    def _position(self, scene: Scene) -> ca.SX:
        return scene.position(self.carrier, self.centre)

    def _respond(self, name: str, law: TyreLaw, scene: Scene) -> ca.SX:
        carrier, centre = scene.frame(self.carrier), scene.point(self.carrier, self.centre)
        axle, plane = carrier.direction(scene.axis(self.axis)), scene.lookup(f"{name}_plane")
        plane = stack([scene.from_world(plane[:3]), plane[3] - ca.dot(plane[:3], scene.motion.origin)])
        centre = centre._replace(rate=centre.rate + scene.from_world(stack([0, 0, scene.scalar(self.climb, "m/s")])))
        spin = ca.dot(scene.frame(self.wheel).angular_velocity - carrier.angular_velocity, axle)
        contact, patch = touch(centre, axle, carrier.angular_velocity, spin, law.radii(scene), plane)
        across = contact.vy - scene.scalar(self.slip_error, "rad") * contact.vx
        contact = replace(contact, spin=scene.scalar(self.rolling_factor) * contact.spin, vy=across)
        states = [scene.lookup(f"{name}_{end}") for end in law.states()]
        friction = scene.scalar(self.friction) * scene.lookup(f"{name}_road_friction")
        response = law.respond(scene, contact, states, friction)
        force = patch.axes @ response.force
        torque = patch.axes @ response.torque + ca.cross(patch.arm, force)
        sliding = law.sliding(scene, contact)
        return stack(
            [*map(scene.to_world, (force, torque)), response.force, ca.dot(torque, axle), *sliding, *response.rates]
        )


def _pick(variable: str, index: int | slice, scene: Scene) -> ca.SX:
    return scene.lookup(variable)[index]
