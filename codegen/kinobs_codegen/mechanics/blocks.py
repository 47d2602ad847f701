"""Splits equations into the smallest blocks that can be solved in turn, and solves linear ones with no branch."""

from dataclasses import dataclass
from graphlib import TopologicalSorter

import casadi as ca
import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, maximum_bipartite_matching

from kinobs_codegen.symbolic.lu import LU, Pivots
from kinobs_codegen.symbolic.vectors import Floats, stack, zeros

SMALL_BLOCK = 3
"""Up to this size, Cramer's rule is the cheapest."""


@dataclass(frozen=True)
class Block:
    """Redundant equations give a block more rows than columns."""

    rows: list[int]
    columns: list[int]
    pivots: Pivots | None = None
    """Within the block, where they are known to be safe."""
    inverse: ca.SX | None = None


def split(matrix: ca.SX, drawn: Floats) -> list[Block]:
    """`drawn` is the matrix at one regular pose, where its columns are independent."""
    count = matrix.size2()
    if not count:
        return []
    pattern = ca.DM(ca.sparsify(matrix).sparsity(), 1).full() > 0
    needed = np.sort(qr(drawn.T, mode="r", pivoting=True)[1][:count])
    row_of = needed[maximum_bipartite_matching(csr_array(pattern[needed]), perm_type="row")]
    _, labels = connected_components(csr_array(pattern[row_of]), connection="strong")
    members = {int(label): np.flatnonzero(labels == label) for label in labels}
    before = {
        label: {int(n) for n in labels[pattern[row_of[own]].any(axis=0)]} - {label} for label, own in members.items()
    }
    order = list(TopologicalSorter(before).static_order())
    blocks = [Block(sorted(row_of[members[label]].tolist()), members[label].tolist()) for label in order]
    for row in np.setdiff1d(np.flatnonzero(pattern.any(axis=1)), needed):
        next(block for block in reversed(blocks) if pattern[row, block.columns].any()).rows.append(int(row))
    return blocks


def solve_blocks(blocks: list[Block], matrix: ca.SX, right: ca.SX) -> ca.SX:
    solution = zeros(matrix.size2(), right.size2())
    for block in blocks:
        rest = right[block.rows, :] - matrix[block.rows, :] @ solution
        own = matrix[block.rows, block.columns]
        solution[block.columns, :] = solve(own, rest, block.pivots) if block.inverse is None else block.inverse @ rest
    return solution


def solve(matrix: ca.SX, right: ca.SX, pivots: Pivots | None = None) -> ca.SX:
    """The least-squares solution, or the shortest one. Without pivots, any entry may pass through zero."""
    if pivots:
        return LU(matrix, pivots).solve(right)
    matrix, (rows, columns) = ca.densify(matrix), matrix.shape
    if rows == columns <= SMALL_BLOCK:
        return (_adjugate(matrix) @ right) * (1 / volume(matrix))
    if rows < columns:
        orthogonal, upper = ca.qr(ca.sparsify(matrix.T))
        return orthogonal @ ca.solve(upper.T, right)
    orthogonal, upper = ca.qr(ca.sparsify(matrix))
    return ca.solve(upper, orthogonal.T @ right)


def volume(matrix: ca.SX, pivots: Pivots | None = None) -> ca.SX:
    """The determinant, or for a large or tall matrix its size: zero where the columns become dependent."""
    if pivots:
        return LU(matrix, pivots).pivot_product
    matrix = ca.densify(matrix)
    if matrix.size1() == matrix.size2() <= SMALL_BLOCK:
        return _adjugate(matrix)[0, :] @ matrix[:, 0]
    product = ca.SX(1)
    for entry in ca.diag(ca.qr(ca.sparsify(matrix))[1]).nonzeros():
        product *= entry
    return product


def _adjugate(a: ca.SX) -> ca.SX:
    if a.size1() == 1:
        return ca.SX(1)
    if a.size1() == 2:
        return ca.horzcat(stack([a[1, 1], -a[1, 0]]), stack([-a[0, 1], a[0, 0]]))
    return ca.horzcat(*(ca.cross(a[:, (i + 1) % 3], a[:, (i + 2) % 3]) for i in range(3))).T
