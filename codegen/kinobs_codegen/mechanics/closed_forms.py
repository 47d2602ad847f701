"""Exact solutions for the small blocks that most linkages split into."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.blocks import solve
from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.mechanics.probe import Probe
from kinobs_codegen.symbolic.graphs import uses
from kinobs_codegen.symbolic.vectors import entries, stack, zeros

NEAR_SINGULAR = 0.03
"""A block is nearly singular when links are this many radians from in line, or its determinant falls to this share."""


class Solution(NamedTuple):
    values: dict[str, ca.SX]
    """By variable: its value, or for an angle found by its direction, the cosine and the sine."""
    margin: ca.SX | None = None
    """Below zero where the two branches are about to meet, or the pose is out of reach."""


def closed_form(residuals: ca.SX, names: list[str], pose: Pose, probe: Probe) -> Solution | None:
    trig = [symbol for name in names for symbol in pose.symbols_of(name)[1:]]
    values = stack(pose.value[name] for name in names)
    if not any(uses(residuals, trig)):
        if any(uses(ca.jacobian(residuals, values), values.nonzeros())):
            return _spheres(residuals, names, values, probe)
        found = solve(ca.jacobian(residuals, values), -_at_zero(residuals, values))
        return Solution(dict(zip(names, entries(found), strict=True)))
    if any(uses(residuals, [pose.value[name] for name in names if name in pose.cos])) or residuals.numel() != len(
        names
    ):
        return None
    if len(names) == 1:
        return _angle(residuals, names[0], pose, probe)
    if len(names) == 2:
        return _dyad(residuals, names[0], names[1], pose, probe) or _dyad(residuals, names[1], names[0], pose, probe)
    return None


def _at_zero(expression: ca.SX, unknowns: ca.SX) -> ca.SX:
    return ca.densify(ca.substitute(expression, unknowns, zeros(unknowns.numel())))


def _spheres(residuals: ca.SX, names: list[str], point: ca.SX, probe: Probe) -> Solution | None:
    """A point on as many spheres as it has coordinates, on the branch that is drawn. All but one may be planes.

    Each residual must be a |x|² + b·x + c. Taking the first from the others leaves planes, which meet in a line.
    """
    if not residuals.numel() == len(names) <= 3:
        return None
    gradients = ca.jacobian(residuals, point)
    a, b, c = (_at_zero(each, point) for each in (ca.jacobian(gradients[:, 0], point[0]) / 2, gradients, residuals))
    first = int(np.abs(probe.drawn(a)).argmax())
    if not probe.vanishes(residuals - (a * ca.sumsqr(point) + b @ point + c), ca.horzcat(a, b, c)):
        return None
    start, way = zeros(1), ca.SX(1)
    others = [(row, a[row] / a[first]) for row in range(len(names)) if row != first]
    planes = [((b[row, :] - share * b[first, :]).T, share * c[first] - c[row]) for row, share in others]
    if len(planes) == 1:
        ((m, k),) = planes
        start, way = m * (k / ca.sumsqr(m)), stack([-m[1], m[0]])
    elif planes:
        (m, k), (n, h) = planes
        way = ca.cross(m, n)
        start = ca.cross(k * n - h * m, way) * (1 / ca.sumsqr(way))
    square, slope = a[first] * ca.sumsqr(way), b[first, :] @ way
    room = slope**2 - 4 * square * (a[first] * ca.sumsqr(start) + b[first, :] @ start + c[first])
    drawn = probe.drawn(gradients[first, :] @ way).item()  # the square root of the room, with the branch's sign
    found = start + way * ((float(np.sign(drawn)) * ca.sqrt(ca.fabs(room)) - slope) / (2 * square))
    return Solution(dict(zip(names, entries(found), strict=True)), room / drawn**2 - NEAR_SINGULAR**2)


def _angle(residual: ca.SX, name: str, pose: Pose, probe: Probe) -> Solution | None:
    """Solves a cos + b sin = c, on the branch that is drawn, if the residual has that form on the unit circle."""
    direction = stack([pose.cos[name], pose.sin[name]])
    gradient = ca.gradient(residual, direction)
    normal = _at_zero(gradient, direction)
    offset = -_at_zero(residual + ca.gradient(gradient[0], direction)[0] / 2, direction)
    if not probe.vanishes(residual - ca.dot(normal, direction) + offset, ca.vertcat(normal, offset)):
        return None
    across, size = stack([-normal[1], normal[0]]), ca.sumsqr(normal)
    side = float(np.sign(probe.drawn(ca.dot(across, direction)).item()))
    # Out of reach, the magnitude keeps the pose finite; the step reports it as near a singular pose.
    room = size - offset**2
    found = (offset * normal + side * ca.sqrt(ca.fabs(room)) * across) * (1 / size)
    return Solution({name: found}, room - NEAR_SINGULAR**2 * size)


def _dyad(residuals: ca.SX, first: str, second: str, pose: Pose, probe: Probe) -> Solution | None:
    """Two links, or a link and a slider: eliminate the second, which leaves one equation in the first's angle."""
    if first not in pose.cos:
        return None
    unknowns = stack(pose.symbols_of(second)[1:] or pose.symbols_of(second))
    jacobian = ca.densify(ca.jacobian(residuals, unknowns))
    if any(uses(jacobian, [*unknowns.nonzeros(), *pose.symbols_of(first)])):
        return None
    rest = _at_zero(residuals, unknowns)
    if second in pose.cos:
        if np.linalg.cond(probe.drawn(jacobian)) > 1e6:
            return None
        other = solve(jacobian, -rest)
        remaining = ca.sumsqr(other) - 1
    else:
        other = -ca.dot(jacobian, rest) / ca.sumsqr(jacobian)
        remaining = jacobian[0] * rest[1] - jacobian[1] * rest[0]
    if found := _angle(remaining, first, pose, probe):
        found.values[second] = ca.substitute(other, stack(pose.symbols_of(first)[1:]), found.values[first])
    return found
