"""Gaussian elimination with pivots that are chosen once, for loops whose whole range of poses is known."""

import itertools
from collections.abc import Collection, Sequence

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.loops import Group
from kinobs_codegen.symbolic.vectors import Floats, zeros

Pivots = Sequence[tuple[int, int]]
"""A row and a column for each step."""
LEAST_PIVOT = 0.2
"""Of the largest entry left in its column, in every pose. It bounds the growth of rounding errors."""
GRID = 5
MOST_DRIVERS = 3


def reachable_poses(group: Group, drivers: Collection[str]) -> list[dict[str, float]]:
    """A grid over the drivers' ranges. It is empty unless those bound the loops, and these close all over it."""
    held = [index for index, name in enumerate(group.names) if name in drivers]
    ranges = [np.subtract(c.range, c.drawn) for c in (group.coordinates[index] for index in held) if c.range]
    if group.varies or not 0 < len(ranges) == len(held) <= MOST_DRIVERS:
        return []
    poses = []
    for target in itertools.product(*(np.linspace(low, high, GRID) for low, high in ranges)):
        if (moves := group.walk(held, target / group.scales[held], strides=4)) is None:
            return []
        poses.append(dict(zip(group.names, group.values(moves), strict=True)))
    return poses


def safe_pivots(samples: Floats) -> Pivots | None:
    """For all of a stack of square matrices: pivots that stay large and keep their signs, if there are such."""
    left, pivots = samples.copy(), list[tuple[int, int]]()
    for _ in range(samples.shape[1]):
        shares = left / np.maximum(np.abs(left).max(axis=1, keepdims=True), 1e-300)
        worst = np.maximum(shares.min(axis=0), -shares.max(axis=0))
        row, column = map(int, np.unravel_index(np.argmax(worst), worst.shape))
        if worst[row, column] < LEAST_PIVOT:
            return None
        pivots.append((row, column))
        left -= left[:, :, [column]] * left[:, [row], :] / left[:, [row]][:, :, [column]]
        left[:, row, :], left[:, :, column] = 0, 0
    return pivots


class Factors:
    """L and U of a square matrix, with its rows and columns in the order of the pivots."""

    def __init__(self, matrix: ca.SX, pivots: Pivots) -> None:
        self._rows, self._columns = ([pivot[index] for pivot in pivots] for index in (0, 1))
        both, self._inverses, self.volume = ca.densify(matrix)[self._rows, self._columns], [], ca.SX(1)
        for step in range(len(pivots)):
            self._inverses.append(1 / both[step, step])
            self.volume *= both[step, step]
            for row in range(step + 1, len(pivots)):
                both[row, step] *= self._inverses[step]
                both[row, step + 1 :] -= both[row, step] * both[step, step + 1 :]
        self._both = both

    def solve(self, right: ca.SX) -> ca.SX:
        values, count = ca.densify(right)[self._rows, :], len(self._rows)
        for step, row in itertools.combinations(range(count), 2):
            values[row, :] -= self._both[row, step] * values[step, :]
        for step in reversed(range(count)):
            values[step, :] *= self._inverses[step]
            for row in range(step):
                values[row, :] -= self._both[row, step] * values[step, :]
        solution = zeros(*right.shape)
        solution[self._columns, :] = values
        return solution
