"""Chooses the pivots of Gaussian elimination once, for loops whose whole range of poses is known."""

import itertools
from collections.abc import Collection

import numpy as np

from kinobs_codegen.mechanics.loops import Group
from kinobs_codegen.symbolic.lu import Pivots
from kinobs_codegen.symbolic.vectors import Floats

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
