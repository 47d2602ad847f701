"""Numbers for symbolic expressions, to learn what holds of them: as drawn, or everywhere."""

import math
from collections.abc import Iterable

import casadi as ca
import numpy as np

from kinobs_codegen.graphs import function_of
from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.physics.system import System
from kinobs_codegen.vectors import Floats, numbers


class Probe:
    def __init__(self, system: System, pose: Pose) -> None:
        self._pose = pose
        self._drawn = {variable.symbol.element_hash(): variable.value for variable in system.variables.values()}
        self.variables = pose.variables({name: system.mechanism.coordinates[name].drawn for name in pose.names})
        self.set(pose.symbols.nonzeros(), numbers(pose.at(self.variables)))

    def set(self, symbols: Iterable[ca.SX], values: Iterable[float]) -> None:
        self._drawn.update((symbol.element_hash(), value) for symbol, value in zip(symbols, values, strict=True))

    def drawn(self, expression: ca.SX) -> Floats:
        """In the drawn pose, at rest."""
        function, symbols = function_of(expression)
        return function([self._drawn.get(symbol.element_hash(), 0.0) for symbol in symbols.nonzeros()]).full()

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
        hashes = (symbol.element_hash() for symbol in self._pose.symbols.nonzeros())
        return values | dict(zip(hashes, numbers(self._pose.at(moved)), strict=True))
