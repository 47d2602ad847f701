"""Sensors. What each one reads is in `physics.sensor_laws`."""

from typing import Annotated, Literal

from pydantic import Field

from kinobs_codegen.model.base import FOLD_CASE, GROUND, LOWER, Figure, Name, Part, Unit, Value, Vector, shorthand


class Drift(Part):
    """An unknown that starts at zero within `std`, wanders by `noise` per √s, and fades at `decay` per second."""

    std: Figure
    noise: Figure | None = None
    decay: Value = 0.0


Unknown = Annotated[Drift, shorthand("std")]


class Sensor(Part):
    noise: Figure | None = None
    """The standard deviation of one sample. The noise of `noise_density` and of `resolution` adds to it."""
    noise_density: Value | None = None
    resolution: Value | None = None
    range: Figure | None = None
    """It saturates at this reading, on either side of zero."""
    gain_error: Figure | None = None
    mounting_error: Figure | None = None
    column: str = ""
    rate: Value | None = None
    delay: Value = 0.0
    max_age: Value | None = None
    """Each sample brings an age of up to this, which adds to the delay."""
    accuracy: bool | Name = False
    """Each sample brings its standard deviation, as NAME_accuracy or under this name."""
    device: Name | None = None
    """The sensors of one device share an age, and its name selects them all."""
    bias: Unknown | None = None
    detect_stuck: bool = True


class Encoder(Sensor):
    type: Literal["encoder"] = "encoder"
    joint: str


class Tachometer(Sensor):
    type: Literal["tachometer"] = "tachometer"
    joint: str


class Gyro(Sensor):
    type: Literal["gyro"] = "gyro"
    body: str
    axis: Vector = "z"


class Accelerometer(Sensor):
    type: Literal["accelerometer"] = "accelerometer"
    body: str
    at: Vector
    axis: Vector
    gravity: Vector | None = None


ImuChannel = Annotated[Literal["ax", "ay", "az", "gx", "gy", "gz"], LOWER]


class Imu(Part):
    """Three accelerometers and three gyros, named NAME_ax to NAME_gz. `axes` are its x and y axes as drawn."""

    type: Literal["imu"] = "imu"
    body: str
    at: Vector
    axes: tuple[Vector, Vector] = ("x", "y")
    accelerometer_noise: Figure | None = None
    gyro_noise: Figure | None = None
    """Each, or its density, is needed only if `channels` has one of its kind."""
    accelerometer_noise_density: Value | None = None
    gyro_noise_density: Value | None = None
    accelerometer_resolution: Value | None = None
    gyro_resolution: Value | None = None
    accelerometer_range: Figure | None = None
    gyro_range: Figure | None = None
    accelerometer_gain_error: Figure | None = None
    gyro_gain_error: Figure | None = None
    mounting_error: Figure | None = None
    accelerometer_bias: Unknown | None = None
    gyro_bias: Unknown | None = None
    channels: tuple[ImuChannel, ...] = ("ax", "ay", "az", "gx", "gy", "gz")
    columns: dict[ImuChannel, str] = Field(default_factory=dict)
    rate: Value | None = None
    delay: Value = 0.0
    max_age: Value | None = None
    detect_stuck: bool = True


class Inclinometer(Sensor):
    """The angle, about the body's `axis`, by which `direction` has risen from the horizontal."""

    type: Literal["inclinometer"] = "inclinometer"
    body: str
    direction: Vector = "x"
    axis: Vector = "z"


class Displacement(Sensor):
    """The distance between two points, less `offset`."""

    type: Literal["displacement"] = "displacement"
    bodies: tuple[str, str]
    points: tuple[Vector, Vector]
    offset: Value = 0.0


GeodeticPart = Literal["latitude", "longitude", "height", "v_east", "v_north", "v_up"]


class Geodetic(Part):
    """A channel of a satellite receiver, which the observer converts from WGS 84 to the axes of its origin."""

    part: GeodeticPart
    origin: tuple[float, float, float] | None = None
    """Latitude and longitude in degrees, and height. Without it, the first fix gives the origin."""


class PointSensor(Sensor):
    """A point's position or velocity along an axis that the body `axes` carries."""

    type: Literal["position", "velocity"]
    body: str
    at: Vector
    axis: Vector
    axes: str = GROUND
    geodetic: Geodetic | None = None


class LoadCell(Sensor):
    """A force element's tension, or what a joint exerts on its second body along an axis of that body."""

    type: Literal["force", "torque"]
    element: str | None = None
    joint: str | None = None
    axis: Vector | None = None


class Pressure(Sensor):
    type: Literal["pressure"] = "pressure"
    cylinder: str
    chamber: Annotated[Literal["head", "rod"], LOWER]


class Formula(Sensor):
    """Any expression. With a `period`, readings that differ by whole periods mean the same."""

    type: Literal["expression"] = "expression"
    value: Value
    unit: Unit = ""
    period: Value | None = None


AnySensor = Annotated[
    Encoder
    | Tachometer
    | Gyro
    | Accelerometer
    | Imu
    | Inclinometer
    | Displacement
    | PointSensor
    | LoadCell
    | Pressure
    | Formula,
    Field(discriminator="type"),
    FOLD_CASE,
]
