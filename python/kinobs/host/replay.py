"""The compiled observer on a log."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Protocol

import numpy as np

from kinobs.host.building import build, ready_for_logs
from kinobs.host.envelope import Envelope
from kinobs.host.observer import Observer
from kinobs.host.recordings import gather
from kinobs.host.smoother import Smoother, build_smoother
from kinobs.host.steps import Steps, open_steps
from kinobs.host.summary import Summary
from kinobs.logs.fileset import Log
from kinobs.logs.writing import table_writer
from kinobs.support.files import FilePath
from kinobs.support.progress import Progress, silent
from kinobs.support.samples import Estimates, Floats, Samples
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Interface
from kinobs_codegen.options import DEFAULTS, Options

if TYPE_CHECKING:
    from kinobs.loading.modelfile import ModelSource


class Replayer(Protocol):
    """An observer in this process, or a connection to one on a target."""

    interface: Interface

    def replay(self, samples: Samples) -> Estimates: ...


def run(
    model: "ModelSource",
    log: Log,
    options: Options = DEFAULTS,
    *,
    smooth: bool = False,
    target: str = "host",
    port: str | None = None,
    progress: Progress | None = None,
) -> Estimates:
    """The estimates for every step, in memory. `log` is a path, `LogFiles`, a DataFrame or a mapping of arrays.

    With `smooth`, each estimate also draws on the samples after it.
    `target` and `port` run the observer on an emulator or a board.
    """
    with (
        start_observer(model, options, smooth, target, port, progress or silent) as observer,
        open_steps(log, observer.interface) as steps,
    ):
        parts = [estimates for estimates, _, _ in _replay(observer, steps, progress or silent)]
    for note in steps.notes():
        warnings.warn(note, stacklevel=2)
    return Estimates.joined(parts)


def replay_to_file(
    observer: Replayer, log: Log, out: FilePath, envelope: Envelope | None, keep: Iterable[object], progress: Progress
) -> Summary:
    """Writes the estimates as they come. The `envelope` gathers what a report plots."""
    summary = Summary(observer.interface)
    units = {each.name + end: each.unit for each in observer.interface.estimates for end in ("", "_std")}
    writer = table_writer(out, keep=keep, units=units)
    with open_steps(log, observer.interface, with_truth=True) as steps, writer as write:
        for estimates, truth, scores in _replay(observer, steps, progress, with_scores=envelope is not None):
            write(estimates.columns())
            summary.add(estimates, truth)
            if envelope:
                envelope.add(estimates, truth, scores)
    summary.notes = steps.notes()
    if isinstance(observer, Observer) and (origin := observer.origin):
        place = f"{origin.latitude:.7f}°, {origin.longitude:.7f}° and {origin.height:.3f} m"
        offset = f"{origin.east:g} m east, {origin.north:g} m north and {origin.up:g} m up"
        summary.origin = origin
        summary.notes.append(f"Positions count from the fix at {place}, which lies {offset} in the model.")
    return summary


def start_observer(
    model: "ModelSource", options: Options, smooth: bool, target: str, port: str | None, progress: Progress
) -> AbstractContextManager[Replayer]:
    progress("Building the observer", 0.0)
    if target == "host" and not port:
        return nullcontext((build_smoother if smooth else build)(model, options))
    if smooth:
        raise KinobsError("smoothing runs on this computer alone; leave out --target and --port", "--smooth")
    from kinobs.host.generation import generate_code
    from kinobs.targets import connect, find_target

    options = find_target(target).suited(options)
    return connect(target, ready_for_logs(generate_code(model, options)), port=port)


def _replay(
    observer: Replayer, steps: Steps, progress: Progress, with_scores: bool = False
) -> Iterator[tuple[Estimates, dict[str, Floats], Floats | None]]:
    """The estimates, the truth and the innovations in standard deviations, which only a filter on this host gives."""
    if isinstance(observer, Smoother):
        whole = gather(steps)
        yield observer.smooth(whole.samples, progress), whole.truth, None
        return
    for chunk in steps:
        if with_scores and isinstance(observer, Observer):
            trace = observer.trace(chunk.samples)
            stds = np.sqrt(np.where(trace.variances > 0, trace.variances, np.nan))
            yield trace.estimates, chunk.truth, trace.innovations / stds
        else:
            yield observer.replay(chunk.samples), chunk.truth, None
        progress("Running", chunk.fraction)
