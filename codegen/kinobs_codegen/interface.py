"""What a bundle looks like from outside. Cheap to import, so that a cached observer starts fast."""

import enum
import json
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

from kinobs_codegen.options import Filter, Formulation, Integrator, Precision


class Status(enum.IntFlag):
    """What a step reports. Zero means that all is well."""

    CONVERGING = 1
    INVALID_SAMPLE = 2
    REJECTED_SAMPLE = 4
    MISSING_SAMPLES = 8
    STUCK_SENSOR = 16
    OUT_OF_RANGE = 32
    NEAR_SINGULAR = 64
    DIVERGED = 128
    UNBOUNDED = 256
    FAULTY_SENSOR = 512
    LOST_INPUT = 1024
    PARAMETER_LIMIT = 2048
    BAD_CALIBRATION = 4096


STATUS_MEANINGS = {
    Status.CONVERGING: "The filter has not settled since its start, a reset or a recovery.",
    Status.INVALID_SAMPLE: "A sample or an input was not finite, or a sample's age, accuracy or place was impossible. "
    "The sample was skipped; the input was held.",
    Status.REJECTED_SAMPLE: "A sample was too far from its prediction, and was skipped.",
    Status.MISSING_SAMPLES: "A sensor is overdue. The estimate runs on the model and the other sensors.",
    Status.STUCK_SENSOR: "A sensor repeats one value although the mechanism should be moving it.",
    Status.OUT_OF_RANGE: "A joint is outside its range, or the pose is outside the range of a fitted map.",
    Status.NEAR_SINGULAR: "A loop or a gimbal is close to a singular pose, or a loop could not be closed.",
    Status.DIVERGED: "The estimate no longer fitted the sensors or was not finite. The filter started again.",
    Status.UNBOUNDED: "A state's uncertainty has reached its cap: the sensors do not tell it.",
    Status.FAULTY_SENSOR: "A sensor disagrees with the model and the other sensors. It is left out until it agrees.",
    Status.LOST_INPUT: "An input has had no finite value for longer than its timeout.",
    Status.PARAMETER_LIMIT: "A parameter or a bias is at an end of its range, or far outside its initial deviation.",
    Status.BAD_CALIBRATION: "A value of the parameters is impossible, or the compiler has changed the arithmetic.",
}


@dataclass(frozen=True)
class Signal:
    name: str
    field: str
    """Its name in C: the same, unless C or C++ reserves the word."""
    unit: str = ""
    column: str = ""
    """For an input or a sensor, the log column that it reads."""
    value: float = 0.0
    """For a parameter, its default. For a mapping's latitude or longitude, the degrees in the unit of its log."""
    timeout: float = 0.0
    """For an input, the seconds for which it may have no finite value; zero for no limit."""


@dataclass(frozen=True)
class Tag:
    """What the samples of some sensors bring with them: their age, or their standard deviation."""

    name: str
    field: str
    unit: str
    kind: Literal["age", "accuracy"]
    sensors: tuple[int, ...]
    column: str = ""
    """If it is empty, a log may have a column of the tag's own name."""
    stamp_column: str = ""
    """Likewise for an age, the column of the times at which the samples were taken."""
    stamp_unit: str = "s"
    most_steps: float = 0.0
    """The greatest age that all its sensors take."""

    @property
    def stamp_name(self) -> str:
        return self.name.removesuffix("_age") + "_time"


@dataclass(frozen=True)
class Receiver:
    """A satellite receiver, whose samples come in WGS 84. Its sensors' `unit` is that of the origin's axes."""

    name: str
    sensors: tuple[int, ...]
    """Of the latitude, longitude and height, and of the velocity east, north and up; -1 for one that it lacks."""
    home: tuple[float, ...]
    """Its antenna as drawn, in the order of its sensors: north, east and up."""
    origin: tuple[float, ...] | None
    """Latitude and longitude in degrees, and height, if the model states them."""


