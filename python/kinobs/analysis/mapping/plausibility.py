"""A likely wrong sign, unit or mounting: one whose correction lets the observer predict its sensors better."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from kinobs.analysis.mapping.wiring import Wiring
from kinobs.host.observer import Observer
from kinobs.support.progress import Progress
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.interface import Signal

LEAST_GAIN = 2.0
"""A change is evident if the product of the sensors' prediction errors shrinks by this factor."""
STRETCHES, LEAST_T, LEAST_STEADY_GAIN = 20, 4.0, 1.02
"""A change of signs is also evident if it gains this little in most stretches of the log, by Student's paired t."""


@dataclass(frozen=True, eq=False)
class Trial:
    """A misfit is the sum of the logarithms of the sensors' prediction errors."""

    wiring: Wiring
    misfit: float
    stretches: Floats
    sources: frozenset[int]

    def beats(self, other: "Trial") -> bool:
        """Other channels have other noise, so only trials of the same channels are compared closely."""
        if other.misfit - self.misfit > math.log(LEAST_GAIN):
            return True
        if (self.sources, self.wiring.units) != (other.sources, other.wiring.units) or not self.misfit < other.misfit:
            return False
        gains = other.stretches - self.stretches
        return bool(gains.mean() > max(LEAST_T * gains.std() / math.sqrt(STRETCHES), math.log(LEAST_STEADY_GAIN)))


class Search:
    """`samples` has a column for each of `signals`: the observer's inputs and sensors, and then the spare axes."""

    def __init__(self, observer: Observer, signals: tuple[Signal, ...], samples: Samples, progress: Progress) -> None:
        self._observer, self._time, self._progress = observer, samples.time, progress
        values = np.hstack([samples.inputs, samples.sensors])
        self._fresh = np.hstack([np.isfinite(samples.inputs), samples.fresh & np.isfinite(samples.sensors)])
        latest = np.maximum.accumulate(np.where(self._fresh, np.arange(len(values))[:, None], 0))
        self._held = np.nan_to_num(np.take_along_axis(np.where(self._fresh, values, 0), latest, axis=0))
        self._inputs, self._heard = samples.inputs.shape[1], np.asarray(self._fresh.any(axis=0))
        self._count = self._inputs + len(observer.interface.sensors)
        self._used: list[int] = np.flatnonzero(self._heard[: self._count]).tolist()
        self._trials: dict[bytes, Trial] = {}
        self.first = self.best = self._try(Wiring.as_named(signals))

    def improve(self) -> None:
        """Whole IMUs are turned first, so that an axis which says little follows the others."""
        before = None
        while self.best is not before:
            before = self.best
            for changes in (Wiring.remountings, Wiring.conversions, Wiring.rewirings):
                while better := [each for each in self._trials_of(changes(self.best.wiring)) if each.beats(self.best)]:
                    self.best = min(better, key=attrgetter("misfit"))

    def untold(self) -> list[str]:
        """The signals that would fit about as well reversed, or from another axis of their IMU."""
        wiring = self.best.wiring
        others = self._trials_of([*wiring.remountings(), *map(wiring.negated, self._used)])
        rivals = [each.wiring for each in others if not self.best.beats(each)]
        differing = (row for row in self._used if any((each.mix[row] != wiring.mix[row]).any() for each in rivals))
        return [wiring.signals[row].name for row in differing]

    def _trials_of(self, wirings: Iterable[Wiring]) -> list[Trial]:
        possible, found = [each for each in wirings if not each.mix[self._used][:, ~self._heard].any()], list[Trial]()
        for wiring in possible:
            self._progress("Trying signs, units and axes", len(found) / len(possible))
            found.append(self._try(wiring))
        return found

    def _try(self, wiring: Wiring) -> Trial:
        matrix = wiring.matrix[: self._count] * self._heard[: self._count, None] + 0.0
        if (key := matrix.tobytes()) not in self._trials:
            errors = self._errors(matrix)
            stretches = np.array([_misfit(part) for part in np.array_split(errors, STRETCHES)])
            sources = frozenset(np.flatnonzero(matrix.any(axis=0)).tolist())
            self._trials[key] = Trial(wiring, _misfit(errors), stretches, sources)
        known = self._trials[key]
        return Trial(wiring, known.misfit, known.stretches, known.sources)

    def _errors(self, matrix: Floats) -> Floats:
        """In the log's own numbers, so that mere shrinking gains nothing. NaN stands for no sample."""
        values, fresh = self._held @ matrix.T, self._fresh.astype(float) @ np.abs(matrix.T) > 0
        inputs, sensors = np.split(np.where(fresh, values, np.nan), [self._inputs], axis=1)
        self._observer.reset()
        trace = self._observer.trace(Samples(self._time, inputs, np.nan_to_num(sensors), fresh[:, self._inputs :]))
        errors = np.where(np.isfinite(sensors) & ~np.isfinite(trace.innovations), 1e30, np.abs(trace.innovations))
        return (errors / np.maximum(np.linalg.norm(matrix[self._inputs :], axis=1), 1e-30))[len(errors) // 10 :]


def _misfit(errors: Floats) -> float:
    """Of the errors that nine in ten samples stay within. Sorting puts NaN last."""
    counts = np.count_nonzero(~np.isnan(errors), axis=0)
    sensors = np.flatnonzero(counts)
    return float(np.log(np.sort(errors, axis=0)[9 * (counts[sensors] - 1) // 10, sensors] + 1e-300).sum())
