"""Noise settings from logs, or from simulated machines."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from kinobs.analysis.fitting.fit import Fit, fit_to_logs, residuals, smoothly
from kinobs.analysis.fitting.forces import force_unknowns, with_forces_called_for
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
MOST_SHIFT = 0.1
"""Of an estimate's deviation."""


def tune(
    model: "ModelSource",
    logs: Logs | None = None,
    options: Options = DEFAULTS,
    *,
    fit: Sequence[str] | None = None,
    skip: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Fit:
    """The noise settings under which the logs are most likely, with the unknown forces that they call for.

    With no logs, the settings that serve best on machines which `seed` draws from the model's tolerances.
    `fit` names the settings to change, and may use *. The first `skip` seconds of each log are run but not scored.
    """
    tell = progress or silent
    if logs is None:
        from kinobs.analysis.fitting.simulated import tune_on_machines

        return tune_on_machines(model, options, fit, skip, seed, tell)

    def fitting(options: Options) -> Fit:
        tell("Building the observer", 0.0)
        observer = build(model, options)
        interface, recordings = observer.interface, read_recordings(logs, observer.interface)
        if fit:
            return fit_to_logs(observer, options, recordings, [], noise_unknowns(interface, fit), skip, tell)
        is_derived, forces = bool(interface.derived_noise), force_unknowns(interface, options)
        usual = tolerance_unknowns(interface) if is_derived else noise_unknowns(interface)
        unknowns = list({each.name: each for each in usual + forces}.values())
        restraint = _within_tolerances if is_derived else None
        return fit_to_logs(observer, options, recordings, [], unknowns, skip, tell, restraint)

    def attempt(given: Options) -> Fit:
        return replace(smoothly(fitting, given), options=given)

    found = attempt(options)
    return found if fit else with_forces_called_for(found, attempt)


def _within_tolerances(likelihood: Likelihood, offsets: Floats) -> Floats:
    """The logs may raise any noise. They show one machine on one day, so they may lower it only with a margin.

    A sensor keeps its declared noise unless its innovations are white, and smaller than that. The process noise falls
    only if that merely narrows the deviations: no sensor objects, and no estimate moves.
    """
    found, kept = likelihood.unknowns[0].value(offsets[0]), offsets.copy()
    innovations = likelihood.innovations(offsets)
    for index, scores in enumerate(likelihood.scores(offsets), 1):
        size = float(np.std(innovations[index - 1])) if len(scores) > 1 else 0.0
        is_smaller = 0 < size < likelihood.unknowns[index].start and not residuals("", scores).is_coloured
        least = math.log(size / likelihood.unknowns[index].start) / NOISE_SPREAD if is_smaller else 0.0
        kept[index] = max(kept[index], least)
    kept[0] = max(kept[0], 0.0)
    lowered = np.append(math.log(max(MARGIN * found, LEAST_FACTOR)) / NOISE_SPREAD, kept[1:])
    if lowered[0] < 0 and not any(residuals("", scores).nis > 1 for scores in likelihood.scores(lowered)):
        (before, _), (after, stds) = likelihood.estimates(kept), likelihood.estimates(lowered)
        if (np.mean(((after - before) / stds) ** 2, axis=0) < MOST_SHIFT**2).all():
            return lowered
    return kept
