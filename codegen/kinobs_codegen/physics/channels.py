"""Sensors as scalar channels, each with its unit, noise and timing."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model import sensors
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.joints import OneAxis, Sampled
from kinobs_codegen.physics.mechanism import Mechanism
from kinobs_codegen.physics.scope import Scope

MAX_DELAY_STEPS = 256
_IMU_KEYS = ("body", "rate", "delay", "max_age", "detect_stuck", "mounting_error")
_IMU_FIGURES = ("noise", "noise_density", "resolution", "range", "gain_error", "bias")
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
    range: float = math.inf
    """A sample of this size or more is saturated, and is not used."""
    resolution: float = 0.0
    """Its share is part of `noise`."""
    max_age: float | None = None
    """In steps, if each sample brings its own age."""
    home: float = 0.0
    """What a part of a receiver's position reads as drawn."""

    @property
    def device(self) -> str:
        return self.sensor.device or self.owner

    @property
    def age_name(self) -> str:
        return "" if self.max_age is None else f"{self.device}_age"

    @property
    def accuracy_name(self) -> str:
        given = self.sensor.accuracy
        return given if isinstance(given, str) else f"{self.name}_accuracy" * given

    @property
    def most_age(self) -> float:
        """That a sample may bring, in steps: with its wait for the next step, and a little for rounding."""
        return 0.0 if self.max_age is None else self.max_age + 1.001

    @property
    def oldest(self) -> int:
        """The greatest age of a sample, in steps, with its wait for the next step. It is zero only for a sensor that
        is neither late nor brings anything with its samples."""
        own = 0 if self.max_age is None else math.ceil(self.max_age - 1e-9) + 1
        return max(self.delay + own, bool(self.sensor.accuracy))

    @property
    def geodetic(self) -> sensors.Geodetic | None:
        return self.sensor.geodetic if isinstance(self.sensor, sensors.PointSensor) else None

    @property
    def column(self) -> str:
        return self.sensor.column or self.name

    @property
    def reads_forces(self) -> bool:
        return self.unit in ("m/s^2", "rad/s^2", "N", "N m")

    @property
    def bias_name(self) -> str:
        return f"{self.name}_bias"


def all_channels(scope: Scope, mechanism: Mechanism, step: float) -> list[Channel]:
    found = []
    for name, owner, place, sensor in _scalar_sensors(scope):
        with located(place):
            unit, period = _unit_and_period(scope, mechanism, sensor)
            rate = math.inf if sensor.rate is None else scope.positive(sensor.rate, "Hz", place=f"{place}.rate")
            delay = round(scope.positive(sensor.delay, "s", place=f"{place}.delay", or_zero=True) / step)
            if delay > MAX_DELAY_STEPS:
                raise KinobsError(f"a delay may last {MAX_DELAY_STEPS} steps, but this is {delay}", f"{place}.delay")
            max_age = _max_age(scope, sensor, step, delay, f"{place}.max_age")
            noise = _noise(scope, sensor, unit, min(rate, 1 / step), place)
            limit = (
                math.inf if sensor.range is None else scope.positive(_in_g(sensor.range), unit, place=f"{place}.range")
            )
            timing, resolution = (1 / (rate * step), delay), scope.number(_in_g(sensor.resolution or 0.0))
            channel = Channel(name, owner, place, sensor, unit, noise, period, *timing, limit, resolution)
            found.append(replace(channel, max_age=max_age, home=_home(scope, sensor)))
    return found


def _max_age(scope: Scope, sensor: sensors.Sensor, step: float, delay: int, place: str) -> float | None:
    if sensor.max_age is None:
        return None
    steps = scope.positive(sensor.max_age, "s", place=place, or_zero=True) / step
    if delay + steps > MAX_DELAY_STEPS:
        raise KinobsError(f"a sample may be {MAX_DELAY_STEPS} steps old, but this makes {delay + steps:.0f}", place)
    return steps


def _home(scope: Scope, sensor: sensors.Sensor) -> float:
    if not (isinstance(sensor, sensors.PointSensor) and sensor.geodetic and sensor.type == "position"):
        return 0.0
    return float(scope.axis(sensor.axis) @ scope.nominal_of(scope.vector(sensor.at, "m")))


def _noise(scope: Scope, sensor: sensors.Sensor, unit: str, rate: float, place: str) -> float:
    """A density covers the band up to half the rate, and rounding spreads evenly over one step of the resolution."""
    if re.search(r"bits?\b", str(sensor.resolution)):
        raise KinobsError('is the step between two readings, such as "360 deg / 2^12"', f"{place}.resolution")
    parts = [
        ("noise", unit, 1.0),
        ("noise_density", unit and f"({unit}) * s^0.5", math.sqrt(rate / 2)),
        ("resolution", unit, 1 / math.sqrt(12)),
    ]
    stds = [
        factor * scope.positive(given if key == "noise" else _in_g(given), its_unit, place=f"{place}.{key}")
        for key, its_unit, factor in parts
        if (given := getattr(sensor, key)) is not None
    ]
    if not stds:
        raise KinobsError("the key 'noise' is missing; give it, 'noise_density' or 'resolution'", place)
    return math.hypot(*stds)


def _in_g(value: Value) -> Value:
    """Data sheets write 16 g and 100 µg/√Hz for accelerations, and never mean grams."""
    if not isinstance(value, str):
        return value
    return re.sub(r"(?<=[\d ])([uµμm]?)g\b", r"\1g0", re.sub(r"√ ?Hz|√\(Hz\)|sqrt\(Hz\)|rtHz", "Hz^0.5", value))


def select(channels: list[Channel], names: Sequence[str] | None) -> list[Channel]:
    """The channels that `names` picks, by their own name or their device's. Sampled motions are always read."""
    if names is None:
        return channels
    known = {name: None for channel in channels for name in (channel.device, channel.owner, channel.name)}
    for name in names:
        if name not in known:
            raise unknown("sensor", name, known, "observer.sensors")
    return [c for c in channels if {c.name, c.owner, c.device} & {*names} or c.place.startswith("joints.")]


def _scalar_sensors(scope: Scope) -> Iterator[tuple[str, str, str, sensors.Sensor]]:
    for name, sensor in scope.model.sensors.items():
        if isinstance(sensor, sensors.Imu):
            for key, unit in (("accelerometer_noise", "m/s^2"), ("gyro_noise", "rad/s")):
                if (noise := getattr(sensor, key)) is not None:
                    scope.positive(noise, unit, place=f"sensors.{name}.{key}")
                elif getattr(sensor, f"{key}_density") is None and (
                    needing := [channel for channel in sensor.channels if channel[0] == key[0]]
                ):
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
        kind = "gyro" if key[0] == "g" else "accelerometer"
        given = {name: getattr(imu, name) for name in _IMU_KEYS}
        given |= {name: getattr(imu, f"{kind}_{name}") for name in _IMU_FIGURES}
        given |= {"axis": axes[key[1]], "column": imu.columns.get(key, "")}
        yield key, sensors.Gyro(**given) if kind == "gyro" else sensors.Accelerometer(at=imu.at, **given)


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
