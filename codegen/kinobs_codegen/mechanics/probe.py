"""Numbers for symbolic expressions, to learn what holds of them: as drawn, or everywhere."""

import math
from collections.abc import Iterable, Mapping

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.graphs import function_of
from kinobs_codegen.symbolic.vectors import Floats, numbers


class Probe:
    def __init__(self, system: System, pose: Pose) -> None:
        self._pose = pose
        self._drawn = {variable.symbol.element_hash(): variable.value for variable in system.variables.values()}
        self._coordinates = {name: system.mechanism.coordinates[name].drawn for name in pose.names}
        self.variables = pose.variables(self._coordinates)
        self._drawn |= self._by_symbol(self.variables)

    def set(self, symbols: Iterable[ca.SX], values: Iterable[float]) -> None:
        self._drawn.update((symbol.element_hash(), value) for symbol, value in zip(symbols, values, strict=True))

    def drawn(self, expression: ca.SX) -> Floats:
        """In the drawn pose, at rest."""
        return self.posed(expression, [{}])[0]

    def posed(self, expression: ca.SX, poses: Iterable[Mapping[str, float]]) -> Floats:
        """At rest in each pose, which has the coordinates that are not as drawn."""
        function, symbols = function_of(expression)
        hashes, found = [symbol.element_hash() for symbol in symbols.nonzeros()], []
        for pose in poses:
            values = self._drawn | (
                self._by_symbol(self._pose.variables(self._coordinates | dict(pose))) if pose else {}
            )
            found.append(function([values.get(key, 0.0) for key in hashes]).full())
        return np.array(found)

    def vanishes(self, expression: ca.SX, beside: ca.SX) -> bool:
        """Whether it is zero, next to `beside`, in every pose and for other values of the parameters."""
        function, symbols = function_of(ca.vertcat(ca.vec(expression), ca.vec(beside)))
        random = np.random.default_rng(0)
        for _ in range(3):
            values = self.scatter(random)
            result = np.abs(function([values[symbol.element_hash()] for symbol in symbols.nonzeros()]).full())
            if not result[: expression.numel()].max(initial=0) <= 1e-11 * result.max():
                return False
        return True

    def scatter(self, random: np.random.Generator, spread: float = math.pi) -> dict[int, float]:
        """Values by symbol for a random pose, which need not close its loops."""
        values = {key: value * random.uniform(0.99, 1.01) for key, value in self._drawn.items()}
        moved = {name: value + random.uniform(-spread, spread) for name, value in self.variables.items()}
        return values | self._by_symbol(moved)

    def _by_symbol(self, variables: Mapping[str, float]) -> dict[int, float]:
        hashes = (symbol.element_hash() for symbol in self._pose.symbols.nonzeros())
        return dict(zip(hashes, numbers(self._pose.at(variables)), strict=True))
