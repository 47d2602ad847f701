"""What both kinds of car have: a chassis on a road whose tilt is unknown, its drag, and its speed and sideslip."""

from functools import partial
from typing import Self

import casadi as ca

from kinobs.assemblies.base import Assembly, Parts, Site, merged
from kinobs.assemblies.vehicles.car import unknowns
from kinobs.assemblies.vehicles.car.tyre_errors import FRICTION_RANGE, FrictionNoise, SlipNoise
from kinobs.assemblies.vehicles.car.unknowns import CORNERING, Unknown
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Value, Vector
from kinobs_codegen.model.forces import Load
from kinobs_codegen.model.model import Output, Parameter, State
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import stack

CHASSIS = "chassis"
GRAVITY = 9.81
AIR_DENSITY = 1.2
CREEPING = 1.0
"""In m/s. Sideslip is taken against no less than this, since a car at rest has none."""
ROAD_FADING, SLOW_ROAD_FADING = 0.05, 0.002
"""Per second. The second is for an observer that follows the road, where more would pass for a gyro's bias."""
RADIUS_STD, RADIUS_DRIFT = 0.012, 3e-4
SLIDES = 0.5
"""From this measure of the wheels' sliding, nothing can be learned of the tyres."""
LEAST_ACCELERATION = 0.15
"""In g. The rolling radius is learned only above this."""
CORNERS = {"fl": ("front", 1), "fr": ("front", -1), "rl": ("rear", 1), "rr": ("rear", -1)}
_CONTROLS = {"steering": "rad", "gear": "", "drive_torque": "N m", "brake_pressure": "Pa"}


