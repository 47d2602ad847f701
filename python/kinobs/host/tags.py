"""What a log's samples bring beside their values: their ages and accuracies, and the axes of their fixes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kinobs.logs.reading import Request, find_column
from kinobs.logs.source import LogSource
from kinobs.support import geodesy
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.interface import Interface, Tag


def tag_columns(interface: Interface) -> list[str]:
    """Those that a log may have."""
    return [column for tag in interface.tags for column, _, _ in _candidates(interface, tag).values()]


def _candidates(interface: Interface, tag: Tag) -> dict[str, tuple[str, str, bool]]:
    """By its use, a column, its unit, and whether a mapping has asked for it."""
    is_mapped = interface.mapping is not None and tag.name in interface.mapping.tags
    found = {} if is_mapped else {"own": (tag.column or tag.name, tag.unit, bool(tag.column))}
    if tag.kind == "age":
        found["stamp"] = tag.stamp_column or tag.stamp_name, tag.stamp_unit, bool(tag.stamp_column)
    return found


class Tagger:
    """An age is the time from its sample's row to its step, and what a column adds to that; or else the time from its
    stamp. An accuracy holds until the next. Each call goes on from where the last one ended."""

    def __init__(self, sources: Sequence[LogSource], interface: Interface) -> None:
        self._interface, self._lines = interface, dict[tuple[int, str], int]()
        self._held, self._shifts = np.zeros((2, len(interface.tags)))
        self.requests, self.notes = list[Request](), list[str]()
        for k, tag in enumerate(interface.tags):
            for use, (column, unit, is_asked) in _candidates(interface, tag).items():
                if (found := find_column(sources, column)) or is_asked:
                    self._shifts[k] = found[0][0].shift if found else 0.0
                    self._lines[k, use] = len(self.requests)
                    self.requests.append((column, unit))
                elif tag.kind == "accuracy":
                    self.notes.append(f"There is no column '{column}', so those samples have the model's noise.")

    def tagged(self, samples: Samples, values: Floats, fresh: NDArray[np.bool_], waits: Floats) -> Samples:
        """`values` has a line for each request. `fresh` and `waits` have the signals' channels before those."""
        if not self._interface.tags:
            return samples
        tags = np.zeros((len(samples), len(self._held))) if samples.tags is None else samples.tags
        is_given = fresh[len(fresh) - len(values) :]
        for k, tag in enumerate(self._interface.tags):
            if (line := self._lines.get((k, "own"))) is not None:
                own = values[line], is_given[line]
                tags[:, k] = self._held_on(k, *own) if tag.kind == "accuracy" else np.where(own[1], own[0], 0)
            if tag.kind == "age":
                channels = self._channels_of(tag)
                tags[:, k] += waits[channels][fresh[channels].argmax(axis=0), np.arange(len(samples))]
            if (line := self._lines.get((k, "stamp"))) is not None:
                stamps = values[line] * _seconds(tag) + self._shifts[k]
                tags[:, k] = np.where(is_given[line], samples.time - stamps, tags[:, k])
        return replace(samples, tags=tags)

    def _held_on(self, k: int, values: Floats, is_given: NDArray[np.bool_]) -> Floats:
        held = np.append(self._held[k], values[is_given])[np.cumsum(is_given)]
        self._held[k] = held[-1]
        return np.asarray(held)

    def _channels_of(self, tag: Tag) -> list[int]:
        if mapping := self._interface.mapping:
            return [channel for j in tag.sensors for channel in mapping.sources[j]]
        return [len(self._interface.inputs) + j for j in tag.sensors]


def _seconds(tag: Tag) -> float:
    if tag.stamp_unit == "s":
        return 1.0
    from kinobs_codegen.mapping.units import logged_in_si

    return float(logged_in_si(tag.stamp_unit).magnitude)


class Locator:
    """The observer gets the fixes as they are logged. What compares samples with a model gets them in local axes."""

    def __init__(self, interface: Interface) -> None:
        self._receivers = interface.receivers
        self._origin = interface.receivers[0].origin if interface.receivers else None

    def located(self, samples: Samples) -> Samples:
        if not self._receivers:
            return samples
        logged, first = np.where(samples.fresh, samples.sensors, np.nan), self._receivers[0]
        fixes = np.column_stack([logged[:, j] if j >= 0 else np.zeros(len(logged)) for j in first.sensors[:3]])
        if self._origin is None and len(whole := fixes[np.isfinite(fixes).all(axis=1)]):
            self._origin = tuple(whole[0])
        origin, offset = geodesy.simulated_origin(self._receivers)
        local = geodesy.as_local(self._receivers, logged, self._origin or origin, offset)
        return replace(samples, sensors=np.where(samples.fresh, local, 0), logged=samples.sensors)
