"""Linear solves written out as expressions."""

import casadi as ca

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
