"""Names the ages, accuracies and places of a log that the observer refuses."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from kinobs.support.samples import Floats, Samples
from kinobs_codegen.interface import Interface

EARLIEST_STEPS, WORST_ACCURACY = -1.001, 1e15
PLACES = {"latitude": (90, "°"), "longitude": (360, "°"), "height": (1e8, " m")}
"""These are the limits of `ko_delay.h` and `ko_origin.h`."""


class Range(NamedTuple):
    what: str
    lower: float
    upper: float
    unit: str
    advice: str = ""


class ImpossibleSamples:
    def __init__(self, interface: Interface) -> None:
        self._interface, self._counts, self._first = interface, Counter[Range](), dict[Range, tuple[float, float]]()

    def add(self, samples: Samples) -> None:
        """Their fixes are as logged."""
        for limits, values, sensors in self._checked(samples):
            is_wrong = samples.fresh[:, sensors].any(axis=1) & ~((limits.lower <= values) & (values <= limits.upper))
            if is_wrong.any():
                self._counts[limits] += int(is_wrong.sum())
                self._first.setdefault(limits, (samples.time[is_wrong][0], values[is_wrong][0]))

    def notes(self) -> Iterator[str]:
        for limits, (time, value) in self._first.items():
            what, lower, upper, unit, advice = limits
            yield (
                f"The {what} is impossible in {self._counts[limits]:,} of its samples, which were skipped. "
                f"At {time:.14g} s it is {value:.6g}{unit}, but must be from {lower:.3g} to {upper:.3g}{unit}. {advice}"
            ).strip()

    def _checked(self, samples: Samples) -> Iterator[tuple[Range, Floats, list[int]]]:
        step = self._interface.step
        for tag, values in zip(self._interface.tags, () if samples.tags is None else samples.tags.T, strict=True):
            if tag.kind == "age":
                what, advice = f"age of '{tag.name.removesuffix('_age')}'", "Check its clock, and its 'max_age'."
                limits = Range(what, EARLIEST_STEPS * step, tag.most_steps * step, " s", advice)
            else:
                limits = Range(f"accuracy '{tag.name}'", 0, WORST_ACCURACY, f" {tag.unit}".rstrip())
            yield limits, values, list(tag.sensors)
        for receiver in self._interface.receivers:
            for j, (part, (most, unit)) in zip(receiver.sensors, PLACES.items(), strict=False):
                if j >= 0:
                    advice = "Check its unit" + ", and whether it is swapped with the longitude" * (part == "latitude")
                    yield (
                        Range(f"{part} of '{receiver.name}'", -most, most, unit, f"{advice}."),
                        samples.sensors[:, j],
                        [j],
                    )
