"""A driver who takes a simulated car through a manoeuvre."""

from functools import partial
from typing import Annotated, Literal

import casadi as ca
import numpy as np

from kinobs.assemblies.base import Assembly, Parts, Site, merged
from kinobs.assemblies.roads.road import Road
from kinobs.assemblies.vehicles.car.body import CHASSIS, CORNERS, GRAVITY, CarBody
from kinobs.assemblies.vehicles.car.car import Car
from kinobs.assemblies.vehicles.car.following import Follower, lane_change, speed_limits
from kinobs.assemblies.vehicles.car.planar import PlanarCar
from kinobs.assemblies.vehicles.car.recorded import recorded_inputs
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import LOWER, Value
from kinobs_codegen.model.model import Lookup
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import stack

Manoeuvre = Literal["start_stop", "j_turn", "step_steer", "sine_steer", "lane_change", "lap", "recorded"]
SPEED_GAIN = 2.0
"""In m/s² for each m/s of error."""
PLANAR_STEP = 5e-3
BUILD_UP = 0.3
"""In seconds. A planar car has no wheels or carcasses that would soften a step of the pedals."""
HOLDING_GAIN = 20.0
"""In m/s² for each m/s: how a planar car's brakes take away the last of its speed."""
STEERING_TIMES = {"step_steer": 0.1, "j_turn": 1.0}
_UNITS = {"speed": "m/s", "acceleration": "m/s^2", "deceleration": "m/s^2", "lateral_acceleration": "m/s^2"}
_UNITS |= {"frequency": "Hz", "length": "m"}


