"""An input between its samples: held, until the next is overdue. mapping.c.jinja does the same in C."""

import numpy as np
from numpy.typing import NDArray

from kinobs.support.samples import Floats
from kinobs_codegen.interface import Signal
from kinobs_codegen.mapping.overdue import BLOCK, FACTOR, FIRST_INTERVALS, floors


class Hold:
    """One input. Each call goes on from where the last one ended."""

    def __init__(self, signal: Signal, step: float) -> None:
        self._floors = floors(signal, step)
        self._has_timeout = signal.timeout > 0
        self._value = np.nan
        self._latest: list[int] = []  # the step of the latest sample, if any, counted from the next call's first
        self._intervals, self._last_overdue = 0, -1
        self._longest: dict[int, int] = {}  # by block

    def held(self, values: Floats, fresh: NDArray[np.bool_]) -> Floats:
        """A value for each step, which is NaN before the first sample and while one is overdue."""
        steps = np.flatnonzero(fresh)
        held = np.r_[self._value, values[steps]][np.cumsum(fresh)]
        self._value = held[-1]
        if self._has_timeout and (self._latest or len(steps)):
            self._blank_overdue(held, np.r_[np.array(self._latest, int), steps])
        return held

    def _blank_overdue(self, held: Floats, steps: NDArray[np.int64]) -> None:
        intervals = np.diff(steps)
        # Shorter intervals are never overdue and raise no limit, so a fast input needs no loop.
        long = np.flatnonzero(FACTOR * intervals > self._floors.later)
        numbers = self._intervals + long
        for number, start, interval in zip(*(a.tolist() for a in (numbers, steps[long], intervals[long])), strict=True):
            limit, block = self._limit(number), number // BLOCK
            if interval > limit + 1:
                held[max(start + limit + 1, 0) : start + interval] = np.nan
                interval = limit if self._last_overdue == number - 1 else 0
                self._last_overdue = number
            if interval > self._longest.get(block, 0):
                self._longest = {block - 1: self._longest.get(block - 1, 0), block: interval}
        self._intervals += len(intervals)
        held[max(steps[-1] + self._limit(self._intervals) + 1, 0) :] = np.nan
        self._latest = [int(steps[-1]) - len(held)]

    def _limit(self, number: int) -> int:
        """The greatest age, in steps, that a sample may reach in the interval of this number."""
        block, floor = number // BLOCK, self._floors.at_first if number < FIRST_INTERVALS else self._floors.later
        return max(floor, FACTOR * self._longest.get(block, 0), FACTOR * self._longest.get(block - 1, 0))
