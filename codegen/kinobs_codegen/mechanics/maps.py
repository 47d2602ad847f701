"""Piecewise polynomials that stand in for functions of a curve's parameter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.curves import Curve
from kinobs_codegen.symbolic.vectors import Floats, stack

TOLERANCE = {"single": 1e-6, "double": 1e-8}
"""Of each function's peak."""
BUDGETS = {"single": (3072, 16384), "double": (16384, 65536)}
"""Coefficients in a table: the cheapest degree that fits the first number wins, or failing that the second."""
DEGREES = (3, 4, 5, 7, 9)
Functions = Callable[[Floats], Floats]


class UnfittableError(Exception):
    """The functions are too sharp for a table of reasonable size."""


@dataclass(frozen=True, eq=False)
class Table:
    """Its rows are a power of two, so that any index can be masked into it."""

    name: str
    rows: Floats
    error: float
    functions: Sequence[str]
    """What each polynomial of a row stands for."""

    @property
    def terms(self) -> int:
        return int(self.rows.shape[1]) // len(self.functions)

    @property
    def columns(self) -> list[str]:
        return [f"u^{power} in {name}" for name in self.functions for power in reversed(range(self.terms))]

    def lookup(self) -> ca.Function:
        """The row nearest to a position. The C printer knows this call by the table's name."""
        position, (count, width) = ca.MX.sym("position"), self.rows.shape
        nearest = position - ca.remainder(position, 1)
        start = (nearest - count * ca.floor(nearest / count)) * width
        row = ca.MX(ca.DM(self.rows.ravel())).nz[start + ca.DM(np.arange(width))]
        return ca.Function(self.name, [position], [row], {"never_inline": True})


@dataclass(frozen=True, eq=False)
class Map:
    table: Table
    values: ca.SX
    slopes: ca.SX
    """By the parameter."""
    margin: ca.SX
    """Below zero outside the fitted range."""


def fit(functions: Functions, names: Sequence[str], curve: Curve, parameter: ca.SX, precision: str) -> Map:
    """`functions` gives a row for each function and a column for each value of the parameter."""
    low, high = (0.0, curve.period) if curve.period else (curve.poses[0], curve.poses[-1])
    coefficients, error = _cheapest(functions, low, high, bool(curve.period), precision)
    count, _, terms = coefficients.shape
    table = Table(f"map_{curve.parameter}", coefficients.reshape(count, -1), error, names)
    position, margin = parameter * (count / (high - low)), ca.SX(1)
    if not curve.period:
        position = (parameter - low) * (count / (high - low)) - 0.5
        margin = (high - low) / 2 - ca.fabs(parameter - (low + high) / 2)
        position = ca.fmin(ca.fmax(position, -0.499), count - 0.501)
    offset = ca.remainder(position, 1)
    pairs = [_horner(row, offset) for row in ca.vertsplit(table.lookup()(position), terms)]
    return Map(
        table, stack(value for value, _ in pairs), stack(slope for _, slope in pairs) * (count / (high - low)), margin
    )


def _horner(coefficients: ca.SX, offset: ca.SX) -> tuple[ca.SX, ca.SX]:
    value, slope = ca.SX(0), ca.SX(0)
    for coefficient in coefficients.nonzeros():
        value, slope = value * offset + coefficient, slope * offset + value
    return value, slope


def _cheapest(functions: Functions, low: float, high: float, periodic: bool, precision: str) -> tuple[Floats, float]:
    count = len(functions(np.array([low])))
    for budget in BUDGETS[precision]:
        for degree in DEGREES:
            found, segments = None, 2 ** int(np.log2(max(budget / count / (degree + 1), 1)))
            while segments >= 4:  # from the largest table down, since most degrees fail at once
                width = (high - low) / segments
                centres = low + width * (np.arange(segments) + (0 if periodic else 0.5))
                attempt = _interpolate(functions, centres, width, degree)
                if not attempt[1] <= TOLERANCE[precision]:
                    break
                found, segments = attempt, segments // 2
            if found:
                return found
    raise UnfittableError


def _interpolate(functions: Functions, centres: Floats, width: float, degree: int) -> tuple[Floats, float]:
    """Through Chebyshev points. The error is measured between them and at the ends, where it peaks."""
    nodes = np.polynomial.chebyshev.chebpts1(degree + 1) / 2
    checks = np.polynomial.chebyshev.chebpts2(degree + 2) / 2
    offsets = np.concatenate([nodes, checks])
    values = functions((centres[:, None] + width * offsets).ravel()).reshape(-1, len(centres), len(offsets))
    coefficients = values[..., : len(nodes)] @ np.linalg.inv(np.vander(nodes)).T
    misses = np.abs(coefficients @ np.vander(checks, degree + 1).T - values[..., len(nodes) :])
    error = (misses.max(axis=(1, 2)) / np.abs(values).max(axis=(1, 2))).max()
    return coefficients.transpose(1, 0, 2), float(error)
