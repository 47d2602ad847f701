"""What a log format has to give: named columns, read a block of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kinobs.samples import Floats
from kinobs_codegen.errors import KinobsError


@dataclass(frozen=True)
class Column:
    label: str
    unit: str = ""
    """As the file states it apart from the label; empty if it does not."""


@dataclass(frozen=True)
class Block:
    """Some rows of the columns asked for. `values` and `present` have one line per column."""

    rows: NDArray[np.int64]
    """Each row's number, as the user counts them."""
    values: Floats
    present: NDArray[np.bool_]
    fraction: float
    """How much of the log has been read."""

    def take(self, rows: NDArray[np.intp]) -> "Block":
        return Block(self.rows[rows], self.values[:, rows], self.present[:, rows], self.fraction)


class Source(Protocol):
    file: str
    """Empty for a log in memory."""
    row_word: str
    columns: Sequence[Column]

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        """The first column asked for is the time. Dates and times of day come as seconds."""


def row_error(source: Source, row: int, cause: str) -> KinobsError:
    return KinobsError(cause, f"{source.row_word} {row}", source.file)
