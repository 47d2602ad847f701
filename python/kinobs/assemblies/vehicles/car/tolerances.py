"""How real cars differ from the model, and what that adds to their deviations.

Their process noise is chosen for the sideslip, and white noise cannot stand for errors that last. The figures that
follow from no tolerance are the errors on machines that `assess` drew.
"""

from collections.abc import Collection, Mapping

from kinobs.assemblies.base import Parts, Site
from kinobs.assemblies.tyres.law import TyreLaw
from kinobs.assemblies.tyres.tmeasy import TMeasy
from kinobs.assemblies.vehicles.car.body import CORNERS, GRAVITY
from kinobs.assemblies.vehicles.sensors import Inertial, declared_sensors
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.expressions import names_in
from kinobs_codegen.model.model import GivenAllowance
from kinobs_codegen.model.sensors import Encoder, Gyro
from kinobs_codegen.tolerances.defaults import BY_KEY, FORCE_LAW, UNMODELLED

LAW_FACTOR, DRIVELINE_FACTOR = f"1 ± {100 * FORCE_LAW * 3**0.5:.0f} %", "1 ± 10 %"
PEAK_LOAD = 1.25
"""Of the static load: a tyre carries so much in an ordinary bend or stop."""
MASS = 0.015
"""Of the whole: the unmodelled forces and the upright accelerometer's bias each pass for about 1 %."""
SPEED = GivenAllowance(floor=0.06, share=0.007)
"""The wheel speeds' biases, and the gains of those sensors and of the accelerometer that tells the radius."""
SIDESLIP = GivenAllowance(floor=0.0008, share=0.04)
"""The rear axle's toe; and in a slow, tight turn the steering and the tyres, which the IMU can hardly check."""
SIDE_SPEED = SIDESLIP.but(floor=0.02)
"""The same, at 25 m/s."""
TILT = 2 * UNMODELLED
"""A force that the model lacks passes for gravity along the road, and so do the tyres' differences."""
GYRO_BIAS, ACCELEROMETER_BIAS = 0.0015, 0.2
BY_UNKNOWN = {"imu_roll": 0.022, "radius_error": 0.016, "load_x": 0.03, "load_y": 0.008, "road_friction": 0.1}
TYRE_FACTOR, DEFLECTION = 0.2, 0.0013
FORCES = {"x": 0.02, "y": 0.02, "z": 0.04}
"""Of the static load. The filter is sure that a wheel which it takes to be in the air has no force."""
PLANAR_SPEED, PLANAR_SIDESLIP = GivenAllowance(floor=0.06, share=0.008), GivenAllowance(floor=0.004, share=0.05)
"""The accelerometers tell the rolling radius no better than their gains are known, and a bank can pass for ice."""
PLANAR_FORCES, PLANAR_SHARE = {"x": 0.04, "y": 0.08, "z": 0.06}, 0.15
"""Of the static load, and of a horizontal force. The plane has no bumps, rolling resistance or steering geometry."""


def factors() -> Parts:
    """Only the truth has their tolerances.

    Default ones would scale a tyre's force apart from its torque, and let a brake give more than holds its wheel.
    """
    bounds = {f"{name}_{part}_factor": LAW_FACTOR for name in CORNERS for part in ("tyre", "brake")}
    bounds["driveline_factor"] = DRIVELINE_FACTOR
    return {"parameters": dict.fromkeys(bounds, 1.0), "simulation": {"parameters": bounds}}


def of_chassis(deflection: float, wheelbase: float, track: float, *, has_bumps: bool) -> Parts:
    """Each of the four tyres is pressed in by a share more or less than the model says. `deflection` is static."""
    height = PEAK_LOAD * FORCE_LAW * deflection
    pose = {"chassis_z": height / 2, "chassis_pitch": height / wheelbase, "chassis_roll": height / track}
    pose |= {f"{name}_bump": height / 2 for name in CORNERS if has_bumps}
    tilts = dict.fromkeys(("slope", "bank", "pitch", "roll"), TILT)
    motion = {"speed": SPEED, "chassis_x_speed": SPEED, "sideslip": SIDESLIP, "chassis_y_speed": SIDE_SPEED}
    return _allowances({**pose, **tilts, **motion})


def of_planar_car(mass: float, *, has_friction: bool) -> Parts:
    found: dict[str, Value | GivenAllowance] = dict.fromkeys(("slope", "bank"), TILT)
    found |= {"speed": PLANAR_SPEED, "chassis_x_speed": PLANAR_SPEED, "sideslip": PLANAR_SIDESLIP}
    for axis, floor in PLANAR_FORCES.items():
        force = GivenAllowance(floor=floor * mass * GRAVITY / 4, share=PLANAR_SHARE * (axis != "z"))
        found |= {f"{name}_f{axis}": force for name in CORNERS}
    return _allowances(found | ({"road_friction": BY_UNKNOWN["road_friction"]} if has_friction else {}))


def of_mass(site: Site, mass: Value, *, has_payload: bool) -> Parts:
    """Four springs weigh what it differs by from the mass for which they are preloaded."""
    scope = site.scope
    drawn = {
        name: scope.number(name) for name in _parameters_in(mass, site) if name == mass or scope.unit_of(name) == "kg"
    }
    weighed = GivenAllowance(floor=MASS * scope.number(mass), share=BY_KEY["stiffness"] / 2)
    drawn |= {"payload": 0.0} if has_payload else {}
    return _allowances({name: weighed.but(about=value) for name, value in drawn.items()})


def of_unknowns(sensors: Mapping[str, Inertial], present: Collection[str]) -> Parts:
    """`present` are the car's own states and outputs. These take up the errors that have no state of their own."""
    biases = {
        f"{name}_bias": GYRO_BIAS if isinstance(sensor, Gyro) else ACCELEROMETER_BIAS
        for name, sensor in sensors.items()
        if sensor.bias or f"{name}_bias" in present
    }
    return _allowances(biases | {name: floor for name, floor in BY_UNKNOWN.items() if name in present})


def of_heights(site: Site) -> Parts:
    """An encoder's zero is by default as uncertain as one of its samples."""
    travels = [f"{name}_travel" for name in CORNERS]
    encoders = [each for _, each in declared_sensors(site) if isinstance(each, Encoder) and each.joint in travels]
    return _allowances({each.joint: each.noise for each in encoders if each.noise})


def of_tyre(site: Site, name: str, law: TyreLaw, load: float) -> Parts:
    found: dict[str, Value | GivenAllowance] = {f"{name}_f{axis}": share * load for axis, share in FORCES.items()}
    if isinstance(law, TMeasy):
        found[f"{name}_deflection_y"] = GivenAllowance(floor=DEFLECTION, share=FORCE_LAW)
        keys = law.radius_sensitivity, law.slope_factor
        found |= {each: TYRE_FACTOR for key in keys for each in _parameters_in(key, site) if each == key}
    return _allowances(found)


def _parameters_in(value: Value, site: Site) -> set[str]:
    """An allowance for one that is not estimated has no effect."""
    return names_in(value) & site.scope.model.parameters.keys() if isinstance(value, str) else set()


def _allowances(given: Mapping[str, Value | GivenAllowance]) -> Parts:
    return {"observer": {"allowances": dict(sorted(given.items()))}}
