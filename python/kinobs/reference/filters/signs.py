"""The direction of sensors that may read only a magnitude."""

from collections.abc import Callable

import numpy as np

from kinobs_codegen.symbolic.vectors import Floats

CLEARLY = 5.0
"""In standard deviations below zero."""


class Signs:
    """For one run. `holds` tells, from a prior and the inputs, which sensors' `negative_while` holds."""

    def __init__(self, holds: Callable[[Floats, Floats], Floats] | None, variances: Floats) -> None:
        self._holds, self._limits = holds, -CLEARLY * np.sqrt(variances)
        self._is_signed = np.zeros(len(variances), bool)

    def give(self, y: Floats, x: Floats, u: Floats) -> Floats:
        """The next step's samples, from its prior and its inputs."""
        if not self._holds:
            return y
        is_backward = self._holds(x, u) > 0
        self._is_signed = is_backward & (self._is_signed | (y < self._limits))
        return np.where(is_backward & ~self._is_signed, -np.abs(y), y)
