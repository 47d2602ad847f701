"""Cuts a product of matrices into blocks whose sums fit an FPU's registers."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

REGISTERS = 31
LOOP_COST = 4
LONGEST_SIDE = 14

Shape = tuple[tuple[int, int], ...]
"""The row and column of each of a block's entries, from its corner."""


class Block(NamedTuple):
    row: int
    column: int
    shape: Shape


def _sides(shape: Shape) -> tuple[list[int], list[int]]:
    return sorted({row for row, _ in shape}), sorted({column for _, column in shape})


@dataclass(frozen=True)
class BlockedProduct:
    """Aᵀ B, of so many rows and columns. For each term of its sums, a block loads one number for each of its rows and
    columns. It holds those of its shorter side, and uses the others one at a time."""

    rows: int
    columns: int
    is_upper: bool

    @cached_property
    def blocks(self) -> list[Block]:
        sizes = product(*(range(1, min(count, LONGEST_SIDE) + 1) for count in (self.rows, self.columns)))
        cuts = (self._cut(height, width) for height, width in sizes if height * width < 2 * REGISTERS)
        fitting = (cut for cut in cuts if all(_registers(block.shape) <= REGISTERS for block in cut))
        return min(fitting, key=lambda cut: sum(sum(map(len, _sides(block.shape))) + LOOP_COST for block in cut))

    @property
    def shapes(self) -> list[Shape]:
        return list(dict.fromkeys(block.shape for block in self.blocks))

    def _cut(self, height: int, width: int) -> list[Block]:
        blocks = []
        for top, left in product(range(0, self.rows, height), range(0, self.columns, width)):
            places = product(range(min(height, self.rows - top)), range(min(width, self.columns - left)))
            if shape := tuple((i, j) for i, j in places if not self.is_upper or top + i <= left + j):
                blocks.append(Block(top, left, shape))
        return blocks


def _registers(shape: Shape) -> int:
    return len(shape) + min(map(len, _sides(shape))) + 1
