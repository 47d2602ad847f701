"""Split-step (Strang) propagation of P over a covariance step: half for the positions, all for the rest, and half."""

import casadi as ca

from kinobs_codegen.symbolic.vectors import Expression


def effective_step(diagonal: Expression, span: float) -> Expression:
    """For how long a row of A acts in a covariance step. A state that fades quickly gets less, and stays stable."""
    fading = ca.fmax(-span * diagonal, 0)
    return span * (1 + fading / 2) / (1 + fading * (1 + fading / 2))


def kinematic_rows(jacobian: ca.SX, positions: int) -> dict[int, int]:
    """For each position whose rate is a speed and nothing else, that speed."""
    rows = enumerate(ca.vertsplit(jacobian)[:positions])
    return {index: row.sparsity().get_col()[0] for index, row in rows if row.nnz() == 1 and row.nz[0].is_one()}
