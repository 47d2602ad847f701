"""Multiplies expressions out, so that all that depends on certain symbols alone gathers in coefficients."""

from collections.abc import Callable, Collection
from functools import reduce
from operator import mul

import casadi as ca

from kinobs_codegen.symbolic.graphs import function_of, instructions, operate, size, uses
from kinobs_codegen.symbolic.vectors import stack

MAX_TERMS = 24
FEW_TERMS = 8
SMALL = 600

Polynomial = dict[tuple[int, ...], ca.SX]
"""From a product of atoms, by their numbers, to its coefficient."""


def in_powers_of(symbols: ca.SX, expression: ca.SX, scale: float = 1.0) -> ca.SX:
    """As a polynomial in `symbols`, if that has few terms; else as it is. The coefficients are kept times `scale`.

    In a small planar mechanism the coefficients are then sines and cosines of angles between links, which the mass
    matrix, the velocities and the loop equations all share.
    """
    if expression.is_empty() or size(expression) > SMALL:
        return expression
    leaves = stack(symbol for symbol in ca.symvar(expression) if not any(uses(symbols, [symbol])))
    expansion = Expansion(leaves, restate=lambda coefficient: scale * coefficient)
    expanded = expansion.expand(expression) * (1 / scale)
    return expanded if expansion.terms <= FEW_TERMS * expression.numel() else expression


class Expansion:
    """Coefficients are made of `leaves` by arithmetic and `operations`, or by any. All else is an atom."""

    def __init__(
        self, leaves: ca.SX, operations: Collection[int] | None = None, restate: Callable[[ca.SX], ca.SX] = ca.SX
    ) -> None:
        self._leaves, self._operations, self._restate = leaves, operations, restate
        self._atoms: list[ca.SX] = []
        self.terms = 0

    def expand(self, expression: ca.SX) -> ca.SX:
        function, symbols = function_of(expression)
        leaves = {leaf.element_hash() for leaf in self._leaves.nonzeros()}
        made: list[Polynomial] = []
        results = ca.SX.zeros(expression.numel())
        for op, arguments, detail in instructions(function):
            if op == ca.OP_OUTPUT:
                results[detail[1]] = self._rebuild(made[arguments[0]])
            elif op == ca.OP_CONST:
                made.append({(): ca.SX(detail)})
            elif op == ca.OP_INPUT:
                symbol = symbols[detail[1]]
                made.append({(): symbol} if symbol.element_hash() in leaves else self._atom(symbol))
            else:
                made.append(self._apply(op, *(made[argument] for argument in arguments)))
        return results

    def _apply(self, op: int, a: Polynomial, b: Polynomial | None = None) -> Polynomial:
        if op in (ca.OP_NEG, ca.OP_TWICE):
            return _product(a, {(): ca.SX(-1 if op == ca.OP_NEG else 2)})
        if op == ca.OP_SQ:
            return self._apply(ca.OP_MUL, a, a)
        operands = [a] if b is None else [a, b]
        if (self._operations is None or op in self._operations) and all(operand.keys() == {()} for operand in operands):
            return {(): operate(op, [operand[()] for operand in operands])}
        if b is not None and op in (ca.OP_ADD, ca.OP_SUB):
            sign = 1 if op == ca.OP_ADD else -1
            return {key: a.get(key, 0) + sign * b.get(key, 0) for key in a | b}
        if b is not None and op == ca.OP_DIV:
            return self._apply(ca.OP_MUL, a, self._apply(ca.OP_INV, b))
        if b is not None and op == ca.OP_MUL and len(a) * len(b) <= MAX_TERMS:
            return _product(a, b)
        return self._atom(operate(op, [self._rebuild(operand) for operand in operands]))

    def _atom(self, value: ca.SX) -> Polynomial:
        known = next((index for index, atom in enumerate(self._atoms) if ca.is_equal(atom, value, 4)), None)
        if known is None:
            self._atoms.append(value)
        return {(len(self._atoms) - 1 if known is None else known,): ca.SX(1)}

    def _rebuild(self, polynomial: Polynomial) -> ca.SX:
        self.terms += len(polynomial)
        products = (reduce(mul, (self._atoms[index] for index in key), ca.SX(1)) for key in polynomial)
        return sum(map(mul, map(self._restate, polynomial.values()), products), ca.SX(0))


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    found: Polynomial = {}
    for first, x in a.items():
        for second, y in b.items():
            key = tuple(sorted(first + second))
            found[key] = found.get(key, 0) + x * y
    return found
