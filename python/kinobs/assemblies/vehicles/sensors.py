"""The sensors that a model declares on a vehicle, which its assembly reads before the model is validated."""

from collections.abc import Iterator
from contextlib import suppress

import casadi as ca
import numpy as np
from pydantic import TypeAdapter, ValidationError

from kinobs.assemblies.base import Site
from kinobs_codegen.model.sensors import Accelerometer, AnySensor, Gyro, Imu
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.sensor_laws import ideal_reading

Inertial = Accelerometer | Gyro


def misalignment(scene: Scene, sensor: Inertial, axis: str, angle: str) -> ca.SX:
    """What it reads more when it is turned about this axis of its body by the small angle of this name."""
    leak = np.cross(scene.axis(axis), scene.axis(sensor.axis))
    if not leak.any():
        return ca.SX(0)
    return scene.lookup(angle) * np.linalg.norm(leak) * ideal_reading(scene, sensor.but(axis=tuple(leak)))


def inertial_sensors(site: Site, body: str) -> dict[str, Inertial]:
    return {name: sensor for name, sensor in _channels(site) if sensor.body == body}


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
