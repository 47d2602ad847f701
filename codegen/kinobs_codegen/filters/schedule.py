"""Deals the work of a covariance step out to its steps, by estimates in instructions."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from kinobs_codegen.filters.block_rows import HEIGHT, BlockRow, blocks

PER_OPERATION = 1.4
"""Of CasADi's, some of which fuse."""
PER_BLOCK, PER_COLUMN = 110, 25


@dataclass(frozen=True)
class Schedule:
    shares: list[float]
    """Of the linearisation, for the first steps."""
    first_tasks: list[int]
    """For each step, and then the count of all."""
    kinds: dict[str, int]
    """The first task of each kind, in the order in which they are done."""

    @property
    def linearised(self) -> int:
        """The step after which the jacobians are new."""
        return len(self.shares) - 1


def schedule(
    steps: int,
    operations: int,
    block_rows: list[list[BlockRow]],
    states: int,
    sensors: int,
    kinematic: int,
    diagonal: int,
) -> Schedule:
    """`operations` are the linearisation's, and `block_rows` those of A, H and G."""
    rate_rows, sensor_rows, output_rows = block_rows

    def product(block_row: BlockRow, columns: int) -> int:
        return blocks(columns) * (PER_BLOCK + PER_COLUMN * len(block_row.columns))

    half_step, mirror = 7 * kinematic * states, 1.3 * states**2
    factorisation = sensors**3 // 2 + 30 * sensors
    costs: dict[str, list[float]] = {
        "weigh": [factorisation + states * sensors * (sensors + 8)],
        "downdate": [blocks(states - top + 2) * (70 + 23 * sensors) for top in range(0, states, HEIGHT)],
        "first_half": [half_step + mirror],
        "rows": [product(block_row, states) for block_row in rate_rows],
        "columns": [product(block_row, HEIGHT * count) + 10 * states for count, block_row in enumerate(rate_rows, 1)],
        "second_half": [half_step + mirror + (20 + 5 * diagonal) * states],
        "forecast": [product(block_row, states) for block_row in sensor_rows],
    }
    tasks = [cost for each in costs.values() for cost in each]
    kinds = dict(zip(costs, accumulate(map(len, costs.values()), initial=0), strict=False))
    closing = 4 * sum(len(block_row.columns) ** 2 for block_row in output_rows) + 2 * states * sensors
    closing += sum(count * (150 + 35 * len(block_row.columns)) for count, block_row in enumerate(sensor_rows, 1))
    linearisation = PER_OPERATION * operations
    budget = (linearisation + sum(tasks) + closing) / steps
    whole, rest = divmod(linearisation, budget)
    middles = linearisation + np.cumsum(tasks) - np.array(tasks) / 2
    first_tasks = np.searchsorted(middles, budget * np.arange(steps)).tolist()
    return Schedule(
        [each / linearisation for each in [budget] * int(whole) + [rest]], [*first_tasks, len(tasks)], kinds
    )
