"""A model's channels from a log of any format: found by name, in the model's units, in order of time."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from kinobs.files import FilePath
from kinobs.logs import names
from kinobs.logs.memory import MemoryLog
from kinobs.logs.source import Block, Source, row_error
from kinobs.logs.text import TextLog
from kinobs.logs.units import scale
from kinobs_codegen.errors import KinobsError, located


class _Frame(Protocol):
    def items(self) -> Any: ...


Log = FilePath | Mapping[str, Any] | _Frame


@contextmanager
def open_log(log: Log, wanted: Sequence[str] = ()) -> Iterator[Source]:
    if not isinstance(log, str | os.PathLike):
        yield MemoryLog(log)
        return
    # A byte that is not UTF-8 does no harm in a title, and spoils a name, a unit or a number visibly.
    with Path(log).open(encoding="utf-8-sig", errors="replace") as stream:
        yield TextLog(Path(log), stream, wanted)


def read_channels(source: Source, time_column: str, channels: Sequence[tuple[str, str]]) -> Iterator[Block]:
    """Blocks of the time, then of each (column name, unit) in `channels`. The columns are checked at once."""
    labels = [column.label for column in source.columns]
    with located(file=source.file):
        indices = [names.find(name, labels) for name, _ in channels]
        time = _time_index(labels, time_column, indices)
        scales = [
            scale(source.columns[index], name, unit)
            for index, (name, unit) in zip([time, *indices], [(time_column, "s"), *channels], strict=True)
        ]
    blocks = (_timed(source, block) for block in source.blocks([time, *indices]))
    return (_converted(block, scales) for block in blocks if len(block.rows))


def _time_index(labels: Sequence[str], time_column: str, taken: Sequence[int]) -> int:
    if time_column:
        return names.find(time_column, labels)
    if not labels:
        raise KinobsError("the log has no columns")
    if (index := names.find_time(labels)) in taken:
        raise KinobsError(f"the first column should be the time, but is '{labels[index]}'")
    return index


def _timed(source: Source, block: Block) -> Block:
    """Without its empty rows; any other must have a time."""
    filled = block.present.any(axis=0)
    block = block if filled.all() else block.take(np.flatnonzero(filled))
    timed = block.present[0] & np.isfinite(block.values[0])
    if not timed.all():
        raise row_error(source, block.rows[timed.argmin()], "the time is empty or not finite")
    return block


def _converted(block: Block, scales: Sequence[float]) -> Block:
    with np.errstate(over="ignore", invalid="ignore"):  # the observer flags what is not finite
        return replace(block, values=block.values * np.array(scales)[:, None])
