"""Sensors that stand for ordinary ones. A model file lists them under `[sensors]`."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from kinobs.assemblies.base import Assembly, Parts, Site
from kinobs.assemblies.terms import direction, term
from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model.base import Value, Vector
from kinobs_codegen.model.sensors import Sensor


class Instrument(Assembly, Sensor):
    def channel(self, **keys: Any) -> Parts:
        """An ordinary sensor, with this one's noise, timing and so on."""
        return {key: getattr(self, key) for key in self.model_fields_set & Sensor.model_fields.keys()} | keys


class Multichannel(Instrument):
    columns: dict[str, str] = Field(default_factory=dict)

    def named(self, site: Site, channels: dict[str, Parts], chosen: tuple[str, ...]) -> Parts:
        """The chosen channels, as the sensors NAME_channel."""
        if self.column:
            raise KinobsError("this sensor has several channels; give 'columns', by channel", "column")
        for key, given in (("channels", chosen), ("columns", self.columns)):
            for channel in sorted(set(given) - channels.keys()):
                raise unknown("channel", channel, channels, key)
        own = {key: {"device": self.device or site.name, "column": self.columns.get(key, "")} for key in chosen}
        return {f"{site.name}_{key}": channels[key] | own[key] for key in chosen}


class Magnetometer(Multichannel):
    """An even field, in the sensor's axes."""

    type: Literal["magnetometer"] = "magnetometer"
    body: str
    field: Vector
    """In world axes."""
    axes: tuple[Vector, Vector] = ("x", "y")
    channels: tuple[str, ...] = ("x", "y", "z")

    def parts(self, site: Site) -> Parts:
        if abs(site.scope.axis(self.axes[0], place="axes") @ site.scope.axis(self.axes[1], place="axes")) > 1e-3:
            raise KinobsError("must be at right angles", "axes")
        if isinstance(self.field, tuple):
            for component in self.field:
                site.scope.number(component, "T", place="field")
        (x, y), local = (direction(axis, "axes") for axis in self.axes), f"{site.name}_flux"
        channels = {
            key: self.channel(type="expression", value=f"dot({local}, {axis})", unit="T")
            for key, axis in zip("xyz", (x, y, f"cross({x}, {y})"), strict=True)
        }
        variables = {local: f"local({self.body}, {term(self.field, 'field')})"}
        return {"variables": variables, "sensors": self.named(site, channels, self.channels)}


_Latitude = Annotated[float, Field(ge=-90, le=90)]
_Longitude = Annotated[float, Field(ge=-180, le=180)]
_Height = Annotated[float, Field(gt=-1e5, lt=1e7)]
_FIX = {"latitude": "north", "longitude": "east", "height": "up"}
"""Each part of a fix, with the axis along which it moves the antenna."""


class Gnss(Multichannel):
    """An antenna's fix in WGS 84, or else its position in local axes, and its velocity."""

    type: Literal["gnss"] = "gnss"
    body: str
    at: Vector
    vertical_noise: Value | None = None
    velocity_noise: Value | None = None
    east: Vector = "x"
    north: Vector = "y"
    origin: tuple[_Latitude, _Longitude, _Height] | None = None
    """Latitude and longitude in degrees, and height. Without it, the observer takes its first fix."""
    channels: tuple[str, ...] = (*_FIX, "v_east", "v_north", "v_up")

    def parts(self, site: Site) -> Parts:
        self._check(site)
        axes = {"east": self.east, "north": self.north, "up": f"cross({direction(self.east)}, {direction(self.north)})"}
        antenna, channels = {"body": self.body, "at": self.at}, dict[str, Parts]()
        timing = {key: getattr(self, key) for key in ("rate", "delay", "max_age", "detect_stuck")}
        for key, axis in axes.items():
            channels[key] = self.channel(type="position", axis=axis, **antenna)
            channels[f"v_{key}"] = {"type": "velocity", "axis": axis, "noise": self.velocity_noise} | antenna | timing
            if self.accuracy:
                channels[key]["accuracy"] = f"{site.name}_{'vertical' if key == 'up' else 'horizontal'}_accuracy"
                channels[f"v_{key}"]["accuracy"] = f"{site.name}_speed_accuracy"
        if self.vertical_noise is not None:
            channels["up"]["noise"] = self.vertical_noise
        channels |= {part: channels[axis] for part, axis in _FIX.items()}
        if "latitude" in self.channels:
            origin = self.origin and (round(self.origin[0], 7), round(self.origin[1], 7), self.origin[2])
            converted = channels.keys() - axes.keys()
            channels |= {key: channels[key] | {"geodetic": {"part": key, "origin": origin}} for key in converted}
        return {"sensors": self.named(site, channels, self.channels)}

    def _check(self, site: Site) -> None:
        chosen = set(self.channels)
        if abs(site.scope.axis(self.east, place="east") @ site.scope.axis(self.north, place="north")) > 1e-3:
            raise KinobsError("must be at right angles to 'east'", "north")
        if self.velocity_noise is None and any(key.startswith("v_") for key in chosen):
            raise KinobsError("the key 'velocity_noise' is missing; give it, or leave the velocities out of 'channels'")
        if isinstance(self.accuracy, str):
            raise KinobsError("must be true or false, as a receiver has three accuracies", "accuracy")
        if not chosen & _FIX.keys():
            if self.origin:
                raise KinobsError("needs the channels 'latitude' and 'longitude'", "origin")
        elif not {"latitude", "longitude"} <= chosen or chosen & {*_FIX.values()}:
            cause = "needs 'latitude' and 'longitude' together, and without 'east', 'north' or 'up'"
            raise KinobsError(cause, "channels")
        elif self.range is not None:
            raise KinobsError("has no meaning for a latitude or a longitude", "range")


class ToothedWheel(Instrument):
    """Each sample is the angle of the edge that has just passed."""

    type: Literal["toothed_wheel"] = "toothed_wheel"
    joint: str
    teeth: Annotated[int, Field(ge=1)]
    """Including the missing ones."""
    missing: Annotated[int, Field(ge=0)] = 0
    min_speed: Value
    """Slower than this, the wait across the gap counts as missing samples."""
    edge_times: bool = False
    """Each sample brings its age."""

    def parts(self, site: Site) -> Parts:
        if self.missing >= self.teeth:
            raise KinobsError("must be fewer than 'teeth', which counts the missing ones too", "missing")
        if self.rate is not None:
            raise KinobsError("follows from 'min_speed' and the teeth, so leave it out", "rate")
        site.scope.positive(self.min_speed, "rad/s", place="min_speed")
        rate = f"{self.teeth / (math.tau * (self.missing + 1))!r}*{term(self.min_speed)}"
        timing = {"max_age": self.max_age or 0.0} if self.edge_times else {}
        return {"sensors": {site.name: self.channel(type="encoder", joint=self.joint, rate=rate, **timing)}}
