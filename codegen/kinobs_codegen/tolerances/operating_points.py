"""Typical states of motion of a machine whose duty nobody has described, and its equations linearised in them.

Speeds and accelerations are those that gravity gives a mechanism of its length, as in Froude's scaling. Each point is
drawn at random, and then trimmed: the inputs and the stiff coordinates move until the accelerations are typical too.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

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
BRISK = 2.0
"""Every other pair of points has so many times those speeds and accelerations."""
FADING = 0.3
TRAVEL = 1.2
"""The spread of an angle that no spring holds, in radians."""


@dataclass(frozen=True)
class Linearised:
    """The first axis is the points'. Along the second lie the states' rates, the sensors and the outputs."""

    states: Floats
    inputs: Floats
    values: Floats
    by_state: Floats
    by_input: Floats
    by_source: Floats
    """For one standard deviation of each."""
    signs: Floats
    """Of the unmodelled forces."""
    elsewhere: Floats
    """For the states' rates, `by_source` if the same forces acted in another pose, anywhere in the joints' travel."""
    frequency: float
    """How quickly the motion passes from one point to another, in rad/s. A vehicle can stay in one for good."""

    @property
    def decay(self) -> float:
        """Of an unknown force, per second. Where no sensor tells its mean, it would otherwise grow without end."""
        return FADING * self.frequency

    def only(self, points: slice | NDArray[np.bool_]) -> "Linearised":
        arrays = {name: each[points] for name, each in vars(self).items() if name != "frequency"}
        return Linearised(**arrays, frequency=self.frequency)

    def with_states(self, forces: list[int], parameters: list[int]) -> "Linearised":
        """With a state after the others for each of these sources, in its standard deviations.

        A parameter is then no source of error any more. A force still is, because it comes and goes.
        """
        rows = [self.states.shape[1]] * (len(forces) + len(parameters))
        columns = [self.by_source[:, :, forces] * self.signs[:, None, None], self.by_source[:, :, parameters]]
        is_left = ~np.isin(np.arange(self.by_source.shape[2]), parameters)
        changed = {
            "by_state": np.concatenate([self.by_state, *columns], axis=2),
            "by_source": self.by_source * is_left,
            "elsewhere": self.elsewhere * is_left,
        }
        arrays = {name: changed.get(name, each) for name, each in vars(self).items() if np.ndim(each) > 1}
        del arrays["inputs"]
        longer: dict[str, Any] = {name: np.insert(each, rows, 0, axis=1) for name, each in arrays.items()}
        larger = replace(self, **longer)
        places = self.states.shape[1] + np.arange(len(forces))
        larger.by_state[:, places, places] = -self.decay
        return larger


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
        self._speeds = slice(self._positions, self._positions + len(freedoms.speeds))
        self._is_vehicle = min(self._positions, len(freedoms.moving)) < len(freedoms.positions) > 2
        self._spreads, self._rates = self._typical(stds)

    def linearised(self, sources: list[Source]) -> Linearised | None:
        """None if the model can be evaluated at no point."""
        names, found = [*self._reduced.system.parameters, *self._reduced.system.inputs], []
        columns = [self._size + names.index(each.parameter or each.input) for each in sources]
        draws = np.random.default_rng(0).standard_normal((3 * POINTS, self._size + len(self._rates)))
        draws[1::2, self._positions : self._speeds.stop] *= BRISK
        draws[1::2, self._size : self._size + self._speeds.stop - self._positions] *= BRISK
        travels = np.random.default_rng(1).standard_normal((3 * POINTS, self._positions)) * self._travels()
        forces = np.array([k for each, k in zip(sources, columns, strict=True) if each.joint], np.intp)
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
                    by_source, elsewhere = jacobian[:, columns] * sizes, jacobian[: self._size, columns] * sizes
                    if len(forces) > 1:
                        here, there = jacobian[self._speeds, forces], self._mobility(point, forces, travels[attempt])
                        elsewhere[self._speeds] = there @ np.linalg.solve(here, elsewhere[self._speeds])
                    state, inputs = point[: self._size], point[self._inputs]
                    found.append((state, inputs, values, by_state, by_input, by_source, sign, elsewhere))
            if len(found) == POINTS:
                break
        if not found:
            return None
        fields: list[Any] = [*map(np.array, zip(*found, strict=True)), 0.0 if self._is_vehicle else self._frequency]
        return Linearised(*fields)

    def _travels(self) -> Floats:
        system, spreads = self._reduced.system, self._spreads[: self._positions].copy()
        for index, name in enumerate(self._reduced.positions):
            coordinate = system.mechanism.coordinates.get(name)
            joint = coordinate and system.model.joints.get(coordinate.joint)
            if coordinate and coordinate.kind != "translation" and not getattr(joint, "stiffness", 0.0):
                spreads[index] = min(TRAVEL, np.ptp(coordinate.range or [0, math.inf]) / 4)
        return spreads

    def _mobility(self, point: Floats, forces: NDArray[np.intp], way: Floats) -> Floats:
        """What the unmodelled forces do to the speeds in a pose that is so far away, or as far as the loops allow."""
        for share in (1.0, 0.3, 0.1, 0.0):
            moved = point + share * np.pad(way, (0, len(point) - len(way)))
            memory, closes = self._evaluator.close_loops(self._drawn, moved[: self._size], strides=8)
            if closes and np.isfinite(found := self._jacobian(moved, memory, forces)[1][self._speeds]).all():
                return found
        raise np.linalg.LinAlgError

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
                spreads = np.concatenate([self._spreads, self._input_spreads(jacobian)])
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

    def _input_spreads(self, jacobian: Floats) -> Floats:
        """An input must also be able to keep up a typical speed against a first-order state, as an oil flow does."""
        by_input, count = np.abs(jacobian[:, self._size :]), self._speeds.stop - self._positions
        effects = np.linalg.norm(by_input, axis=0)
        by_speed = np.linalg.norm(jacobian[count:, self._speeds] * self._spreads[self._speeds], axis=1)
        needed = INPUT_FREEDOM * np.maximum(by_speed @ by_input[count:] / effects, 1)
        return np.where(effects > 0, needed / effects, 0)

    def _at(self, points: Floats, memory: Floats) -> Floats:
        return np.array(self._function(ca.DM(memory), points[: self._size], points[self._size :]))

    def _jacobian(self, point: Floats, memory: Floats, columns: NDArray[np.intp]) -> tuple[Floats, Floats]:
        scales = np.concatenate([np.where(self._spreads > 0, self._spreads, 1), np.ones(len(point) - self._size)])
        nudges = NUDGE * np.maximum(scales, 1e-2 * np.abs(point))[columns]
        values = self._at(point[:, None] + np.pad(np.eye(len(point))[:, columns] * nudges, ((0, 0), (1, 0))), memory)
        return values[:, 0], (values[:, 1:] - values[:, :1]) / nudges
