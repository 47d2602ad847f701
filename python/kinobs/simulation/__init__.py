"""Simulated logs: the reference's motion, read by noisy sensors."""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from kinobs.loading.modelfile import ModelSource, load
from kinobs.reference.playback import play
from kinobs.simulation.plant import Plant, plant_of
from kinobs.simulation.readings import Instrument, SensorSuite, instrument, suite_of
from kinobs.support.progress import Progress, silent
from kinobs.support.samples import Samples
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.model.variants import require_known_values, with_options
from kinobs_codegen.options import DEFAULTS, Options
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats, entries, stack

MAX_STEPS = 10_000_000
Columns = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Truth:
    """A motion with no noise in it. It is plain arrays, and serves any number of seeds."""

    time: Floats
    time_column: str
    values: Columns
    """Coordinates, rates, speeds, states and outputs, by name. Biases come with the seed."""
    inputs: Columns
    """By column, in the observer's order."""
    ideal: Columns
    """What each channel would read if it were perfect, by name."""
    instruments: dict[str, Instrument]
    logged: list[str]
    observed: list[str]
    """The channels that the observer reads, in its order."""
    units: dict[str, str]
    """Of the sensors and inputs by column, and of the degrees of freedom and outputs by name."""
    suites: tuple[SensorSuite, SensorSuite] = (SensorSuite(), SensorSuite())
    """Of the channels that are logged, and of those that are observed."""

    def log(self, seed: int = 0) -> Columns:
        """The table that `kinobs simulate` writes."""
        sensors = self.suites[0].columns([self.instruments[name] for name in self.logged], self.ideal, seed)
        truth = {f"ref_{name}": values for name, values in self.true_values(seed).items()}
        return {self.time_column: self.time, **sensors, **self.inputs, **truth}

    def true_values(self, seed: int = 0) -> Columns:
        biased = [self.instruments[name] for name in self.logged if self.instruments[name].bias]
        return self.values | {f"{each.name}_bias": each.offsets(seed, len(self.time)) for each in biased}

    def samples(self, seed: int = 0) -> Samples:
        """What the observer takes, with every sensor fresh in every step."""
        read = self.suites[1].read([self.instruments[name] for name in self.observed], self.ideal, seed)
        inputs, sensors, tags = (self._table(each) for each in (list(self.inputs.values()), *read))
        return Samples(self.time, inputs, sensors, np.ones(sensors.shape, dtype=bool), tags)

    def _table(self, columns: list[Floats]) -> Floats:
        return np.column_stack([np.empty((len(self.time), 0)), *columns])


def simulate(
    model: ModelSource,
    options: Options = DEFAULTS,
    *,
    seed: int = 0,
    duration: float | None = None,
    progress: Progress | None = None,
) -> Columns:
    """A log at the observer's step: the time, the sensors, the inputs, and the truth as ref_NAME."""
    return true_motion(model, options, duration=duration, progress=progress).log(seed)


def seeded_samples(
    model: ModelSource, options: Options = DEFAULTS, seed: int = 0, duration: float | None = None
) -> Samples:
    return true_motion(model, options, duration=duration).samples(seed)


def true_motion(
    model: ModelSource, options: Options = DEFAULTS, *, duration: float | None = None, progress: Progress | None = None
) -> Truth:
    model = load(model)
    with located(file=model.file):
        require_known_values(model, options.values)
        model = with_options(model, options)
        observed = [channel.name for channel in resolve(model).channels]
        plant = plant_of(model)
        system = plant.system
        instruments = {channel.name: instrument(system, channel, options.values) for channel in system.channels}
        time = _times(system, duration)
        values, inputs, ideal = _record(plant, time, progress or silent)
    time = time[: len(next(iter(values.values()), time))]  # a lookup may have halted it
    logged = list(instruments) if options.sensors is None else observed
    time_column = model.observer.time_column or "t_s"
    suites = suite_of(system, logged), suite_of(system, observed)
    units = _units(plant) | suites[0].units([instruments[name] for name in logged])
    return Truth(time, time_column, values, inputs, ideal, instruments, logged, observed, units, suites)


def _units(plant: Plant) -> dict[str, str]:
    system = plant.system
    units = {name: system.mechanism.coordinates[name].unit for name in plant.reduced.freedoms.positions}
    units |= {name: output.unit for name, output in system.model.outputs.items()}
    units |= {each.column: each.unit for each in system.channels}
    return units | {each.column: each.unit for each in system.inputs.values()}


def _times(system: System, duration: float | None) -> Floats:
    place = "simulation.duration" if duration is None else "duration"
    if duration is None:
        duration = system.scope.positive(system.model.simulation.duration, "s", place=place)
    if not 0 < duration <= MAX_STEPS * system.step:
        raise KinobsError(f"must be above zero, and at most {MAX_STEPS:,} steps of {system.step:g} s", place)
    # Rounding gives 0.015 where the product has 0.015000000000000001.
    return np.round(np.arange(math.floor(duration / system.step + 1e-6) + 1) * system.step, 12)


def _record(plant: Plant, time: Floats, progress: Progress) -> list[Columns]:
    system, measurements = plant.system, entries(plant.reduced.equations.measurements)
    looked_up = system.model.simulation.looked_up
    groups = [
        _true_values(plant),
        {source.column: source.symbol for name, source in system.inputs.items() if name not in looked_up},
        {channel.name: reading for channel, reading in zip(system.channels, measurements, strict=True)},
    ]
    recorded = stack(expression for group in groups for expression in group.values())
    columns = iter(play(plant.reduced, plant.start, recorded, time, progress).T.copy())
    return [{name: next(columns) for name in group} for group in groups]


def _true_values(plant: Plant) -> dict[str, ca.SX]:
    system, freedoms, equations = plant.system, plant.reduced.freedoms, plant.reduced.equations
    travels = equations.scene.motion.coordinates.items()
    values, rates = ({name: travel[order] for name, travel in travels} for order in (0, 1))
    biases = {channel.bias_name for channel in system.channels if channel.sensor.bias}
    return {
        **values,
        **{f"{name}_rate": rate for name, rate in rates.items()},
        **dict(zip(freedoms.speeds, entries(freedoms.speed_values(values, rates)), strict=True)),
        **{name: state.symbol for name, state in system.states.items() if name not in biases},
        **dict(zip(system.model.outputs, entries(equations.outputs), strict=True)),
        **{name: equations.scene.scalar(value) for name, value in system.model.simulation.truths.items()},
    }
