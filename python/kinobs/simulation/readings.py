"""What real sensors make of a true signal: noise, bias, rounding, saturation, delay, jitter and their own rate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from kinobs.support import geodesy
from kinobs_codegen.emit.sample_fields import receivers_of, tags_of
from kinobs_codegen.interface import Receiver, Tag
from kinobs_codegen.physics.channels import Channel
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats

ACCURACY_RANGE = 2.0
"""A sample that brings its accuracy has from 1 / this to this times its sensor's noise."""


@dataclass(frozen=True)
class Bias:
    std: float
    noise: float
    decay: float

    def draw(self, random: np.random.Generator, count: int, step: float) -> Floats:
        """A Gauss-Markov process, sampled exactly."""
        fading = 2 * self.decay * step
        spread = self.noise * math.sqrt(step * (-math.expm1(-fading) / fading if fading else 1))
        kicks = random.standard_normal(count) * np.where(np.arange(count), spread, self.std)
        kept = math.exp(-self.decay * step)
        return np.fromiter(accumulate(kicks, lambda bias, kick: kept * bias + kick), float)


@dataclass(frozen=True)
class Instrument:
    """Its random numbers depend on the seed and its name alone, so other sensors may come and go."""

    name: str
    column: str
    step: float
    noise: float
    delay: int
    interval: float
    bias: Bias | None
    resolution: float = 0.0
    range: float = math.inf
    first: float | None = None
    """What its first sample must read, if an observer takes its origin from that. The truth has the same one then."""

    def offsets(self, seed: int, count: int) -> Floats:
        return self.bias.draw(self._random(seed, 1), count, self.step) if self.bias else np.zeros(count)

    def read(self, ideal: Floats, seed: int, ages: Floats | None = None, stds: Floats | None = None) -> Floats:
        """A reading in every step. Until its delay has passed, a sensor reads the start.

        `ages` and `stds` are those that the samples bring."""
        taken = np.maximum(np.arange(len(ideal)) - self.delay - (0 if ages is None else ages / self.step), 0)
        biased = ideal + self.offsets(seed, len(ideal))
        late = biased[taken] if ages is None else _between(biased, taken)
        noise = np.sqrt(np.maximum((self.noise if stds is None else stds) ** 2 - self.resolution**2 / 12, 0))
        readings = late + noise * self._random(seed, 0).standard_normal(len(ideal))
        if self.first is not None:
            readings[0] = self.first
        rounded = self.resolution * np.rint(readings / self.resolution) if self.resolution else readings
        return np.clip(rounded, -self.range, self.range)

    def at_own_rate(self, readings: Floats) -> Floats:
        """NaN in the steps that get no sample. Each sample goes to the nearest step."""
        if self.interval <= 1:
            return readings
        steps = np.arange(len(readings))
        return np.where(np.rint(np.rint(steps / self.interval) * self.interval) == steps, readings, np.nan)

    def _random(self, seed: int, stream: int) -> np.random.Generator:
        return np.random.default_rng([seed, stream, *self.name.encode()])


def _between(values: Floats, places: Floats) -> Floats:
    from scipy.interpolate import CubicSpline

    known = np.flatnonzero(np.isfinite(values))
    return np.asarray(CubicSpline(known, values[known])(places)) if len(known) > 1 else values


@dataclass(frozen=True)
class SensorSuite:
    """What some channels have in common. Its methods take their instruments, in the same order."""

    tags: tuple[Tag, ...] = ()
    most_ages: tuple[float, ...] = ()
    """Of each channel, in seconds."""
    receivers: tuple[Receiver, ...] = ()

    def read(
        self, instruments: Sequence[Instrument], ideal: Mapping[str, Floats], seed: int
    ) -> tuple[list[Floats], list[Floats]]:
        """The channels and the tags, in every step."""
        tags = [self._draw(tag, instruments, len(ideal[instruments[0].name]), seed) for tag in self.tags]
        own = {(j, tag.kind): values for tag, values in zip(self.tags, tags, strict=True) for j in tag.sensors}
        readings = [
            each.read(ideal[each.name], seed, own.get((j, "age")), own.get((j, "accuracy")))
            for j, each in enumerate(instruments)
        ]
        return readings, tags

    def columns(self, instruments: Sequence[Instrument], ideal: Mapping[str, Floats], seed: int) -> dict[str, Floats]:
        """As a logger would have them."""
        readings, tags = self.read(instruments, ideal, seed)
        if self.receivers:
            readings = list(geodesy.as_received(self.receivers, np.column_stack(readings)).T)
        found = {each.column: each.at_own_rate(values) for each, values in zip(instruments, readings, strict=True)}
        for tag, values in zip(self.tags, tags, strict=True):
            is_absent = np.isnan([found[instruments[j].column] for j in tag.sensors]).all(axis=0)
            found[tag.name] = np.where(is_absent, np.nan, values)
        return found

    def units(self, instruments: Sequence[Instrument]) -> dict[str, str]:
        """Of the columns that do not have their channel's."""
        degrees = {instruments[j].column: "deg" for each in self.receivers for j in each.sensors[:2]}
        return degrees | {tag.name: tag.unit for tag in self.tags}

    def _draw(self, tag: Tag, instruments: Sequence[Instrument], count: int, seed: int) -> Floats:
        shares, first = np.random.default_rng([seed, 2, *tag.name.encode()]).random(count), instruments[tag.sensors[0]]
        if tag.kind == "accuracy":
            return np.asarray(first.noise * ACCURACY_RANGE ** (2 * shares - 1))
        return shares * (min(self.most_ages[j] for j in tag.sensors) + first.step)


def suite_of(system: System, names: Sequence[str]) -> SensorSuite:
    known = {channel.name: channel for channel in system.channels}
    channels = [known[name] for name in names]
    ages = tuple((channel.max_age or 0.0) * system.step for channel in channels)
    return SensorSuite(tags_of(channels), ages, receivers_of(channels))


def instrument(system: System, channel: Channel, settings: Mapping[str, float | str]) -> Instrument:
    """`settings` may hold NAME_noise, in place of the model's."""
    noise, bias = channel.noise, None
    if (name := f"{channel.name}_noise") in settings and name not in system.model.parameters:
        noise = system.scope.positive(settings[name], channel.unit, place=name, or_zero=True)
    if channel.sensor.bias:
        state = system.states[channel.bias_name]
        bias = Bias(state.std, state.noise, system.scope.number(channel.sensor.bias.decay))
    timing, converter = (channel.delay, channel.interval), (channel.resolution, channel.range)
    gives_origin = channel.geodetic and not channel.geodetic.origin and channel.unit == "m"
    first = channel.home if gives_origin else None
    return Instrument(channel.name, channel.column, system.step, noise, *timing, bias, *converter, first)
