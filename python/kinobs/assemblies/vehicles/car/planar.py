"""A two-track car that stays in the road's plane, and needs no more than a brochure tells."""

from functools import partial
from typing import Literal

import casadi as ca

from kinobs.assemblies.base import Parts, Site, merged
from kinobs.assemblies.roads.road import Road
from kinobs.assemblies.tyres.characteristic import NO_SLIP, Characteristic
from kinobs.assemblies.vehicles.car import planar_noise as noise
from kinobs.assemblies.vehicles.car import tolerances
from kinobs.assemblies.vehicles.car.body import CHASSIS, CORNERS, GRAVITY, CarBody
from kinobs.assemblies.vehicles.car.direction import AT_REST, direction, outrun
from kinobs.assemblies.vehicles.car.inertial import accelerometer_noise, inertial_errors
from kinobs.assemblies.vehicles.car.unknowns import chosen, gauss_markov, is_tuned_by_hand, process_noise
from kinobs.assemblies.vehicles.sensors import inertial_sensors
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import GROUND, Part, Value
from kinobs_codegen.model.forces import Load
from kinobs_codegen.model.geometry import Body
from kinobs_codegen.model.joints import Planar
from kinobs_codegen.model.model import Output, Parameter, State
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Expression, stack

CARCASS_LAG = 0.01
"""In seconds: the tyre's damping over its stiffness. It damps the car at rest, and bounds the lag's rate at speed."""
SLIP_STIFFNESS = 20.0
"""Longitudinal force over static load, for each unit of slip."""
LEAST = 0.05
"""The share of its load, friction or stiffness that a tyre keeps, whatever the estimate."""
USED_GRIP = 0.9
"""The share of a tyre's grip that a simulated driver's anti-lock brakes and traction control allow."""
UNKNOWN_SLIP = 1.5
"""In m/s: how much more than its law says a driven or braked tread may slide, and at times far more."""
SLIP_ERROR_TIME = 0.15
"""In seconds: how long an unknown slip lasts."""
LASTING_SLIP = 0.6
"""In m/s: the slip that lasts twice as long."""
SLIPPING = 100.0
"""The factor on the wheel speeds' model noise while braked wheels slip."""
SLIP_ONSET = 0.08
"""The longitudinal force over the load at which the unknown slip reaches half its size."""
SIDEWAYS, SIDEWAYS_SLIP = 0.55, 10.0
"""The tangent of the slip angle at which a wheel hardly follows the road, and the unknown slips that this adds."""
SLIP_GROWTH = 1.0
"""The share of its own size that an unknown slip adds to its deviation."""
FREE_ROLLING = 0.03
"""The share of the unknown slip that a tyre has without any longitudinal force."""
LEAST_SPEED = 5.0
"""In m/s. The slip ratio is taken against no less than this."""
SLIDING, SLIDING_TIME = 0.12, 0.05
"""The slip ratio from which a tyre's force tells the friction, and the seconds that this takes."""
PUSH = f"thrust - {GRAVITY} * slope"
LOAD_SHIFT = 0.05
"""The deviation of how far a load moves the centre of mass forward or back, as a share of the wheelbase."""
STANDING = 0.5
"""In m/s. Below this a load no longer moves the axles, or at rest the gyro's noise would seem to tell where it is."""


class PlanarAxle(Part):
    cornering_stiffness: Value
    """Of both tyres together, at their static load."""
    grip: Value = 1.0
    """The peak lateral force over the load."""
    peak_reach: Value = 3.0
    """The slip at the peak, over that at which the initial slope would reach it. Two or more."""


