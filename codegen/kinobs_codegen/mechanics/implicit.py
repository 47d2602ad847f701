"""Symbols that stand for solved quantities, so that derivatives come from their equations and not their solvers."""

from dataclasses import dataclass, field
from functools import cached_property

import casadi as ca

from kinobs_codegen.graphs import reusable, size
from kinobs_codegen.vectors import stack

JACOBIAN_LIMIT = 200_000
"""A Jacobian that may need more operations than this is formed a column at a time, by one function."""
WORTH_BOTH_WAYS = 20_000


@dataclass(eq=False)
class Implicit:
    state: ca.SX
    direction: ca.SX
    """A small change of the state."""
    _definitions: list[tuple[ca.SX, ca.SX]] = field(default_factory=list)
    _changes: list[tuple[ca.SX, ca.SX]] = field(default_factory=list)

    def define(self, symbols: ca.SX, values: ca.SX) -> None:
        """The values may use the state and symbols defined before."""
        self._definitions.append((symbols, self.close(values)))

    def vary(self, symbols: ca.SX, changes: ca.SX) -> None:
        """Says how the symbols change along `direction`."""
        self._changes.append((symbols, changes))

    def change(self, expression: ca.SX) -> ca.SX:
        """The total derivative along `direction`."""
        symbols, changes = (stack(column) for column in zip((self.state, self.direction), *self._changes, strict=True))
        return stack([ca.jtimes(expression, symbols, changes)]) if expression.numel() else expression

    def close(self, expression: ca.SX) -> ca.SX:
        """The expression with every solved quantity written out."""
        symbols, values = (stack(pair[index] for pair in self._definitions) for index in (0, 1))
        return ca.substitute(expression, symbols, values)


class Smooth:
    """A function of the state, and its derivatives."""

    def __init__(self, expression: ca.SX, implicit: Implicit) -> None:
        self.value, self.direction, self._implicit = implicit.close(expression), implicit.direction, implicit
        self._change = implicit.change(expression)

    @property
    def change(self) -> ca.SX:
        """Along `direction`."""
        return self._implicit.close(self._change)

    @cached_property
    def jacobians(self) -> list[ca.SX]:
        """The same matrix, found by columns and by rows where both are small enough to try."""
        rows, columns, operations = self.value.numel(), self.direction.numel(), size(self._change)
        if not rows:
            return [ca.SX(0, columns)]
        if operations * min(rows, columns) > JACOBIAN_LIMIT:
            return [self._implicit.close(self._by_calls())]
        modes = [{"allow_reverse": False}, {"allow_forward": False}] if operations * columns < WORTH_BOTH_WAYS else [{}]
        return [self._implicit.close(ca.sparsify(ca.jacobian(self._change, self.direction, mode))) for mode in modes]

    def _by_calls(self) -> ca.SX:
        column = reusable("column", [self.direction], self._change, limit=0)
        units = ca.horzsplit(ca.densify(ca.DM.eye(self.direction.numel())))
        return ca.project(ca.horzcat(*map(column, units)), ca.jacobian_sparsity(self._change, self.direction))
