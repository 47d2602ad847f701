"""A log and the observer's estimates of it, on one even clock."""

from dataclasses import dataclass

import numpy as np

from kinobs.host.replay import run
from kinobs.logs.fileset import Log, log_name
from kinobs.logs.opening import open_log
from kinobs.logs.reading import find_column, read_channels
from kinobs.simulation import Columns
from kinobs.support.progress import Progress, silent
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.model import Model
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.symbolic.vectors import Floats

FINEST_STEP, MOST_ROWS = 0.005, 200_000


@dataclass(frozen=True, eq=False)
class Recorded:
    """Columns are by name, in SI units. Either `truth` or `estimate` may be empty."""

    time: Floats
    inputs: Columns
    truth: Columns
    estimate: Columns
    stds: Columns
    units: dict[str, str]


def record(model: Model, log: Log, *, with_observer: bool = True, progress: Progress = silent) -> Recorded:
    progress("Reading the log", 0.0)
    system = resolve(model)
    units = {name: each.unit for name, each in (system.mechanism.coordinates | model.outputs).items()}
    estimates = run(model, log, progress=progress) if with_observer else None
    signals = estimates.interface.estimates if estimates else ()
    units |= {signal.name: signal.unit for signal in signals}
    with open_log(log, [each.column for each in system.inputs.values()]) as sources:
        labels = [column.label for source in sources for column in source.columns]
        names = list(dict.fromkeys(label.removeprefix("ref_") for label in labels if label.startswith("ref_")))
        inputs = {name: each for name, each in system.inputs.items() if find_column(sources, each.column)}
        requests = [(f"ref_{name}", units.get(name)) for name in names]
        requests += [(each.column, each.unit) for each in inputs.values()]
        blocks = list(read_channels(sources, model.observer.time_column, requests)) if requests else []
    rows = np.hstack([np.where(block.present, block.values, np.nan) for block in blocks]) if blocks else None
    clock = estimates.time if estimates else rows[0] if rows is not None and names else np.empty(0)
    if len(clock) < 2:
        raise KinobsError("has nothing to replay: it needs two rows, and sensors or ref_ columns", file=log_name(log))
    time = np.linspace(clock[0], clock[-1], int(np.clip(np.ptp(clock) / FINEST_STEP + 1, 2, MOST_ROWS)))
    read = [] if rows is None else [_sampled(time, rows[0], column) for column in rows[1:]]
    values, stds = (
        {each.name: np.interp(time, clock, table[:, index]) for index, each in enumerate(signals)}
        for table in ((estimates.values, estimates.stds) if estimates else (np.empty(0), np.empty(0)))
    )
    return Recorded(time, _known(list(inputs), read[len(names) :]), _known(names, read), values, stds, units)


def _sampled(time: Floats, clock: Floats, column: Floats) -> Floats | None:
    known = np.isfinite(column)
    return np.interp(time, clock[known], column[known]) if known.any() else None


def _known(names: list[str], columns: list[Floats | None]) -> Columns:
    return {name: column for name, column in zip(names, columns, strict=False) if column is not None}
