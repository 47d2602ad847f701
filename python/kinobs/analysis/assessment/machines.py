"""Draws machines, runs them in the compiled plant, and reads their sensors. A seed gives the same one anywhere."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cffi import FFI

from kinobs.host.building import compiled_library
from kinobs.host.cache import BINDING
from kinobs.host.observer import pointer
from kinobs.reference.lookups import Halt, Lookups
from kinobs.simulation.readings import Bias, Instrument
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Bundle, Interface, Status
from kinobs_codegen.tolerances.sources import Source

PLANT_LOOP = BINDING.with_name("plant_loop.c")
TRUE, REST_START, REST_LENGTH = "true__", "rest__start", "rest__length"
"""What the plant has besides the model's names: a prefix for outputs, and two parameters."""
ASKED = "asked__"
"""The prefix of the outputs that are the arguments of its lookups, numbered from 0."""
RAMP = 1.0
"""The seconds in which the signals come to rest."""
BOUND = math.sqrt(3)
"""Of an even spread, in standard deviations."""
REST_EVERY = 4
START_SHARES = (1.0, 0.5, 0.25, 0.0)
"""Of a random start, until the mechanism can be in that pose and does not leave its range at once."""
OPENING = 0.02
"""The share of a run that counts as at once."""
BLEW_UP, HALTED = "blew up", "left the road or other data"
_ENDINGS = {
    Status.DIVERGED | Status.INVALID_SAMPLE: BLEW_UP,
    Status.NEAR_SINGULAR: "reached a singular pose",
    Status.OUT_OF_RANGE: "left a joint's range",
}


class Prior(NamedTuple):
    std: float
    low: float = -math.inf
    high: float = math.inf
    is_start: bool = False


@dataclass(frozen=True)
class Population:
    plant: Bundle
    step: float
    """The observer's."""
    substeps: int
    sources: list[Source]
    priors: dict[str, Prior]
    """By the plant's parameter: the estimated parameters and the start."""
    instruments: dict[str, Instrument]
    input_noise: dict[str, float]
    force_decay: float
    """Per second: an unmodelled force lasts for about half a swing of a pendulum of the machine's size."""
    is_hand_tuned: bool
    lookups: Lookups | None
    between_lookups: int
    """In substeps."""


@dataclass(frozen=True)
class Machine:
    seed: int
    steps: int
    deviations: Floats
    """For each source, in standard deviations. That of an unmodelled force scales its history."""
    values: dict[str, float]
    """For each prior."""
    rest_start: float = 0.0
    rest_length: float = 0.0
    reseeded: Mapping[str, int] = field(default_factory=dict)
    """Other seeds for the noise of some channels, or for some bias states."""


@dataclass(frozen=True)
class Motion:
    time: Floats
    truth: dict[str, Floats]
    ideal: dict[str, Floats]
    """The sensors with their lasting errors, but without their noise and their bias states."""
    inputs: dict[str, Floats]
    ending: str
    """Why it stops early, if it does."""


