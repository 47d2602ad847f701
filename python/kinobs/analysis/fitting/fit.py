"""What `tune` and `identify` have in common: one fit, and its result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from kinobs.analysis.fitting.likelihood import Likelihood
from kinobs.analysis.fitting.search import MAX_ITERATIONS, search
from kinobs.analysis.fitting.uncertainty import CONFIDENCE, uncertainty
from kinobs.analysis.fitting.unknowns import Unknown, values_at
from kinobs.host.observer import Observer
from kinobs.host.recordings import Recording
from kinobs.loading.settings import choices_of, settings_text
from kinobs.support.html import HtmlRepresentation
from kinobs.support.progress import Progress
from kinobs.support.samples import Floats
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Interface
from kinobs_codegen.options import Options

_SAMPLES_PER_UNKNOWN = 10
_MANY_OUTLIERS = 0.05
_FADED = _FAINT = 0.1


OUTLIER_SCORE = 5.0
LAGS = 20


@dataclass(frozen=True)
class Residuals:
    sensor: str
    samples: int
    nis: float
    """The mean squared innovation over its variance, outliers apart. One for a consistent filter."""
    outlier_share: float
    autocorrelation: list[float]
    """From a lag of one sample on."""
    is_coloured: bool


def residuals(sensor: str, scores: Floats) -> Residuals:
    ordinary = scores[np.abs(scores) < OUTLIER_SCORE]
    count, power = len(ordinary), float(ordinary @ ordinary)
    outlier_share = 1 - count / len(scores) if len(scores) else 0.0
    if count <= LAGS or not power:
        return Residuals(sensor, len(scores), math.nan, outlier_share, [], is_coloured=False)
    correlations = np.array([ordinary[lag:] @ ordinary[:-lag] for lag in range(1, LAGS + 1)]) / power
    # Box and Pierce's test. In a long log it would also find a colour too faint to matter.
    is_coloured = chdtrc(LAGS, count * correlations @ correlations) < 1e-3 and np.abs(correlations).max() > 0.05
    return Residuals(sensor, len(scores), power / count, outlier_share, correlations.tolist(), bool(is_coloured))


@dataclass(frozen=True)
class Fitted:
    unit: str
    start: float
    value: float
    interval: tuple[float, float] | None = None
    """For a parameter that the logs determine."""


@dataclass(frozen=True)
class Undetermined:
    """Parameters that can change together with little effect on the fit, in `freedoms` independent ways."""

    names: list[str]
    freedoms: int

    def __str__(self) -> str:
        if len(self.names) <= self.freedoms:
            return f"The logs say too little about {_listed(self.names)}."
        return (
            f"The logs cannot determine {_listed(self.names)} separately: these can change together and fit as well. "
            f"Measure {self.freedoms} of them, give {'it' if self.freedoms == 1 else 'them'} with --set, "
            "and --fit the others."
        )


@dataclass(frozen=True)
class Course:
    """Of one estimate, over the later half of a log."""

    size: float
    """Its root mean square."""
    std: float
    frequency: float
    """The strongest in its changes, in rad/s."""


@dataclass(frozen=True)
class Fit(HtmlRepresentation):
    interface: Interface
    options: Options
    logs: list[str]
    parameters: dict[str, Fitted]
    noise: dict[str, Fitted]
    undetermined: list[Undetermined]
    gain: float
    """Of log-likelihood for each sample, over the values that the fit started from."""
    before: list[Residuals]
    after: list[Residuals]
    is_smooth: bool
    warnings: list[str]
    cost: float = 0.0
    count: int = 0
    """The negative log-likelihood, and of how many samples."""
    courses: dict[str, Course] = field(default_factory=dict)
    added_states: list[str] = field(default_factory=list)
    """The unknown forces that the values add, and their rates."""
    errors: dict[str, Fitted] = field(default_factory=dict)
    outside: dict[str, Fitted] = field(default_factory=dict)
    """Of a fit to simulated machines, on others: each estimate's RMS error, and its share beyond two deviations."""

    @property
    def values(self) -> dict[str, float | str]:
        """For `Options(values=...)`: those that the fit was given, and those that it found."""
        return {**self.options.values, **{name: each.value for name, each in (self.parameters | self.noise).items()}}

    def settings_text(self) -> str:
        """A file for `--settings`."""
        options = self.options
        flags = [f"--{key} {getattr(self.interface, key)}" for key in ("filter", "integrator", "step")]
        flags += [f"--sensors {','.join(sensor.name for sensor in self.interface.sensors)}"]
        flags += [f"--estimate {name}" for name in options.estimate]
        flags += ["--exact-model"] * options.exact_model
        flags += ["--unknown-forces"] * options.unknown_forces + ["--adaptive"] * options.adaptive
        heading = [f"For {self.interface.name}, fitted to {', '.join(self.logs)}.", f"Fitted with: {' '.join(flags)}"]
        remarks = {name: each.unit for name, each in self.noise.items()}
        remarks |= {name: _remark(each) for name, each in self.parameters.items()}
        kept = choices_of(options, [*options.from_settings, "coordinates"])  # the values are named after those
        return settings_text(self.values, heading, remarks, kept)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.interface.name,
            "logs": self.logs,
            "values": self.values,
            "parameters": {name: asdict(each) for name, each in self.parameters.items()},
            "confidence": CONFIDENCE,
            "undetermined": [{**asdict(each), "statement": str(each)} for each in self.undetermined],
            "noise": {name: asdict(each) for name, each in self.noise.items()},
            "log_likelihood_gain_per_sample": self.gain,
            "sensors": [asdict(each) for each in self.after],
            "added_states": self.added_states,
            "errors": {name: asdict(each) for name, each in self.errors.items()},
            "outside": {name: asdict(each) for name, each in self.outside.items()},
            "warnings": self.warnings,
        }


