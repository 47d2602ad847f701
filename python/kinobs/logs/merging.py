"""Tables with their own times as one: rows in order of time, each filling the channels of its own table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np

from kinobs.logs.source import BLOCK_ROWS, Block, LogSource, goes_back, row_error
from kinobs_codegen.errors import KinobsError


def overlap(one: tuple[float, float], other: tuple[float, float]) -> bool:
    return max(one[0], other[0]) < min(one[1], other[1])


@dataclass(eq=False)
class Feed:
    """What one table gives: its time, then the log's channels of the numbers in `channels`."""

    source: LogSource
    blocks: Iterator[Block]
    channels: list[int]
    waiting: Block | None = None
    first: float = math.inf
    last: float = -math.inf
    last_row: int = 0
    fraction: float = 0.0
    spans: dict[int, tuple[float, float]] = field(default_factory=dict)
    """The first and the latest time of each channel that has had a sample."""

    def refill(self) -> Block | None:
        """The rows that have been read but not yet given; None once there are no more."""
        if self.waiting is None or not len(self.waiting.rows):
            self.waiting = next(self.blocks, None)
            if self.waiting is not None:
                self._follow(self.waiting)
        return self.waiting

    def take_until(self, time: float) -> Block:
        assert self.waiting is not None
        count = np.searchsorted(self.waiting.values[0], time, "right")
        taken, self.waiting = self.waiting.take(slice(count)), self.waiting.take(slice(count, None))
        return taken

    def _follow(self, block: Block) -> None:
        time, rows = np.r_[self.last, block.values[0]], np.r_[self.last_row, block.rows]
        if (back := np.diff(time) < 0).any():
            at = back.argmax()
            cause = goes_back(time[at], f"{self.source.row_word} {rows[at]}", time[at + 1])
            raise row_error(self.source, rows[at + 1], cause)
        self.first, self.last, self.last_row = min(self.first, time[1]), time[-1], rows[-1]
        self.fraction = block.fraction
        for channel, present in zip(self.channels, block.present[1:], strict=True):
            if len(sampled := block.values[0, present]):
                self.spans[channel] = self.spans.get(channel, sampled)[0], sampled[-1]


class Timeline:
    """Iterate once, for blocks of the time and every channel. A row's number also tells which table it is from."""

    def __init__(self, feeds: Sequence[Feed], channels: Sequence[str]) -> None:
        self._feeds, self._channels = feeds, channels
        self._is_one_file = len({feed.source.file for feed in feeds}) == 1
        self.file = " + ".join({feed.source.file: None for feed in feeds})

    @property
    def time_in_doubt(self) -> bool:
        return any(feed.source.time_in_doubt for feed in self._feeds)

    def notes(self) -> list[str]:
        """The readers' remarks, once the log has been read."""
        return list({note: None for feed in self._feeds for note in feed.source.notes})

    def place(self, row: int) -> str:
        source, number = self._origin(row)
        return f"{source.row_word} {number}" + ("" if self._is_one_file else f" of {source.file}")

    def error(self, row: int, cause: str) -> KinobsError:
        return row_error(*self._origin(row), cause)

    def _origin(self, row: int) -> tuple[LogSource, int]:
        number, index = divmod(int(row), len(self._feeds))
        return self._feeds[index].source, number

    def __iter__(self) -> Iterator[Block]:
        yield from self._feeds[0].blocks if len(self._feeds) == 1 else self._merged()
        for channel in range(len(self._channels)):
            offers = [
                (feed.source, 1 + feed.channels.index(channel)) for feed in self._feeds if channel in feed.channels
            ]
            if all(line in source.unheard for source, line in offers):
                source, line = offers[0]
                raise KinobsError(source.unheard[line], file=source.file)

    def _merged(self) -> Iterator[Block]:
        share = max(BLOCK_ROWS // len(self._feeds), 1)
        while waiting := {feed: block for feed in self._feeds if (block := feed.refill()) is not None}:
            if not self._is_one_file:
                self._require_one_after_another()
                self._require_shared_time(list(waiting))
            horizon = min(block.values[0, :share][-1] for block in waiting.values())
            yield self._interleaved({feed: feed.take_until(horizon) for feed in waiting})

    def _interleaved(self, parts: dict[Feed, Block]) -> Block:
        rows = np.concatenate([part.rows * len(self._feeds) + self._feeds.index(feed) for feed, part in parts.items()])
        values = np.zeros((1 + len(self._channels), len(rows)))
        present, start = np.zeros(values.shape, bool), 0
        for feed, part in parts.items():
            cells = [0, *(1 + channel for channel in feed.channels)], slice(start, start + len(part.rows))
            values[cells], present[cells], start = part.values, part.present, start + len(part.rows)
        fraction = sum(feed.fraction for feed in self._feeds) / len(self._feeds)
        return Block(rows, values, present, fraction).take(np.argsort(values[0], kind="stable"))

    def _require_one_after_another(self) -> None:
        """Files that have the same channel are parts of one recording."""
        for one, other in combinations(self._feeds, 2):
            shared = sorted(one.spans.keys() & other.spans.keys())
            for name in (self._channels[each] for each in shared if overlap(one.spans[each], other.spans[each])):
                cause = f"has '{name}' at the same times as {other.source.file}. Map one of them, as in "
                cause += f"'{Path(one.source.file).stem}.{name}', or put one after the other with --shift"
                raise KinobsError(cause, file=one.source.file)

    def _require_shared_time(self, going: list[Feed]) -> None:
        """A channel that ends before another begins is on another clock."""
        for ended in (feed for feed in self._feeds if feed not in going and feed.first <= feed.last):
            for late in (feed for feed in going if feed.source.file != ended.source.file):
                if self._span(late.channels[0])[0] > self._span(ended.channels[0], going)[1]:
                    cause = f"begins at {late.first:.15g} s, after {ended.source.file} has ended at {ended.last:.15g} s"
                    shift = ended.first - late.first + late.source.shift
                    advice = f"put them on one clock, as in --shift {late.source.file}={shift:.15g}"
                    raise KinobsError(f"{cause}; {advice}", file=late.source.file)

    def _span(self, channel: int, going: Sequence[Feed] = ()) -> tuple[float, float]:
        feeds = [feed for feed in self._feeds if channel in feed.channels]
        return min(feed.first for feed in feeds), max(math.inf if feed in going else feed.last for feed in feeds)
