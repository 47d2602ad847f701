"""What both kinds of car have: a chassis on a road whose tilt is unknown, its drag, and its speed and sideslip."""

import casadi as ca

from kinobs.assemblies.base import Assembly, Parts, merged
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
FRICTION_TIME = 0.5
"""In seconds: how long a change of friction is remembered while nothing confirms it."""
MOST_FALL, MOST_RISE = 1.9, 1.0
"""Of the friction's logarithm."""
PARKING_SPEED = 6.0
"""In m/s. Below it the friction can fall less and less. Small forces would pass for sliding, and free the sideslip."""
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
    unknown_friction: Value | None = None
    """With it, the road's friction may stray from `friction` within seconds, by a factor with this log deviation."""
    road_fading: Value = 0.05
    """The rate at which the observer's bank and slope return to zero."""
    tilt_rates: tuple[Value, Value] = ("yaw_rate * bank", "-yaw_rate * slope")
    """The rates of slope and bank. They are in the heading's frame, so on a plane each turns into the other."""
    road: str = ""

    def check(self, scope: Scope) -> None:
        for key, unit in {"mass": "kg", "wheelbase": "m", "steering_ratio": "", "friction": ""}.items():
            scope.positive(getattr(self, key), unit, place=key)
        for key, unit in {"drag_area": "m^2", "road_fading": "1/s"}.items():
            scope.positive(getattr(self, key), unit, place=key, or_zero=True)
        if self.unknown_friction is not None:
            scope.positive(self.unknown_friction, place="unknown_friction")
        for value in self.centre:
            scope.positive(value, "m", place="centre")
        if not scope.is_below(self.centre[0], self.wheelbase):
            raise KinobsError("must lie between the axles", "centre")

    def present_friction(self, scene: Scene) -> ca.SX:
        if self.unknown_friction is None:
            return scene.scalar(self.friction)
        change = scene.scalar(self.unknown_friction) * heavy_tailed(scene.friction_error)
        square = self.squared_tread_speed(scene)
        least = -MOST_FALL * square / (square + PARKING_SPEED**2)
        return scene.scalar(self.friction) * ca.exp(ca.fmin(ca.fmax(change, least), MOST_RISE))

    def squared_tread_speed(self, scene: Scene) -> ca.SX:
        return scene.speed**2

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

        def road_friction(scene: Scene) -> ca.SX:
            return self.present_friction(scene) * sum(scene.lookup(f"{name}_road_friction") for name in CORNERS) / 4

        changing = {
            "states": {"friction_error": gauss_markov("friction_error", FRICTION_TIME)},
            "outputs": {"road_friction": Output(value=road_friction)},
        }
        own = {
            "gravity": lambda scene: -GRAVITY * scene.up,
            "states": {"slope": tilt("slope", self.tilt_rates[0]), "bank": tilt("bank", self.tilt_rates[1])},
            "variables": {"up": _up, "chassis_velocity": velocity},
            "forces": {"drag": Load(body=CHASSIS, force=drag, axes=CHASSIS)},
            "outputs": {
                "speed": Output(value="chassis_velocity.x", unit="m/s"),
                "sideslip": Output(value=f"atan2(chassis_velocity.y, max(abs(speed), {CREEPING}))", unit="rad"),
            },
        }
        return own if self.unknown_friction is None else merged(own, changing)


def gauss_markov(name: str, time: float) -> State:
    """A state of unit variance that forgets within `time`."""
    return State(rate=f"-{name} / {time}", std=1.0, noise=f"sqrt(2 / {time})")


def heavy_tailed(error: ca.SX) -> ca.SX:
    """Its slope grows with its size, so the filter trusts a law less and less the further that has proved wrong."""
    return error * (1 + error**2)


def _up(scene: Scene) -> ca.SX:
    """The observer's road is the plane z = 0, so its tilt is gravity's. That turns with the car's heading."""
    cos, sin = ca.cos(scene.yaw), ca.sin(scene.yaw)
    tilted = stack([cos * scene.slope - sin * scene.bank, sin * scene.slope + cos * scene.bank, 1])
    return tilted * (1 / ca.sqrt(1 + scene.slope**2 + scene.bank**2))
