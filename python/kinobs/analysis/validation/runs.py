"""Repeated runs on one time axis: without gaps, aligned, filtered and free of offsets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import signal

from kinobs.host.recordings import Recording
from kinobs.support.samples import Floats
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Interface

_FILTER_ORDER = 2
"""In each direction."""
_REPEATS = 0.7
"""The correlation between runs from which a channel can tell when the manoeuvre happened."""


@dataclass(frozen=True)
class Conditioning:
    """What is done alike to the runs and to the model. Time is the last axis."""

    step: float
    cutoff: float
    quiet_steps: int

    def filtered(self, values: Floats) -> Floats:
        """Forwards and backwards, which shifts no phase."""
        if not 0 < self.cutoff < 0.5 / self.step or not values.size:
            return values
        sections = signal.butter(_FILTER_ORDER, self.cutoff, fs=1 / self.step, output="sos")
        padding = min(round(3 / (self.cutoff * self.step)), values.shape[-1] - 1)
        return signal.sosfiltfilt(sections, values, padtype="even", padlen=padding)

    def baseline(self, values: Floats) -> Floats:
        return values[..., : self.quiet_steps].sum(axis=-1, keepdims=True) / max(self.quiet_steps, 1)


@dataclass(frozen=True)
class Runs:
    """Arrays are by run, channel and step."""

    inputs: Floats
    sensors: Floats
    starts: list[float]
    """The time in each log at which the common axis starts."""
    aligned_by: list[str]


def aligned_runs(
    recordings: Sequence[Recording], interface: Interface, periods: Sequence[float], conditioning: Conditioning
) -> Runs:
    names, count = [each.name for each in interface.inputs + interface.sensors], len(interface.inputs)
    tables = [_without_gaps(recording, names, [0.0] * count + list(periods)) for recording in recordings]
    lags, guides = _lags([np.diff(conditioning.filtered(table)) for table in tables], count)
    firsts = lags - lags.min()
    length = max(min(table.shape[1] - first for table, first in zip(tables, firsts, strict=True)), 0)
    common = np.array([table[:, first : first + length] for table, first in zip(tables, firsts, strict=True)])
    starts = [
        float(each.samples.time[0] + first * interface.step) for each, first in zip(recordings, firsts, strict=True)
    ]
    return Runs(common[:, :count], common[:, count:], starts, [names[index] for index in guides])


def _without_gaps(recording: Recording, names: Sequence[str], periods: Sequence[float]) -> Floats:
    samples = recording.samples
    if len(samples) < 2:
        raise KinobsError("lasts less than two steps", file=recording.name)
    lines = np.vstack([samples.inputs.T, np.where(samples.fresh, samples.sensors, np.nan).T])
    for name, line, period in zip(names, lines, periods, strict=True):
        known = np.flatnonzero(np.isfinite(line))
        if not len(known):
            raise KinobsError(f"has no sample of '{name}'", file=recording.name)
        line[:] = np.interp(
            np.arange(len(line)), known, np.unwrap(line[known], period=period) if period else line[known]
        )
    return lines


def _lags(changes: Sequence[Floats], input_count: int) -> tuple[np.ndarray, list[int]]:
    """The steps by which each run is later than the first, and the channels that tell so.

    Inputs are preferred: to align by a sensor is also to align its noise, which narrows its interval unduly.
    """
    first, others = changes[0], changes[1:]
    alike = [np.median([_correlation(run[index], line).max() for run in others]) for index, line in enumerate(first)]
    guides = [index for index, likeness in enumerate(alike) if likeness >= _REPEATS]
    guides = [index for index in guides if index < input_count] or guides
    if not guides:
        return np.zeros(len(changes), int), []
    peaks = [np.argmax(sum(_correlation(run[index], first[index]) for index in guides)) for run in others]
    return np.array([0, *(peak - (first.shape[1] - 1) for peak in peaks)]), guides


def _correlation(one: Floats, other: Floats) -> Floats:
    """At every lag. A constant has none, whatever rounding has made of it."""
    size = np.linalg.norm(one) * np.linalg.norm(other)
    return signal.correlate(one, other) / (size if size > 1e-18 else np.inf)
