"""The errors of the gyros and accelerometers on a car's chassis, and the turning of the road that the gyros feel."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import casadi as ca
import numpy as np
from pydantic import TypeAdapter, ValidationError

from kinobs.assemblies.base import Parts, Site, entry_keys
from kinobs.assemblies.vehicles.car.unknowns import gauss_markov
from kinobs_codegen.model.base import Vector
from kinobs_codegen.model.sensors import Accelerometer, AnySensor, Gyro, Imu
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.sensor_laws import ideal_reading

Inertial = Accelerometer | Gyro
_UNITS = {Gyro: "rad/s", Accelerometer: "m/s^2"}
_BIASES = {Gyro: math.radians(0.15), Accelerometer: 0.25}
"""Standard deviations. An accelerometer's also covers the gravity that it feels through a tilted mounting."""
MOUNTING = math.radians(0.7)
_ANGLES = {"x": "imu_roll", "z": "imu_yaw"}


def inertial_sensors(site: Site, body: str) -> dict[str, Inertial]:
    return {name: sensor for name, sensor in _channels(site) if sensor.body == body}


def inertial_errors(site: Site, sensors: dict[str, Inertial], askew: str | None, turning: Vector) -> Parts:
    """`turning` is the angular velocity of the model's world, which follows the road.

    With `askew`, the sensors are turned together about that axis by an unknown angle, and each has a bias.
    """
    states = {}
    if askew and sensors:
        states[_ANGLES[askew]] = gauss_markov(_ANGLES[askew], MOUNTING, "rad")
        for name, sensor in sensors.items():
            is_upright = isinstance(sensor, Accelerometer) and abs(site.scope.axis(sensor.axis)[2]) > 0.9
            if not (is_upright or sensor.bias):  # an upright one tells of the bumps, which are too quick for a bias
                states[f"{name}_bias"] = gauss_markov(f"{name}_bias", _BIASES[type(sensor)], _UNITS[type(sensor)])

    def error(name: str, sensor: Inertial, scene: Scene) -> ca.SX:
        axis, total = scene.axis(sensor.axis), ca.SX(0)
        if askew and (leak := np.cross(scene.axis(askew), axis)).any():
            across = sensor.model_copy(update={"axis": tuple(leak)})
            total += scene.lookup(_ANGLES[askew]) * np.linalg.norm(leak) * ideal_reading(scene, across)
        if isinstance(sensor, Gyro):
            total += ca.dot(ca.SX(axis), scene.vector(turning))
        return total + scene.lookup(f"{name}_bias") if f"{name}_bias" in states else total

    own = site.declared("sensor_errors")
    errors = {name: partial(error, name, sensor) for name, sensor in sensors.items() if name not in own}
    return {"states": states, "sensor_errors": errors}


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


def declared_sensors(site: Site) -> Iterator[tuple[str, AnySensor]]:
    """One with a mistake is left out here, and reported when the model is validated."""
    adapter = TypeAdapter[AnySensor](AnySensor)
    for name, entry in site.declared("sensors").items():
        with suppress(ValidationError):
            yield name, adapter.validate_python(entry)


def _channels(site: Site) -> Iterator[tuple[str, Inertial]]:
    for name, sensor in declared_sensors(site):
        if isinstance(sensor, Imu):
            x, y = (site.scope.axis(axis, place=f"sensors.{name}.axes") for axis in sensor.axes)
            axes = dict(zip("xyz", (x, y, np.cross(x, y)), strict=True))
            for kind, axis in sensor.channels:
                shared = {"body": sensor.body, "axis": axes[axis]}
                if kind == "g":
                    yield f"{name}_g{axis}", Gyro(bias=sensor.gyro_bias, **shared)
                else:
                    yield f"{name}_a{axis}", Accelerometer(at=sensor.at, bias=sensor.accelerometer_bias, **shared)
        elif isinstance(sensor, Inertial):
            yield name, sensor
