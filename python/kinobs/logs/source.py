"""What a log format has to give: named columns, read a block of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kinobs.support.samples import Floats
from kinobs_codegen.errors import KinobsError

BLOCK_ROWS = 1 << 16
DISORDER = 0.1
"""A logger writes messages as its buffers empty, so one may be this many seconds late."""


@dataclass(frozen=True)
class Column:
    label: str
    unit: str = ""
    """As the file states it apart from the label; empty if it does not."""
    group: str = ""
    """The CAN message, channel group or struct that it belongs to."""
    aliases: tuple[str, ...] = ()
    """Other names that find it."""
    is_default: bool = True
    """False gives way to another column of the same label."""
    is_time: bool = False
    """The file makes it the time, unless another column is mapped."""


@dataclass(frozen=True)
class Block:
    """Some rows of the columns asked for. `values` and `present` have one line per column."""

    rows: NDArray[np.int64]
    """Each row's number, as the user counts them."""
    values: Floats
    present: NDArray[np.bool_]
    fraction: float
    """How much of the log has been read."""

    def take(self, rows: NDArray[np.intp] | slice) -> "Block":
        return Block(self.rows[rows], self.values[:, rows], self.present[:, rows], self.fraction)


def joined(one: Block, other: Block) -> Block:
    values, present = np.hstack([one.values, other.values]), np.hstack([one.present, other.present])
    return Block(np.r_[one.rows, other.rows], values, present, other.fraction)


class LogSource(Protocol):
    """A table with one time."""

    file: str
    """Empty for a log in memory."""
    row_word: str
    columns: Sequence[Column]
    knows_time: bool = False
    """The format makes the first column the time, whatever a model says."""
    needs_named_time: bool = False
    rate: float = 0.0
    """Samples per second, if the file states them."""
    start: float | None = None
    """When its time was zero, in seconds since 1970, if the file states that."""
    shift: float = 0.0
    """Seconds to add to its times."""
    hint: str = ""
    """Why a column may be missing."""
    notes: Sequence[str] = ()
    """Remarks for the user, complete after `blocks`."""
    time_in_doubt: bool = False
    """After `blocks`: nothing states the unit of its time, and as seconds the rows are far apart."""
    unheard: Mapping[int, str] = MappingProxyType({})
    """After `blocks`: why the file does not have some of their lines after all."""

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        """The first column asked for is the time. Dates and times of day come as seconds."""


def row_error(source: LogSource, row: int, cause: str) -> KinobsError:
    return KinobsError(cause, f"{source.row_word} {row}", source.file)


class BadColumn(KinobsError):
    """A cell that is not a number."""

    def __init__(self, source: LogSource, index: int, row: int, cause: str) -> None:
        super().__init__(f"in column '{source.columns[index].label}', {cause}", f"{source.row_word} {row}", source.file)
        self.key = source.file, source.columns[index]


def goes_back(before: float, place: str, after: float) -> str:
    change = f"from {before:.15g} s in {place} to {after:.15g} s"
    return f"the time goes back, {change}; sort the rows by time, or split the log there"


def in_order(source: LogSource, blocks: Iterator[Block]) -> Iterator[Block]:
    """Puts each row that is at most DISORDER late in its place."""
    waiting = None
    for block in (each for each in blocks if len(each.rows)):
        block = block if waiting is None else joined(waiting, block)
        time = block.values[0]
        if (late := np.maximum.accumulate(time) - time > DISORDER).any():
            at, before = late.argmax(), time[: late.argmax()].argmax()
            place = f"{source.row_word} {block.rows[before]}"
            raise row_error(source, block.rows[at], goes_back(time[before], place, time[at]))
        order = np.argsort(time, kind="stable")
        settled = np.searchsorted(time[order], time.max() - DISORDER)
        yield block.take(order[:settled])
        waiting = block.take(order[settled:])
    if waiting is not None:
        yield waiting
