"""Symbols that stand for solved quantities, so that derivatives come from their equations and not their solvers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import casadi as ca

from kinobs_codegen.mechanics.equations import MassMatrix
from kinobs_codegen.symbolic.elimination import LinearGraph
from kinobs_codegen.symbolic.graphs import reusable, size, uses
from kinobs_codegen.symbolic.identities import simplified
from kinobs_codegen.symbolic.vectors import stack, zeros

JACOBIAN_LIMIT = 100_000
"""A Jacobian that may need more operations than this is formed a column at a time, by one function."""
WORTH_BOTH_WAYS = 3000
COPIED_SOLVES = 4000
"""Up to so many operations, the mass matrix is solved for each column of a Jacobian in code of its own."""


class Balance(NamedTuple):
    """The accelerations change by the solution of `mass` for `forces`."""

    accelerations: ca.SX
    forces: ca.SX
    mass: MassMatrix


@dataclass(eq=False)
class Implicit:
    state: ca.SX
    direction: ca.SX
    """A small change of the state."""
    balance: Balance | None = None
    _definitions: list[tuple[ca.SX, ca.SX]] = field(default_factory=list)
    _changes: list[tuple[ca.SX, ca.SX]] = field(default_factory=list)
    _abbreviations: list[tuple[ca.SX, ca.SX]] = field(default_factory=list)

    def define(self, symbols: ca.SX, values: ca.SX) -> None:
        """The values may use the state and symbols defined before."""
        self._definitions.append((symbols, self.close(values)))

    def abbreviate(self, symbols: ca.SX, values: ca.SX) -> None:
        """Like `define`, for values that may use the speeds."""
        self._abbreviations.append((symbols, values))
        self.define(symbols, values)

    def spelt_out(self, expression: ca.SX) -> ca.SX:
        """Without abbreviations."""
        for symbols, values in self._abbreviations:
            expression = ca.substitute(expression, symbols, values)
        return expression

    def vary(self, symbols: ca.SX, changes: ca.SX) -> None:
        """Says how the symbols change along `direction`."""
        self._changes.append((symbols, changes))

    def change(self, expression: ca.SX, accelerated: ca.SX | None = None) -> ca.SX:
        """The total derivative along `direction`. The accelerations change by `accelerated`, or as they must."""
        pairs = [(self.state, self.direction), *self._changes]
        if balance := self.balance:
            pairs.append(
                (balance.accelerations, balance.mass.solve(balance.forces) if accelerated is None else accelerated)
            )
        symbols, changes = (stack(column) for column in zip(*pairs, strict=True))
        return stack([ca.jtimes(expression, symbols, changes)]) if expression.numel() else expression

    def close(self, expression: ca.SX) -> ca.SX:
        """The expression with every solved quantity written out."""
        symbols, values = (stack(pair[index] for pair in self._definitions) for index in (0, 1))
        return ca.substitute(expression, symbols, values)


class Smooth:
    """A function of the state, and its derivatives."""

    def __init__(self, expression: ca.SX, implicit: Implicit) -> None:
        self._expression, self._implicit, self.direction = expression, implicit, implicit.direction

    @cached_property
    def value(self) -> ca.SX:
        return self._implicit.close(self._expression)

    def rows(self, indices: list[int]) -> "Smooth":
        return Smooth(self._expression[indices], self._implicit)

    def at_rest(self, speeds: ca.SX) -> "Smooth":
        """With these speeds and every acceleration at zero."""
        motion, expression = self._motion(speeds), self._implicit.spelt_out(self._expression)
        return Smooth(ca.substitute(expression, motion, zeros(motion.numel())), self._implicit)

    def depends_on_motion(self, speeds: ca.SX) -> bool:
        """Whether it uses one of these speeds, or an acceleration."""
        return any(uses(self._implicit.spelt_out(self._expression), self._motion(speeds).nonzeros()))

    def _motion(self, speeds: ca.SX) -> ca.SX:
        assert self._implicit.balance
        return stack([speeds, self._implicit.balance.accelerations])

    @cached_property
    def _change(self) -> ca.SX:
        return self._implicit.change(self._expression)

    @property
    def change(self) -> ca.SX:
        """Along `direction`."""
        return self._implicit.close(self._change)

    def beside(self, *others: "Smooth") -> "Smooth":
        """All as one function, whose Jacobian does their common work once."""
        return Smooth(stack(each._expression for each in (self, *others)), self._implicit)

    @cached_property
    def _graph(self) -> LinearGraph:
        return LinearGraph(self._change, self.direction)

    @property
    def effort(self) -> int:
        """Grows with the cost of the value and its Jacobian, but is found without forming that."""
        return size(self.value) + self._graph.sweep_cost()

    @cached_property
    def jacobian(self) -> ca.SX:
        rows, columns = self.value.numel(), self.direction.numel()
        if not rows:
            return ca.SX(0, columns)
        graph = self._graph
        if graph.sweep_cost() > JACOBIAN_LIMIT:
            return self._implicit.close(self._by_calls())
        if (balance := self._implicit.balance) and self._has_long_solves(balance):
            return self._by_solving(balance)
        found = [graph.jacobian()]
        if graph.sweep_cost() < WORTH_BOTH_WAYS and 2 * rows <= columns:
            found.append(ca.sparsify(ca.jacobian(self._change, self.direction, {"allow_forward": False})))
        return ca.sparsify(simplified(self._implicit.close(min(found, key=size)), beside=self.value))

    def _has_long_solves(self, balance: Balance) -> bool:
        is_needed = any(uses(self._expression, balance.accelerations.nonzeros()))
        return is_needed and balance.mass.matrix.nnz() * self.direction.numel() > COPIED_SOLVES

    def _by_solving(self, balance: Balance) -> ca.SX:
        """The Jacobian with the accelerations held, plus what those add."""
        rows, columns, close = self.value.numel(), self.direction.numel(), self._implicit.close
        accelerated = ca.SX.sym("accelerated", balance.accelerations.numel())
        changes = stack([self._implicit.change(self._expression, accelerated), balance.forces])
        partials = LinearGraph(changes, stack([self.direction, accelerated])).jacobian()
        partials = ca.sparsify(simplified(close(partials), beside=self.value))
        solved = close(balance.mass.solve_by_calls(partials[rows:, :columns]))
        return ca.sparsify(partials[:rows, :columns] + partials[:rows, columns:] @ solved)

    def _by_calls(self) -> ca.SX:
        column = reusable("column", [self.direction], self._change, limit=0)
        units = ca.horzsplit(ca.densify(ca.DM.eye(self.direction.numel())))
        return ca.project(ca.horzcat(*map(column, units)), ca.jacobian_sparsity(self._change, self.direction))
