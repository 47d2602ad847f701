"""Three-dimensional algebra on CasADi expressions."""

from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Expression = Any
"""A CasADi matrix, or a number or an array that CasADi takes as one."""

ROUNDING = 1e-13


def zeros(rows: int = 3, columns: int = 1) -> ca.SX:
    return ca.SX.zeros(rows, columns)


def as_sx(expression: Expression) -> ca.SX:
    """CasADi takes long to see that there is nothing to convert."""
    return expression if isinstance(expression, ca.SX) else ca.SX(expression)


def stack(items: Any) -> ca.SX:
    """A dense column of the items, which may be none."""
    return ca.densify(ca.vertcat(ca.SX(0, 1), *items))


def entries(matrix: Expression) -> list[ca.SX]:
    """Every entry, column by column."""
    return ca.densify(as_sx(matrix)).nonzeros()


def numbers(constant: Expression) -> Floats:
    constant = as_sx(constant)
    if constant.is_scalar(True) and constant.is_constant():  # the usual case, for which evalf is slow
        return np.array([float(constant)])
    return np.array(ca.evalf(constant).full()).ravel()


def tidy(matrix: Expression, scale: float = 0.0) -> ca.SX:
    """Turn rounding left-overs among the constants into exact zeros and ones, which cost nothing in the C."""
    matrix = as_sx(matrix)
    items = entries(matrix)
    scale = max([scale, *(abs(float(item)) for item in items if item.is_constant())])
    for index, item in enumerate(items):
        if item.is_constant():
            value = float(item)
            if abs(value) <= ROUNDING * scale:
                items[index] = ca.SX(0)
            elif abs(abs(value) - 1) <= ROUNDING:
                items[index] = ca.SX(round(value))
    return ca.reshape(stack(items), *matrix.shape)


def unit(vector: Expression) -> ca.SX:
    return vector / ca.norm_2(vector)


def point_inertia(mass: Expression, arm: Expression) -> ca.SX:
    return mass * (ca.sumsqr(arm) * ca.SX.eye(3) - arm @ arm.T)


def triad(axis: Floats) -> Floats:
    """Right-handed unit columns, the last along `axis`; the world's own axes, reordered, where it is one of them."""
    first = np.eye(3)[(int(np.argmax(np.abs(axis))) + 1) % 3]
    first = first - axis * (first @ axis)
    first /= np.linalg.norm(first)
    return np.column_stack([first, np.cross(axis, first), axis])


def attitude_matrix(attitude: Expression) -> ca.SX:
    """The rotation by θ about n, from four times its modified Rodrigues parameters: near θ n, regular up to a turn."""
    rodrigues = attitude / 4
    size, cross = ca.sumsqr(rodrigues), ca.skew(rodrigues)
    return ca.SX.eye(3) + (8 * cross @ cross + 4 * (1 - size) * cross) * (1 / (1 + size) ** 2)


def interpolate(x: Expression, xs: Floats, ys: Floats) -> ca.SX:
    """Straight lines through the points, continued past the ends, as a sum of ramps with no search."""
    slopes = np.diff(ys) / np.diff(xs)
    ramps = (float(bend) * ca.fmax(x - float(knot), 0) for bend, knot in zip(np.diff(slopes), xs[1:-1], strict=True))
    return float(ys[0]) + float(slopes[0]) * (x - float(xs[0])) + sum(ramps)