class CarBody(Assembly):
    """It is drawn heading along x, with the centre of mass above the origin."""

    mass: Value
    wheelbase: Value
    centre: tuple[Value, Value]
    """Of mass: how far behind the front axle, and how high above the road."""
    drag_area: Value = 0.0
    steering: Value
    steering_ratio: Value = 1.0
    friction: Value = 1.0
    gear: Value = 0.0
    """Below zero in reverse. It tells the direction of wheel speeds that have no sign, when the car sets off."""
    unknowns: tuple[Unknown, ...] | None = None
    """What the observer estimates beside the motion. By default that is all, unless the model is tuned by hand."""
    road_fading: Value | None = None
    """The rate at which the observer's bank and slope return to zero."""
    tilt_rates: tuple[Value, Value] = ("yaw_rate * bank", "-yaw_rate * slope")
    """The rates of slope and bank. They are in the heading's frame, so on a plane each turns into the other."""
    road: str = ""

    def check(self, scope: Scope) -> None:
        for key, unit in {"mass": "kg", "wheelbase": "m", "steering_ratio": "", "friction": ""}.items():
            scope.positive(getattr(self, key), unit, place=key)
        for key, unit in {"drag_area": "m^2", "road_fading": "1/s"}.items():
            scope.positive(getattr(self, key) or 0.0, unit, place=key, or_zero=True)
        for value in self.centre:
            scope.positive(value, "m", place="centre")
        if not scope.is_below(self.centre[0], self.wheelbase):
            raise KinobsError("must lie between the axles", "centre")

    def settled(self, site: Site) -> Self:
        """With the defaults that depend on the model."""
        chosen = unknowns.chosen(self.unknowns, site)
        fading = SLOW_ROAD_FADING if "road" in chosen else ROAD_FADING
        changes: Parts = {"unknowns": chosen, "road_fading": fading if self.road_fading is None else self.road_fading}
        for key, unit in _CONTROLS.items():  # they are read in many parts, and a mistake should name the key
            if isinstance(given := getattr(self, key, None), str):
                changes[key] = partial(Scope.scalar, value=given, si_unit=unit, place=f"assemblies.{site.name}.{key}")
        return self.model_copy(update=changes)

    def has(self, unknown: Unknown) -> bool:
        return unknown in (self.unknowns or ())

    def tyre_unknowns(
        self, slips: SlipNoise, frictions: FrictionNoise, push: str, sliding: str = "0", pull: Value = 0.0
    ) -> Parts:
        """`push` is the forward acceleration. `sliding` and `pull` are as `FrictionNoise.parts` takes them."""

        def friction(scene: Scope) -> ca.SX:
            low, high = FRICTION_RANGE
            change = ca.fmin(ca.fmax(scene.friction_error, low), high) if self.has("friction") else 0
            return scene.scalar(self.friction) * ca.exp(change)

        def under_wheels(scene: Scope) -> ca.SX:
            return scene.car_friction * sum(scene.lookup(f"{wheel}_road_friction") for wheel in CORNERS) / len(CORNERS)

        variables = {"car_friction": friction, "car_lasting_friction": self.friction, "car_cornering": CORNERING}
        variables["car_slides"] = f"{sliding} > {SLIDES}"
        is_moving = f"(abs(chassis_x_speed) > {CREEPING})"  # brakes that hold a car do not accelerate it
        variables["car_accelerates"] = f"{is_moving} * (abs({push}) > {GRAVITY * LEAST_ACCELERATION})"
        parts: list[Parts] = [{"variables": variables}]
        if self.has("friction"):
            parts.append(frictions.parts(sliding, pull, has_slip_errors=self.has("slip_angles")))
            parts.append({"outputs": {"road_friction": Output(value=under_wheels)}})
        if self.has("slip_angles"):
            parts.append(slips.parts())
        if self.has("rolling_radius"):
            # At a steady speed on a straight, the road's roughness would seem to tell it.
            tells = f"(car_cornering > {LEAST_ACCELERATION}) + car_accelerates - 3 * car_slides"
            error = Parameter(value=0.0, estimate=True, std=RADIUS_STD, noise=RADIUS_DRIFT, learn_while=tells)
            parts.append({"parameters": {"radius_error": error}})
        return merged(*parts)

    def slip_error(self, key: str) -> Value:
        return f"{key}_slip_error" if self.has("slip_angles") else 0.0

    def body_parts(self, centre: Vector, turning: Vector) -> Parts:
        """`centre` is where speed and sideslip are taken. `turning` is the angular velocity of the road's plane."""

        def velocity(scene: Scene) -> ca.SX:
            return scene.local(CHASSIS, scene.velocity(CHASSIS, centre))

        def drag(scene: Scene) -> ca.SX:
            return stack([-AIR_DENSITY / 2 * scene.scalar(self.drag_area) * scene.speed * ca.fabs(scene.speed), 0, 0])

        def tilt(name: str, known: Value, axis: tuple[int, int, int]) -> State:
            def rate(scene: Scene) -> ca.SX:
                fading = scene.scalar(self.road_fading or 0.0) * scene.lookup(name)
                return scene.scalar(known) + ca.dot(scene.vector(turning), ca.SX(axis)) - fading

            return State(rate=rate, std=0.05, noise=0.01)

        def gravity(scene: Scene) -> ca.SX:
            """A dip presses the car down, and a crest lifts it."""
            return stack([0, 0, scene.vector(turning)[1] * scene.speed]) - GRAVITY * scene.up

        slope, bank = tilt("slope", self.tilt_rates[0], (0, -1, 0)), tilt("bank", self.tilt_rates[1], (1, 0, 0))
        return {
            "gravity": gravity,
            "states": {"slope": slope, "bank": bank},
            "variables": {"up": _up, "chassis_velocity": velocity},
            "forces": {"drag": Load(body=CHASSIS, force=drag, axes=CHASSIS)},
            "outputs": {
                "speed": Output(value="chassis_velocity.x", unit="m/s"),
                "sideslip": Output(value=f"atan2(chassis_velocity.y, max(abs(speed), {CREEPING}))", unit="rad"),
            },
        }


def _up(scene: Scene) -> ca.SX:
    """The observer's road is the plane z = 0, so its tilt is gravity's. That turns with the car's heading."""
    cos, sin = ca.cos(scene.yaw), ca.sin(scene.yaw)
    tilted = stack([cos * scene.slope - sin * scene.bank, sin * scene.slope + cos * scene.bank, 1])
    return tilted * (1 / ca.sqrt(1 + scene.slope**2 + scene.bank**2))
