"""Deals a round's work out to its steps, by estimates in instructions. The tasks are those of `ko_round_work.h`."""

from dataclasses import dataclass

import numpy as np

from kinobs_codegen.filters.bands import HEIGHT, Band, tiles

PER_OPERATION = 1.25
"""Of CasADi's, some of which fuse."""
PER_TILE, PER_COLUMN = 130, 40
TILE = 5
"""`KO_TILE`."""


@dataclass(frozen=True)
class Schedule:
    shares: list[float]
    """Of the linearisation, for the round's first steps."""
    first_tasks: list[int]
    """For each step, and then the count of all."""

    @property
    def linearised(self) -> int:
        """The step after which the slopes are new."""
        return len(self.shares) - 1


def schedule(steps: int, operations: int, bands: list[list[Band]], states: int, sensors: int, drifts: int) -> Schedule:
    """`operations` are the linearisation's, and `bands` those of A, H and G."""
    rate_bands, sensor_bands, output_bands = bands

    def product(band: Band, columns: int) -> int:
        return tiles(columns) * (PER_TILE + PER_COLUMN * len(band.columns))

    drift, mirror = 7 * drifts * states, 2 * states**2
    tasks = [
        sensors**3 // 2 + 1.3 * states * sensors * (sensors + 4),
        *((states - top) * (30 + 9 * sensors) for top in range(0, states, TILE)),
        drift + mirror,
        *(product(band, states) for band in rate_bands),
        *(product(band, HEIGHT * count) + 10 * states for count, band in enumerate(rate_bands, 1)),
        drift + mirror + 20 * states,
        *(product(band, states) for band in sensor_bands),
    ]
    closing = 7 * sum(len(band.columns) ** 2 for band in output_bands) + 2 * (states + sensors) * sensors
    closing += 10 * sensors * sum(len(band.columns) for band in sensor_bands)
    linearisation = PER_OPERATION * operations
    budget = (linearisation + sum(tasks) + closing) / steps
    whole, rest = divmod(linearisation, budget)
    middles = linearisation + np.cumsum(tasks) - np.array(tasks) / 2
    first_tasks = np.searchsorted(middles, budget * np.arange(steps)).tolist()
    return Schedule([each / linearisation for each in [budget] * int(whole) + [rest]], [*first_tasks, len(tasks)])
