"""Symbols that stand for solved quantities, so that derivatives come from their equations and not their solvers."""

from dataclasses import dataclass, field

import casadi as ca

from kinobs_codegen.vectors import stack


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
