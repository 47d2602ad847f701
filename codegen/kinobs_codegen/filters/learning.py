"""The states that an observer learns and keeps: sensors' biases and estimated parameters."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.filters.excitation import SPEED_BANDS, thresholds
from kinobs_codegen.filters.prior import Prior
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.model.base import Value
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import stack


class Condition(NamedTuple):
    """A parameter's `learn_while`, or an entry of `observer.learn_bias_while`."""

    value: Value
    place: str


@dataclass(frozen=True)
class Learned:
    name: str
    state: int
    lower: float
    upper: float
    thresholds: list[float]
    """For each band of speeds, the information in one step above which a parameter counts as excited."""
    is_parameter: bool
    """A bias that has a condition is learned as a parameter is."""
    is_saved: bool
    condition: Condition | None
    """It takes the place of the thresholds."""

    @property
    def has_lower(self) -> bool:
        return math.isfinite(self.lower)

    @property
    def has_upper(self) -> bool:
        return math.isfinite(self.upper)


def learned_states(transition: Transition, settings: Settings) -> list[Learned]:
    system, names = transition.reduced.system, transition.reduced.names
    parameters, given = system.model.parameters, _given_conditions(system)
    tested = [names.index(name) for name in system.states if name in parameters and name not in given]
    least = thresholds(transition, settings, tested)
    return [
        Learned(
            name,
            names.index(name),
            *state.range,
            thresholds=least.get(names.index(name), [0.0] * len(SPEED_BANDS)),
            is_parameter=name in parameters or name in given,
            is_saved=name not in parameters or parameters[name].save,
            condition=given.get(name),
        )
        for name, state in system.states.items()
        if name in system.learned
    ]


def _given_conditions(system: System) -> dict[str, Condition]:
    """By state."""
    found = {
        name: Condition(each.learn_while, f"parameters.{name}.learn_while")
        for name, each in system.model.parameters.items()
        if each.learn_while is not None
    }
    channels = {each.name: each for each in (*system.channels, *system.unused_channels)}
    biases = {name: each.bias_name for name, each in channels.items() if each.sensor.bias}
    place = "observer.learn_bias_while"
    for name, value in system.model.observer.learn_bias_while.items():
        if name in channels and name not in biases:
            raise KinobsError(f"the sensor '{name}' has no `bias`, so there is none to learn", place)
        if name not in biases:
            raise unknown("sensor with a bias", name, biases, place)
        found[biases[name]] = Condition(value, f"{place}.{name}")
    return found


def conditions(learned: Iterable[Learned], prior: Prior) -> ca.SX:
    """For each state, the sign of its condition, or 1 if it has none."""
    given = (each.condition for each in learned)
    return stack(ca.sign(prior.scope.scalar(each.value, place=each.place)) if each else 1 for each in given)
