"""A sparse matrix in groups of a few rows that share their columns: the form that `ko_block_sparse.h` multiplies."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

HEIGHT, WIDTH = 4, 5
"""Of a block of a product. Its sums, a column and a row fit 32 registers."""
BLOCK = 5
"""The side of a block of a dense product: 25 sums and 6 operands."""


@dataclass(frozen=True)
class BlockRow:
    rows: list[int]
    """The last block row fills up with rows from the one before."""
    columns: list[int]


def height(states: int) -> int:
    return min(HEIGHT, states)


def block_order(matrix: ca.SX) -> list[int]:
    """Each block row starts with the fullest row left, and takes those most like it. Empty rows come last."""
    columns = [set(row.sparsity().get_col()) for row in ca.vertsplit(matrix)] if matrix.size1() else []
    waiting, order = sorted(range(len(columns)), key=lambda row: -len(columns[row])), list[int]()
    while waiting:
        block_row = order[len(order) - len(order) % height(matrix.size2()) :]
        taken = set().union(*(columns[row] for row in block_row))
        order.append(min(waiting, key=lambda row: (not columns[row], len(columns[row] ^ taken) if block_row else 0)))
        waiting.remove(order[-1])
    return order


def block_rows_of(matrix: ca.SX, rows: list[int]) -> list[BlockRow]:
    pattern, size = ca.DM(matrix.sparsity(), 1).full() > 0, height(matrix.size2())
    groups = [(rows * size + rows[: first + size])[-size:] for first in range(0, len(rows), size)]
    return [BlockRow(group, np.flatnonzero(pattern[group].any(axis=0)).tolist()) for group in groups]


def blocks(columns: int) -> int:
    return -(-columns // WIDTH)
