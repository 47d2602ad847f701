"""Whole logs in memory, for work that goes over them many times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinobs.logs.fileset import Log, log_name
from kinobs.logs.steps import Chunk, Steps, open_steps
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
    listed = list(logs) if isinstance(logs, Sequence) and not isinstance(logs, str) else [logs]
    if not listed:
        raise KinobsError("at least one log is needed")
    return listed


def read_recordings(logs: Logs, interface: Interface, *, with_truth: bool = False) -> list[Recording]:
    return [read_recording(log, interface, with_truth=with_truth) for log in log_list(logs)]


def read_recording(log: Log, interface: Interface, *, with_truth: bool = False) -> Recording:
    with open_steps(log, interface, with_truth) as steps:
        whole = gather(steps)
    return Recording(log_name(log), whole.samples, whole.truth, [f"{log_name(log)}: {note}" for note in steps.notes()])


def gather(steps: Steps) -> Chunk:
    chunks = list(steps)
    truth = {name: np.concatenate([chunk.truth[name] for chunk in chunks]) for name in steps.truth_names}
    return Chunk(Samples.joined([chunk.samples for chunk in chunks]), truth, 1.0)


def is_settled(time: Floats, skip: float | None) -> NDArray[np.bool_]:
    """The steps that count: those after `skip` seconds, which is by default a tenth of the run but at most 2 s."""
    if skip is None:
        skip = min(2.0, (time[-1] - time[0]) / 10)
    elif not skip >= 0:
        raise KinobsError(f"must be zero or more, but is {skip:g}", "--skip")
    return time - time[0] >= skip
