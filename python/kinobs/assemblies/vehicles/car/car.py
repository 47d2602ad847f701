"""The car with fourteen degrees of freedom: six of the chassis, and the travel and spin of each wheel."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal, Self

import casadi as ca
import numpy as np

from kinobs.assemblies.base import Parts, Site, merged
from kinobs.assemblies.roads.road import Road
from kinobs.assemblies.tyres.law import TyreLaw
from kinobs.assemblies.vehicles.car import noise, tolerances
from kinobs.assemblies.vehicles.car.anti_lock import anti_lock
from kinobs.assemblies.vehicles.car.axle import Axle
from kinobs.assemblies.vehicles.car.body import CHASSIS, CORNERS, GRAVITY, CarBody
from kinobs.assemblies.vehicles.car.corner import Corner
from kinobs.assemblies.vehicles.car.direction import LEAST_PUSH, direction, of_tachometers
from kinobs.assemblies.vehicles.car.inertial import accelerometer_noise, inertial_errors
from kinobs.assemblies.vehicles.car.linkage import Linkage, placed
from kinobs.assemblies.vehicles.car.parking_brake import parking_brake
from kinobs.assemblies.vehicles.car.rig import Ratios, examine
from kinobs.assemblies.vehicles.car.truth import true_road
from kinobs.assemblies.vehicles.car.unknowns import gauss_markov, is_estimated, is_tuned_by_hand
from kinobs.assemblies.vehicles.sensors import inertial_sensors
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import GROUND, Value
from kinobs_codegen.model.forces import Load
from kinobs_codegen.model.geometry import Body
from kinobs_codegen.model.joints import Free, Held, Prismatic
from kinobs_codegen.model.model import Output, Parameter, State
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Expression, Floats, stack

BUMP_FADING = 5.0
"""Per second. No sensor tells how high the car is, so long waves count as slope and bank."""
BUMPS = 0.018
"""In m/√s: that of a class B road, and half as much again for what the model lacks of the suspension."""
LOAD_X, LOAD_Y = 0.1, 0.04
"""In metres: the deviations of how far a load moves the centre of mass."""
BRAKE_RESERVE, NO_LIMIT = "where(car_sliding > 0.1, 20, 100)", 1e6
"""In rad/s²: how quickly an observer lets a brake slow its wheel. Anti-lock brakes withhold the rest of the pressure,
and nearly all once the wheels slip. A wheel that does lock is followed by its sensor."""
PUSH = f"car_drive - sign(chassis_x_speed) * car_braking - {GRAVITY} * slope"
TELLS_TILT = "(abs(yaw_rate) > 0.05) + car_accelerates"
"""At rest and on a straight, a small force that the model lacks would move a tilt into an accelerometer's bias."""
OVERRUN = 1.001
"""The rack stops just past its range, so that too much steering shows in the status."""


