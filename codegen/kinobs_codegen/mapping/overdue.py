"""When an input counts as overdue. The C of a mapping and the log reader both follow these numbers.

An input is overdue once its latest sample is older than FACTOR times the longest of its recent healthy intervals.
An interval in which it became overdue is not healthy. Two such in a row mean that its rate has fallen, and the limit
that the second broke then counts as an interval.
"""

from typing import NamedTuple

from kinobs_codegen.interface import Signal

FACTOR = 3
BLOCK = 32
"""Intervals are counted in blocks of so many. Those of the present block and the one before are recent."""
FIRST_INTERVALS = 8
"""Until so many have been seen, the input's rate is not known."""
_FIRST_SECONDS, _JITTER_SECONDS = 2.0, 0.05


class Floors(NamedTuple):
    """The ages, in steps, up to which a sample is never overdue."""

    at_first: int
    later: int


def floors(signal: Signal, step: float) -> Floors:
    later = max(round(min(signal.timeout, _JITTER_SECONDS) / step), FACTOR)
    return Floors(max(round(_FIRST_SECONDS / step), later), later)
