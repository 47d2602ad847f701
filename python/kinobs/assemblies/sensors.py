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
        return {f"{site.name}_{key}": channels[key] | {"column": self.columns.get(key, "")} for key in chosen}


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


class Gnss(Multichannel):
    """An antenna's position and velocity in local east, north and up axes, whose origin is the model's."""

    type: Literal["gnss"] = "gnss"
    body: str
    at: Vector
    vertical_noise: Value | None = None
    velocity_noise: Value | None = None
    east: Vector = "x"
    north: Vector = "y"
    channels: tuple[str, ...] = ("east", "north", "up", "v_east", "v_north", "v_up")

    def parts(self, site: Site) -> Parts:
        if abs(site.scope.axis(self.east, place="east") @ site.scope.axis(self.north, place="north")) > 1e-3:
            raise KinobsError("must be at right angles to 'east'", "north")
        if self.velocity_noise is None and any(key.startswith("v_") for key in self.channels):
            raise KinobsError("the key 'velocity_noise' is missing; give it, or leave the velocities out of 'channels'")
        axes = {"east": self.east, "north": self.north, "up": f"cross({direction(self.east)}, {direction(self.north)})"}
        antenna, channels = {"body": self.body, "at": self.at}, {}
        timing = {key: getattr(self, key) for key in ("rate", "delay", "detect_stuck")}
        for key, axis in axes.items():
            channels[key] = self.channel(type="position", axis=axis, **antenna)
            channels[f"v_{key}"] = {"type": "velocity", "axis": axis, "noise": self.velocity_noise} | antenna | timing
        if self.vertical_noise is not None:
            channels["up"]["noise"] = self.vertical_noise
        return {"sensors": self.named(site, channels, self.channels)}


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

    def parts(self, site: Site) -> Parts:
        if self.missing >= self.teeth:
            raise KinobsError("must be fewer than 'teeth', which counts the missing ones too", "missing")
        if self.rate is not None:
            raise KinobsError("follows from 'min_speed' and the teeth, so leave it out", "rate")
        site.scope.positive(self.min_speed, "rad/s", place="min_speed")
        rate = f"{self.teeth / (math.tau * (self.missing + 1))!r}*{term(self.min_speed)}"
        if not self.edge_times:
            return {"sensors": {site.name: self.channel(type="encoder", joint=self.joint, rate=rate)}}
        age = f"{site.name}_age"
        angle = f"{self.joint} - {self.joint}_rate*{age}"
        return {
            "inputs": {age: {"unit": "s", "timeout": 0.0}},
            "sensors": {
                site.name: self.channel(type="expression", value=angle, unit="rad", period=math.tau, rate=rate)
            },
        }
