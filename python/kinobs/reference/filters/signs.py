"""The direction of sensors that may read only a magnitude."""

from collections.abc import Callable

import numpy as np

from kinobs_codegen.symbolic.vectors import Floats

CLEARLY, ENOUGH = 5.0, 10
"""A sensor has a sign after so many standard deviations below zero, in so many steps."""


class Signs:
    """For one run. `holds` tells, from a prior and the inputs, which sensors' `negative_while` holds."""

    def __init__(self, holds: Callable[[Floats, Floats], Floats] | None, variances: Floats) -> None:
        self._holds, self._limits = holds, -CLEARLY * np.sqrt(variances)
        self._below_zero = np.zeros(len(variances), int)

    def give(self, y: Floats, x: Floats, u: Floats) -> Floats:
        """The next step's samples, from its prior and its inputs."""
        if not self._holds:
            return y
        self._below_zero += y < self._limits
        return np.where((self._holds(x, u) > 0) & (self._below_zero < ENOUGH), -np.abs(y), y)
