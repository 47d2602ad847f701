"""Linear solves written out as expressions, and a cheap way to evaluate expressions."""

from collections.abc import Sequence

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from kinobs_codegen.vectors import Floats, stack

DAMPING = 1e-14
"""Keeps a solve finite in a singular pose. Elsewhere refinement removes its effect."""


class LeastSquares:
    """Solves with a sparse matrix of full column rank, whose rows may be redundant."""

    def __init__(self, matrix: ca.SX) -> None:
        self._matrix = matrix
        normal = matrix.T @ matrix
        diagonal = ca.densify(ca.diag(normal))
        self._factors = ca.ldl(normal + ca.diag(DAMPING * diagonal), True)
        pivots, _, order = self._factors
        self.regularity = ca.mmin(pivots / diagonal[order])
        """Falls with the square of the distance to a loss of rank."""

    def roughly(self, right: ca.SX) -> ca.SX:
        return self._solve_normal(self._matrix.T @ right)

    def solve(self, right: ca.SX) -> ca.SX:
        """One refinement wins back the digits that the normal equations lose."""
        first = self.roughly(right)
        return first + self.roughly(right - self._matrix @ first)

    def solve_transposed(self, right: ca.SX) -> ca.SX:
        """The solution of least norm."""
        first = self._matrix @ self._solve_normal(right)
        return first + self._matrix @ self._solve_normal(right - self._matrix.T @ first)

    def _solve_normal(self, right: ca.SX) -> ca.SX:
        return ca.ldl_solve(ca.densify(right), *self._factors) if right.numel() else right


def eliminate(matrix: ca.SX, right: ca.SX) -> ca.SX:
    """Gauss-Jordan elimination with no pivoting, which a mass matrix does not need."""
    table = ca.densify(ca.horzcat(matrix, right))
    for index in range(matrix.size1()):
        row = table[index, 1:] / table[index, 0]
        table = table[:, 1:] - table[:, 0] @ row
        table[index, :] = row
    return table


def along(expression: ca.SX, symbols: ca.SX, direction: ca.SX) -> ca.SX:
    """The derivative of a column as `symbols` move in `direction`."""
    if not expression.numel() or not symbols.numel():
        return ca.SX.zeros(expression.numel())
    return ca.densify(ca.jtimes(expression, symbols, direction))


class Kernel:
    """Expressions as a function of arrays, without the 50 µs that CasADi takes to convert arguments.

    The next call overwrites the arrays that a call returns.
    """

    def __init__(self, inputs: Sequence[ca.SX], outputs: Sequence[ca.SX]) -> None:
        columns = [stack([ca.vec(output.T)]) for output in outputs]
        self._function = ca.Function("kernel", list(inputs), columns)
        self._buffer, self._evaluate = self._function.buffer()
        self._inputs = [np.zeros(symbols.numel()) for symbols in inputs]
        self._outputs = [np.zeros(output.numel()) for output in outputs]
        for index, array in enumerate(self._inputs):
            self._buffer.set_arg(index, array.data)
        for index, array in enumerate(self._outputs):
            self._buffer.set_res(index, array.data)

    def __call__(self, *arguments: ArrayLike) -> list[Floats]:
        """Matrices come flat, row by row."""
        for array, argument in zip(self._inputs, arguments, strict=True):
            array[:] = argument
        self._evaluate()
        return self._outputs
