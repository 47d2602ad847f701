"""Where a table's time comes from, and how it becomes seconds: a column with a unit, a counter, or a rate."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kinobs.logs import names
from kinobs.logs.lookup import find_column, require_column
from kinobs.logs.source import Block, Column, LogSource
from kinobs.logs.units import scale, states_unit
from kinobs.support.samples import Floats
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mapping.units import hertz

STATE_UNIT = 'If the time is not in seconds, state its unit in a mapping, as in time = { unit = "ms" }'
STATE_RATE = 'state the rate in a mapping, as in time = { rate = "100 Hz" }'
_PERIODS = (2.0**8, 2.0**16, 2.0**32)
_LONGEST_WRAP = 2.0**-12
"""Microseconds in 32 bits wrap after 71 minutes. If that seems to take over a second, the logger has restarted."""
_EPOCH_NANOSECONDS = (1e18, 4e18)
"""The years 2001 to 2096. No other unit or origin gives such numbers."""
_SPARSE_SECONDS = 0.9
"""Rows seem further apart than this if whole milliseconds are taken for seconds."""


@dataclass(frozen=True)
class Timebase:
    index: int | None
    """The column; None where the rows are counted."""
    seconds: float = 0.0
    """For one unit of a time; zero if nothing states that."""
    rate: float = 0.0
    """Of a counter."""
    is_guess: bool = False
    """Nothing but its place says that the column is the time."""


def find_timebase(source: LogSource, time_column: str, *, may_fall_back: bool) -> Timebase:
    """`time_column` may end in a unit or a rate in brackets. Of several tables, not each has to have that column."""
    if source.knows_time:
        return Timebase(0, scale(source.columns[0], "", "s"))
    if not source.columns:
        raise KinobsError("the log has no columns")
    name, stated = _split(source, time_column)
    if name and (not may_fall_back or find_column([source], name)):
        return _of_column(source, require_column([source], name)[0][1], name, stated)
    stated, labels = "" if name else stated, [column.label for column in source.columns]
    if rate := hertz(stated):
        if may_fall_back and any(map(names.is_time, labels)):
            return _of_column(source, _default_index(source), "", "")
        return Timebase(0 if _counts_samples(labels[0]) else None, rate=rate)
    index = _default_index(source)
    return replace(_of_column(source, index, "", stated), is_guess=not _is_like_time(source.columns[index]))


def _split(source: LogSource, time_column: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.*?)\s*\[([^\[\]]*[^\W\d])\]", time_column)
    if not match:
        return time_column, ""
    return time_column if match[1] and find_column([source], time_column) else match[1], match[2]


def _counts_samples(label: str) -> bool:
    """An x-IMU's packet number counts its packets of every kind, so it rises unevenly."""
    return names.is_counter(label) and label.casefold() != "packet number"


def _default_index(source: LogSource) -> int:
    labels = [column.label for column in source.columns]
    if marked := [index for index, column in enumerate(source.columns) if column.is_time]:
        return marked[0]
    if not source.needs_named_time:
        index = names.find_time(labels)
        if not (names.is_counter(labels[index]) or _is_like_time(source.columns[index])):
            source.notes = [*source.notes, *_taken_as_time(source, labels[index])]
        return index
    if len(named := [index for index, label in enumerate(labels) if names.is_time(label)]) != 1:
        cause = f"'{labels[0]}' needs one vector of its length that is named t or time, or mapped as the time"
        raise KinobsError(f"{cause}; or {STATE_RATE}")
    return named[0]


def _is_like_time(column: Column) -> bool:
    return bool(_unit(column) or names.is_time(column.label) or re.search("(?i)time|elapsed", column.label))


def _taken_as_time(source: LogSource, label: str) -> list[str]:
    note = f"The first column of {source.file or 'the log'}, '{label}', is taken as the time."
    return [] if not label or label.startswith("__index") or note in source.notes else [note]