def smoothly(fitting: Callable[[Options], Fit], options: Options) -> Fit:
    """An extended filter may be chaotic where a law is steep, as dry friction is. Sigma points average over that."""
    # Derivatives come from small differences, and the likelihood needs each step's own covariance.
    fit = fitting(replace(options, precision="double", covariance_step=0, learn_noise=False))
    if fit.is_smooth or fit.interface.filter not in ("ekf", "cekf"):
        return fit
    note = f"The {fit.interface.filter}'s likelihood is too rough to search, so the fit used the ukf."
    again = fitting(replace(options, precision="double", filter="ukf", learn_noise=False))
    return replace(again, warnings=[note, *again.warnings])


def fit_to_logs(
    observer: Observer,
    options: Options,
    recordings: Sequence[Recording],
    parameters: Sequence[Unknown],
    noise: Sequence[Unknown],
    skip: float | None,
    progress: Progress,
    restrain: Callable[[Likelihood, Floats], Floats] | None = None,
) -> Fit:
    """`restrain` has the last word on the most likely offsets."""
    likelihood = Likelihood(observer, [*parameters, *noise], recordings, skip)
    _require_samples(likelihood, recordings)
    start, found = np.zeros(len(likelihood.unknowns)), search(likelihood, progress)
    is_smooth = likelihood.is_smooth(found.offsets)
    found = replace(found, offsets=restrain(likelihood, found.offsets)) if restrain else found
    cost, start_cost = likelihood.cost(found.offsets), likelihood.cost(start)
    if restrain and not cost < start_cost:
        found, cost = replace(found, offsets=start), start_cost
    intervals, undetermined = _intervals(likelihood, found.offsets, len(parameters)) if is_smooth else ({}, [])
    units, starts = {each.name: each.unit for each in observer.interface.parameters}, observer.parameters
    fitted = {
        name: Fitted(units[name], starts[name], _rounded(value), intervals.get(name))
        for name, value in values_at(likelihood.unknowns, found.offsets).items()
    }
    names = [sensor.name for sensor in observer.interface.sensors]
    before, after = (list(map(residuals, names, likelihood.scores(point))) for point in (start, found.offsets))
    warnings = [note for recording in recordings for note in recording.notes]
    values = {name: each.value for name, each in fitted.items()}
    courses = _courses(observer, recordings[0], values)
    warnings += _faded(_courses(observer, recordings[0], {}), courses)
    return Fit(
        observer.interface,
        options,
        [recording.name for recording in recordings],
        {each.name: fitted[each.name] for each in parameters},
        {name: fitted[name] for each in noise for name in each.settings(0)},
        undetermined,
        (start_cost - cost) / likelihood.count,
        before,
        after,
        is_smooth,
        warnings + _warnings(before, after, found.has_converged, is_smooth),
        cost,
        likelihood.count,
        courses,
    )


