"""Whole logs in memory, for work that goes over them many times."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinobs.logs.reading import Log
from kinobs.logs.steps import open_steps
from kinobs.samples import Floats, Samples
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Interface

Logs = Log | Sequence[Log]


@dataclass(frozen=True)
class Recording:
    name: str
    samples: Samples
    truth: dict[str, Floats]
    """Empty unless it was asked for."""
    notes: list[str]


def log_list(logs: Logs) -> list[Log]:
    found = list(logs) if isinstance(logs, list | tuple) else [logs]
    if not found:
        raise KinobsError("at least one log is needed")
    return found


def log_name(log: Log) -> str:
    return os.fspath(log) if isinstance(log, str | os.PathLike) else "a log given from Python"


def read_recording(log: Log, interface: Interface, *, with_truth: bool = False) -> Recording:
    with open_steps(log, interface, with_truth) as steps:
        chunks = list(steps)
    fields = ("time", "inputs", "sensors", "fresh")
    samples = Samples(*(np.concatenate([getattr(chunk.samples, field) for chunk in chunks]) for field in fields))
    truth = {name: np.concatenate([chunk.truth[name] for chunk in chunks]) for name in steps.truth_names}
    return Recording(log_name(log), samples, truth, [f"{log_name(log)}: {note}" for note in steps.notes()])


def is_settled(time: Floats, skip: float | None) -> NDArray[np.bool_]:
    """The steps that count: those after `skip` seconds, which is by default a tenth of the run but at most 2 s."""
    if skip is None:
        skip = min(2.0, (time[-1] - time[0]) / 10)
    elif not skip >= 0:
        raise KinobsError(f"must be zero or more, but is {skip:g}", "--skip")
    return time - time[0] >= skip