class PlanarCar(CarBody):
    """It has no torques: the state `thrust` is the tyres' longitudinal force over the mass, which sensors must tell."""

    type: Literal["planar_car"] = "planar_car"
    yaw_inertia: Value
    track: Value
    front: PlanarAxle
    rear: PlanarAxle
    front_drive_share: Value = 0.0
    front_brake_share: Value = 0.65
    front_roll_share: Value = 0.55
    load_sensitivity: Value = 0.1
    relaxation_length: Value = 0.5
    roll_lag: Value = 0.1

    def parts(self, site: Site) -> Parts:
        self.check(site.scope)
        return self.settled(site)._parts(site)

    def _parts(self, site: Site) -> Parts:
        names = ["chassis_x", "chassis_y", "yaw"]
        own = {
            "points": {"centre": (0.0, 0.0, 0.0)},
            "bodies": {CHASSIS: Body(mass=self.mass, centre="centre", inertia=self.yaw_inertia)},
            "joints": {CHASSIS: Planar(bodies=(GROUND, CHASSIS), at="centre", heading_speeds=True, names=names)},
            "states": {
                "thrust": State(unit="m/s^2", std=2.0, noise=3.0),
                "cornering": State(rate=self._cornering_rate, unit="m/s^2", std=2.0),
                **{f"{key}_slip": State(rate=partial(self._slip_rate, key), std=0.01) for key in ("front", "rear")},
            },
            "variables": {"wheel_angle": lambda scene: scene.scalar(self.steering) / scene.scalar(self.steering_ratio)},
            "forces": {"tyres": Load(body=CHASSIS, force=self._force, torque=self._torque, axes=CHASSIS)},
            "observer": {"initial_std": {"chassis_x_speed": 20.0, "chassis_y_speed": 0.2, "yaw_rate": 0.3}},
        }
        return merged(
            self.body_parts("centre", self._turning),
            own,
            *map(self._wheel, CORNERS),
            {"variables": noise.FORCE_STEPS | {"car_skids": noise.SKIDS}},
            self._direction(),
            self._unknowns(site),
            self._truth(site),
        )

    def most_thrust(self, scene: Scene, way: int) -> ca.SX:
        """Forward for a `way` of 1, and backward for -1: the thrust at which the first wheel nears its grip."""
        shares, limits = self.front_drive_share if way > 0 else self.front_brake_share, []
        transfer = way * scene.scalar(self.centre[1]) / scene.scalar(self.wheelbase)
        for name, (key, _) in CORNERS.items():
            grip, load = (
                USED_GRIP * self._grip(name, scene),
                2 * self._resting_load(scene, key) / scene.scalar(self.mass),
            )
            needed = _share(scene, shares, key) + grip * transfer * (1 if key == "front" else -1)
            limits.append(grip * load / ca.fmax(needed, NO_SLIP))
        return ca.mmin(stack(limits))

    def check(self, scope: Scope) -> None:
        super().check(scope)
        for key, unit in {"yaw_inertia": "kg m^2", "track": "m", "relaxation_length": "m", "roll_lag": "s"}.items():
            scope.positive(getattr(self, key), unit, place=key)
        for key in ("front_drive_share", "front_brake_share", "front_roll_share", "load_sensitivity"):
            scope.positive(getattr(self, key), place=key, or_zero=True)
            if not scope.is_below(getattr(self, key), 1.0, or_equal=True):
                raise KinobsError("must lie between 0 and 1", key)
        for key in ("front", "rear"):
            axle = getattr(self, key)
            scope.positive(axle.cornering_stiffness, "N/rad", place=f"{key}.cornering_stiffness")
            scope.positive(axle.grip, place=f"{key}.grip")
            if not scope.is_below(2.0, axle.peak_reach, place=f"{key}.peak_reach", or_equal=True):
                raise KinobsError("must be 2 or more", f"{key}.peak_reach")

    def _wheel(self, name: str) -> Parts:
        """NAME_rolling is the speed of the wheel's tread, as its sensor tells it."""
        laws = {"x": self._longitudinal, "y": self._lateral, "z": self._load}
        return {
            "variables": {f"{name}_rolling": partial(self._rolling, name), f"{name}_road_friction": 1.0},
            "outputs": {f"{name}_f{axis}": Output(value=partial(law, name), unit="N") for axis, law in laws.items()},
        }

    def _unknowns(self, site: Site) -> Parts:
        pull: Value = self._sliding_friction if self.has("wheel_slip") else 0.0
        parts = [self.tyre_unknowns(noise.SLIPS, noise.FRICTION, PUSH, pull=pull)]
        if self.has("load"):
            std = LOAD_SHIFT * site.scope.number(self.wheelbase)
            shift = Parameter(value="0 m", estimate=True, std=std, noise=1e-4, save=False)
            parts.append({"parameters": {"load_x": shift}})
        for name in CORNERS if self.has("wheel_slip") else ():
            error = f"{name}_slip_error"
            state = gauss_markov(error, UNKNOWN_SLIP, "m/s", SLIP_ERROR_TIME)
            state = state.but(std=FREE_ROLLING * UNKNOWN_SLIP, rate=partial(self._slip_fading, name))
            parts += [{"states": {error: state}}, process_noise({}, {error: partial(self._slip_doubt, name)})]
        if self.has("road"):
            parts.append({"states": {"nose_rise": noise.NOSE_RISE}})
            parts.append(process_noise({}, {"nose_rise": noise.NOSE_RISE_FACTOR}))
        if self.has("imu") or self.has("road"):
            sensors = inertial_sensors(site, CHASSIS)
            parts.append(inertial_errors(site, sensors, "z" if self.has("imu") else None, self._turning))
        if chosen(self.unknowns, site) and not is_tuned_by_hand(site):  # this noise leaves much to the unknowns
            parts.append(noise.of_chassis())
            parts.append(accelerometer_noise(site, inertial_sensors(site, CHASSIS), noise.ACCELEROMETERS))
            parts.append(tolerances.of_planar_car(site.scope.number(self.mass), has_friction=self.has("friction")))
        return merged(*parts)

    def _turning(self, scene: Scene) -> ca.SX:
        return stack([0, -scene.nose_rise if self.has("road") else 0, 0])

    def _truth(self, site: Site) -> Parts:
        if not self.road:
            return {}
        road = site.other(self.road, Road, "road").laid(site, self.road)
        if not road.is_plane:
            raise KinobsError("a planar car needs a plane, so leave out 'roughness', 'opencrg' and 'points'", "road")
        slope, bank = (road.up[:2] / road.up[2]).tolist()
        tilts = {"slope": f"{slope} * cos(yaw) + {bank} * sin(yaw)", "bank": f"{bank} * cos(yaw) - {slope} * sin(yaw)"}
        frictions = (road.friction_under(name, partial(self._position, name)) for name in CORNERS)
        return merged({"simulation": {"signals": tilts}}, *frictions)

    def _position(self, name: str, scene: Scene) -> ca.SX:
        key, side = CORNERS[name]
        arm = _turned(self._ahead(scene, key), side * scene.scalar(self.track) / 2, scene.yaw)
        return scene.position(CHASSIS, "centre") + stack([arm, 0])

    def _grip(self, name: str, scene: Scene) -> ca.SX:
        friction = scene.car_friction * scene.lookup(f"{name}_road_friction")
        return ca.fmax(friction * scene.scalar(getattr(self, CORNERS[name][0]).grip), LEAST)

    def _ahead(self, scene: Scene, key: str) -> ca.SX:
        """The chassis's origin stays at the centre of mass, so a load moves the axles."""
        shift = self._load_shift(scene) * scene.speed**2 / (scene.speed**2 + STANDING**2)
        return scene.scalar(self.centre[0]) - shift - scene.scalar(self.wheelbase) * (key == "rear")

    def _load_shift(self, scene: Scene) -> Expression:
        return scene.load_x if self.has("load") else 0.0

    def _static_load(self, scene: Scene, key: str) -> ca.SX:
        """With the centre of mass as given. The axle's data are for this load."""
        rear_share = scene.scalar(self.centre[0]) / scene.scalar(self.wheelbase)
        return scene.scalar(self.mass) * GRAVITY / 2 * (1 - rear_share if key == "front" else rear_share)

    def _resting_load(self, scene: Scene, key: str) -> ca.SX:
        moved = scene.scalar(self.mass) * GRAVITY / 2 * self._load_shift(scene) / scene.scalar(self.wheelbase)
        return self._static_load(scene, key) + (moved if key == "front" else -moved)

    def _velocity(self, scene: Scene, key: str, side: int) -> ca.SX:
        """In the wheel's axes."""
        along = scene.speed - side * scene.scalar(self.track) / 2 * scene.yaw_rate
        across = scene.chassis_velocity[1] + self._ahead(scene, key) * scene.yaw_rate
        return _turned(along, across, -scene.wheel_angle * (key == "front"))

    def _slip_rate(self, key: str, scene: Scene) -> ca.SX:
        along, across = self._velocity(scene, key, 0).nonzeros()
        across -= scene.scalar(self.slip_error(key)) * along
        length = scene.scalar(self.relaxation_length) + CARCASS_LAG * ca.fabs(along)
        return -(across + ca.fabs(along) * scene.lookup(f"{key}_slip")) / length

    def _cornering_rate(self, scene: Scene) -> ca.SX:
        """Load moves across as the body rolls, which lags behind the lateral force."""
        return (self._force(scene)[1] / scene.scalar(self.mass) - scene.cornering) / scene.scalar(self.roll_lag)

    def _load(self, name: str, scene: Scene) -> ca.SX:
        key, side = CORNERS[name]
        moment, static = scene.scalar(self.mass) * scene.scalar(self.centre[1]), self._static_load(scene, key)
        pitching = moment * scene.thrust / (2 * scene.scalar(self.wheelbase)) * (-1 if key == "front" else 1)
        rolling = moment * scene.cornering / scene.scalar(self.track) * _share(scene, self.front_roll_share, key)
        return ca.fmax(self._resting_load(scene, key) + pitching - side * rolling, LEAST * static)

    def _longitudinal(self, name: str, scene: Scene) -> ca.SX:
        drive, brake = (
            _share(scene, each, CORNERS[name][0]) for each in (self.front_drive_share, self.front_brake_share)
        )
        is_reversing = scene.chassis_x_speed + ca.fabs(scene.chassis_y_speed) < -AT_REST  # and not spinning
        ahead, back = ca.if_else(is_reversing, brake, drive), ca.if_else(is_reversing, drive, brake)
        return scene.scalar(self.mass) / 2 * (ahead * ca.fmax(scene.thrust, 0) + back * ca.fmin(scene.thrust, 0))

    def _lateral(self, name: str, scene: Scene) -> ca.SX:
        """TMeasy's rise to a peak, which shrinks by the axle's share of the friction circle that thrust takes."""
        key = CORNERS[name][0]
        axle, static = getattr(self, key), self._static_load(scene, key)
        load = scene.lookup(f"{name}_fz") / static
        load *= ca.fmax(1 - scene.scalar(self.load_sensitivity) * (load - 1), LEAST)
        grip = self._grip(name, scene)
        mean_load = sum(scene.lookup(f"{other}_fz") for other, (own, _) in CORNERS.items() if own == key) / 2
        peak = grip * ca.sqrt(ca.fmax(1 - (scene.lookup(f"{name}_fx") / (grip * mean_load)) ** 2, LEAST))
        slope = ca.fmax(scene.scalar(axle.cornering_stiffness) / (2 * static), LEAST)
        peak_slip = scene.scalar(axle.peak_reach) * peak / slope
        slip = scene.lookup(f"{key}_slip") + CARCASS_LAG * self._slip_rate(key, scene)
        curve = Characteristic(slope, peak_slip, peak, peak_slip, peak)
        ratio = self._excess_slip(name, scene) / ca.fmax(ca.fabs(scene.speed), LEAST_SPEED)
        return static * load * slip * curve.force_per_slip(ca.sqrt(slip**2 + NO_SLIP**2 + ratio**2))

    def _pull(self, name: str, scene: Scene) -> ca.SX:
        return self._longitudinal(name, scene) / self._static_load(scene, CORNERS[name][0])

    def _excess_slip(self, name: str, scene: Scene) -> Expression:
        return scene.lookup(f"{name}_slip_error") if self.has("wheel_slip") else 0.0

    def _direction(self) -> Parts:
        slips = {name: f"{name}_slip_error" if self.has("wheel_slip") else "0" for name in CORNERS}
        total = " + ".join(f"abs({slip})" for slip in slips.values())
        treads = {name: f"chassis_x_speed + {slip}" for name, slip in slips.items()}
        slipping = f"{SLIPPING} * clip(-thrust - 0.5, 0, 1) * min({total}, 1)"
        mistaken = {"variables": {"car_is_outrun": outrun("thrust", treads.values())}}
        return merged(mistaken, direction(PUSH, self.gear, treads, slipping, "car_is_outrun"))

    def _slip_fading(self, name: str, scene: Scene) -> ca.SX:
        """A slip that the drive or the brake explains can last, as under ABS, and must not drag the speed along."""
        slip, pull = self._excess_slip(name, scene), self._pull(name, scene)
        explained = ca.fmax(slip * ca.fmin(ca.fmax(pull / SLIP_ONSET, -1), 1), 0)
        return -slip / (SLIP_ERROR_TIME * (1 + explained / LASTING_SLIP))

    def _slip_doubt(self, name: str, scene: Scene) -> ca.SX:
        """Only a wheel that is driven, braked or sliding sideways can slip, so the others keep telling the speed."""
        square, slip = self._pull(name, scene) ** 2, ca.fabs(self._excess_slip(name, scene)) / UNKNOWN_SLIP
        sideways = (scene.lookup(f"{CORNERS[name][0]}_slip") / SIDEWAYS) ** 4
        share = FREE_ROLLING + square / (square + SLIP_ONSET**2) + SIDEWAYS_SLIP * sideways / (1 + sideways)
        return share + scene.scalar(SLIP_GROWTH) * (share + 0.3) * ca.fmin(slip, 20)

    def _sliding_friction(self, scene: Scene) -> ca.SX:
        """What wheels that lock or spin add to the rate of `friction_error`: they use all the grip that there is."""
        weight, force, grip = ca.SX(0), ca.SX(0), ca.SX(0)
        for name in CORNERS:
            slip = self._excess_slip(name, scene) / (SLIDING * ca.fmax(ca.fabs(scene.speed), LEAST_SPEED))
            pull = self._pull(name, scene) / SLIP_ONSET
            own = slip**4 / (1 + slip**4) * pull**4 / (1 + pull**4)
            fx, fy, fz = (scene.lookup(f"{name}_f{axis}") for axis in "xyz")
            weight, force = weight + own, force + own * (fx**2 + fy**2) / fz**2
            grip += own * self._grip(name, scene) ** 2
        return weight / 4 * ca.log((force + NO_SLIP) / (grip + NO_SLIP)) / SLIDING_TIME

    def _rolling(self, name: str, scene: Scene) -> ca.SX:
        along = self._velocity(scene, *CORNERS[name])[0]
        tread = along + ca.fabs(along) * self._pull(name, scene) / SLIP_STIFFNESS + self._excess_slip(name, scene)
        return tread / (1 + scene.radius_error) if self.has("rolling_radius") else tread

    def _force(self, scene: Scene) -> ca.SX:
        return stack([sum(_on_chassis(scene, name) for name in CORNERS), 0])

    def _torque(self, scene: Scene) -> ca.SX:
        moment = ca.SX(0)
        for name, (key, side) in CORNERS.items():
            along, across = _on_chassis(scene, name).nonzeros()
            moment += self._ahead(scene, key) * across - side * scene.scalar(self.track) / 2 * along
        return stack([0, 0, moment])


def _share(scene: Scene, front_share: Value, key: str) -> ca.SX:
    return scene.scalar(front_share) if key == "front" else 1 - scene.scalar(front_share)


def _turned(x: Expression, y: Expression, angle: Expression) -> ca.SX:
    return stack([ca.cos(angle) * x - ca.sin(angle) * y, ca.sin(angle) * x + ca.cos(angle) * y])


def _on_chassis(scene: Scene, name: str) -> ca.SX:
    angle = scene.wheel_angle * (CORNERS[name][0] == "front")
    return _turned(scene.lookup(f"{name}_fx"), scene.lookup(f"{name}_fy"), angle)
