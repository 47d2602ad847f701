"""The least and the greatest of each series in every slice of time: a plot of any length that keeps its spikes."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from kinobs.host.scoring import errors, in_nearest_form
from kinobs.support.samples import Estimates, Floats
from kinobs_codegen.interface import Interface, Status

Key = tuple[str, str]
"""An estimate's, an input's or a sensor's name and which of its series, or "" and a flag's name."""

_MOST_SLICES = 4096
_SLICES_IN_A_PAGE = 50_000


class Envelope:
    """Whenever there are too many slices, neighbours merge."""

    def __init__(self, interface: Interface) -> None:
        self.interface, self.start_s = interface, 0.0
        self.steps, self.steps_per_slice = 0, 1
        self.lows: dict[Key, Floats] = {}
        self.highs: dict[Key, Floats] = {}
        self._limit = min(
            _MOST_SLICES, max(2, _SLICES_IN_A_PAGE // max(1, len(interface.estimates) + len(interface.sensors) // 4))
        )

    def add(self, estimates: Estimates, truth: Mapping[str, Floats], scores: Floats | None = None) -> None:
        """`scores` has a column for each sensor: its innovations over their standard deviations."""
        if not self.steps:
            self.start_s = float(estimates.time[0])
        old_steps = np.arange(0, self.steps, self.steps_per_slice)
        new_steps = self.steps + np.arange(len(estimates.time))
        self.steps += len(new_steps)
        while self.steps > self._limit * self.steps_per_slice:
            self.steps_per_slice *= 2
        slices = np.r_[old_steps, new_steps] // self.steps_per_slice
        starts = np.flatnonzero(np.diff(slices, prepend=-1))
        for key, series in _series(estimates, truth, scores).items():
            for extremes, extreme in (self.lows, np.fmin), (self.highs, np.fmax):
                extremes[key] = extreme.reduceat(np.r_[extremes.get(key, []), series], starts)


def _series(estimates: Estimates, truth: Mapping[str, Floats], scores: Floats | None) -> dict[Key, NDArray]:
    series: dict[Key, NDArray] = {("", str(flag.name)): estimates.status & int(flag) != 0 for flag in Status}
    monitored = estimates.interface.inputs + estimates.interface.sensors
    series |= {(signal.name, "fault"): column for signal, column in zip(monitored, estimates.faults.T, strict=True)}
    misses, truth = errors(estimates, truth), in_nearest_form(estimates, truth)
    for index, signal in enumerate(estimates.interface.estimates):
        value, spread = estimates.values[:, index], 3 * estimates.known_stds(index)
        parts: dict[str, NDArray] = {"value": value, "lower": value - spread, "upper": value + spread}
        parts["invalid"] = ~estimates.valid[:, index]
        if signal.name in truth:
            parts |= {"truth": truth[signal.name], "error": misses[signal.name]}
            parts["spread"] = spread
        series |= {(signal.name, part): values for part, values in parts.items()}
    if scores is not None:
        sensors = estimates.interface.sensors
        series |= {(sensor.name, "score"): column for sensor, column in zip(sensors, scores.T, strict=True)}
    return series
