"""Gathers all that depends on one curve's parameter alone into as few coefficients as possible.

A whole linkage's acceleration becomes a(z) + b(z) v², so that two fitted maps replace its kinematics and dynamics.
"""

from collections.abc import Callable

import casadi as ca
import numpy as np

from kinobs_codegen.symbolic.polynomials import Expansion
from kinobs_codegen.symbolic.vectors import Floats, stack

_SMOOTH = {ca.OP_SQRT, ca.OP_SIN, ca.OP_COS, ca.OP_TAN, ca.OP_EXP, ca.OP_LOG, ca.OP_ATAN, ca.OP_ASIN, ca.OP_ACOS}
_SMOOTH |= {ca.OP_INV, ca.OP_DIV, ca.OP_POW, ca.OP_CONSTPOW, ca.OP_HYPOT, ca.OP_TANH}


class Collector:
    """`sample` gives the values of `leaves` at the parameter's values `grid`."""

    def __init__(self, leaves: ca.SX, sample: Callable[[Floats], Floats], grid: Floats) -> None:
        self._leaves, self._sample = leaves, sample
        self._points = sample(grid)
        self._shaken = self._points * (1 + 1e-10 * np.random.default_rng(0).normal(size=self._points.shape))
        self._placeholders: dict[int, tuple[ca.SX, ca.SX]] = {}

    def collect(self, expression: ca.SX) -> tuple[ca.SX, ca.SX, Callable[[Floats], Floats]]:
        """The expression in terms of new symbols; those symbols; and their values by the parameter."""
        collected = Expansion(self._leaves, _SMOOTH, self._placeholder).expand(expression)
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
        replacements, kept = [], list[int]()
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

    def _placeholder(self, coefficient: ca.SX) -> ca.SX:
        if coefficient.is_constant():
            return coefficient
        entry = ca.SX.sym(f"coefficient{len(self._placeholders)}"), coefficient
        return self._placeholders.setdefault(coefficient.element_hash(), entry)[0]
