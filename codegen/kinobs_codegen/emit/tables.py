"""The constant tables of a bundle, as numbers."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from kinobs_codegen.mechanics.maps import Table
from kinobs_codegen.symbolic.vectors import Floats

SINE_STEPS = 512


def sine_table() -> Floats:
    """A turn and a quarter. Rounding makes it the same with any libm."""
    return np.asarray(np.sin(2 * np.pi * np.arange(SINE_STEPS * 5 // 4) / SINE_STEPS).round(14) + 0.0)


class Stored(NamedTuple):
    """Where a fitted table is found in the C."""

    name: str
    rows: int
    negated: Collection[int]
    """The columns that are stored with the other sign."""


def stored(tables: Sequence[Table]) -> dict[str, Stored]:
    """By name. A loop that copies or mirrors another reads that one's table, if the numbers are the very same."""

    found = {table.name: Stored(table.name, len(table.rows), []) for table in tables}
    for first, second in combinations(tables, 2):
        if first.rows.shape == second.rows.shape and found[second.name].name == second.name:
            signs = np.sign((first.rows * second.rows).sum(axis=0))
            if np.array_equal(signs * first.rows, second.rows):
                found[second.name] = Stored(first.name, len(first.rows), np.flatnonzero(signs < 0).tolist())
    return found


def checksum(tables: Iterable[Floats], precision: str) -> int:
    """What `table_checksum()` should find in memory."""
    return zlib.crc32(b"".join(table.astype("<f4" if precision == "single" else "<f8").tobytes() for table in tables))
