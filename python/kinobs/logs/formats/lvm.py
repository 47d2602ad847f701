"""LabVIEW's measurement files: a header, then segments that each may have a header of their own."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from kinobs.logs import cells
from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.libraries import decoded, decoding
from kinobs.logs.source import BadColumn, Block, Column, LogSource, row_error
from kinobs.support.samples import Floats
from kinobs_codegen.errors import KinobsError

_KIND = "a LabVIEW measurement file"
_BLOCK_LINES = 1 << 13
_X = "X_Value"
_TAG = re.compile(r"(?i)(?!nan\b|inf\b)[a-z*]")


@dataclass(frozen=True, eq=False)
class _Segment:
    """The cells of each line of its header, by their tag. Each stands in the column of its channel."""

    tags: dict[str, list[str]]

    def text(self, tag: str, column: int) -> str:
        return "".join(self.tags.get(tag, [])[column : column + 1]).strip()

    def number(self, tag: str, column: int) -> float:
        return float(self.text(tag, column).replace(",", "."))

    def start(self, column: int) -> float:
        hours, minutes, seconds = map(float, self.text("Time", column).replace(",", ".").split(":"))
        day = datetime.strptime(self.text("Date", column), "%Y/%m/%d").replace(tzinfo=UTC)
        return day.timestamp() + 3600 * hours + 60 * minutes + seconds


_Rows = list[tuple[int, list[str]]]


def _batches(path: Path) -> Iterator[tuple[_Segment, _Rows, float]]:
    """Numbered lines of data, with their segment and the fraction of the file that has been read."""
    tags: dict[str, list[str]] = {}
    rows: _Rows = []
    segment, is_special, size = None, False, path.stat().st_size
    with path.open("rb") as stream:
        separator = "," if re.search(rb"(?m)^Separator\W+Comma", stream.read(1024)) else "\t"
        stream.seek(0)
        for number, raw in enumerate(stream, 1):
            line = decoded(raw).rstrip("\r\n")
            if line.startswith(("***Start_Special", "***End_Special")):
                is_special = line.startswith("***Start")
            elif is_special or not line.strip("\t, "):
                continue
            elif _TAG.match(line):
                if segment and rows:
                    yield segment, rows, stream.tell() / size
                rows, row = [], line.split(separator)
                tags[row[0]] = row
                segment = _Segment(dict(tags)) if row[0] == _X else segment
            elif segment:
                rows.append((number, line.split(separator)))
                if len(rows) == _BLOCK_LINES:
                    yield segment, rows, stream.tell() / size
                    rows = []
    if segment and rows:
        yield segment, rows, 1.0


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    """Channels that share a column of times, or a start and an interval, are a table."""
    segment, *_ = next(_batches(path), (None,))
    if segment is None:
        raise KinobsError(f"has no line {_X} with data below it; it may be cut off", file=str(path))
    alike, times = defaultdict[object, list[int]](list), 0
    has_times = segment.text("X_Columns", 1) != "No"
    for column, label in enumerate(segment.tags[_X]):
        if label == _X:
            times = column
        elif label.strip() not in ("", "Comment"):
            if (dimension := segment.text("X_Dimension", column)) not in ("", "Time"):
                raise KinobsError(f"has '{label}' over {dimension}, not over time", file=str(path))
            alike[times if has_times else (segment.text("X0", column), segment.text("Delta_X", column))].append(column)
    yield [LvmLog(path, segment, key if isinstance(key, int) else None, members) for key, members in alike.items()]


class LvmLog(LogSource):
    row_word = "line"
    knows_time = True

    def __init__(self, path: Path, first: _Segment, times: int | None, channels: list[int]) -> None:
        self.file, self._path, self._first, self._times, self._channels = str(path), path, first, times, channels
        self.columns = [Column("time", "s")]
        self.columns += [Column(first.text(_X, each), first.text("Y_Unit_Label", each)) for each in channels]

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        current, done, offset, last, channel = None, 0, 0.0, -np.inf, self._channels[0]
        for segment, rows, fraction in _batches(self._path):
            is_new = segment is not current
            current, done = segment, 0 if is_new else done
            self._check(segment, rows)
            with decoding(self.file, _KIND):
                time = self._time(segment, rows, done)
                if is_new and time[0] + offset <= last:  # the segment counts from its own start
                    offset = round(segment.start(channel) - self._first.start(channel), 6)
            values = np.array([time + offset, *(self._floats(rows, self._channels[k - 1], k) for k in columns[1:])])
            done, last = done + len(rows), np.fmax.reduce(values[0], initial=last)
            yield Block(np.array([number for number, _ in rows]), values, ~np.isnan(values), fraction)

    def _check(self, segment: _Segment, rows: _Rows) -> None:
        for tag in (_X, "Y_Unit_Label"):
            if any(segment.text(tag, each) != self._first.text(tag, each) for each in self._channels):
                raise row_error(self, rows[0][0], "this segment has other channels or units than the first")

    def _time(self, segment: _Segment, rows: _Rows, done: int) -> Floats:
        if self._times is not None:
            return self._floats(rows, self._times, 0)
        start, interval = (segment.number(tag, self._channels[0]) for tag in ("X0", "Delta_X"))
        return start + interval * np.arange(done, done + len(rows))

    def _floats(self, rows: _Rows, column: int, index: int) -> Floats:
        """A line ends early once its last channels have no more samples."""
        texts = [row[column].replace(",", ".") or None if column < len(row) else None for _, row in rows]
        try:
            values, present = cells.parse(pa.array(texts, pa.string()), ".", is_time=False)
        except cells.BadCell as bad:
            raise BadColumn(self, index, rows[bad.index][0], str(bad)) from None
        return np.where(present, values, np.nan)
