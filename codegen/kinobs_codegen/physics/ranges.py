"""Finds the range of each estimated parameter, by moving it until one of the model's conditions fails."""

import math
from dataclasses import replace
from typing import NamedTuple

import casadi as ca
import numpy as np

from kinobs_codegen.physics.conditions import Condition, conditions
from kinobs_codegen.physics.system import State, System
from kinobs_codegen.symbolic.graphs import uses
from kinobs_codegen.symbolic.vectors import Floats, stack

MARGIN = 0.05
"""What is singular at zero keeps this share of its nominal value."""
DISTANCES = np.concatenate([[0], np.geomspace(1e-3, 1e4, 71)])
"""At which a parameter is tried, in units of its value or its std."""
MOTIONS, SPREAD = 5, 0.3
"""A condition is tried at the start and in random motions. They differ by `SPREAD`, in SI units or as a share."""
AGREEMENT = 0.1
"""A limit that moves with the motion by more than this share of its distance says nothing of the parameter."""


def with_ranges(system: System) -> System:
    """A range that the model gives stands, except for an end at or beyond which the model is singular."""
    estimated = {name: system.states[name] for name, each in system.model.parameters.items() if each.estimate}
    if not estimated:
        return system
    symbols = [state.symbol for state in estimated.values()]
    distinct = {(each.value.element_hash(), *each[1:]): each for each in conditions(system)}.values()
    curves = [_Curve(system, estimated, each) for each in distinct if any(uses(each.value, symbols))]
    ends = {name: list(state.range) for name, state in estimated.items()}
    limits = [curve.limits() for curve in curves]
    for name, side, end in (limit for found in limits for limit in found):
        ends[name][side] = (max, min)[side](ends[name][side], end)
    for curve, found in zip(curves, limits, strict=True):
        if len({limit.name for limit in found}) > 1:
            _share(curve, found, ends, estimated)
    bounded = {name: replace(state, range=_rounded(ends[name], state)) for name, state in estimated.items()}
    return replace(system, states=system.states | bounded)


class _Limit(NamedTuple):
    name: str
    side: int
    """0 for the lower end and 1 for the upper."""
    end: float


class _Curve:
    """A condition's value against the estimated parameters."""

    def __init__(self, system: System, estimated: dict[str, State], condition: Condition) -> None:
        self._system, self._is_singular, self._is_presumed = system, condition.is_singular, condition.is_presumed
        is_used = uses(condition.value, [state.symbol for state in estimated.values()])
        self._states = {name: state for (name, state), used in zip(estimated.items(), is_used, strict=True) if used}
        symbols = ca.symvar(condition.value)
        self._function = ca.Function("condition", [stack(symbols)], [condition.value])
        keys = [symbol.element_hash() for symbol in symbols]
        self._rows = {name: keys.index(state.symbol.element_hash()) for name, state in self._states.items()}
        nominal = {variable.symbol.element_hash(): variable.value for variable in system.variables.values()}
        constant = {symbol.element_hash() for symbol in system.scope.symbols.values()}
        start, moves = np.array([nominal.get(key, 0.0) for key in keys]), np.array([k not in constant for k in keys])
        shifts = (
            np.random.default_rng(0).uniform(0.3, 1, (MOTIONS - 1, len(keys))) * (-1) ** np.arange(MOTIONS - 1)[:, None]
        )
        self._motions = [start, *(start + shifts * moves * SPREAD * (1 + np.abs(start)) if moves.any() else ())]

    def limits(self) -> list[_Limit]:
        found: list[_Limit] = []
        if self._is_presumed and not self._at(self._motions[0], {})[0] > 0:
            return found
        for name, state in self._states.items():
            if self._is_singular or self._system.model.parameters[name].range is None:
                for side in (0, 1):
                    ends = [end for motion in self._motions if (end := self._end(name, side, motion)) is not None]
                    if ends and np.isfinite(ends).all() and np.ptp(ends) <= AGREEMENT * abs(ends[0] - state.value):
                        found.append(_Limit(name, side, ends[0]))
        return found

    def holds(self, values: dict[str, float]) -> bool:
        """At the start, with these parameters changed. A product of them keeps the product of their margins."""
        start = self._motions[0]
        nominal, value = self._at(start, {})[0], self._at(start, values)[0]
        return bool(1.001 * value / nominal >= MARGIN ** len(values) if self._is_singular and nominal else value >= 0)

    def _at(self, motion: Floats, values: dict[str, float] | dict[str, Floats]) -> Floats:
        columns = np.tile(motion[:, None], max(map(np.size, values.values()), default=1))
        for name, value in values.items():
            columns[self._rows[name]] = value
        return np.array(self._function(columns)).ravel()

    def _end(self, name: str, side: int, motion: Floats) -> float | None:
        """None where this motion tells nothing, as when it makes the value zero whatever the parameter is."""
        state, direction = self._states[name], 2 * side - 1
        tried = state.value + direction * DISTANCES * max(abs(state.value), state.std)
        values = self._at(motion, {name: tried})
        sign = -1 if self._is_singular and values[0] < 0 else 1
        values *= sign
        if not values[0] >= 0 or not values.any():
            return None
        if not (values < 0).any():
            return direction * math.inf

        def last_above(level: float, beyond: float) -> float:
            inside = state.value
            for _ in range(10):
                points = np.linspace(inside, beyond, 33)
                index = np.append(sign * self._at(motion, {name: points[1:-1]}) >= level, False).argmin()
                inside, beyond = points[index : index + 2]
            return float(inside)

        first = int((values < 0).argmax())
        zero = last_above(0, tried[first])
        is_jump = not abs(self._at(motion, {name: zero})[0]) <= 1e-6 * max(values[0], -values[first])
        if is_jump or direction * (zero - state.range[side]) > 1e-9 * abs(zero - state.value):
            return direction * math.inf
        return last_above(MARGIN * values[0], zero) if self._is_singular else zero


def _share(curve: _Curve, limits: list[_Limit], ends: dict[str, list[float]], estimated: dict[str, State]) -> None:
    """Parameters that can only together break a condition, as the terms of a mass can, each give up some room."""

    def holds() -> bool:
        return curve.holds({name: ends[name][side] for name, side, _ in limits})

    if not holds():
        for name, side, _ in limits:
            if ends[name][side] * estimated[name].value <= 0:
                ends[name][side] = MARGIN * estimated[name].value
    for _ in range(100):
        if holds():
            return
        for name, side, _ in limits:
            ends[name][side] += 0.05 * (estimated[name].value - ends[name][side])


def _rounded(ends: list[float], state: State) -> tuple[float, float]:
    """Without what the search leaves in the last digits."""
    digits = 9 - math.floor(math.log10(abs(state.value) or state.std))
    low, high = (end if end in state.range else round(float(end), digits) + 0.0 for end in ends)
    return min(low, state.value), max(high, state.value)
