"""A model with every name resolved: its mechanism, variables and sensor channels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import casadi as ca

from kinobs_codegen.model.model import Model
from kinobs_codegen.physics.channels import Channel
from kinobs_codegen.physics.mechanism import Mechanism
from kinobs_codegen.physics.motion import Loads
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import stack


@dataclass(frozen=True, eq=False)
class Variable:
    """A tunable parameter or an input, with its default."""

    symbol: ca.SX
    value: float
    unit: str
    place: str
    column: str = ""
    timeout: float = 0.0


@dataclass(frozen=True, eq=False)
class State:
    symbol: ca.SX
    value: float
    """Where it starts."""
    unit: str
    place: str
    std: float
    noise: float
    rate: Callable[[Any], ca.SX]
    """Takes a `Scene`."""
    range: tuple[float, float] = (-math.inf, math.inf)
    """What the estimate of a parameter stays within. The model can be evaluated at both ends."""


@dataclass(frozen=True, eq=False)
class System:
    """Its expressions use `time` and the symbols of `parameters`, `inputs` and `states`.

    An estimated parameter is a state, so masses and geometry may depend on states whose rate is zero.
    """

    model: Model
    scope: Scope
    mechanism: Mechanism
    step: float
    time: ca.SX
    parameters: dict[str, Variable]
    """The tunable ones."""
    inputs: dict[str, Variable]
    states: dict[str, State]
    channels: list[Channel]
    unused_channels: list[Channel]
    """Those of the model that this observer leaves out."""
    added_loads: tuple[Callable[[Any, Loads], None], ...]
    """Each takes a `Scene`, and adds to the loads."""
    idle: tuple[str, ...] = ()
    """The coordinates of the balls of those legs whose idle spin is left out."""

    @property
    def variables(self) -> dict[str, Variable | State]:
        return {**self.parameters, **self.inputs, **self.states}

    @property
    def learned(self) -> set[str]:
        """The states that last: sensors' biases and estimated parameters."""
        biases = {channel.bias_name for channel in self.channels if channel.sensor.bias}
        return self.states.keys() & {*biases, *self.model.parameters}


def symbols_of(variables: dict[str, Variable] | dict[str, State]) -> ca.SX:
    return stack(variable.symbol for variable in variables.values())


def values_of(variables: dict[str, Variable] | dict[str, State]) -> list[float]:
    return [variable.value for variable in variables.values()]
