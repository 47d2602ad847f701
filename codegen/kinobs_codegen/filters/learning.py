"""The states that an observer learns and keeps: sensors' biases and estimated parameters."""

import math
from dataclasses import dataclass

from kinobs_codegen.filters.excitation import SPEED_BANDS, thresholds
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition


@dataclass(frozen=True)
class Learned:
    name: str
    state: int
    lower: float
    upper: float
    thresholds: list[float]
    """For each band of speeds, the information in one step above which a parameter counts as excited."""
    is_parameter: bool
    is_saved: bool

    @property
    def has_lower(self) -> bool:
        return math.isfinite(self.lower)

    @property
    def has_upper(self) -> bool:
        return math.isfinite(self.upper)


def learned_states(transition: Transition, settings: Settings) -> list[Learned]:
    system, names = transition.reduced.system, transition.reduced.names
    parameters = system.model.parameters
    least = thresholds(transition, settings, [names.index(name) for name in system.states if name in parameters])
    return [
        Learned(
            name,
            names.index(name),
            *state.range,
            thresholds=least.get(names.index(name), [0.0] * len(SPEED_BANDS)),
            is_parameter=name in parameters,
            is_saved=name not in parameters or parameters[name].save,
        )
        for name, state in system.states.items()
        if name in system.learned
    ]