@dataclass(frozen=True)
class ChannelMap:
    """What `prefix`_mapping.h takes: a real for each channel, `int32_t NAME_e7` for each of the `degrees`, then
    `bool NAME_fresh` for each channel."""

    channels: tuple[Signal, ...]
    as_logged: tuple[str, ...]
    """The channels for which the log's own unit is set aside."""
    digest: str
    sources: tuple[tuple[int, ...], ...] = ()
    """For each sensor, the channels of its value."""
    degrees: tuple[int, ...] = ()
    """The channels that are a latitude or a longitude."""
    tags: tuple[str, ...] = ()
    """Those that the mapping's C fills."""


@dataclass(frozen=True)
class Attitude:
    """Three coordinates of a joint, which have two forms for each rotation."""

    coordinates: tuple[str, ...]
    mirror: float | None = None
    """For Euler angles, the sum of the middle angle's two forms. None for modified Rodrigues parameters."""
    heading_speeds: tuple[str, ...] = ()
    """Speeds along and across the first Euler angle, which change sign with the form."""


@dataclass(frozen=True)
class Interface:
    """The structs of `prefix`.h. Each holds reals in the order given here, then its flags:

    `_inputs`: the inputs, the sensors, the tags, `int32_t NAME_e7` for each of the `degrees`, then `bool NAME_fresh`
    for each sensor.
    `_outputs`: `NAME` and `NAME_std` for each estimate, then `bool NAME_valid` for each, then `bool NAME_fault` for
    each input and each sensor.
    `_parameters` and `_state`: reals alone.
    """

    name: str
    prefix: str
    version: str
    model_hash: str
    """SHA-256 of the generated source: it changes with the model, the options and the generator."""
    filter: Filter
    integrator: Integrator
    formulation: Formulation
    precision: Precision
    step: float
    time_column: str
    """Empty for the log's first column."""
    inputs: tuple[Signal, ...]
    sensors: tuple[Signal, ...]
    estimates: tuple[Signal, ...]
    parameters: tuple[Signal, ...]
    states: tuple[Signal, ...]
    map_error: float | None
    """The largest error of a fitted map, relative to that map's peak; None without maps."""
    mapping: ChannelMap | None = None
    covariance_steps: int = 1
    """The covariance advances once in so many steps."""
    attitudes: tuple[Attitude, ...] = ()
    derived_noise: tuple[str, ...] = ()
    """The noise settings that come from the tolerances, and that a fit may scale together."""
    table_checksum: int = 0
    """The CRC-32 of the sine table and the fitted maps."""
    tags: tuple[Tag, ...] = ()
    receivers: tuple[Receiver, ...] = ()

    @property
    def degrees(self) -> list[int]:
        """The sensors that are given as a latitude or a longitude."""
        return [sensor for receiver in self.receivers for sensor in receiver.sensors[:2]]

    @property
    def given_sensors(self) -> tuple[Signal, ...]:
        """The sensors, in the units in which the caller and the logs give them."""
        return tuple(replace(each, unit="deg") if j in self.degrees else each for j, each in enumerate(self.sensors))

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        for key in ("inputs", "sensors", "estimates", "parameters", "states"):
            fields[key] = tuple(Signal(**signal) for signal in fields[key])
        if mapping := fields.get("mapping"):
            channels = tuple(Signal(**signal) for signal in mapping["channels"])
            fields["mapping"] = ChannelMap(**_with_tuples(mapping) | {"channels": channels})
        fields["tags"] = tuple(Tag(**_with_tuples(each)) for each in fields.get("tags", ()))
        fields["receivers"] = tuple(Receiver(**_with_tuples(each)) for each in fields.get("receivers", ()))
        fields["attitudes"] = tuple(
            Attitude(tuple(each["coordinates"]), each["mirror"], tuple(each["heading_speeds"]))
            for each in fields.get("attitudes", ())
        )
        fields["derived_noise"] = tuple(fields.get("derived_noise", ()))
        return cls(**fields)


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(each) for key, each in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class Bundle:
    interface: Interface
    files: dict[str, str]
    """Text by file name."""
