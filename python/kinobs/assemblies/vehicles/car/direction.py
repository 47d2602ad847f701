"""The direction of wheel speeds that have no sign.

A car that is pushed backward from rest is taken to reverse, and goes on so until it stops. Around that stop the
wheel speeds count for little, and the IMU carries the speed through zero.
"""

from collections.abc import Mapping

from kinobs.assemblies.base import Parts, Site, entry_keys
from kinobs.assemblies.vehicles.car.inertial import declared_sensors
from kinobs_codegen.model.sensors import Tachometer

AT_REST = 0.2
"""In m/s. A sensor's rectified noise must not be able to hold the estimate beyond this."""
LEAST_PUSH = 0.3
"""In m/s²."""
NOISE, MOST_FACTOR = 0.001, 300.0
"""In m/s/√Hz, and the factor on it while the direction is in doubt. Otherwise that factor is zero."""


def direction(push: str, treads: Mapping[str, str]) -> Parts:
    """The variables NAME_reverses and `wheel_noise_factor`, from the forward acceleration and the treads' speeds."""
    speed = "chassis_x_speed"
    # The doubt reaches further than the change of sign, whose jump would otherwise pass for a sensor's fault.
    is_in_doubt = f"max(({push}) < -{LEAST_PUSH / 2}, {speed} < -{AT_REST / 2}) * (abs({speed}) < {2 * AT_REST})"
    is_backward = f"({speed} < where(({push}) < -{LEAST_PUSH}, {AT_REST}, -{AT_REST}))"
    # A driven wheel can spin forward while the car slides backward.
    variables = {f"{name}_reverses": f"{is_backward} * ({tread} < {2 * AT_REST})" for name, tread in treads.items()}
    return {"variables": variables | {"wheel_noise_factor": f"{MOST_FACTOR} * {is_in_doubt}"}}


def of_tachometers(site: Site, radii: Mapping[str, float]) -> Parts:
    wheels = {
        name: wheel
        for name, sensor in declared_sensors(site)
        for wheel in radii
        if isinstance(sensor, Tachometer) and sensor.joint == f"{wheel}_spin"
    }
    own = entry_keys(site.tables.get("observer")).get("model_noise", {})
    noises = {name: NOISE / radii[wheel] for name, wheel in wheels.items() if name not in own}
    conditions = {name: f"{wheel}_reverses" for name, wheel in wheels.items()}
    factors = dict.fromkeys(noises, "wheel_noise_factor")
    return {"observer": {"negative_while": conditions, "model_noise": noises, "noise_factors": factors}}
