"""A log's times on the grid of a model's steps."""

import numpy as np
from numpy.typing import NDArray

from kinobs.logs.merging import Timeline
from kinobs.logs.source import Block, goes_back
from kinobs.logs.timebase import STATE_UNIT
from kinobs.support.samples import Floats

MAX_GAP_STEPS = 1_000_000
MAX_STEPS_PER_ROW = 100
"""Beyond one gap's worth."""


def decimals(time: float) -> int:
    """The decimals of a time that float64 keeps through a little arithmetic: nanoseconds, or for dates microseconds."""
    return 9 if abs(time) < 1e6 else 6


class Clock:
    """Counts in whole ticks from the log's first time, so that ties do not depend on rounding."""

    def __init__(self, timeline: Timeline, start: float, step: float) -> None:
        self._timeline, self._start, self._step = timeline, start, step
        self._ticks_per_second = 10.0 ** decimals(start)
        self._ticks_per_step = round(step * self._ticks_per_second, 6)
        self._last_time, self._last_row, self._row_count = start, -1, 0

    def times(self, first: int, stop: int) -> Floats:
        return np.round(self._start + np.arange(first, stop, dtype=np.float64) * self._step, decimals(self._start))

    def nearest_steps(self, time: Floats) -> tuple[NDArray[np.int64], Floats]:
        """Each time's step, and its distance from it. Halfway goes to the later step, which an ECU could do too."""
        ticks = np.rint((time - self._start) * self._ticks_per_second)
        steps = np.floor(ticks / self._ticks_per_step + 0.5)
        return steps.astype(np.int64), np.abs(ticks - steps * self._ticks_per_step)

    def check(self, block: Block) -> None:
        """Refuse a time that goes back, or that would take an absurd number of steps to reach."""
        time, rows = np.r_[self._last_time, block.values[0]], np.r_[self._last_row, block.rows]
        with np.errstate(over="ignore"):
            gaps, steps = np.diff(time) / self._step, (time[1:] - self._start) / self._step
        row_counts = self._row_count + np.arange(1, len(time))
        faults = (gaps < 0) | (gaps > MAX_GAP_STEPS) | (steps > MAX_GAP_STEPS + MAX_STEPS_PER_ROW * row_counts)
        if faults.any():
            at = faults.argmax()
            place = self._timeline.place(rows[at])
            if gaps[at] < 0:
                raise self._timeline.error(rows[at + 1], goes_back(time[at], place, time[at + 1]))
            change = f"from {time[at]:.15g} s in {place} to {time[at + 1]:.15g} s"
            raise self._timeline.error(rows[at + 1], self._fault(change, gaps[at], steps[at], row_counts[at]))
        self._last_time, self._last_row, self._row_count = time[-1], rows[-1], row_counts[-1]

    def _fault(self, change: str, gap: float, steps: float, row_count: int) -> str:
        if gap > MAX_GAP_STEPS:
            limit = f"a gap may span at most {MAX_GAP_STEPS:,} steps of {self._step:g} s"
            return f"the time jumps {change}, but {limit}. {STATE_UNIT}; otherwise correct it, or split the log there"
        limit = f"the limit is {MAX_GAP_STEPS:,} steps, and {MAX_STEPS_PER_ROW} more for each row"
        return f"the first {row_count:,} rows span {steps:,.0f} steps of {self._step:g} s, but {limit}. {STATE_UNIT}"
