"""Reads a rig's drives and targets from logs."""

from collections.abc import Mapping

import numpy as np
from scipy.interpolate import make_interp_spline

from kinobs.logs.fileset import Log
from kinobs.logs.opening import open_log
from kinobs.logs.reading import find_column, read_channels
from kinobs.simulation import MAX_STEPS, Columns
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.symbolic.vectors import Floats


def resampled(log: Log, units: Mapping[str, str], step: float, *, needs_all: bool) -> Columns:
    """The signals of these names and units at a fixed step, from the columns NAME or else ref_NAME."""
    with open_log(log, [*units, *(f"ref_{name}" for name in units)]) as sources, located(file=sources[0].file):
        columns = {name: name for name in units if needs_all}
        for prefix in ("ref_", ""):
            columns |= {name: prefix + name for name in units if find_column(sources, prefix + name)}
        if not columns:
            raise KinobsError(f"has none of the columns {', '.join(units)}")
        blocks = list(read_channels(sources, "", [(column, units[name]) for name, column in columns.items()]))
        if not blocks:
            raise KinobsError("has no rows")
        time, *signals = np.hstack([np.where(block.present, block.values, np.nan) for block in blocks])
        if not 0 < (count := (time[-1] - time[0]) / step) <= MAX_STEPS:
            raise KinobsError(f"must last between 1 and {MAX_STEPS:,} steps of {step:g} s")
        steps = step * np.arange(int(count + 1e-6) + 1, dtype=float)
        return {name: _at(steps, time - time[0], signal, name) for name, signal in zip(columns, signals, strict=True)}


def _at(steps: Floats, time: Floats, signal: Floats, name: str) -> Floats:
    """By a cubic spline, since straight lines between slow samples would shake the rig at their corners."""
    known = np.isfinite(signal)
    times, first = np.unique(time[known], return_index=True)
    if len(times) < 2:
        raise KinobsError("needs two or more samples", name)
    spline = make_interp_spline(times, signal[known][first], k=min(3, len(times) - 1))
    return spline(np.clip(steps, times[0], times[-1]))