def _require_samples(likelihood: Likelihood, recordings: Sequence[Recording]) -> None:
    needed = _SAMPLES_PER_UNKNOWN * len(likelihood.unknowns)
    if likelihood.count < needed:
        cause = f"{likelihood.count} samples are left after --skip, and this fit needs at least {needed}"
        raise KinobsError(cause, file=", ".join(recording.name for recording in recordings))


def _intervals(
    likelihood: Likelihood, offsets: Floats, count: int
) -> tuple[dict[str, tuple[float, float]], list[Undetermined]]:
    unknowns, found = likelihood.unknowns, uncertainty(likelihood.derivatives(offsets), count)
    intervals = {}
    for each, offset, half in zip(unknowns, offsets, found.half_widths, strict=False):
        low, high = sorted([each.value(offset - half), each.value(offset + half)])
        intervals[each.name] = low, high
    groups = [Undetermined([unknowns[i].name for i in group.members], group.freedoms) for group in found.open_groups]
    left_open = {name for group in groups for name in group.names}
    return {name: interval for name, interval in intervals.items() if name not in left_open}, groups


def _courses(observer: Observer, recording: Recording, values: dict[str, float]) -> dict[str, Course]:
    own = Observer(observer.interface, observer.library)
    own.set(observer.parameters | values)
    own.reset()
    found, later = own.replay(recording.samples), slice(len(recording.samples) // 2, None)
    estimates, stds = np.nan_to_num(found.values[later]), np.median(found.stds[later], axis=0)
    frequencies = math.tau * np.fft.rfftfreq(len(estimates), observer.interface.step)[1:]
    peaks = frequencies[np.abs(np.fft.rfft(estimates, axis=0))[1:].argmax(axis=0)]
    rows = np.column_stack([np.sqrt(np.mean(estimates**2, axis=0)), stds, peaks]).tolist()
    return {signal.name: Course(*row) for signal, row in zip(observer.interface.estimates, rows, strict=True)}


def _faded(before: dict[str, Course], after: dict[str, Course]) -> list[str]:
    """The likelihood judges only what the sensors see. It may give the work of a wanted state to some other noise."""
    return [
        f"The estimate of {name} is now next to nothing. If it should not be, tune fewer settings, with --fit."
        for name in before
        if after[name].size < _FADED * before[name].size
    ]


def _warnings(
    before: Sequence[Residuals], sensors: Sequence[Residuals], has_converged: bool, is_smooth: bool
) -> list[str]:
    found = (
        [] if has_converged else [f"The fit was still improving after {MAX_ITERATIONS} steps. Run it again from here."]
    )
    if not is_smooth:
        found.append("The likelihood is rough here: the fit may have stopped short, and it gives no intervals.")
    if coloured := [text for text in map(_colour, before, sensors) if text]:
        found.append(
            f"The innovations of {_listed(coloured)} are not white: the model misses something, "
            "such as a force, a delay or a filter in the sensor."
        )
    found += [
        f"{each.outlier_share:.0%} of the samples of {each.sensor} fit so badly that they were taken for outliers."
        for each in sensors
        if each.outlier_share > _MANY_OUTLIERS
    ]
    return found


def _colour(before: Residuals, after: Residuals) -> str:
    """Real sensors are never quite white, so a faint correlation that the fit has halved is not worth a word."""
    old, new = (float(np.abs(each.autocorrelation).max(initial=0)) for each in (before, after))
    is_left = after.is_coloured and new > min(old / 2, _FAINT)
    return f"{after.sensor} (correlation {old:.2f} before the fit, {new:.2f} after)" * is_left


def _rounded(value: float) -> float:
    return float(f"{value:.8g}")


def _remark(parameter: Fitted) -> str:
    if parameter.interval is None:
        return f"{parameter.unit} (not determined by the logs)".lstrip()
    low, high = parameter.interval
    return f"{parameter.unit} ({low:.6g} to {high:.6g}, at {CONFIDENCE:.0%})".lstrip()


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
