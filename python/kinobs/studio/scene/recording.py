"""A log and the observer's estimates of it, on one even clock."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from kinobs.host.building import build
from kinobs.host.recordings import read_recording
from kinobs.host.summary import Summary
from kinobs.logs.fileset import Log, log_name
from kinobs.logs.opening import open_log
from kinobs.logs.reading import Request, find_column, read_channels
from kinobs.report.content import Results
from kinobs.report.summary import summary_results
from kinobs.simulation import Columns
from kinobs.support.progress import Progress, silent
from kinobs.support.samples import Estimates, Samples
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Status
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.units import per_second
from kinobs_codegen.options import DEFAULTS, Options
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.symbolic.vectors import Floats

FINEST_STEP, MOST_ROWS = 0.005, 200_000
Flags = dict[str, NDArray[np.bool_]]
_Series = dict[str, tuple[Floats, Floats]]
"""By name, the times of the samples and their values."""


@dataclass(frozen=True, eq=False)
class Recorded:
    """Columns are by name, in SI units. Either `truth` or `estimate` may be empty."""

    time: Floats
    inputs: Columns
    truth: Columns
    estimate: Columns
    stds: Columns
    units: dict[str, str]
    sensors: Columns = field(default_factory=dict)
    """NaN in the rows that have no sample."""
    sensor_units: dict[str, str] = field(default_factory=dict)
    flags: Flags = field(default_factory=dict)
    """The status flags that were ever set."""
    faults: Flags = field(default_factory=dict)
    """By input or sensor."""
    results: Results | None = None
    """What `kinobs run` would say."""

    def row(self, time: float) -> int:
        return int(_nearest(self.time, np.array([time]))[0])


def record(
    model: Model, log: Log, options: Options = DEFAULTS, *, with_observer: bool = True, progress: Progress = silent
) -> Recorded:
    system = resolve(model)
    coordinates = system.mechanism.coordinates
    units = {name: each.unit for name, each in (coordinates | system.variables | model.outputs).items()}
    units |= {f"{name}_rate": per_second(each.unit) for name, each in coordinates.items()}
    sensor_units = {each.name: each.unit for each in system.channels}
    time_column, estimates, results = model.observer.time_column, None, None
    if with_observer or options.mapping:  # a mapping is compiled with the observer
        progress("Building the observer", 0.0)
        observer = build(model, options)
        progress("Running the observer", 0.0)
        read, interface = read_recording(log, observer.interface, with_truth=True), observer.interface
        inputs, sensors = _of_samples(read.samples, [each.name for each in interface.inputs + interface.sensors])
        units |= {signal.name: signal.unit for signal in interface.estimates}
        sensor_units, time_column = {each.name: each.unit for each in interface.sensors}, interface.time_column
        if with_observer:
            estimates, summary = observer.replay(read.samples), Summary(interface, notes=read.notes)
            summary.add(estimates, read.truth)
            results = summary_results(summary)
    else:
        inputs = _read(log, time_column, {name: (each.column, each.unit) for name, each in system.inputs.items()})
        sensors = _read(log, time_column, {each.name: (each.column, each.unit) for each in system.channels})
    progress("Reading the log", 0.0)
    truth = _read(log, time_column, {name: (f"ref_{name}", unit) for name, unit in units.items()})
    clock = estimates.time if estimates else np.concatenate([[], *(times for times, _ in truth.values())])
    if not len(clock) or not np.ptp(clock):
        raise KinobsError("has nothing to replay: it needs two rows, and sensors or ref_ columns", file=log_name(log))
    time = np.linspace(clock.min(), clock.max(), int(np.clip(round(np.ptp(clock) / FINEST_STEP) + 1, 2, MOST_ROWS)))
    inputs_now, truth_now = ({name: np.interp(time, *each) for name, each in part.items()} for part in (inputs, truth))
    samples = {name: _binned(time, *each) for name, each in sensors.items()}
    recorded = Recorded(time, inputs_now, truth_now, {}, {}, units, samples, sensor_units, results=results)
    return _with_estimates(recorded, estimates) if estimates else recorded


def _with_estimates(recorded: Recorded, estimates: Estimates) -> Recorded:
    time, clock, interface = recorded.time, estimates.time, estimates.interface
    steps, rows = _nearest(clock, time), _nearest(time, clock)

    def raised(columns: Flags) -> Flags:
        """A flag of a single step is kept, though its row stands for several."""
        ever = {name: column for name, column in columns.items() if column.any()}
        return {name: each[steps] | (np.bincount(rows[each], minlength=len(time)) > 0) for name, each in ever.items()}

    signals, monitored = list(enumerate(interface.estimates)), interface.inputs + interface.sensors
    return replace(
        recorded,
        estimate={each.name: np.interp(time, clock, estimates.values[:, index]) for index, each in signals},
        stds={each.name: estimates.known_stds(index)[steps] for index, each in signals},
        flags=raised({str(flag.name): estimates.status & int(flag) != 0 for flag in Status}),
        faults=raised({each.name: estimates.faults[:, index] for index, each in enumerate(monitored)}),
    )


def _read(log: Log, time_column: str, wanted: dict[str, Request]) -> _Series:
    """Those that the log has, found and converted as `kinobs run` does it."""
    with open_log(log, [column for column, _ in wanted.values()]) as sources:
        found = {name: request for name, request in wanted.items() if find_column(sources, request[0])}
        blocks = list(read_channels(sources, time_column, list(found.values()))) if found else []
    if not blocks:
        return {}
    clock, *columns = np.hstack([np.where(block.present, block.values, np.nan) for block in blocks])
    return _finite(clock, dict(zip(found, columns, strict=True)))


def _of_samples(samples: Samples, names: list[str]) -> tuple[_Series, _Series]:
    """The inputs and the sensors, which `names` lists in that order."""
    inputs = dict(zip(names, samples.inputs.T, strict=False))
    sensors = dict(zip(names[len(inputs) :], np.where(samples.fresh, samples.sensors, np.nan).T, strict=True))
    return _finite(samples.time, inputs), _finite(samples.time, sensors)


def _finite(clock: Floats, columns: Columns) -> _Series:
    known = {name: np.isfinite(column) for name, column in columns.items()}
    return {name: (clock[rows], columns[name][rows]) for name, rows in known.items() if rows.any()}


def _nearest(even: Floats, times: Floats) -> NDArray[np.intp]:
    return np.rint(np.interp(times, even[[0, -1]], [0, len(even) - 1])).astype(np.intp)


def _binned(time: Floats, clock: Floats, values: Floats) -> Floats:
    column = np.full(len(time), np.nan)
    column[_nearest(time, clock)] = values
    return column
