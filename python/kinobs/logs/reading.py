"""A model's channels from a log of any format: found by name, in the model's units, in order of time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinobs.logs import names
from kinobs.logs.fileset import Log as Log
from kinobs.logs.merging import Feed, Timeline
from kinobs.logs.source import Block, LogSource, row_error
from kinobs.logs.units import scale
from kinobs_codegen.errors import KinobsError, located, unknown

Request = tuple[str, str | None]
"""A column's name and the unit to read it in: empty for SI, and None for the numbers as they are."""
Place = tuple[LogSource, int]


def read_channels(sources: Sequence[LogSource], time_column: str, channels: Sequence[Request]) -> Timeline:
    """The columns are checked at once."""
    with located(file=" + ".join({source.file: None for source in sources})):
        places = [_require(sources, name) for name, _ in channels]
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
    with located(file=source.file):
        columns = [(time_index(source, time_column, may_fall_back=may_fall_back), (time_column, "s")), *requests]
        if any(index == columns[0][0] for index, _ in requests):
            raise KinobsError(f"the first column should be the time, but is '{source.columns[columns[0][0]].label}'")
        scales = [1.0 if unit is None else scale(source.columns[index], name, unit) for index, (name, unit) in columns]
    blocks = (_timed(source, block) for block in source.blocks([index for index, _ in columns]))
    return (_converted(block, scales, source.shift) for block in blocks if len(block.rows))


def find_column(sources: Sequence[LogSource], name: str) -> list[Place]:
    """By its label, or by that after its message, group or file, as in `WHEEL_SPEEDS.front_left`."""
    places = [(source, index) for source in sources for index in range(len(source.columns))]
    for spell in (label_of, in_group, in_file):
        if found := names.matches(name, [spell(place) for place in places]):
            return [places[each] for each in found]
    return []


def label_of(place: Place) -> str:
    return place[0].columns[place[1]].label


def in_group(place: Place) -> str:
    return f"{place[0].columns[place[1]].group}.{label_of(place)}"


def in_file(place: Place) -> str:
    return f"{Path(place[0].file).stem}.{label_of(place)}"


def _require(sources: Sequence[LogSource], name: str) -> list[Place]:
    """At most one column in each file."""
    found = find_column(sources, name)
    if not found:
        labels = [column.label for source in sources for column in source.columns if column.label]
        hint = unknown("column", name, labels).cause.removeprefix(f"unknown column '{name}'")
        hint = next((f"; {source.hint}" for source in sources if source.hint), hint)
        raise KinobsError(f"there is no column '{name}', which the model reads{hint}")
    for source, _ in found:
        if len(rivals := [place for place in found if place[0].file == source.file]) > 1:
            raise _ambiguous(name, rivals)
    return found


def _ambiguous(name: str, rivals: list[Place]) -> KinobsError:
    file, full_names = rivals[0][0].file, {in_group(place): None for place in rivals}
    if len(full_names) == len(rivals) and all(source.columns[index].group for source, index in rivals):
        return KinobsError(f"'{name}' could be {' or '.join(list(full_names)[:6])}; map one of those names", file=file)
    numbers = " and ".join(str(index + 1) for _, index in rivals)
    return KinobsError(f"columns {numbers} are each named '{name}'; rename all but one", file=file)


def time_index(source: LogSource, time_column: str, *, may_fall_back: bool) -> int:
    """Of several tables, not each has to call its time `time_column`."""
    labels = [column.label for column in source.columns]
    if source.knows_time:
        return 0
    if time_column and (not may_fall_back or find_column([source], time_column)):
        return _require([source], time_column)[0][1]
    if not labels:
        raise KinobsError("the log has no columns")
    if not source.needs_named_time:
        return names.find_time(labels)
    if len(named := [index for index, label in enumerate(labels) if names.is_time(label)]) != 1:
        raise KinobsError(
            f"'{labels[0]}' needs one vector of its length that is named t or time, or mapped as the time"
        )
    return named[0]


def _timed(source: LogSource, block: Block) -> Block:
    """Without its empty rows; any other must have a time."""
    filled = block.present.any(axis=0)
    block = block if filled.all() else block.take(np.flatnonzero(filled))
    timed = block.present[0] & np.isfinite(block.values[0])
    if not timed.all():
        raise row_error(source, block.rows[timed.argmin()], "the time is empty or not finite")
    return block


def _converted(block: Block, scales: Sequence[float], shift: float) -> Block:
    with np.errstate(over="ignore", invalid="ignore"):  # the observer flags what is not finite
        values = block.values * np.array(scales)[:, None]
    values[0] += shift
    return replace(block, values=values)