class Driver(Assembly):
    type: Literal["driver"] = "driver"
    car: str = "car"
    manoeuvre: Annotated[Manoeuvre, LOWER]
    inputs: tuple[str, str, str] = ("steering", "drive_torque", "brake_pressure")
    speed: Value = 20.0
    rolling_start: bool = False
    acceleration: Value = 3.0
    deceleration: Value = 5.0
    at: Value = 0.0
    """When the manoeuvre proper begins."""
    steer: Value = 0.0
    frequency: Value = 0.5
    offset: Value = 3.5
    length: Value = 40.0
    lateral_acceleration: Value = 6.0
    file: str = ""

    def parts(self, site: Site) -> Parts:
        car, scope = site.other(self.car, CarBody, "car"), site.scope
        for key, unit in _UNITS.items():
            scope.positive(getattr(self, key), unit, place=key)
        for key, unit in {"at": "s", "steer": "rad", "offset": "m"}.items():
            scope.number(getattr(self, key), unit, place=key)
        start = self._rolling(site, car) if self.rolling_start else {}
        if self.manoeuvre == "recorded":
            if isinstance(car, PlanarCar):
                raise KinobsError("a planar car has no torques to play; give its signals in [simulation]", "manoeuvre")
            return merged(start, recorded_inputs(site.file(self.file, "file"), self.inputs))
        follower = self._follower(site, car)
        truth: Parts = {
            "variables": {"driver_demand": self._demand},
            "signals": {self.inputs[0]: self._steering(car)},
        }
        if isinstance(car, Car):
            truth["signals"] |= zip(self.inputs[1:], self._pedals(site, car), strict=True)
        elif isinstance(car, PlanarCar):
            truth = merged(truth, {"step": PLANAR_STEP, "signals": {"thrust": partial(_thrust, car)}})
            truth["variables"]["driver_demand"] = partial(self._demand, build_up=BUILD_UP)
        if follower:
            results = {"driver_curvature": 0.0, "driver_speed": scope.number(self.speed)}
            truth["lookups"] = {site.name: Lookup(argument=_pose, read=follower.advise, results=results)}
        return merged(start, {"simulation": truth})

    def _rolling(self, site: Site, car: CarBody) -> Parts:
        speed = site.scope.number(self.speed)
        if not isinstance(car, Car):
            return {"start": {"chassis_x_speed": speed}}
        spins = {f"{name}_spin_rate": speed / car.rolling_radius(site, key) for name, (key, _) in CORNERS.items()}
        return {"start": {"chassis_x_speed": speed, **spins}}

    def _follower(self, site: Site, car: CarBody) -> Follower | None:
        number = site.scope.number
        speed, road = number(self.speed), site.other(car.road, Road).laid(site, car.road) if car.road else None
        if self.manoeuvre == "lap":
            if not road or not road.line:
                raise KinobsError("a lap needs the car on a road with a 'path'", "manoeuvre")
            limits = speed_limits(road.line, speed, number(self.lateral_acceleration), 0.8 * number(self.deceleration))
            return Follower(road.line, limits, road.origin, road.axes)
        if self.manoeuvre not in ("lane_change", "start_stop"):
            return None
        rise = min(number(self.at), speed / number(self.acceleration)) * (not self.rolling_start)
        before = number(self.acceleration) * rise**2 / 2 + speed * (number(self.at) - rise)
        line = lane_change(before, number(self.length), number(self.offset) * (self.manoeuvre == "lane_change"))
        return Follower(line, np.full(len(line.points), speed), np.zeros(3), np.eye(3))

    def _steering(self, car: CarBody) -> Value:
        def angle(scene: Scene) -> ca.SX:
            since, steer = ca.fmax(scene.t - scene.scalar(self.at), 0), scene.scalar(self.steer)
            if self.manoeuvre in STEERING_TIMES:
                return steer * ca.fmin(since / STEERING_TIMES[self.manoeuvre], 1)
            if self.manoeuvre == "sine_steer":
                return steer * ca.sin(2 * ca.pi * scene.scalar(self.frequency) * since)
            return scene.driver_curvature * scene.scalar(car.wheelbase) * scene.scalar(car.steering_ratio)

        return angle

    def _demand(self, scene: Scene, build_up: float = 0.0) -> ca.SX:
        """The acceleration that the driver wants. A J-turn is coasted through."""
        wanted = scene.driver_speed if self.manoeuvre == "lap" else scene.scalar(self.speed)
        lowest, highest = -scene.scalar(self.deceleration), scene.scalar(self.acceleration)
        cruising = ca.fmin(ca.fmax(SPEED_GAIN * (wanted - scene.speed), lowest), highest)
        after = {"start_stop": lowest, "j_turn": 0}.get(self.manoeuvre, cruising)
        if build_up:
            after += (cruising - after) * ca.fmax(1 - (scene.t - scene.scalar(self.at)) / build_up, 0)
        return ca.if_else(scene.t < scene.scalar(self.at), cruising, after)

    def _pedals(self, site: Site, car: Car) -> tuple[str, str]:
        torque = site.scope.number(car.mass) * car.rolling_radius(site, "rear")
        braking = 2 * (site.scope.number(car.front.brake) + site.scope.number(car.rear.brake))
        return f"{torque} * max(driver_demand, 0)", f"{torque / braking if braking else 0} * max(-driver_demand, 0)"


def _thrust(car: PlanarCar, scene: Scene) -> ca.SX:
    """Brakes oppose the motion, and hold the car on a slope."""
    braking = ca.fmin(ca.fmax(-scene.driver_demand, 0), car.most_thrust(scene, -1))
    holding = GRAVITY * scene.slope / ca.sqrt(1 + scene.slope**2 + scene.bank**2) - HOLDING_GAIN * scene.speed
    driving = ca.fmin(ca.fmax(scene.driver_demand, 0), car.most_thrust(scene, 1))
    return driving + ca.fmin(ca.fmax(holding, -braking), braking)


def _pose(scene: Scene) -> ca.SX:
    forward = scene.direction(CHASSIS, ca.SX([1, 0, 0]))
    return stack([scene.position(CHASSIS, "centre"), forward, scene.speed])
