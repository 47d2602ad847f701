"""Statistics of one channel, gathered a block at a time in fixed memory."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from kinobs.support.samples import Floats

GAP = 3.5
"""An interval of this many usual ones is a gap."""
_BINS_PER_OCTAVE = 8
_LEVELS = 8
_PILE = 5
"""How many times more samples a limit has than each level next to it, if it clips."""


@dataclass
class Timing:
    count: int = 0
    first: float = math.nan
    last: float = math.nan
    longest: float = 0.0
    longest_at: float = math.nan
    _counts: Counter[int] = field(default_factory=Counter)
    """A histogram of the intervals, and below their sum in each bin."""
    _sums: dict[int, float] = field(default_factory=dict)

    def add(self, time: Floats) -> None:
        if not len(time):
            return
        times = np.r_[self.last, time] if self.count else time
        self.first, self.last, self.count = self.first if self.count else time[0], time[-1], self.count + len(time)
        intervals = np.diff(times)
        if intervals.max(initial=0) > self.longest:
            self.longest, self.longest_at = intervals.max(), times[intervals.argmax()]
        intervals = intervals[intervals > 0]
        bins, which = np.unique(np.rint(_BINS_PER_OCTAVE * np.log2(intervals)).astype(int), return_inverse=True)
        for key, count, total in zip(bins.tolist(), np.bincount(which), np.bincount(which, intervals), strict=True):
            self._counts[key] += int(count)
            self._sums[key] = self._sums.get(key, 0.0) + total

    def rate(self) -> float | None:
        """Samples per second, gaps aside."""
        usual = self._usual_bins()
        return sum(self._counts[key] for key in usual) / sum(self._sums[key] for key in usual) if usual else None

    def gaps(self) -> int:
        return self._counts.total() - sum(self._counts[key] for key in self._usual_bins())

    def _usual_bins(self) -> list[int]:
        if not self._counts:
            return []
        keys = sorted(self._counts)
        median = keys[np.searchsorted(np.cumsum([self._counts[key] for key in keys]), self._counts.total() / 2)]
        return [key for key in keys if key <= median + _BINS_PER_OCTAVE * math.log2(GAP)]


@dataclass
class Levels:
    not_finite: int = 0
    _counts: dict[float, int] = field(default_factory=dict)
    """Of the few lowest and highest values."""

    def add(self, values: Floats) -> None:
        finite = values[np.isfinite(values)]
        self.not_finite += len(values) - len(finite)
        levels, counts = np.unique(finite, return_counts=True)
        ends = np.unique(np.r_[: min(_LEVELS, len(levels)), max(len(levels) - _LEVELS, 0) : len(levels)])
        for level, count in zip(levels[ends].tolist(), counts[ends].tolist(), strict=True):
            self._counts[level] = self._counts.get(level, 0) + count
        known = sorted(self._counts.items())
        self._counts = dict(known[:_LEVELS] + known[-_LEVELS:])

    def range(self) -> tuple[float | None, float | None]:
        return min(self._counts, default=None), max(self._counts, default=None)

    def clipped(self) -> dict[float, int]:
        """The limits at which samples pile up. A flag has too few levels to tell, and rest at zero is no clipping."""
        levels = list(self._counts.items())
        if len(levels) < 2 * _LEVELS:
            return {}
        ends = (levels[0], levels[1:_LEVELS]), (levels[-1], levels[_LEVELS:-1])
        return {limit: count for (limit, count), near in ends if limit and count >= _PILE * max(n for _, n in near)}
