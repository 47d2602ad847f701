"""A log's rows as an observer's steps: each sample goes to the nearest step, and of several the nearest wins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from kinobs.host.impossible import ImpossibleSamples
from kinobs.host.mapping import Mapper
from kinobs.host.tags import Locator, Tagger, tag_columns
from kinobs.logs.clock import Clock
from kinobs.logs.fileset import Log
from kinobs.logs.holding import Hold
from kinobs.logs.opening import open_log
from kinobs.logs.reading import Request, find_column, read_channels
from kinobs.logs.source import Block, LogSource, joined
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Interface

CHUNK_STEPS = 1 << 16


@dataclass(frozen=True)
class Chunk:
    samples: Samples
    truth: dict[str, Floats]
    """The log's `ref_NAME` columns by NAME, with NaN in steps that have none."""
    fraction: float


@contextmanager
def open_steps(log: Log, interface: Interface, with_truth: bool = False) -> Iterator["Steps"]:
    with open_log(log, [name for name, _ in _requests(interface)] + tag_columns(interface)) as sources:
        yield Steps(sources, interface, with_truth)


def _requests(interface: Interface) -> list[Request]:
    if mapping := interface.mapping:
        return [(each.column, None if each.name in mapping.as_logged else each.unit) for each in mapping.channels]
    return [(signal.column or signal.name, signal.unit) for signal in (*interface.inputs, *interface.given_sensors)]