class Car(CarBody):
    """`mass` and `centre` are the whole car's, and `inertia` is the chassis's."""

    type: Literal["car"] = "car"
    inertia: tuple[Value, Value, Value]
    front: Axle
    rear: Axle
    drive_torque: Value = 0.0
    brake_pressure: Value = 0.0
    bumps: Value | None = None
    """With it, the road's height under each wheel is a state, which wanders by this much per √s."""
    anti_lock: bool = False

    def parts(self, site: Site) -> Parts:
        self.check(site.scope)
        return self.settled(site)._parts(site)

    def settled(self, site: Site) -> Self:
        car = super().settled(site)
        changes: Parts = {"bumps": BUMPS} if car.has("road") and self.bumps is None else {}
        if is_estimated(self.front.rolling_factor, site):
            changes["unknowns"] = tuple(each for each in car.unknowns or () if each != "rolling_radius")
        return car.model_copy(update=changes)

    def _parts(self, site: Site) -> Parts:
        corners, racks = dict[str, Corner](), []
        for key in ("front", "rear"):
            with _within(key):
                getattr(self, key).check(site.scope)
                law = site.other(getattr(self, key).tyre, TyreLaw, "tyre").loaded(site)
                with site.placing(getattr(self, key).tyre):  # its own turn may come after the car's
                    law.check(site.scope)
                ratios = examine(getattr(self, key), site.scope)
                corners |= self._corners(site, key, ratios)
            racks.append(self._rack(site.scope, key, ratios))
        centres = {name: corner.linkage.points["wheel_centre"] for name, corner in corners.items()}
        wheels = [self._wheel(name, corner) for name, corner in corners.items()]
        wheels += [anti_lock(name, self.brake_pressure) for name in corners if self.anti_lock]
        wheels += [corners[f"{end}l"].linkage.joined_to(corners[f"{end}r"].linkage) for end in "fr"]
        road = site.other(self.road, Road, "road").laid(site, self.road) if self.road else None
        truth = true_road(road, centres, has_bumps=self.bumps is not None)
        radii = {name: self.rolling_radius(site, key) for name, (key, _) in CORNERS.items()}
        observing = _observer_defaults(radii), self._unknowns(site, radii, centres)
        return merged(self._chassis(site, centres), *racks, *wheels, *observing, truth, tolerances.factors())

    def _unknowns(self, site: Site, radii: dict[str, float], centres: dict[str, Floats]) -> Parts:
        sensors = inertial_sensors(site, CHASSIS)
        variables = {
            "road_turning": partial(_road_turning, centres) if self.has("road") else "[0, 0, 0]",
            "car_skids": noise.SKIDS,
            "car_sliding": f"min({noise.sliding(radii)}, 1)",
            "brake_reserve": BRAKE_RESERVE if self.has("wheel_slip") else NO_LIMIT,
        }
        parts: list[Parts] = [
            {"variables": variables},
            self._torques(radii),
            {"simulation": {"variables": {"road_turning": "[0, 0, 0]", "brake_reserve": NO_LIMIT}}},
            self.tyre_unknowns(noise.SLIPS, noise.FRICTION, PUSH, noise.sliding(radii)),
        ]
        if self.has("wheel_slip"):
            parts.append(parking_brake(radii))
        if self.has("load"):  # to the side, its weight's moment is nearly all that matters
            moment = f"-{site.scope.number(self.mass) * GRAVITY} * load_y", 0.0, 0.0
            parts.append({"states": {"load_y": gauss_markov("load_y", LOAD_Y, "m")}})
            parts.append({"forces": {"load_y": Load(body=CHASSIS, torque=moment, axes=CHASSIS)}})
        if self.has("imu") or self.has("road"):
            parts.append(inertial_errors(site, sensors, "x" if self.has("imu") else None, "road_turning", TELLS_TILT))
        if not is_tuned_by_hand(site):
            parts += [noise.of_chassis(has_bumps=self.bumps is not None, has_friction=self.has("friction"))]
            parts += [accelerometer_noise(site, sensors, noise.ACCELEROMETERS), of_tachometers(site, radii)]
            for name, (key, _) in CORNERS.items():
                axle = getattr(self, key)
                law = site.other(axle.tyre, TyreLaw).loaded(site)
                parts.append(noise.of_corner(name, axle, law, self.drive_torque, self.brake_pressure))
                parts.append(tolerances.of_tyre(site, name, law, self.static_load(site.scope, key)))
            present = [
                name
                for each in parts
                for section in ("states", "parameters", "outputs")
                for name in each.get(section, ())
            ]
            present += ["load_x"] * self.has("load")
            parts += [tolerances.of_unknowns(sensors, present), self._chassis_allowances(site, centres)]
        return merged(*parts)

    def _torques(self, radii: dict[str, float]) -> Parts:
        """The variables that follow from the drive and the brakes, which count as accelerations here."""

        def drive(scope: Scope) -> ca.SX:
            return scope.scalar(self.drive_torque) / (radii["rl"] * scope.scalar(self.mass))

        def braking(scope: Scope) -> ca.SX:
            gain = 2 * (scope.scalar(self.front.brake) + scope.scalar(self.rear.brake))
            return gain * ca.fmax(scope.scalar(self.brake_pressure), 0) / (radii["rl"] * scope.scalar(self.mass))

        # A hill counts against a drive backward only where it clearly wins.
        net = f"car_drive - {GRAVITY} * slope"
        push = f"where({net} > {2 * LEAST_PUSH}, {net}, car_drive + min(car_braking - {GRAVITY} * slope, 0))"
        steps = noise.force_steps("abs(car_drive) + car_braking")
        treads = {name: f"{radius} * {name}_spin_rate" for name, radius in radii.items()}
        return merged(
            {"variables": {"car_drive": drive, "car_braking": braking} | steps},
            direction(push, self.gear, treads, f"{noise.SLIPPING} * car_sliding", braked="(car_braking > 1)"),
        )

    def _chassis_allowances(self, site: Site, centres: dict[str, Floats]) -> Parts:
        scope, laws = site.scope, {key: site.other(getattr(self, key).tyre, TyreLaw) for key in ("front", "rear")}
        deflections = [
            law.loaded(site).static_deflection(scope, self.static_load(scope, key)) for key, law in laws.items()
        ]
        track = float(centres["fl"][1] + centres["rl"][1])
        return merged(
            tolerances.of_chassis(
                max(deflections), scope.number(self.wheelbase), track, has_bumps=self.bumps is not None
            ),
            tolerances.of_mass(site, self.mass, has_payload=self._has_payload(site)),
            tolerances.of_heights(site),
        )

    def _has_payload(self, site: Site) -> bool:
        return self.has("load") and not is_estimated(self.mass, site)

    def check(self, scope: Scope) -> None:
        super().check(scope)
        for value in self.inertia:
            scope.positive(value, "kg m^2", place="inertia")
        if self.front.rack_travel is None or self.rear.rack_travel is not None:
            raise KinobsError("the front axle steers, so it and no other needs 'rack_travel'")

    def static_load(self, scope: Scope, key: str) -> float:
        """On each wheel of an axle."""
        rear_share = scope.number(self.centre[0]) / scope.number(self.wheelbase)
        return scope.number(self.mass) * GRAVITY / 2 * (rear_share if key == "rear" else 1 - rear_share)

    def wheel_height(self, site: Site, key: str) -> float:
        law = site.other(getattr(self, key).tyre, TyreLaw, "tyre").loaded(site)
        return float(law.radii(site.scope)[0]) - law.static_deflection(site.scope, self.static_load(site.scope, key))

    def rolling_radius(self, site: Site, key: str) -> float:
        law, scope = site.other(getattr(self, key).tyre, TyreLaw).loaded(site), site.scope
        deflection = law.static_deflection(scope, self.static_load(scope, key))
        radius = float(law.radii(scope)[0] - law.rolling_deflection(scope, deflection, 0.0))
        return scope.number(getattr(self, key).rolling_factor) * radius

    def _corners(self, site: Site, key: str, ratios: Ratios) -> dict[str, Corner]:
        axle, scope = getattr(self, key), site.scope
        at = scope.number(self.centre[0]) - scope.number(self.wheelbase) * (key == "rear"), self.wheel_height(site, key)
        holders = CHASSIS, CHASSIS if axle.rack_travel is None else "rack"
        sides = {name: side for name, (own, side) in CORNERS.items() if own == key}
        preload = self._preload(scope, key, ratios)
        linkages: list[Linkage] = [placed(name, axle, scope, side, at, holders) for name, side in sides.items()]
        return {
            own.name: Corner(own, other.name, preload, self.drive_torque, self.brake_pressure)
            for own, other in (linkages, linkages[::-1])
        }

    def _wheel(self, name: str, corner: Corner) -> Parts:
        def rolling_factor(scene: Scene) -> ca.SX:
            own = scene.scalar(corner.linkage.axle.rolling_factor)
            return own * (1 + scene.radius_error) if self.has("rolling_radius") else own

        keys: Parts = {"friction": "car_friction", "road": self.road, "slip_error": self.slip_error(CORNERS[name][0])}
        keys["rolling_factor"] = rolling_factor
        if self.bumps is None:
            return corner.parts(**keys)
        bump = f"{name}_bump"
        state = State(rate=f"{bump}_rise - {BUMP_FADING} * {bump}", std=0.003, noise=self.bumps, unit="m")
        own = {"states": {bump: state}, "variables": {f"{bump}_rise": 0.0}}
        return merged(corner.parts(ground=bump, **keys), own)

    def _preload(self, scope: Scope, key: str, ratios: Ratios) -> Value:
        """A number, so that a heavier car sits lower."""
        axle: Axle = getattr(self, key)
        if axle.spring.preload is not None or axle.spring.free_length is not None:
            return axle.spring.preload or 0.0
        if ratios.compression < 0.05:
            raise KinobsError("it must shorten as the wheel rises, to carry the car", "spring.points")
        return (self.static_load(scope, key) - GRAVITY * float(_unsprung(scope, axle))) / ratios.compression

    def _rack(self, scope: Scope, key: str, ratios: Ratios) -> Parts:
        if (travel := getattr(self, key).rack_travel) is None:
            return {}
        reach = scope.number(travel)

        def position(scene: Scope) -> ca.SX:
            wanted = scene.scalar(self.steering, "rad") / (scene.scalar(self.steering_ratio) * ratios.steer)
            return ca.fmin(ca.fmax(wanted, -OVERRUN * reach), OVERRUN * reach)

        motion = Held(held=position)
        joint = Prismatic(bodies=(CHASSIS, "rack"), at="centre", axis="y", range=(-reach, reach), motion=motion)
        return {"bodies": {"rack": Body(mass=0.0)}, "joints": {"rack": joint}}

    def _chassis(self, site: Site, centres: dict[str, Floats]) -> Parts:
        """The chassis has what the corners leave of the car's mass, and of its moment."""
        scope = site.scope
        unsprung = {name: float(_unsprung(scope, getattr(self, key))) for name, (key, _) in CORNERS.items()}
        whole, height = scope.number(self.mass), scope.number(self.centre[1])
        if (sprung := whole - sum(unsprung.values())) <= 0:
            raise KinobsError(f"must be more than that of the wheels and uprights, {whole - sprung:g} kg", "mass")
        own_centre = (
            whole * np.array([0, 0, height]) - sum(unsprung[name] * centres[name] for name in CORNERS)
        ) / sprung

        load = {}
        if self.has("load"):
            load["load_x"] = Parameter(value="0 m", estimate=True, std=LOAD_X, noise=1e-4, save=False, learn_while=1)
        if self._has_payload(site):
            load["payload"] = Parameter(value="0 kg", estimate=True, std=whole / 10, noise=0.1, save=False)

        masses = {
            "chassis_gross_mass": self.mass,
            "chassis_unsprung_mass": lambda scene: 2 * (_unsprung(scene, self.front) + _unsprung(scene, self.rear)),
        }
        # It is text, so that a mass which is estimated or has a tolerance is seen to need no default tolerance.
        mass = "chassis_gross_mass" + " + payload" * ("payload" in load) + " - chassis_unsprung_mass"

        def centre(scene: Scope) -> ca.SX:
            return own_centre + stack([scene.load_x if load else 0, 0, 0])

        names = ["chassis_x", "chassis_y", "chassis_z", "yaw", "chassis_pitch", "chassis_roll"]
        joint = Free(bodies=(GROUND, CHASSIS), at=own_centre, angles="zyx", heading_speeds=True, names=names)
        own = {
            "parameters": load | masses,
            "points": {"centre": (0.0, 0.0, height)},
            "bodies": {CHASSIS: Body(mass=mass, centre=centre, inertia=self.inertia)},
            "joints": {CHASSIS: joint},
            "outputs": {
                "roll": Output(value=f"asin(local({CHASSIS}, up).y)", unit="rad"),
                "pitch": Output(value=f"-asin(local({CHASSIS}, up).x)", unit="rad"),
            },
        }
        return merged(self.body_parts("centre", "road_turning"), own)


