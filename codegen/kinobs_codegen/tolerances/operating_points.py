"""Typical states of motion of a machine whose duty nobody has described, and its equations linearised in them.

Speeds and accelerations are those that gravity gives a mechanism of its length, as in Froude's scaling. Each point is
drawn at random, and then trimmed: the inputs and the stiff coordinates move until the accelerations are typical too.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.symbolic.vectors import Floats, stack
from kinobs_codegen.tolerances.sources import GRAVITY, Source, length_of

POINTS, ITERATIONS = 32, 5
TYPICAL = 0.3
"""In radians or lengths of the mechanism, with time in units of √(length / g)."""
INPUT_FREEDOM = 30.0
"""An input may be large enough to give this many typical accelerations."""
NUDGE = 1e-5


@dataclass(frozen=True)
class Linearised:
    """The first axis is the points'. Along the second lie the states' rates, the sensors and the outputs."""

    states: Floats
    values: Floats
    by_state: Floats
    by_input: Floats
    by_source: Floats
    """For one standard deviation of each."""
    signs: Floats
    """Of the unmodelled forces."""
    frequency: float
    """How quickly the motion passes from one point to another, in rad/s. A vehicle can stay in one for good."""

    def first(self, count: int) -> "Linearised":
        arrays = {name: each[:count] for name, each in vars(self).items() if name != "frequency"}
        return Linearised(**arrays, frequency=self.frequency)

    def with_forces(self, sources: list[int]) -> "Linearised":
        """With a constant state after the others for each of these unmodelled forces, in its standard deviations."""
        rows = [self.states.shape[1]] * len(sources)
        by_state = np.concatenate([self.by_state, self.by_source[:, :, sources] * self.signs[:, None, None]], axis=2)
        arrays = (self.states, self.values, by_state, self.by_input, self.by_source)
        states, values, by_state, by_input, by_source = (np.insert(each, rows, 0, axis=1) for each in arrays)
        return Linearised(states, values, by_state, by_input, by_source, self.signs, self.frequency)


class OperatingPoints:
    def __init__(self, reduced: Reduced, drawn: Floats, start: Floats, stds: Floats) -> None:
        """`reduced` is a varied model's. `stds` are those of the first guess."""
        self._reduced, self._drawn, self._start, self._evaluator = reduced, drawn, start, Evaluator(reduced)
        system, self._size, self._positions = reduced.system, len(start), len(reduced.positions)
        functions = stack(each.value for each in (reduced.rate, reduced.measurements, reduced.outputs))
        self._function = self._evaluator.function(functions)
        self._inputs = self._size + len(system.parameters) + np.arange(len(system.inputs))
        self._frequency = math.sqrt(GRAVITY / length_of(system))
        freedoms = reduced.parametrisation.freedoms
        self._is_vehicle = min(self._positions, len(freedoms.moving)) < len(freedoms.positions) > 2
        self._spreads, self._rates = self._typical(stds)

    def linearised(self, sources: list[Source]) -> Linearised | None:
        """None if the model can be evaluated at no point."""
        names, found = [*self._reduced.system.parameters, *self._reduced.system.inputs], []
        columns = [self._size + names.index(each.parameter or each.input) for each in sources]
        draws = np.random.default_rng(0).standard_normal((3 * POINTS, self._size + len(self._rates)))
        for attempt in range(3 * POINTS):
            sign = (-1) ** attempt  # in opposite pairs, so that what is odd in the motion has no mean
            with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
                point, memory, closes = self._trimmed(sign * draws[attempt // 2] / 4 ** (attempt // POINTS))
                values, jacobian = self._jacobian(point, memory, np.arange(len(point) - 1))
                sizes = [
                    each.std * point[k] if each.input else sign if each.joint else 1
                    for each, k in zip(sources, columns, strict=True)
                ]
                if closes and np.isfinite(jacobian).all():
                    by_state, by_input = jacobian[:, : self._size], jacobian[:, self._inputs]
                    found.append((point[: self._size], values, by_state, by_input, jacobian[:, columns] * sizes, sign))
            if len(found) == POINTS:
                break
        if not found:
            return None
        states, values, by_state, by_input, by_source, signs = map(np.array, zip(*found, strict=True))
        frequency = 0.0 if self._is_vehicle else self._frequency
        return Linearised(states, values, by_state, by_input, by_source, signs, frequency)

    def _typical(self, stds: Floats) -> tuple[Floats, Floats]:
        """For each state its spread, and for each but the positions that of its rate."""
        reduced, system, length = self._reduced, self._reduced.system, length_of(self._reduced.system)
        coordinates, frequency = system.mechanism.coordinates, self._frequency

        def swing(name: str) -> float:
            coordinate = coordinates.get(name)
            room = (coordinate.range[1] - coordinate.range[0]) / 4 if coordinate and coordinate.range else math.inf
            return min(TYPICAL * (length if coordinate and coordinate.kind == "translation" else 1.0), room)

        poses = [min(swing(name), 3 * std) for name, std in zip(reduced.positions, stds, strict=False)]
        speeds = [swing(name) * frequency for name in reduced.parametrisation.freedoms.moving]
        others = stds[len(poses) + len(speeds) :]
        own = [TYPICAL * std * (name not in system.learned) for name, std in zip(system.states, others, strict=True)]
        return np.array([*poses, *speeds, *own]), frequency * np.array([*speeds, *others])

    def _trimmed(self, draw: Floats) -> tuple[Floats, Floats, bool]:
        """By Gauss and Newton's method, towards the random state and random accelerations at once."""
        size, free = self._size, np.concatenate([np.arange(self._size), self._inputs])
        state, wanted = self._start + self._spreads * draw[:size], draw[size:]
        point = aim = np.concatenate([state, self._evaluator.context])
        memory, closes = self._evaluator.close_loops(self._drawn, state, strides=8)
        spreads, rows = np.empty(0), slice(self._positions, size)
        for _ in range(ITERATIONS):
            values, jacobian = self._jacobian(point, memory, free)
            misfit, jacobian = values[rows] / self._rates - wanted, jacobian[rows] / self._rates[:, None]
            if not spreads.size:
                effects = np.linalg.norm(jacobian[:, size:], axis=0)
                spreads = np.concatenate([self._spreads, np.where(effects > 0, INPUT_FREEDOM / effects, 0)])
            moved, jacobian = (point - aim)[free] / np.where(spreads > 0, spreads, 1), jacobian * spreads
            step = np.zeros(len(point))
            step[free] = spreads * np.linalg.solve(
                jacobian.T @ jacobian + np.eye(len(free)), jacobian.T @ misfit + moved
            )
            tried = point[:, None] - step[:, None] * [1, 1 / 2, 1 / 4, 1 / 16, 1 / 256, 0]
            misfits = self._at(tried, memory)[rows] / self._rates[:, None] - wanted[:, None]
            ways = (tried - aim[:, None])[free] / np.where(spreads > 0, spreads, 1)[:, None]
            point = tried[:, np.nan_to_num(np.sum(misfits**2, 0) + np.sum(ways**2, 0), nan=np.inf).argmin()]
            memory, closes = self._evaluator.close_loops(self._drawn, point[:size], strides=8)
        return point, memory, closes

    def _at(self, points: Floats, memory: Floats) -> Floats:
        return np.array(self._function(ca.DM(memory), points[: self._size], points[self._size :]))

    def _jacobian(self, point: Floats, memory: Floats, columns: NDArray[np.intp]) -> tuple[Floats, Floats]:
        scales = np.concatenate([np.where(self._spreads > 0, self._spreads, 1), np.ones(len(point) - self._size)])
        nudges = NUDGE * np.maximum(scales, 1e-2 * np.abs(point))[columns]
        values = self._at(point[:, None] + np.pad(np.eye(len(point))[:, columns] * nudges, ((0, 0), (1, 0))), memory)
        return values[:, 0], (values[:, 1:] - values[:, :1]) / nudges
