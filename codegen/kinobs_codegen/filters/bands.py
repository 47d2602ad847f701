"""A sparse matrix in bands of a few rows that share their columns: the form that `ko_bands.h` multiplies quickest."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

HEIGHT, WIDTH = 4, 6
"""Of a tile of a product. Its sums and one column of the band fit 32 registers."""


@dataclass(frozen=True)
class Band:
    rows: list[int]
    """The last band fills up with rows from the one before."""
    columns: list[int]


def height(states: int) -> int:
    return min(HEIGHT, states)


def fullest_first(matrix: ca.SX) -> list[int]:
    return [int(row) for row in np.argsort(-np.diff(matrix.T.sparsity().colind()), kind="stable")]


def bands_of(matrix: ca.SX, rows: list[int]) -> list[Band]:
    pattern, size = ca.DM(matrix.sparsity(), 1).full() > 0, height(matrix.size2())
    groups = [(rows * size + rows[: first + size])[-size:] for first in range(0, len(rows), size)]
    return [Band(group, np.flatnonzero(pattern[group].any(axis=0)).tolist()) for group in groups]


def tiles(columns: int) -> int:
    return -(-columns // WIDTH)