class Fleet:
    """A population with its plant loaded."""

    def __init__(self, population: Population, seed: int, duration: float, rest: float) -> None:
        self.population, self._seed, self._duration, self._rest = population, seed, duration, rest
        self._interface = interface = population.plant.interface
        self._c = _open(compiled_library(population.plant, PLANT_LOOP))
        self._defaults = {signal.name: signal.value for signal in interface.parameters}
        self._forces = [k for k, source in enumerate(population.sources) if source.joint]
        places = [list(self._defaults).index(population.sources[k].parameter) for k in self._forces]
        self._places = np.array(places, np.uintp)
        self._turning = [k for k, signal in enumerate(interface.states) if signal.unit == "rad/s"]

    def machine(self, number: int, *, may_rest: bool = True) -> Machine:
        population, random = self.population, np.random.default_rng([self._seed, number])
        seed, deviations = int(random.integers(2**62)), random.uniform(-BOUND, BOUND, len(population.sources))
        deviations[self._forces] = 1.0
        values = {}
        for name, (std, low, high, _) in population.priors.items():
            middle = self._defaults[name]
            values[name] = random.uniform(max(middle - BOUND * std, low), min(middle + BOUND * std, high))
        rests = may_rest and number % REST_EVERY == REST_EVERY - 1
        start = random.uniform(0, self._duration / 2) if number // REST_EVERY % 2 else -RAMP
        length = (self._rest + RAMP / 2 * (start < 0)) if rests and self._rest else 0.0
        steps = math.floor((self._duration + self._rest * rests) / population.step + 1e-6) + 1
        return self._with_possible_start(Machine(seed, steps, deviations, values, start, length))

    def _with_possible_start(self, drawn: Machine) -> Machine:
        starts = {name: self._defaults[name] for name, prior in self.population.priors.items() if prior.is_start}
        for share in START_SHARES:
            nearer = {name: middle + share * (drawn.values[name] - middle) for name, middle in starts.items()}
            machine = replace(drawn, values=drawn.values | nearer)
            motion = self.motion(replace(machine, steps=max(round(OPENING * self._duration / self.population.step), 2)))
            if not motion.ending or (motion.ending == BLEW_UP and len(motion.time) > 1):
                break
        return machine

    def motion(self, machine: Machine) -> Motion:
        population, interface = self.population, self._interface
        values = self._defaults | machine.values | {REST_START: machine.rest_start, REST_LENGTH: machine.rest_length}
        values |= {s.parameter: d for s, d in zip(population.sources, machine.deviations, strict=True) if s.parameter}
        forces = np.zeros((machine.steps, len(self._forces)))
        history = Bias(1.0, math.sqrt(2 * population.force_decay), population.force_decay)
        for column, k in enumerate(self._forces):
            if size := machine.deviations[k]:
                random = np.random.default_rng([machine.seed, k])
                forces[:, column] = size * history.draw(random, machine.steps, population.step)
        sensors, truth = (np.empty((machine.steps, len(each))) for each in (interface.sensors, interface.estimates))
        parameters, status = np.array([values[name] for name in self._defaults], float), np.zeros(1, np.uint32)
        inputs = np.zeros(len(interface.inputs) or 1)
        look_up, errors = self._callback(truth, inputs)
        counts = machine.steps, population.substeps, len(self._forces), population.between_lookups
        arrays = [pointer(each) for each in list[Any]([inputs, self._places, forces, sensors, truth, status])]
        rows = self._c.kb_run_plant(pointer(parameters), *counts, look_up, *arrays)
        if errors and not isinstance(errors[0], Halt | KinobsError):
            raise errors[0]
        ending = next((text for flags, text in _ENDINGS.items() if status[0] & flags.value), HALTED if errors else "")
        # Half a turn within a step cannot be integrated, although the numbers may stay finite for long.
        if (is_fast := (np.abs(truth[:rows, self._turning]) > math.pi / interface.step).any(axis=1)).any():
            rows, ending = int(is_fast.argmax()) + 1, BLEW_UP
        true = dict(zip((signal.name for signal in interface.estimates), truth[:rows].T, strict=True))
        stated = {name.removeprefix(TRUE): column for name, column in true.items() if name.startswith(TRUE)}
        driven = {signal.name: stated.pop(signal.name) for signal in interface.inputs}
        return Motion(
            np.arange(rows) * population.step,
            driven | true | stated,
            dict(zip((signal.name for signal in interface.sensors), sensors[:rows].T, strict=True)),
            driven,
            ending,
        )

    def _callback(self, truth: Floats, inputs: Floats) -> tuple[Any, list[BaseException]]:
        """What the plant calls for its road, driver or recording, and a list that takes what that raises."""
        errors: list[BaseException] = []
        if not (lookups := self.population.lookups):
            return _ffi().NULL, errors
        first, step = [signal.name for signal in self._interface.estimates].index(f"{ASKED}0"), self._interface.step

        def look_up(row: int, elapsed: int) -> int:
            lookups.read(truth[row, first : first + lookups.argument_count], elapsed * step, inputs)
            return 0

        return _ffi().callback("kb_look_up", look_up, 1, lambda _, error, __: errors.append(error)), errors

    def read(self, machine: Machine, motion: Motion, observer: Interface) -> tuple[Samples, dict[str, Floats]]:
        """What this observer is given, and the truth with the sensors' biases."""
        population, count, truth = self.population, len(motion.time), dict(motion.truth)
        sensors, inputs = np.empty((count, len(observer.sensors))), np.empty((count, len(observer.inputs)))
        for column, signal in enumerate(observer.sensors):
            instrument, bias = population.instruments[signal.name], f"{signal.name}_bias"
            offsets = instrument.offsets(machine.reseeded.get(bias, machine.seed), count)
            truth |= {bias: offsets} if instrument.bias else {}
            seed = machine.reseeded.get(signal.name, machine.seed)
            readings = replace(instrument, bias=None).read(motion.ideal[signal.name] + offsets, seed)
            sensors[:, column] = instrument.at_own_rate(readings)
        gains = {s.input: 1 + s.std * d for s, d in zip(population.sources, machine.deviations, strict=True)}
        for column, name in enumerate(signal.name for signal in observer.inputs):
            meter = Instrument(name, name, population.step, population.input_noise[name], 0, 0.0, None)
            seed = machine.reseeded.get(name, machine.seed)
            inputs[:, column] = meter.read(motion.inputs[name] / gains.get(name, 1.0), seed)
        return Samples(motion.time, inputs, sensors, ~np.isnan(sensors)), truth


@cache
def _ffi() -> FFI:
    ffi = FFI()
    ffi.cdef("""
        typedef int kb_look_up(size_t, size_t);
        size_t kb_run_plant(void *, size_t, size_t, size_t, size_t, kb_look_up *,
                            void *, void *, void *, void *, void *, void *);
    """)
    return ffi


@cache
def _open(library: Path) -> Any:
    return _ffi().dlopen(str(library))
