"""Sensors as scalar channels, each with its unit, noise and timing."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model import sensors
from kinobs_codegen.model.joints import OneAxis, Sampled
from kinobs_codegen.physics.mechanism import Mechanism
from kinobs_codegen.physics.scope import Scope

MAX_DELAY_STEPS = 256
_UNITS = {
    "gyro": "rad/s",
    "accelerometer": "m/s^2",
    "inclinometer": "rad",
    "displacement": "m",
    "position": "m",
    "velocity": "m/s",
    "force": "N",
    "torque": "N m",
    "pressure": "Pa",
}


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    owner: str
    """The model's entry that it comes from: an IMU has six channels."""
    place: str
    sensor: sensors.Sensor
    unit: str
    noise: float
    period: float
    """Readings that differ by whole periods mean the same; zero for none."""
    interval: float
    """Steps between samples, or zero where the model does not say."""
    delay: int
    """In steps."""

    @property
    def column(self) -> str:
        return self.sensor.column or self.name

    @property
    def bias_name(self) -> str:
        return f"{self.name}_bias"


def all_channels(scope: Scope, mechanism: Mechanism, step: float) -> list[Channel]:
    found = []
    for name, owner, place, sensor in _scalar_sensors(scope):
        with located(place):
            unit, period = _unit_and_period(scope, mechanism, sensor)
            noise = scope.positive(sensor.noise, unit, place=f"{place}.noise")
            rate = math.inf if sensor.rate is None else scope.positive(sensor.rate, "Hz", place=f"{place}.rate")
            delay = round(scope.positive(sensor.delay, "s", place=f"{place}.delay", or_zero=True) / step)
            if delay > MAX_DELAY_STEPS:
                raise KinobsError(f"a delay may last {MAX_DELAY_STEPS} steps, but this is {delay}", f"{place}.delay")
            found.append(Channel(name, owner, place, sensor, unit, noise, period, 1 / (rate * step), delay))
    return found


def select(channels: list[Channel], names: Sequence[str] | None) -> list[Channel]:
    """The channels that `names` picks, by their own name or their IMU's. Sampled motions are always read."""
    if names is None:
        return channels
    known = {name: None for channel in channels for name in (channel.owner, channel.name)}
    for name in names:
        if name not in known:
            raise unknown("sensor", name, known, "observer.sensors")
    return [c for c in channels if c.name in names or c.owner in names or c.place.startswith("joints.")]


def _scalar_sensors(scope: Scope) -> Iterator[tuple[str, str, str, sensors.Sensor]]:
    for name, sensor in scope.model.sensors.items():
        if isinstance(sensor, sensors.Imu):
            for key, unit in (("accelerometer_noise", "m/s^2"), ("gyro_noise", "rad/s")):
                if (noise := getattr(sensor, key)) is not None:
                    scope.positive(noise, unit, place=f"sensors.{name}.{key}")
                elif needing := [channel for channel in sensor.channels if channel[0] == key[0]]:
                    cause = f"the key '{key}' is missing; give it, or leave {', '.join(needing)} out of 'channels'"
                    raise KinobsError(cause, f"sensors.{name}")
            with located(f"sensors.{name}"):
                parts = list(_imu_channels(scope, sensor))
            yield from ((f"{name}_{key}", name, f"sensors.{name}", part) for key, part in parts)
        else:
            yield name, name, f"sensors.{name}", sensor
    for name, joint in scope.model.joints.items():
        if isinstance(joint, OneAxis) and isinstance(motion := joint.motion, Sampled):
            encoder = sensors.Encoder(joint=name, noise=motion.noise, column=motion.column, detect_stuck=False)
            yield motion.signal, motion.signal, f"joints.{name}.motion", encoder


def _imu_channels(scope: Scope, imu: sensors.Imu) -> Iterator[tuple[str, sensors.Sensor]]:
    x, y = (scope.axis(axis) for axis in imu.axes)
    if abs(x @ y) > 1e-3:
        raise KinobsError("its two 'axes' must be at right angles")
    z = np.cross(x, y)
    axes = {"x": x, "y": np.cross(z, x), "z": z}
    for key in dict.fromkeys(imu.channels):
        shared = imu.model_dump(include={"body", "rate", "delay", "detect_stuck"}, warnings=False)
        shared |= {"axis": axes[key[1]], "column": imu.columns.get(key, "")}
        if key[0] == "g":
            yield key, sensors.Gyro(noise=imu.gyro_noise, bias=imu.gyro_bias, **shared)
        else:
            yield (
                key,
                sensors.Accelerometer(at=imu.at, noise=imu.accelerometer_noise, bias=imu.accelerometer_bias, **shared),
            )


def _unit_and_period(scope: Scope, mechanism: Mechanism, sensor: sensors.Sensor) -> tuple[str, float]:
    if isinstance(sensor, sensors.Formula):
        return sensor.unit, 0.0 if sensor.period is None else scope.positive(sensor.period, sensor.unit)
    if isinstance(sensor, sensors.Encoder | sensors.Tachometer):
        if sensor.joint not in mechanism.coordinates:
            raise unknown("joint coordinate", sensor.joint, mechanism.coordinates)
        coordinate = mechanism.coordinates[sensor.joint]
        if isinstance(sensor, sensors.Tachometer):
            return f"{coordinate.unit}/s", 0.0
        return coordinate.unit, math.tau * (coordinate.kind == "rotation")
    return _UNITS[sensor.model_dump(include={"type"})["type"]], math.tau * isinstance(sensor, sensors.Inclinometer)
