"""Inputs that a simulation takes from a log."""

from pathlib import Path

import numpy as np

from kinobs.assemblies.base import Parts
from kinobs.logs.opening import open_log
from kinobs.logs.reading import read_channels
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.model import Lookup
from kinobs_codegen.symbolic.vectors import Floats

UNITS = ("rad", "N m", "Pa")


def recorded_inputs(file: Path, names: tuple[str, str, str]) -> Parts:
    """The steering, drive torque and brake pressure, from columns of these names. The log's first time is zero."""
    with open_log(file, list(names)) as sources:
        blocks = list(read_channels(sources, "", list(zip(names, UNITS, strict=True))))
    if not blocks:
        raise KinobsError(f"{file.name} has no rows", "file")
    values = np.hstack([np.where(block.present, block.values, np.nan) for block in blocks])
    time, channels = values[0] - values[0, 0], []
    for name, column in zip(names, values[1:], strict=True):
        if not (is_known := np.isfinite(column)).any():
            raise KinobsError(f"{file.name} has no sample of '{name}'", "file")
        channels.append((time[is_known], column[is_known]))

    def read(_: Floats, t: float) -> list[float]:
        return [np.interp(t, *channel) for channel in channels]

    signals = {name: f"recorded_{name}" for name in names}
    lookup = Lookup(read=read, results=dict.fromkeys(signals.values(), 0.0))
    return {"simulation": {"duration": float(time[-1]), "signals": signals, "lookups": {"recorded": lookup}}}
