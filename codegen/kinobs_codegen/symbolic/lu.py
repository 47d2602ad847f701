"""Sparse LU factorisation of a matrix of expressions, with pivots that are fixed in advance."""

from collections.abc import Sequence
from itertools import combinations

import casadi as ca

from kinobs_codegen.symbolic.vectors import stack, zeros

Pivots = Sequence[tuple[int, int]]
"""A row and a column for each step."""


class LU:
    """L and U share one array, which has the rows and columns in the order of the pivots. By default, the diagonal."""

    def __init__(self, matrix: ca.SX, pivots: Pivots | None = None) -> None:
        pivots = pivots or [(index, index) for index in range(matrix.size1())]
        self._rows, self._columns = ([pivot[index] for pivot in pivots] for index in (0, 1))
        self._factors = [row.nonzeros() for row in ca.vertsplit(ca.densify(matrix)[self._rows, self._columns])]
        self._inverses: list[ca.SX] = []
        self.pivot_product = ca.SX(1)
        """The determinant, up to its sign."""
        for k, top in enumerate(self._factors):
            self._inverses.append(1 / top[k])
            self.pivot_product *= top[k]
            for row in self._factors[k + 1 :]:
                if not row[k].is_zero():
                    row[k] *= self._inverses[k]
                    pairs = zip(row[k + 1 :], top[k + 1 :], strict=True)
                    row[k + 1 :] = [entry - row[k] * above for entry, above in pairs]

    def solve(self, right: ca.SX) -> ca.SX:
        solution = zeros(*right.shape)
        for index, column in enumerate(ca.horzsplit(ca.densify(right)[self._rows, :])):
            solution[self._columns, index] = self._substitute(column.nonzeros())
        return solution

    def _substitute(self, x: list[ca.SX]) -> ca.SX:
        """Forward through L, then back through U."""
        for k, i in combinations(range(len(x)), 2):
            x[i] -= self._factors[i][k] * x[k]
        for k in reversed(range(len(x))):
            x[k] *= self._inverses[k]
            for i in range(k):
                x[i] -= self._factors[i][k] * x[k]
        return stack(x)