def _unit(column: Column) -> str:
    stated = (column.unit, names.split_unit(column.label)[1], names.time_unit(column.label))
    return next(filter(states_unit, stated), "")


def _of_column(source: LogSource, index: int, asked: str, stated: str) -> Timebase:
    column = source.columns[index]
    if rate := hertz(stated) or hertz(column.unit):
        return Timebase(index, rate=rate)
    if names.split_unit(asked)[1] and names.split_unit(column.label)[1] and not states_unit(column.unit):
        return Timebase(index, scale(column, asked, "s"))  # brackets that the model spells out may be no unit
    if unit := _unit(column) or stated:
        return Timebase(index, 1.0 if unit == "s" else scale(replace(column, unit=unit), "", "s"))
    if source.rate and names.is_counter(column.label):
        return Timebase(index if _counts_samples(column.label) else None, rate=source.rate)
    return Timebase(index)


def with_row_numbers(blocks: Iterator[Block]) -> Iterator[Block]:
    """Puts the count of rows in the place of a time."""
    done = 0
    for block in blocks:
        count = np.arange(done, done := done + len(block.rows))
        yield replace(block, values=np.vstack([count, block.values]), present=np.vstack([count >= 0, block.present]))


class Seconds:
    """Converts one table's times. Each call goes on from where the last one ended."""

    def __init__(self, source: LogSource, timebase: Timebase) -> None:
        self._source, self._timebase, self._factor = source, timebase, timebase.seconds
        self._unwrap = Unwrap(_PERIODS) if timebase.rate else Unwrap(_PERIODS[-1:], _LONGEST_WRAP)

    def __call__(self, time: Floats) -> Floats:
        if self._timebase.rate:
            return self._unwrap(time) / self._timebase.rate
        self._factor = self._factor or self._assumed(time)
        return (self._unwrap(time) if math.isclose(self._factor, 1e-6) else time) * self._factor

    def _assumed(self, time: Floats) -> float:
        source = self._source
        label = source.columns[self._timebase.index or 0].label
        is_whole = (time == np.rint(time)).all()
        if is_whole and names.is_counter(label):
            raise KinobsError(f"'{label}' is a counter, not a time; {STATE_RATE}", file=source.file)
        if _EPOCH_NANOSECONDS[0] < time[0] < _EPOCH_NANOSECONDS[1]:
            return 1e-9
        if is_whole and label == "SampleTimeFine":
            cause = f"'{label}' counts at 10 kHz in Xsens's MT and at 1 MHz in its DOT; state which in a mapping"
            raise KinobsError(f'{cause}, as in time = {{ column = "{label}", rate = "10 kHz" }}', file=source.file)
        if is_whole and self._timebase.is_guess and len(time) > 2 and 0 <= np.median(np.diff(time)) <= 1:
            cause = f"the first column, '{label}', holds a count, and no column is named as the time"
            raise KinobsError(f'{cause}; name one, as in time = "Zeit", or {STATE_RATE}', file=source.file)
        intervals = np.diff(np.unique(time))
        source.time_in_doubt = bool(len(intervals) and np.median(intervals) > _SPARSE_SECONDS)
        return 1.0


class Unwrap:
    """A count that starts again at one of the `periods`, made to go on. Any other fall is left for the caller."""

    def __init__(self, periods: tuple[float, ...], longest: float = 1 / 16) -> None:
        """`longest` is the share of a period that the count may rise by as it wraps."""
        self._periods, self._longest, self._last, self._added = periods, longest, -np.inf, 0.0

    def __call__(self, counts: Floats) -> Floats:
        before, added = np.r_[self._last, counts[:-1]], np.zeros(len(counts))
        for period in self._periods:
            rise = counts + period - before
            added[(counts < before) & (before < period) & (rise > 0) & (rise <= period * self._longest)] = period
        added = self._added + np.cumsum(added)
        self._last, self._added = counts[-1], added[-1]
        return counts + added
