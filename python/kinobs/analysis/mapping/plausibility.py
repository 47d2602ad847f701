"""A likely wrong sign or unit: one whose correction lets the observer predict its sensors much better."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinobs.host.observer import Observer
from kinobs.support.progress import Progress
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.interface import Signal
from kinobs_codegen.mapping.units import logged_in_si

LEAST_GAIN = 2.0
"""The product of the sensors' prediction errors must shrink by this factor."""
_COMMON_UNITS = {
    "rad": ("deg",),
    "rad/s": ("deg/s", "rpm"),
    "m": ("mm",),
    "m/s": ("km/h", "mph"),
    "m/s^2": ("g",),
    "N": ("kN",),
    "Pa": ("bar", "kPa"),
    "A": ("mA",),
    "V": ("mV",),
    "": ("%",),
}


@dataclass(frozen=True)
class Correction:
    signal: str
    sign: int
    unit: str
    """What the numbers seem to be in; empty if the unit is right."""
    gain: float
    """By which the product of the prediction errors shrinks."""

    def __str__(self) -> str:
        faults = ["to have the wrong sign"] * (self.sign < 0) + [f"to be in {self.unit}"] * bool(self.unit)
        return f"'{self.signal}' seems {' and '.join(faults)}: the sensors are then predicted far better."


def likely_corrections(observer: Observer, samples: Samples, progress: Progress) -> list[Correction]:
    """Takes the correction that helps most, until none helps enough."""
    signals = observer.interface.inputs + observer.interface.sensors
    heard = np.r_[np.isfinite(samples.inputs).any(axis=0), samples.fresh.any(axis=0)]
    factors, found = np.ones(len(signals)), list[Correction]()
    candidates = [(index, *each) for index in np.flatnonzero(heard) for each in _candidates(signals[index])]
    misfit = _misfit(observer, samples, factors)
    while candidates:
        misfits: list[float] = []
        for index, _, _, factor in candidates:
            progress("Trying signs and units", len(misfits) / len(candidates))
            misfits.append(_misfit(observer, samples, np.where(np.arange(len(signals)) == index, factor, factors)))
        (index, sign, unit, factor), least = candidates[int(np.argmin(misfits))], min(misfits)
        if not misfit - least > math.log(LEAST_GAIN):
            break
        found.append(Correction(signals[index].name, sign, unit, math.exp(min(misfit - least, 100))))
        factors[index], misfit = factor, least
        candidates = [each for each in candidates if each[0] != index]
    return found


def _candidates(signal: Signal) -> Iterator[tuple[int, str, float]]:
    yield -1, "", -1.0
    for unit in _COMMON_UNITS.get(signal.unit, ()):
        yield from ((sign, unit, sign * logged_in_si(unit).magnitude) for sign in (1, -1))


def _misfit(observer: Observer, samples: Samples, factors: Floats) -> float:
    """The sum of the logarithms of the prediction errors, in the log's own numbers: mere shrinking gains nothing."""
    inputs, sensors = np.split(factors, [samples.inputs.shape[1]])
    observer.reset()
    trace = observer.trace(Samples(samples.time, samples.inputs * inputs, samples.sensors * sensors, samples.fresh))
    errors = np.abs(trace.innovations / sensors)[len(samples) // 10 :]
    finite = [column[np.isfinite(column)] for column in errors.T[samples.fresh[len(samples) // 10 :].any(axis=0)]]
    return sum(math.log(np.quantile(column, 0.9) + 1e-300) if len(column) else math.inf for column in finite)
