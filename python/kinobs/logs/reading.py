"""A model's channels from a log of any format: found by name, in the model's units, in order of time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kinobs.logs.fileset import Log as Log
from kinobs.logs.lookup import find_column as find_column
from kinobs.logs.lookup import require_column
from kinobs.logs.merging import Feed, Timeline
from kinobs.logs.source import Block, LogSource, row_error
from kinobs.logs.timebase import STATE_RATE, Seconds, find_timebase, with_row_numbers
from kinobs.logs.units import scale
from kinobs_codegen.errors import KinobsError, located

Request = tuple[str, str | None]
"""A column's name and the unit to read it in: empty for SI, and None for the numbers as they are."""


def read_channels(sources: Sequence[LogSource], time_column: str, channels: Sequence[Request]) -> Timeline:
    """The columns are checked at once."""
    with located(file=" + ".join({source.file: None for source in sources})):
        places = [require_column(sources, name) for name, _ in channels]
    feeds = []
    for source in sources:
        own = {channel: index for channel, found in enumerate(places) for owner, index in found if owner is source}
        if own:
            requests = [(index, channels[channel]) for channel, index in own.items()]
            blocks = table_blocks(source, time_column, requests, may_fall_back=len(sources) > 1)
            feeds.append(Feed(source, blocks, list(own)))
    return Timeline(feeds, [name for name, _ in channels])


def table_blocks(
    source: LogSource, time_column: str, requests: Sequence[tuple[int, Request]], *, may_fall_back: bool
) -> Iterator[Block]:
    """Blocks of one table's time, then of the columns of the given numbers."""
    indices = [index for index, _ in requests]
    with located(file=source.file):
        timebase = find_timebase(source, time_column, may_fall_back=may_fall_back)
        if timebase.index in indices:
            label = source.columns[timebase.index or 0].label
            if not timebase.is_guess:
                advice = 'for the age of a sample, map the column of its own time, as in NAME_time = "fix_time"'
                raise KinobsError(f"'{label}' is the log's time, so no sensor or input can read it; {advice}")
            cause = f"the first column should be the time, but is '{label}'"
            raise KinobsError(f"{cause}; {STATE_RATE} if the log has no time")
        scales = [1.0 if unit is None else scale(source.columns[index], name, unit) for index, (name, unit) in requests]
    if timebase.index is None:
        read = with_row_numbers(source.blocks(indices))
    else:
        read = source.blocks([timebase.index, *indices])
    blocks, seconds = (_timed(source, block) for block in read), Seconds(source, timebase)
    return (_converted(block, seconds, scales, source.shift) for block in blocks if len(block.rows))


def _timed(source: LogSource, block: Block) -> Block:
    """Without its empty rows; any other must have a time."""
    filled = block.present.any(axis=0)
    block = block if filled.all() else block.take(np.flatnonzero(filled))
    timed = block.present[0] & np.isfinite(block.values[0])
    if not timed.all():
        raise row_error(source, block.rows[timed.argmin()], "the time is empty or not finite")
    return block


def _converted(block: Block, seconds: Seconds, scales: Sequence[float], shift: float) -> Block:
    with np.errstate(over="ignore", invalid="ignore"):  # the observer flags what is not finite
        values = block.values * np.array([1.0, *scales])[:, None]
        values[0] = seconds(values[0]) + shift
    return replace(block, values=values)
