"""The process noise of the car with 14 degrees of freedom, in SI units per √s."""

import casadi as ca

from kinobs.assemblies.base import Parts, merged
from kinobs.assemblies.tyres.law import TyreLaw
from kinobs.assemblies.tyres.tmeasy import TMeasy
from kinobs.assemblies.vehicles.car.axle import Axle
from kinobs.assemblies.vehicles.car.body import CORNERS
from kinobs.assemblies.vehicles.car.tyre_errors import FrictionNoise, SlipNoise
from kinobs.assemblies.vehicles.car.unknowns import CORNERING, process_noise
from kinobs_codegen.model.base import Value
from kinobs_codegen.physics.scope import Scope

SLIPS = SlipNoise(noise=0.0005, time=3.0, at_limit=5.5, growth=0.48)
FRICTION = FrictionNoise(noise=3.5, idle=0.025, growth=0.55, time=0.011, fall=0.11, in_a_skid=1.0)
CHASSIS = {"chassis_x_speed": 0.006, "chassis_y_speed": 0.0055, "chassis_z_rate": 0.04}
CHASSIS |= {"yaw_rate": 0.028, "chassis_pitch_rate": 0.06, "chassis_roll_rate": 0.3}
"""An accelerometer does not feel the noise on a speed, so that stays small."""
TILT, TILT_WITHOUT_BUMPS = 0.0004, 0.005
STEEP = 0.1
"""The first deviation of the slope. With less, a car that wakes on a steep hill would seem to creep."""
IN_BENDS = {"chassis_x": 0.0, "chassis_y": 1.5, "bank": 2.0, "slope": 2.0}
"""What one g of lateral acceleration adds to a noise, as a share of it."""
LOST = "500 * clip(-2.1 - friction_error, 0, 0.3)"
"""What it gains where hardly any friction is left. A filter that has lost the speed believes that, and slides on."""
SKIDS = "1 - 1 / (1 + (chassis_y_speed / (abs(chassis_x_speed) / 4 + 1.5))^4)"
"""From 0 to 1. It is a half at about 20° of sideslip."""
IN_A_SKID = 50.0
"""What the yaw rate's noise gains. The moment of sliding tyres is poorly known, and must not seem to tell the speed."""
WHILE_SLIDING = {"yaw": 35.0, "x": 2.0, "y": 100.0}
"""What that noise and the carcass's gain while wheels lock or spin."""
TRAVEL, SPIN = 0.15, 9.0
CARCASS = {"x": 0.07, "y": 0.0007}
CARCASS_GAINS = {"xx": 100.0, "xy": 90.0, "yx": 50.0, "yy": 210.0}
"""Per metre of deflection along the second axis, what the noise along the first gains: a force is known to a share."""
DRIVE_ERROR, BRAKE_ERROR = 0.06, 0.08
"""Noise on a wheel's torque, as a share of that torque."""
ACCELEROMETERS = (0.035, 0.024, 0.032)
"""In m/s²/√Hz along x, y and z: the vibration of the parts that the model takes as rigid. With less, a
sudden loss of grip would pass for a fault of the accelerometer."""
ON_THE_ROAD = 1.15
"""The first bump over the first travel, so that a loaded car does not start with its wheels in the air."""
SLIDING = 0.6
"""The sum of the wheels' slips that counts as much as a fall of friction by a factor of e."""
SLIPPING = 15.0
"""The factor on the wheel speeds' model noise from there on."""

_PACE = "sqrt(0.1 + abs(chassis_x_speed) / 20)"
"""What comes from the road grows with the distance, and is as given at 18 m/s."""


def of_chassis(*, has_bumps: bool, has_friction: bool) -> Parts:
    tilts = dict.fromkeys(("slope", "bank"), TILT if has_bumps else TILT_WITHOUT_BUMPS)
    lost = LOST if has_friction else "0"
    factors = {name: f"1 + {gain} * {CORNERING} + {lost}" for name, gain in IN_BENDS.items()}
    factors["yaw"] = f"1 + {IN_A_SKID} * car_skids + {WHILE_SLIDING['yaw']} * car_sliding"
    parts = merged(process_noise(CHASSIS | tilts, factors), {"observer": {"initial_std": {"slope": STEEP}}})
    if not has_bumps:
        return parts
    bumps = [f"{name}_bump" for name in CORNERS]
    # The road's plane is chosen to suit the chassis, so what is unknown of the first pose lies in the bumps.
    stds = {"chassis_z": 0.004, "chassis_pitch": 0.0004, "chassis_roll": 0.0007} | dict.fromkeys(bumps, 0.006)
    ties = {f"{name}_travel": (f"{name}_bump", ON_THE_ROAD) for name in CORNERS}
    start = {"observer": {"initial_std": stds, "initial_ties": ties}}
    return merged(parts, process_noise({}, dict.fromkeys(bumps, _PACE)), start)


def force_steps(demand: str) -> dict[str, str]:
    """The factors on `ACCELEROMETERS`. The tyres' force can vanish on ice.

    With more, an IMU at 100 Hz would no longer carry the speed through a stop with anti-lock brakes.
    """
    return {
        "ax_noise_factor": f"hypot(1, min({demand}, 10) / 8)",
        "ay_noise_factor": "hypot(1, (car_cornering / 0.52)^2)",
    }


def of_corner(name: str, axle: Axle, law: TyreLaw, drive_torque: Value, brake_pressure: Value) -> Parts:
    def spin_factor(scene: Scope) -> ca.SX:
        drive = DRIVE_ERROR * scene.scalar(axle.drive_share) / 2 * ca.fabs(scene.scalar(drive_torque))
        brake = BRAKE_ERROR * scene.scalar(axle.brake) * ca.fmax(scene.scalar(brake_pressure), 0)
        return 1 + (drive + brake) / (SPIN * scene.scalar(axle.wheel_inertia[0]))

    noises = {f"{name}_travel_rate": TRAVEL, f"{name}_spin_rate": SPIN}
    factors: dict[str, Value] = {f"{name}_spin": spin_factor}
    for axis in "xy" if isinstance(law, TMeasy) else ():
        loads = ", ".join(f"{CARCASS_GAINS[axis + other]} * {name}_deflection_{other}" for other in "xy")
        noises[f"{name}_deflection_{axis}"] = CARCASS[axis]
        factors[f"{name}_deflection_{axis}"] = f"{_PACE} * (1 + hypot({loads})) + {WHILE_SLIDING[axis]} * car_sliding"
    return process_noise(noises, factors)


def sliding(radii: dict[str, float]) -> str:
    slips = " + ".join(f"abs({radius} * {name}_spin_rate - chassis_x_speed)" for name, radius in radii.items())
    return f"(({slips}) / ({SLIDING} * (abs(chassis_x_speed) + 5)))^2"
