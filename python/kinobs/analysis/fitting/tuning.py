"""Noise settings from logs."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kinobs.analysis.fitting.fit import Fit, fit_to_logs, residuals, smoothly
from kinobs.analysis.fitting.likelihood import Likelihood
from kinobs.analysis.fitting.unknowns import NOISE_SPREAD, noise_unknowns, tolerance_unknowns
from kinobs.host.building import build
from kinobs.host.recordings import Logs, read_recordings
from kinobs.support.progress import Progress, silent
from kinobs.support.samples import Floats
from kinobs_codegen.options import DEFAULTS, Options

if TYPE_CHECKING:
    from kinobs.loading.modelfile import ModelSource

MARGIN, LEAST_FACTOR = 2.5, 0.4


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
        if observer.interface.derived_noise and not fit:
            unknowns = tolerance_unknowns(observer.interface)
            return fit_to_logs(observer, options, recordings, [], unknowns, skip, tell, _within_tolerances)
        return fit_to_logs(observer, options, recordings, [], noise_unknowns(observer.interface, fit), skip, tell)

    return smoothly(fitting, options)


def _within_tolerances(likelihood: Likelihood, offsets: Floats) -> Floats:
    """The logs may raise any noise. They show one machine on one day, so they may lower it only with a margin.

    Correlated innovations understate a sensor's error, so such a sensor keeps at least its declared noise.
    """
    found = likelihood.unknowns[0].value(offsets[0])
    factor = max(found, min(MARGIN * found, 1), LEAST_FACTOR)
    is_coloured = [residuals("", scores).is_coloured for scores in likelihood.scores(offsets)]
    return np.append(math.log(factor) / NOISE_SPREAD, np.where(is_coloured, np.maximum(offsets[1:], 0), offsets[1:]))
