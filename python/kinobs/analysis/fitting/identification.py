"""Physical parameters from logs."""

from collections.abc import Sequence
from dataclasses import replace

import casadi as ca
import numpy as np

from kinobs.analysis.fitting.fit import Fit, fit_to_logs, smoothly
from kinobs.analysis.fitting.unknowns import Unknown, matching, noise_unknowns
from kinobs.host.building import build
from kinobs.host.recordings import Logs, Recording, read_recordings
from kinobs.loading.modelfile import ModelSource, load
from kinobs.support.progress import Progress, silent
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import DEFAULTS, Options
from kinobs_codegen.physics.scope import Scope


def identify(
    model: ModelSource,
    logs: Logs,
    options: Options = DEFAULTS,
    *,
    fit: Sequence[str] | None = None,
    skip: float | None = None,
    horizon: float = 0.0,
    keep_noise: bool = False,
    progress: Progress | None = None,
) -> Fit:
    """The parameters under which the logs are most likely. The noise settings are fitted too, unless `keep_noise`.

    `fit` names the parameters, and may use *. By default they are the tunable ones or, if there are none, all that
    can be fitted. The first `skip` seconds of each log are run but not scored. Samples are used only
    `horizon` seconds apart, so that the model is judged by how it predicts that far.
    """
    tell, loaded = progress or silent, load(model)
    tell("Choosing the parameters", 0.0)
    with located(file=loaded.file):
        parameters, left_out = _parameter_unknowns(loaded, options, fit)

    def fitting(options: Options) -> Fit:
        tell("Building the observer", 0.0)
        observer = build(_with_tunable(loaded, [each.name for each in parameters]), options)
        noise = [] if keep_noise else noise_unknowns(observer.interface)
        recordings = [_thinned(each, horizon) for each in read_recordings(logs, observer.interface)]
        return fit_to_logs(observer, options, recordings, parameters, noise, skip, tell)

    found = smoothly(fitting, replace(options, exact_model=True))  # it is the model itself that is to be found
    return replace(found, warnings=left_out + found.warnings)


def _thinned(recording: Recording, horizon: float) -> Recording:
    if not horizon > 0:
        return recording
    samples = recording.samples
    windows, fresh = np.floor((samples.time - samples.time[0]) / horizon + 1e-9), np.zeros_like(samples.fresh)
    for sensor, rows in enumerate(map(np.flatnonzero, samples.fresh.T)):
        fresh[rows[np.diff(windows[rows], prepend=-1) > 0], sensor] = True
    return replace(recording, samples=replace(samples, fresh=fresh))


def _parameter_unknowns(
    model: Model, options: Options, patterns: Sequence[str] | None
) -> tuple[list[Unknown], list[str]]:
    """Those to fit, and why others are not."""
    model = with_options(model, options)
    names = matching(patterns, list(model.parameters), "parameter") if patterns else _default_names(model)
    can_all_vary, found, left_out = _can_vary(model, names, options), [], []
    if not can_all_vary:
        design(model, options)  # a fault of the model's own must not be blamed on a parameter
    for name in names:
        try:
            if not can_all_vary:
                design(_with_tunable(model, [name]), options)
            found.append(_unknown(Scope(model, {}, {}), name))
        except KinobsError as error:
            if name in (patterns or ()):
                raise
            left_out.append(f"Left out {name}. {error}.")
    if not found:
        raise KinobsError(
            " ".join(["there is none to fit; name here the values in question.", *left_out]), "parameters"
        )
    return found, left_out


def _default_names(model: Model) -> list[str]:
    tunable = [name for name, parameter in model.parameters.items() if parameter.tunable]
    scope = Scope(model, {name: ca.SX.sym(name) for name in model.parameters}, {})
    # One that is worked out from others follows them.
    return tunable or [name for name, each in model.parameters.items() if scope.scalar(each.value).is_constant()]


def _unknown(scope: Scope, name: str) -> Unknown:
    parameter, place = scope.model.parameters[name], f"parameters.{name}"
    value, unit = float(scope.lookup(name)), scope.unit_of(parameter.value)
    if parameter.estimate:
        raise KinobsError("is estimated by the filter as it runs", place)
    if parameter.std is not None:
        return Unknown(name, unit, value, scope.positive(parameter.std, unit, place=f"{place}.std"), is_relative=False)
    if value == 0:
        raise KinobsError("is zero, and has no 'std' to say how far off that may be", place)
    return Unknown(name, unit, value, 1.0)


def _with_tunable(model: Model, names: Sequence[str]) -> Model:
    return model.but(parameters=model.parameters | {name: model.parameters[name].but(tunable=True) for name in names})


def _can_vary(model: Model, names: Sequence[str], options: Options) -> bool:
    """Some parameters, such as those in an axis or a table, cannot stay variables in the C."""
    try:
        design(_with_tunable(model, names), options)
    except KinobsError:
        return False
    return True
