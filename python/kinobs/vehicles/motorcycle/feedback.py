"""Finds the gains of a feedback law whose structure is given."""

import numpy as np
from scipy.linalg import solve_continuous_lyapunov
from scipy.optimize import minimize

from kinobs.vehicles.motorcycle.linear import StateSpace
from kinobs_codegen.vectors import Floats

MAX_ROUNDS = 40
UNSTABLE = 1e3
"""The logarithm of the cost, for gains under which it is infinite."""


def optimal_gains(plant: StateSpace, weights: Floats, upsets: Floats, guess: Floats) -> Floats | None:
    """For u = -gains · y: those of the least ∫ (Σ weights x² + u²) after random upsets of the states' variances.

    While the loop is unstable the cost is discounted, a little less in each round. None if it never becomes stable.
    """
    gains = guess
    for _ in range(MAX_ROUNDS):
        growth = _growth(plant.a - np.outer(plant.b, gains @ plant.c))
        discount = 0.0 if growth < 0 else 1.05 * growth + 0.02
        shifted = StateSpace(plant.a - discount * np.eye(len(plant.a)), plant.b, plant.c, plant.d)
        settings = {"gtol": 1e-3, "maxiter": 200}
        gains = minimize(_cost, gains, (shifted, weights, upsets), "BFGS", jac=True, options=settings).x
        if not discount:
            return gains
    return None


def _growth(matrix: Floats) -> float:
    return float(np.linalg.eigvals(matrix).real.max())


def _cost(gains: Floats, plant: StateSpace, weights: Floats, upsets: Floats) -> tuple[float, Floats]:
    """Its logarithm, and the gradient of that."""
    row = gains @ plant.c
    closed = plant.a - np.outer(plant.b, row)
    if _growth(closed) > -1e-6:
        return UNSTABLE, np.zeros_like(gains)
    to_go = solve_continuous_lyapunov(closed.T, -np.diag(weights) - np.outer(row, row))
    spread = solve_continuous_lyapunov(closed, -np.diag(upsets))
    cost = np.diag(to_go) @ upsets
    return float(np.log(cost)), 2 * (row - plant.b.ravel() @ to_go) @ spread @ plant.c.T / cost
