"""A plant's linear model, with its inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.signal import cont2discrete

from kinobs.simulation.plant import Plant
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.symbolic.vectors import Floats

NUDGE = 1e-6


@dataclass(frozen=True, eq=False)
class StateSpace:
    a: Floats
    b: Floats
    c: Floats
    d: Floats

    def response(self, frequencies: Floats) -> Floats:
        """A complex matrix for each frequency, in rad/s."""
        return self._at(1j * frequencies)

    def sampled_response(self, frequencies: Floats, step: float) -> Floats:
        """With each input held over the step."""
        sampled = StateSpace(*cont2discrete((self.a, self.b, self.c, self.d), step)[:4])
        return sampled._at(np.exp(1j * frequencies * step))

    def _at(self, points: Any) -> Floats:
        shifted = points[:, None, None] * np.eye(len(self.a)) - self.a
        return self.c @ np.linalg.solve(shifted, self.b.astype(complex)[None]) + self.d


def jacobians(
    plant: Plant, function: Callable[..., Floats], x: Floats, states: list[str], inputs: list[str]
) -> list[Floats]:
    """Of one of the plant's functions, by these states and by these inputs.

    Central differences give the mean of bump and rebound where a damper's curve has its kink.
    """
    size, all_inputs = len(x), list(plant.system.inputs)
    point = np.concatenate([x, values_of(plant.system.inputs)])
    places = [*map(plant.reduced.names.index, states), *(size + all_inputs.index(name) for name in inputs)]

    def at(moved: Floats) -> Floats:
        return function(moved[:size], moved[size:], [], 0.0)

    columns = [at(point + nudge) - at(point - nudge) for nudge in NUDGE * np.eye(len(point))[places]]
    return np.split(np.column_stack(columns) / (2 * NUDGE), [len(states)], axis=1)
