"""Noise settings from logs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kinobs.analysis.fitting.fit import Fit, fit_to_logs, smoothly
from kinobs.analysis.fitting.unknowns import noise_unknowns
from kinobs.host.building import build
from kinobs.host.recordings import Logs, read_recordings
from kinobs.support.progress import Progress, silent
from kinobs_codegen.options import DEFAULTS, Options

if TYPE_CHECKING:
    from kinobs.loading.modelfile import ModelSource


def tune(
    model: "ModelSource",
    logs: Logs,
    options: Options = DEFAULTS,
    *,
    fit: Sequence[str] | None = None,
    skip: float | None = None,
    progress: Progress | None = None,
) -> Fit:
    """The noise settings under which the logs are most likely.

    `fit` names the settings to change, and may use *. The first `skip` seconds of each log are run but not scored.
    """
    tell = progress or silent

    def fitting(options: Options) -> Fit:
        tell("Building the observer", 0.0)
        observer = build(model, options)
        recordings = read_recordings(logs, observer.interface)
        return fit_to_logs(observer, options, recordings, [], noise_unknowns(observer.interface, fit), skip, tell)

    return smoothly(fitting, options)
