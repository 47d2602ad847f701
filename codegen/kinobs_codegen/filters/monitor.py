"""What the runtime's monitor needs to know of a model: which estimates depend on which sensors and inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import casadi as ca
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components, shortest_path

from kinobs_codegen.filters.excitation import SPEED_BANDS
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.model.sensors import Accelerometer, Gyro
from kinobs_codegen.physics.channels import Channel
from kinobs_codegen.symbolic.graphs import function_of, instructions
from kinobs_codegen.symbolic.vectors import stack

NEVER = 2**31
"""A timeout in steps that no age reaches."""

Pattern = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class MonitoredSensor:
    """`ko_sensor` in the runtime says what each means."""

    channel: Channel
    reads: Pattern
    observes: Pattern
    coupled: Pattern
    is_alone: bool

    @property
    def timeout(self) -> int:
        return min(math.ceil(2 * self.channel.interval), NEVER // 2)

    @property
    def can_halt(self) -> bool:
        return self.channel.unit in ("m", "rad")

    @property
    def is_inertial(self) -> bool:
        return isinstance(self.channel.sensor, Gyro | Accelerometer) or self.channel.unit == "m/s^2"


@dataclass(frozen=True, eq=False)
class Monitor:
    reduced: Reduced
    settings: Settings
    turn: ClassVar[float] = math.tau

    @cached_property
    def _patterns(self) -> list[Pattern]:
        """Which states, and then which inputs, appear in the rates, the sensors and the outputs."""
        reduced = self.reduced
        functions = [each.value for each in (reduced.rate, reduced.measurements, reduced.outputs)]
        symbols = [*reduced.state.nonzeros(), *(source.symbol for source in reduced.system.inputs.values())]
        return np.split(_appearances(stack(functions), symbols), np.cumsum([each.numel() for each in functions[:2]]))

    @property
    def _size(self) -> int:
        return self.reduced.state.numel()

    @cached_property
    def _linked(self) -> Pattern:
        """Whether two states are joined through the dynamics or through sensors, so that an update can move both."""
        rates, readings, _ = (each[:, : self._size] for each in self._patterns)
        _, labels = connected_components(rates | (readings.T @ readings), directed=False)
        return np.asarray(labels[:, None] == labels)

    @cached_property
    def sensors(self) -> list[MonitoredSensor]:
        rates, readings, _ = (each[:, : self._size] for each in self._patterns)
        observes, coupled = readings @ np.isfinite(shortest_path(rates, unweighted=True)), readings @ self._linked
        company = (coupled @ coupled.T).sum(axis=1)
        return [
            MonitoredSensor(channel, readings[j], observes[j], coupled[j], bool(company[j] <= 1))
            for j, channel in enumerate(self.reduced.system.channels)
        ]

    @property
    def needs(self) -> Pattern:
        """For each estimate, the states that it is made of."""
        return np.vstack([np.eye(self._size, dtype=bool), self._patterns[2][:, : self._size]])

    @property
    def angles(self) -> list[bool]:
        positions = len(self.reduced.positions)
        return [index < positions and each.unit == "rad" for index, each in enumerate(self.settings.elements)]

    @property
    def limited_angles(self) -> dict[int, float]:
        """For each angle whose range is less than a turn, the middle of that range."""
        coordinates, names = self.reduced.system.mechanism.coordinates, self.reduced.positions
        ranges = {i: coordinates[name].range for i, name in enumerate(names) if self.angles[i] and name in coordinates}
        return {i: sum(ends) / 2 for i, ends in ranges.items() if ends and ends[1] - ends[0] < self.turn}

    @property
    def learned(self) -> list[bool]:
        return [name in self.reduced.system.learned for name in self.reduced.names]

    @property
    def ambiguous(self) -> list[int]:
        """The angles that could lock onto a false solution: they can go round, and no sensor reads them in a pose."""
        reduced, count = self.reduced, len(self.reduced.positions)
        readings = self._patterns[1][:, : self._size]
        speeds = slice(count, count + len(reduced.parametrisation.freedoms.speeds))
        is_read = readings[~readings[:, speeds].any(axis=1)].sum(axis=0) > 0
        if count < len(reduced.parametrisation.freedoms.positions):  # a vehicle, which stays upright
            return []
        candidates = [i for i in reduced.turns if self.angles[i] and not is_read[i] and self._patterns[0][:, i].any()]
        return [index for index in candidates if not self._is_wound(index)]

    def _is_wound(self, index: int) -> bool:
        """Whether the forces differ from one turn to the next, as a spring's do."""
        evaluator, count = Evaluator(self.reduced), self.reduced.turns[index][0]
        rate = evaluator.values(self.reduced.rate.value)
        here, turned = (rate(self.settings.initial(), evaluator.memory_with(count, turns)) for turns in (0, 1))
        return not np.allclose(here, turned, atol=1e-6)

    @property
    def speed_bands(self) -> list[float]:
        """Where each band but the last ends, in initial deviations."""
        return list(SPEED_BANDS[:-1])

    @property
    def inverse_speeds(self) -> list[float]:
        speeds = self.reduced.parametrisation.freedoms.speeds
        return [1 / self.settings.variables[f"{name}_initial_std"].value for name in speeds]

    @property
    def input_timeouts(self) -> list[int]:
        system = self.reduced.system
        spans = (source.timeout / system.step for source in system.inputs.values())
        return [min(math.ceil(steps - 1e-9), NEVER) if steps else NEVER for steps in spans]

    @property
    def input_affects(self) -> list[list[bool]]:
        """For each input, the estimates that a wrong value of it would spoil."""
        rates, readings, outputs = (each[:, self._size :].T for each in self._patterns)
        states = (rates | (readings @ self._patterns[1][:, : self._size])) @ self._linked
        return list(((states @ self.needs.T) | np.hstack([states, outputs])).tolist())

    @staticmethod
    def strides(count: int) -> list[float]:
        """Of the additive recurrence that spreads points most evenly over so many angles, in turns."""
        ratio = 2.0
        for _ in range(60):
            ratio = (1 + ratio) ** (1 / (count + 1))
        return [ratio ** -(index + 1) for index in range(count)]

    @staticmethod
    def words(members: Sequence[bool]) -> list[int]:
        """Of a `ko_state_set`."""
        groups = (members[first : first + 32] for first in range(0, len(members), 32))
        return [sum(1 << index for index, is_member in enumerate(group) if is_member) for group in groups]

    def limits(self, name: str, precision: str) -> tuple[float, float]:
        """What a parameter or setting may be. A deviation's square, and its cap's, must be ordinary numbers."""
        most = 1e15 if precision == "single" else 1e100
        if name in self.reduced.system.parameters or name.endswith("_initial"):
            return -(most**2), most**2
        return 0.0 if name.endswith(("_process_noise", "tolerance_scale")) else 1 / most, most


def _appearances(expressions: ca.SX, symbols: Sequence[ca.SX]) -> Pattern:
    """`graphs.uses` for each entry, in one pass."""
    function, used = function_of(expressions)
    bits = {symbol.element_hash(): 1 << index for index, symbol in enumerate(symbols)}
    own = [bits.get(symbol.element_hash(), 0) for symbol in used.nonzeros()]
    made, found = list[int](), [0] * expressions.numel()
    for op, arguments, detail in instructions(function):
        members = own[detail[1]] if op == ca.OP_INPUT else 0
        for argument in arguments:
            members |= made[argument]
        if op == ca.OP_OUTPUT:
            found[detail[1]] = members
        else:
            made += [members] * (detail.nnz_out() if op == ca.OP_CALL else 1)
    return np.array([[members >> index & 1 for index in range(len(symbols))] for members in found], bool)
