"""Gathers all that depends on one curve's parameter alone into as few coefficients as possible.

A whole linkage's acceleration becomes a(z) + b(z) v², so that two fitted maps replace its kinematics and dynamics.
"""

from collections.abc import Callable
from functools import reduce
from operator import mul

import casadi as ca
import numpy as np

from kinobs_codegen.graphs import function_of, instructions
from kinobs_codegen.vectors import Floats, stack

MAX_TERMS = 24
_SMOOTH = {ca.OP_SQRT, ca.OP_SIN, ca.OP_COS, ca.OP_TAN, ca.OP_EXP, ca.OP_LOG, ca.OP_ATAN, ca.OP_ASIN, ca.OP_ACOS}
_SMOOTH |= {ca.OP_INV, ca.OP_DIV, ca.OP_POW, ca.OP_CONSTPOW, ca.OP_HYPOT, ca.OP_TANH}

Polynomial = dict[tuple[int, ...], ca.SX]
"""From a product of atoms, by their numbers, to its coefficient: a function of the parameter."""


class Collector:
    """`sample` gives the values of `leaves` at the parameter's values `grid`."""

    def __init__(self, leaves: ca.SX, sample: Callable[[Floats], Floats], grid: Floats) -> None:
        self._leaves, self._sample = leaves, sample
        self._points = sample(grid)
        self._shaken = self._points * (1 + 1e-10 * np.random.default_rng(0).normal(size=self._points.shape))
        self._atoms: list[ca.SX] = []
        self._placeholders: dict[int, tuple[ca.SX, ca.SX]] = {}

    def collect(self, expression: ca.SX) -> tuple[ca.SX, ca.SX, Callable[[Floats], Floats]]:
        """The expression in terms of new symbols; those symbols; and their values by the parameter."""
        collected = self._walk(expression)
        placeholders = stack(symbol for symbol, _ in self._placeholders.values())
        coefficients = ca.Function(
            "coefficients", [self._leaves], [stack(c for _, c in self._placeholders.values())], {"cse": True}
        )
        replacements, kept = self._simplify(coefficients, placeholders.nonzeros())
        collected = ca.substitute(collected, placeholders, stack(replacements))

        def values(parameter: Floats) -> Floats:
            return coefficients.map(len(parameter))(self._sample(parameter)).full()[kept]

        return collected, placeholders[kept] if kept else stack([]), values

    def _simplify(self, coefficients: ca.Function, symbols: list[ca.SX]) -> tuple[list[ca.SX], list[int]]:
        """Coefficients that are zero, constant or a multiple of another need no map."""
        if not symbols:
            return [], []
        values, shaken = (coefficients.map(points.shape[1])(points).full() for points in (self._points, self._shaken))
        replacements, kept = [], []
        for index, (row, noise) in enumerate(zip(values, np.abs(values - shaken).max(axis=1) * 10, strict=True)):
            shapes = [(ca.SX(0), np.zeros_like(row)), (ca.SX(1), np.ones_like(row))]
            for symbol, shape in shapes + [(symbols[other], values[other]) for other in kept]:
                factor = row @ shape / (shape @ shape or 1)
                if (
                    np.abs(row - factor * shape).max() <= min(noise, 1e-8 * np.abs(row).max())
                    or np.abs(row).max() <= noise
                ):
                    replacements.append(float(factor) * symbol)
                    break
            else:
                replacements.append(symbols[index])
                kept.append(index)
        return replacements, kept

    def _walk(self, expression: ca.SX) -> ca.SX:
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
        if op in _SMOOTH and all(operand.keys() == {()} for operand in operands):
            return {(): _operate(op, [operand[()] for operand in operands])}
        if b is not None and op in (ca.OP_ADD, ca.OP_SUB):
            sign = 1 if op == ca.OP_ADD else -1
            return {key: a.get(key, 0) + sign * b.get(key, 0) for key in a | b}
        if b is not None and op == ca.OP_DIV:
            return self._apply(ca.OP_MUL, a, self._apply(ca.OP_INV, b))
        if b is not None and op == ca.OP_MUL and len(a) * len(b) <= MAX_TERMS:
            return _product(a, b)
        return self._atom(_operate(op, [self._rebuild(operand) for operand in operands]))

    def _atom(self, value: ca.SX) -> Polynomial:
        known = next((index for index, atom in enumerate(self._atoms) if ca.is_equal(atom, value, 4)), None)
        if known is None:
            self._atoms.append(value)
        return {(len(self._atoms) - 1 if known is None else known,): ca.SX(1)}

    def _rebuild(self, polynomial: Polynomial) -> ca.SX:
        total = ca.SX(0)
        for key, coefficient in polynomial.items():
            if not coefficient.is_constant():
                entry = ca.SX.sym(f"coefficient{len(self._placeholders)}"), coefficient
                coefficient = self._placeholders.setdefault(coefficient.element_hash(), entry)[0]
            total += coefficient * reduce(mul, (self._atoms[index] for index in key), ca.SX(1))
        return total


def _operate(op: int, operands: list[ca.SX]) -> ca.SX:
    return ca.SX.unary(op, operands[0]) if len(operands) == 1 else ca.SX.binary(op, *operands)


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    found: Polynomial = {}
    for first, x in a.items():
        for second, y in b.items():
            key = tuple(sorted(first + second))
            found[key] = found.get(key, 0) + x * y
    return found
