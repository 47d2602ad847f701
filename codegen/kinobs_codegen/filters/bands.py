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


def banded_order(matrix: ca.SX) -> list[int]:
    """Each band starts with the fullest row left, and takes those most like it. Empty rows come last."""
    columns = [set(row.sparsity().get_col()) for row in ca.vertsplit(matrix)] if matrix.size1() else []
    waiting, order = sorted(range(len(columns)), key=lambda row: -len(columns[row])), list[int]()
    while waiting:
        band = order[len(order) - len(order) % height(matrix.size2()) :]
        taken = set().union(*(columns[row] for row in band))
        order.append(min(waiting, key=lambda row: (not columns[row], len(columns[row] ^ taken) if band else 0)))
        waiting.remove(order[-1])
    return order


def bands_of(matrix: ca.SX, rows: list[int]) -> list[Band]:
    pattern, size = ca.DM(matrix.sparsity(), 1).full() > 0, height(matrix.size2())
    groups = [(rows * size + rows[: first + size])[-size:] for first in range(0, len(rows), size)]
    return [Band(group, np.flatnonzero(pattern[group].any(axis=0)).tolist()) for group in groups]


def tiles(columns: int) -> int:
    return -(-columns // WIDTH)
