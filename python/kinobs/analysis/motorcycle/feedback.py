"""Finds the gains of a feedback law whose structure is given: optimal output feedback for one input."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

from kinobs.analysis.motorcycle.linear import StateSpace
from kinobs_codegen.symbolic.vectors import Floats

MAX_ROUNDS, MAX_STEPS = 60, 300
SETTLED = 1e-5
"""The share by which a step must lower the cost for the search to go on."""


@dataclass(frozen=True, eq=False)
class Regulation:
    """With u = -gains · y, the cost is ∫ (Σ weights x² + u²) after random upsets of the states, of these variances."""

    plant: StateSpace
    weights: Floats
    upsets: Floats

    def optimal_gains(self, guess: Floats) -> Floats | None:
        """While the loop is unstable the cost is discounted, less in each round. None if it never becomes stable."""
        gains, a = guess, self.plant.a
        for _ in range(MAX_ROUNDS):
            if (growth := _growth(self._closed(gains))) < 0:
                return self._descend(gains)
            discounted = replace(self.plant, a=a - (1.05 * growth + 0.02) * np.eye(len(a)))
            gains = replace(self, plant=discounted)._descend(gains)
        return None

    def _descend(self, gains: Floats) -> Floats:
        """Anderson and Moore's iteration, with each step shortened until it lowers the cost."""
        cost, aim = self._cost_and_aim(gains)
        for _ in range(MAX_STEPS):
            trials = (gains + 0.5**halvings * (aim - gains) for halvings in range(20))
            for trial in trials:
                if (found := self._cost_and_aim(trial))[0] < cost * (1 - SETTLED):
                    gains, (cost, aim) = trial, found
                    break
            else:
                break
        return gains

    def _cost_and_aim(self, gains: Floats) -> tuple[float, Floats]:
        """The aim is the best gains if the cost to go and the states' spread stayed as they are."""
        closed, c, row = self._closed(gains), self.plant.c, gains @ self.plant.c
        if _growth(closed) > -1e-9:
            return math.inf, gains
        to_go = solve_continuous_lyapunov(closed.T, -np.diag(self.weights) - np.outer(row, row))
        spread = solve_continuous_lyapunov(closed, -np.diag(self.upsets))
        aim = np.linalg.solve(c @ spread @ c.T, c @ spread @ to_go @ self.plant.b.ravel())
        return float(np.diag(to_go) @ self.upsets), aim

    def _closed(self, gains: Floats) -> Floats:
        return self.plant.a - np.outer(self.plant.b, gains @ self.plant.c)


def _growth(matrix: Floats) -> float:
    return float(np.linalg.eigvals(matrix).real.max())
