"""The errors of the gyros and accelerometers on a car's chassis, and the turning of the road that the gyros feel."""

import math
from functools import partial

import casadi as ca

from kinobs.assemblies.base import Parts, Site, entry_keys
from kinobs.assemblies.vehicles.car.unknowns import gauss_markov
from kinobs.assemblies.vehicles.sensors import Inertial, misalignment
from kinobs_codegen.model.base import Vector
from kinobs_codegen.model.model import Parameter
from kinobs_codegen.model.sensors import Accelerometer, Gyro
from kinobs_codegen.physics.scene import Scene

_UNITS = {Gyro: "rad/s", Accelerometer: "m/s^2"}
_BIASES = {Gyro: math.radians(0.15), Accelerometer: 0.25}
"""Standard deviations. An accelerometer's also covers the gravity that it feels through a tilted mounting."""
BIAS_DRIFT = 0.001
"""Of an accelerometer, in m/s² per √s."""
LEVEL = 0.5
"""An axis with a smaller upward part counts as level."""
MOUNTING = math.radians(0.7)
_ANGLES = {"x": "imu_roll", "z": "imu_yaw"}


def inertial_errors(
    site: Site, sensors: dict[str, Inertial], askew: str | None, turning: Vector, tells_tilt: str | None = None
) -> Parts:
    """`turning` is the angular velocity of the model's world, which follows the road.

    With `askew`, the sensors are turned together about that axis by an unknown angle, and each has a bias. The upright
    accelerometer needs one too, since less gravity would pass for a tilt. With `tells_tilt`, the level accelerometers'
    biases are learned only while that is above zero.
    """
    states, parameters, conditions = {}, {}, {}
    if askew and sensors:
        states[_ANGLES[askew]] = gauss_markov(_ANGLES[askew], MOUNTING, "rad")
        for name, sensor in sensors.items():
            std, unit = _BIASES[type(sensor)], _UNITS[type(sensor)]
            waits = tells_tilt and isinstance(sensor, Accelerometer) and abs(site.scope.axis(sensor.axis)[2]) < LEVEL
            if waits and sensor.bias:
                conditions[name] = tells_tilt
            elif waits:
                parameters[f"{name}_bias"] = Parameter(
                    value=f"0 {unit}", estimate=True, std=std, noise=BIAS_DRIFT, learn_while=tells_tilt
                )
            elif not sensor.bias:
                states[f"{name}_bias"] = gauss_markov(f"{name}_bias", std, unit)

    def error(name: str, sensor: Inertial, scene: Scene) -> ca.SX:
        total = misalignment(scene, sensor, askew, _ANGLES[askew]) if askew else ca.SX(0)
        if isinstance(sensor, Gyro):
            total += ca.dot(ca.SX(scene.axis(sensor.axis)), scene.vector(turning))
        return total + scene.lookup(f"{name}_bias") if f"{name}_bias" in states | parameters else total

    own = site.declared("sensor_errors")
    errors = {name: partial(error, name, sensor) for name, sensor in sensors.items() if name not in own}
    observer = {"learn_bias_while": conditions}
    return {"states": states, "parameters": parameters, "sensor_errors": errors, "observer": observer}


def accelerometer_noise(site: Site, sensors: dict[str, Inertial], densities: tuple[float, float, float]) -> Parts:
    """The model noise along x, y and z, per √Hz. The variables `ax_noise_factor` and `ay_noise_factor` multiply it.

    Without them, a step of the tyres' force has the signature of a sensor's offset.
    """
    own, noises, factors = entry_keys(site.tables.get("observer")).get("model_noise", {}), {}, {}
    for name, sensor in sensors.items():
        along = site.scope.axis(sensor.axis) * densities
        if isinstance(sensor, Accelerometer) and name not in own and along.any():
            noises[name] = math.hypot(*along)
            x, y, z = along / noises[name]
            factors[name] = f"hypot(hypot({x} * ax_noise_factor, {y} * ay_noise_factor), {z})"
    return {"observer": {"model_noise": noises, "noise_factors": factors}}
