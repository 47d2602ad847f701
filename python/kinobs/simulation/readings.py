"""What real sensors make of a true signal: noise, bias, rounding, saturation, delay and a rate of their own."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from kinobs_codegen.physics.channels import Channel
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats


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

    def offsets(self, seed: int, count: int) -> Floats:
        return self.bias.draw(self._random(seed, 1), count, self.step) if self.bias else np.zeros(count)

    def read(self, ideal: Floats, seed: int) -> Floats:
        """A reading in every step. Until its delay has passed, a sensor reads the start."""
        steps = np.arange(len(ideal))
        late = (ideal + self.offsets(seed, len(ideal)))[np.maximum(steps - self.delay, 0)]
        noise = math.sqrt(max(self.noise**2 - self.resolution**2 / 12, 0))
        readings = late + noise * self._random(seed, 0).standard_normal(len(ideal))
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


def instrument(system: System, channel: Channel, settings: Mapping[str, float | str]) -> Instrument:
    """`settings` may hold NAME_noise, in place of the model's."""
    noise, bias = channel.noise, None
    if (name := f"{channel.name}_noise") in settings and name not in system.model.parameters:
        noise = system.scope.positive(settings[name], channel.unit, place=name, or_zero=True)
    if channel.sensor.bias:
        state = system.states[channel.bias_name]
        bias = Bias(state.std, state.noise, system.scope.number(channel.sensor.bias.decay))
    timing, converter = (channel.delay, channel.interval), (channel.resolution, channel.range)
    return Instrument(channel.name, channel.column, system.step, noise, *timing, bias, *converter)