class Steps:
    """Iterate once, for chunks of consecutive steps. Memory does not grow with the log."""

    def __init__(self, sources: Sequence[LogSource], interface: Interface, with_truth: bool) -> None:
        self._interface = interface
        known = {  # a vehicle's log has its pose in the world, and as NAME_local from the road, as an observer has it
            signal.name: (column, signal.unit)
            for signal in interface.estimates
            for column in (f"ref_{signal.name}", f"ref_{signal.name}_local")
            if with_truth and find_column(sources, column)
        }
        self.truth_names = list(known)
        self._tagger, self._locator = Tagger(sources, interface), Locator(interface)
        self._impossible = ImpossibleSamples(interface)
        self._channels = _requests(interface) + self._tagger.requests + list(known.values())
        self._timeline = read_channels(sources, interface.time_column, self._channels)
        self._blocks = iter(self._timeline)
        self._mapper = Mapper(interface, interface.mapping) if interface.mapping else None
        self._holds = [Hold(signal, interface.step) for signal in interface.inputs]
        self._sampled = np.zeros(len(self._channels), bool)
        self._next_step = self._row_count = self._repeats = self._first_repeat = 0

    def __iter__(self) -> Iterator[Chunk]:
        first = next(self._blocks, None)
        if first is None:
            raise KinobsError("the log has no rows", file=self._timeline.file)
        self._clock = Clock(self._timeline, first.values[0, 0], self._interface.step)
        # A block's last step may go on in the next block, so its rows wait for that.
        waiting = first.take(np.arange(0))
        for block in chain([first], self._blocks):
            self._clock.check(block)
            self._row_count += len(block.rows)
            block = joined(waiting, block)
            self._count_repeats(block, len(waiting.rows))
            steps, winners = self._contest(block)
            yield from self._chunks(block, steps, winners, stop=steps[-1])
            waiting = block.take(_still_open(steps, winners))
        yield from self._chunks(waiting, *self._contest(waiting), stop=steps[-1] + 1)

    def _contest(self, block: Block) -> tuple[NDArray[np.int64], list[NDArray[np.intp]]]:
        """Each row's step, and for each channel the rows that win one."""
        steps, distances = self._clock.nearest_steps(block.values[0])
        return steps, [_winners(np.flatnonzero(present), steps, distances) for present in block.present[1:]]

    def _chunks(
        self, block: Block, steps: NDArray[np.int64], winners: list[NDArray[np.intp]], stop: int
    ) -> Iterator[Chunk]:
        for first in range(self._next_step, stop, CHUNK_STEPS):
            time = self._clock.times(first, min(first + CHUNK_STEPS, stop))
            values = np.full((len(winners), len(time)), np.nan)
            fresh = np.zeros(values.shape, bool)
            waits = np.zeros(values.shape if self._interface.tags else 0)
            for channel, rows in enumerate(winners):
                rows = rows[slice(*np.searchsorted(steps[rows], [first, first + len(time)]))]
                values[channel, steps[rows] - first] = block.values[channel + 1, rows]
                fresh[channel, steps[rows] - first] = True
                if self._interface.tags:
                    waits[channel, steps[rows] - first] = time[steps[rows] - first] - block.values[0, rows]
            self._sampled |= fresh.any(axis=1)
            yield self._chunk(time, values, fresh, waits, block.fraction)
        self._next_step = int(stop)

    def _chunk(self, time: Floats, values: Floats, fresh: NDArray[np.bool_], waits: Floats, fraction: float) -> Chunk:
        """`waits` has the time from each row to its step."""
        truth = len(values) - len(self.truth_names)
        count = truth - len(self._tagger.requests)
        samples = (self._mapper.samples if self._mapper else self._samples)(time, values[:count], fresh[:count])
        samples = self._tagger.tagged(samples, values[count:truth], fresh[:truth], waits)
        self._impossible.add(samples)
        return Chunk(self._locator.located(samples), dict(zip(self.truth_names, values[truth:], strict=True)), fraction)

    def _samples(self, time: Floats, values: Floats, fresh: NDArray[np.bool_]) -> Samples:
        count = len(self._holds)
        inputs = np.reshape([hold.held(values[k], fresh[k]) for k, hold in enumerate(self._holds)], (count, len(time)))
        return Samples(time, inputs.T, np.where(fresh[count:], values[count:], 0.0).T, fresh[count:].T)

    def _count_repeats(self, block: Block, seen: int) -> None:
        """Rows that give a channel a second sample at one time. Rows that fill different columns are no repeats."""
        repeats = (np.diff(block.values[0]) == 0) & (block.present[1:, 1:] & block.present[1:, :-1]).any(axis=0)
        rows = block.rows[1:][repeats & (np.arange(1, len(block.rows)) >= seen)]
        if len(rows) and not self._repeats:
            self._first_repeat = int(rows[0])
        self._repeats += len(rows)

    def notes(self) -> list[str]:
        """What looked wrong in the log, once it has been read."""
        empty = [name for (name, _), sampled in zip(self._channels, self._sampled, strict=True) if not sampled]
        notes = self._timeline.notes() + [f"Column '{name}' has no samples." for name in empty]
        notes += [*self._tagger.notes, *self._impossible.notes()]
        if self._mapper and not empty:
            signals = zip((*self._interface.inputs, *self._interface.sensors), self._mapper.sampled, strict=True)
            notes += [
                f"The mapping finds no sample of '{each.name}' valid." for each, sampled in signals if not sampled
            ]
        if self._repeats:
            where = (
                f"in {self._repeats:,} of {self._row_count:,} rows, first in {self._timeline.place(self._first_repeat)}"
            )
            notes.append(f"The time repeats {where}. Of samples at one time, the last counts.")
        if self._timeline.time_in_doubt and self._next_step > 20 * self._row_count:
            steps = f"{self._next_step:,} steps of {self._interface.step:g} s"
            notes.append(f"The log has only {self._row_count:,} rows for {steps}. Is its time in seconds?")
        return notes


def _winners(rows: NDArray[np.intp], steps: NDArray[np.int64], distances: Floats) -> NDArray[np.intp]:
    """Of the rows in each step the nearest, and of equally near ones the last."""
    starts = np.flatnonzero(np.diff(steps[rows], prepend=-1))
    if len(starts) == len(rows):
        return rows
    least = np.repeat(np.minimum.reduceat(distances[rows], starts), np.diff(starts, append=len(rows)))
    return np.maximum.reduceat(np.where(distances[rows] == least, rows, -1), starts)


def _still_open(steps: NDArray[np.int64], winners: list[NDArray[np.intp]]) -> NDArray[np.intp]:
    """The rows that lead in the last step, and the last row."""
    leading = {rows[-1] for rows in winners if len(rows) and steps[rows[-1]] == steps[-1]}
    return np.array(sorted(leading | {len(steps) - 1}))
