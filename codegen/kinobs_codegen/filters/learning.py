"""The states that an observer learns and keeps: sensors' biases and estimated parameters."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import casadi as ca

from kinobs_codegen.filters.excitation import SPEED_BANDS, thresholds
from kinobs_codegen.filters.prior import Prior
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.model.base import Value
from kinobs_codegen.symbolic.vectors import stack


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
    condition: Value | None
    """Its `learn_while`, which takes the place of the thresholds."""

    @property
    def has_lower(self) -> bool:
        return math.isfinite(self.lower)

    @property
    def has_upper(self) -> bool:
        return math.isfinite(self.upper)


def learned_states(transition: Transition, settings: Settings) -> list[Learned]:
    system, names = transition.reduced.system, transition.reduced.names
    parameters = system.model.parameters
    given = {name: parameters[name].learn_while for name in system.states if name in parameters}
    least = thresholds(transition, settings, [names.index(name) for name, each in given.items() if each is None])
    return [
        Learned(
            name,
            names.index(name),
            *state.range,
            thresholds=least.get(names.index(name), [0.0] * len(SPEED_BANDS)),
            is_parameter=name in parameters,
            is_saved=name not in parameters or parameters[name].save,
            condition=given.get(name),
        )
        for name, state in system.states.items()
        if name in system.learned
    ]


def conditions(learned: Iterable[Learned], prior: Prior) -> ca.SX:
    """For each state, the sign of its condition, or 1 if it has none."""
    given = [(each.condition, f"parameters.{each.name}.learn_while") for each in learned]
    return stack(1 if value is None else ca.sign(prior.scope.scalar(value, place=place)) for value, place in given)