def _unsprung(scope: Scope, axle: Axle) -> Expression:
    return scope.scalar(axle.upright_mass) + scope.scalar(axle.wheel_mass)


def _road_turning(centres: dict[str, Floats], scene: Scene) -> ca.SX:
    """What fades of the bumps' tilt goes into slope and bank, so the model's plane turns to follow the road."""
    places = np.array([[*centre[:2], 1] for centre in centres.values()])
    heights = stack(scene.lookup(f"{name}_bump") for name in centres)
    slope, bank, _ = (BUMP_FADING * np.linalg.pinv(places).round(9) @ heights).nonzeros()
    return stack([bank, -slope, 0])


def _observer_defaults(radii: dict[str, float]) -> Parts:
    """The chassis starts near its rest on the springs, at the speed that the first sample of a wheel tells."""
    stds = {"chassis_z": 0.01, "chassis_pitch": 0.01, "chassis_roll": 0.01, "chassis_x_speed": 0.3, "yaw_rate": 0.3}
    stds |= {"chassis_y_speed": 0.1, "chassis_z_rate": 0.05, "chassis_pitch_rate": 0.05, "chassis_roll_rate": 0.05}
    for name in CORNERS:
        stds |= {f"{name}_travel": 0.01, f"{name}_travel_rate": 0.1, f"{name}_spin_rate": 1.0}
    travels = tuple(f"{name}_travel" for name in CORNERS)
    ties = {f"{name}_spin_rate": ("chassis_x_speed", radius) for name, radius in radii.items()}
    return {"observer": {"coordinates": travels, "initial_std": stds, "initial_ties": ties}}


@contextmanager
def _within(key: str) -> Iterator[None]:
    try:
        yield
    except KinobsError as error:
        if not error.place.startswith(("assemblies.", "parameters.")):
            error.place = f"{key}.{error.place}".rstrip(".")
        raise
