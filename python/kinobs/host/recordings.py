"""Whole logs in memory, for work that goes over them many times."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinobs.host.steps import Chunk, Steps, open_steps
from kinobs.logs.fileset import Log, log_name
from kinobs.support.samples import Floats, Samples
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
    notes = steps.notes()
    for signal, is_lost in zip(interface.inputs, lost_inputs(whole.samples, interface).T, strict=True):
        if len(times := whole.samples.time[is_lost]):
            duration = len(times) * interface.step
            notes.append(f"The input '{signal.name}' is lost for {duration:.6g} s, first at {times[0]:.15g} s.")
    return Recording(log_name(log), whole.samples, whole.truth, [f"{log_name(log)}: {note}" for note in notes])


def lost_inputs(samples: Samples, interface: Interface) -> NDArray[np.bool_]:
    """By step and input: whether it has had a finite value, but none for longer than its timeout."""
    steps = np.arange(len(samples))[:, None]
    latest = np.maximum.accumulate(np.where(np.isfinite(samples.inputs), steps, -1), axis=0)
    timeouts = np.array([signal.timeout or np.inf for signal in interface.inputs])
    return (latest >= 0) & (steps - latest > np.rint(timeouts / interface.step))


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
