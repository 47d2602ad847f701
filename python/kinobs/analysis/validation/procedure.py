"""From logs of repeated runs to a verdict on each channel."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinobs.analysis.validation.result import Validation, agreements
from kinobs.analysis.validation.runs import Conditioning, Runs, aligned_runs
from kinobs.analysis.validation.statistics import Band
from kinobs.host.building import build
from kinobs.host.recordings import Logs, log_list, read_recording
from kinobs.loading.modelfile import ModelSource, load
from kinobs.logs.fileset import Log
from kinobs.logs.opening import open_log
from kinobs.logs.reading import find_column
from kinobs.reference.playback import play
from kinobs.simulation.plant import Plant, plant_of
from kinobs.support.progress import Progress, silent
from kinobs.support.samples import Floats
from kinobs_codegen.emit.sources import signals_of
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.interface import Interface
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import DEFAULTS, Options
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.symbolic.vectors import entries, stack

_FEW_RUNS = 5


def validate(
    model: ModelSource,
    logs: Logs,
    options: Options = DEFAULTS,
    *,
    cutoff: float = 10.0,
    quiet: float = 0.5,
    zero: Sequence[str] = (),
    tolerance: float = 0.005,
    progress: Progress | None = None,
) -> Validation:
    """Compares the model, driven by the runs' mean inputs, with the mean of each sensor.

    `cutoff` is the filter's, in Hz. Offsets are taken from the first `quiet` seconds, and of the inputs only from those
    in `zero`. An RMS error within `tolerance` of a channel's range agrees, however little the runs scatter.
    """
    source, logs, progress = load(model), log_list(logs), progress or silent
    _require_sound(len(logs), cutoff=cutoff, quiet=quiet, tolerance=tolerance)
    progress("Reading", 0.0)
    with located(file=source.file):
        _require_parameters(source, options)
        applied = with_options(source, options)
        plant = nominal_plant(applied)
        interface = build(model, options).interface if options.mapping else _interface(applied, options, logs[0])
    recordings = [read_recording(log, interface) for log in logs]
    conditioning = Conditioning(interface.step, cutoff, round(quiet / interface.step))
    periods = {channel.name: channel.period for channel in plant.system.channels}
    runs = aligned_runs(recordings, interface, [periods[each.name] for each in interface.sensors], conditioning)
    steps, inputs = _length(runs, conditioning), _input_bands(runs, interface, zero, conditioning)
    with located(file=source.file):
        means = {each.name: band.mean for each, band in zip(interface.inputs, inputs, strict=True)}
        readings = response(plant, means, [each.name for each in interface.sensors], steps, progress)
    return Validation(
        source.name,
        [each.name for each in recordings],
        runs.starts,
        runs.aligned_by,
        np.arange(steps, dtype=np.float64) * interface.step,
        dict(zip(interface.inputs, inputs, strict=True)),
        agreements(interface.sensors, runs.sensors, readings, conditioning, tolerance),
        [note for each in recordings for note in each.notes] + _notes(runs),
    )


def _require_sound(count: int, **settings: float) -> None:
    if count < 2:
        raise KinobsError("at least two runs are needed, since the interval comes from their scatter")
    for name, value in settings.items():
        if not 0 <= value < math.inf:
            raise KinobsError(f"must be zero or more, but is {value:g}", f"--{name}")


def _require_parameters(model: Model, options: Options) -> None:
    """A settings file may also hold the filter's settings, which play no part here."""
    for name in options.values:
        if name not in model.parameters and not name.endswith(("_noise", "_initial", "_initial_std", "gate")):
            raise unknown("parameter", name, model.parameters, "--set")


def _interface(model: Model, options: Options, log: Log) -> Interface:
    """The observer's sensors and, unless they were chosen, any other of the model's that the log has."""
    chosen = resolve(model)
    system = chosen if options.sensors else resolve(model.but(observer=model.observer.but(sensors=None)))
    interface, needed = signals_of(system), {channel.name for channel in chosen.channels}
    with open_log(log, [each.column for each in interface.inputs + interface.sensors]) as sources:
        sensors = tuple(each for each in interface.sensors if each.name in needed or find_column(sources, each.column))
    if not sensors:
        raise KinobsError("there is no sensor to compare", "sensors")
    return replace(interface, sensors=sensors)


def _length(runs: Runs, conditioning: Conditioning) -> int:
    steps = runs.sensors.shape[-1]
    if steps <= conditioning.quiet_steps + 1:
        cause = f"the aligned runs share only {steps * conditioning.step:g} s, which must be more than this"
        raise KinobsError(cause, "--quiet")
    return steps


def _input_bands(runs: Runs, interface: Interface, zero: Sequence[str], conditioning: Conditioning) -> list[Band]:
    """Unfiltered, since the model's answer is filtered as the runs' is."""
    names = [each.name for each in interface.inputs]
    for name in (name for name in zero if name not in names):
        raise unknown("input", name, names, "--zero")
    lines: list[Floats] = list(runs.inputs.swapaxes(0, 1))
    return [
        Band.of(line - conditioning.baseline(line) * (name in zero)) for name, line in zip(names, lines, strict=True)
    ]


def _notes(runs: Runs) -> list[str]:
    notes = [] if runs.aligned_by else ["No channel repeats well enough to align by, so the runs start together."]
    if len(runs.starts) < _FEW_RUNS:
        notes.append(f"With {len(runs.starts)} runs the intervals are wide, and a wrong model may well pass.")
    return notes


def nominal_plant(model: Model) -> Plant:
    """With the observer's parameters, which are what is on trial, and not those that a simulation takes as true."""
    return plant_of(model.but(simulation=model.simulation.but(parameters={})))


def response(plant: Plant, inputs: dict[str, Floats], sensors: Sequence[str], steps: int, progress: Progress) -> Floats:
    """A line for each sensor: without noise, but with its delay."""
    system = plant.system
    channels = dict(zip(system.channels, entries(plant.reduced.equations.measurements), strict=True))
    chosen = [next(channel for channel in channels if channel.name == name) for name in sensors]
    imposed = np.full((steps, len(system.inputs)), np.nan)
    for name, values in inputs.items():
        imposed[:, list(system.inputs).index(name)] = values
    recorded, index = stack(channels[channel] for channel in chosen), np.arange(steps)
    lines = play(plant.reduced, plant.start, recorded, index.astype(float) * system.step, progress, imposed).T
    return np.array([line[np.maximum(index - channel.delay, 0)] for line, channel in zip(lines, chosen, strict=True)])
