"""Finds the instructions that compute known quantities, by their values at a few random points.

Differentiation, simplification and lowering keep no names, but they keep values. Two expressions that are in
proportion at every one of several random points are taken to be in proportion everywhere.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kinobs_codegen.symbolic.lowering import Instruction
from kinobs_codegen.symbolic.normal_form import ONE
from kinobs_codegen.symbolic.translation import Callee
from kinobs_codegen.symbolic.vectors import Floats

POINTS = 8
TOLERANCE = 1e-9
UNKNOWN = np.full(POINTS, np.nan)

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "*": np.multiply,
    "/": np.divide,
    "fma": lambda a, b, c: a * b + c,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "pow": np.power,
    "tanh": np.tanh,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "floor": np.floor,
    "nearest": np.rint,
    "min": np.minimum,
    "max": np.maximum,
    "copysign": np.copysign,
    "<": np.less,
    "<=": np.less_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "select": lambda condition, a: np.where(condition, a, 0.0),
    "fraction": lambda count, scale, head, tail: np.fmod(count * scale * (head + tail), 1),
}


class Match(NamedTuple):
    """A value that is `factor` times the quantity `name`."""

    name: str
    factor: float

    @property
    def is_scaled(self) -> bool:
        return abs(abs(self.factor) - 1) > 1e-7


def evaluate(instructions: Sequence[Instruction], order: Sequence[int], inputs: Sequence[Floats]) -> Floats:
    """A row for each instruction and a column for each point. One that has several results has a row of NaN."""
    values, several = np.full((len(instructions), POINTS), np.nan), dict[int, Any]()
    values[ONE] = 1
    with np.errstate(all="ignore"):
        for index in order:
            op, operands, detail = instructions[index]
            arguments = [values[node] if factor == 1 else factor * values[node] for factor, node in operands]
            if op == "input":
                values[index] = inputs[detail]
            elif op == "result":
                values[index] = several[operands[0].node][detail]
            elif op == "sincos":
                several[index] = np.sin(arguments[0]), np.cos(arguments[0])
            elif op == "block":
                several[index] = arguments
            elif op == "call":
                several[index] = _call(detail, [*arguments[:-1], *several.get(operands[-1].node, arguments[-1:])])
            else:
                values[index] = _OPERATIONS[op](*arguments)
    return values


def _call(callee: Callee, arguments: list[Floats]) -> Floats:
    """At time zero, so the clock's digits are left out."""
    function = callee.function
    rows = np.array(arguments[len(arguments) - function.nnz_in() :])
    if not np.isfinite(rows).all():
        return np.full((function.nnz_out(), POINTS), np.nan)
    parts = np.split(rows, np.cumsum([function.nnz_in(index) for index in range(function.n_in() - 1)], dtype=int))
    results = function.map(POINTS).call(parts)
    return np.vstack([np.reshape(result.nonzeros(), (POINTS, -1)).T for result in results])


class Quantities:
    """Named quantities, with their values at the points. Where several are equal, the first gives the name."""

    def __init__(self, names: Sequence[str], values: Floats) -> None:
        self._names = names
        self._sizes, self._shapes = _normalised(values)
        self._sorted = np.argsort(self._shapes[:, 0], kind="stable")

    def recognise(self, values: Floats) -> dict[int, Match]:
        """By the index of each row that is a multiple of a quantity."""
        sizes, shapes = _normalised(values)
        keys, found = self._shapes[self._sorted, 0], {}
        firsts, lasts = (np.searchsorted(keys, shapes[:, 0] + side * TOLERANCE) for side in (-1, 1))
        for row in np.flatnonzero(lasts > firsts).tolist():
            near = np.sort(self._sorted[firsts[row] : lasts[row]])
            same = near[np.abs(self._shapes[near] - shapes[row]).max(axis=1) < TOLERANCE]
            if matches := [Match(self._names[each], float(sizes[row] / self._sizes[each])) for each in same]:
                found[row] = min(matches, key=lambda match: match.is_scaled)
        return found


def _normalised(values: Floats) -> tuple[Floats, Floats]:
    """Each row as a signed size times a unit vector. That is NaN for a row with too few distinct values to tell it by,
    such as a constant, a comparison or the force of a stop that is seldom touched."""
    with np.errstate(all="ignore"):
        sizes = np.linalg.norm(values, axis=1) * np.sign(values @ np.sqrt(np.arange(2.0, POINTS + 2)))
        shapes = values / sizes[:, None]
        shapes[(np.diff(np.sort(np.abs(shapes))) > 1e-5).sum(axis=1) < POINTS // 2] = np.nan
    return sizes, shapes
