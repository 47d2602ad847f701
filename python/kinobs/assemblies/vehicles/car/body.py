"""What both kinds of car have: a chassis on a road whose tilt is unknown, its drag, and its speed and sideslip."""

import casadi as ca

from kinobs.assemblies.base import Assembly, Parts
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Value, Vector
from kinobs_codegen.model.forces import Load
from kinobs_codegen.model.model import Output, State
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import stack

CHASSIS = "chassis"
GRAVITY = 9.81
AIR_DENSITY = 1.2
CREEPING = 1.0
"""In m/s. Sideslip is taken against no less than this, since a car at rest has none."""
CORNERS = {"fl": ("front", 1), "fr": ("front", -1), "rl": ("rear", 1), "rr": ("rear", -1)}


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
    road_fading: Value = 0.05
    """The rate at which the observer's bank and slope return to zero."""
    tilt_rates: tuple[Value, Value] = (0.0, 0.0)
    """What is known of the rates of slope and bank, as from a gyro."""

    def check(self, scope: Scope) -> None:
        for key, unit in {"mass": "kg", "wheelbase": "m", "steering_ratio": "", "friction": ""}.items():
            scope.positive(getattr(self, key), unit, place=key)
        for key, unit in {"drag_area": "m^2", "road_fading": "1/s"}.items():
            scope.positive(getattr(self, key), unit, place=key, or_zero=True)
        for value in self.centre:
            scope.positive(value, "m", place="centre")
        if not scope.is_below(self.centre[0], self.wheelbase):
            raise KinobsError("must lie between the axles", "centre")

    def body_parts(self, centre: Vector) -> Parts:
        """`centre` is where speed and sideslip are taken."""

        def velocity(scene: Scene) -> ca.SX:
            return scene.local(CHASSIS, scene.velocity(CHASSIS, centre))

        def drag(scene: Scene) -> ca.SX:
            return stack([-AIR_DENSITY / 2 * scene.scalar(self.drag_area) * scene.speed * ca.fabs(scene.speed), 0, 0])

        def tilt(name: str, known: Value) -> State:
            def rate(scene: Scene) -> ca.SX:
                return scene.scalar(known) - scene.scalar(self.road_fading) * scene.lookup(name)

            return State(rate=rate, std=0.05, noise=0.01)

        return {
            "gravity": lambda scene: -GRAVITY * scene.up,
            "states": {"slope": tilt("slope", self.tilt_rates[0]), "bank": tilt("bank", self.tilt_rates[1])},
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
