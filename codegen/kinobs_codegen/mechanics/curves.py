"""Follows a loop with one degree of freedom through all its poses, so that it can be tabulated against one parameter.

The curve runs straight through poses where branches cross, and on past dead points of any one joint.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mechanics.loops import Group
from kinobs_codegen.physics.freedoms import Phase
from kinobs_codegen.symbolic.vectors import Floats

Ending = Literal["closed", "range", "endless"]
STRIDE = 0.03
BEND = 2e-6
"""How far a pose may lie from the parabola through the three before it; the stride adapts to keep to this."""
LEAST_POSES, MAX_POSES = 12, 6000
MAX_TRAVEL = 8 * math.pi
RANGE_MARGIN = 0.1
STEADY = 0.03
"""A parameter's slowest rate along the curve, over its fastest, below which it counts as reaching a dead point."""


@dataclass(frozen=True, eq=False)
class Curve:
    """Each joint coordinate is slope × parameter + wave(parameter). On a closed curve the waves have a `period`."""

    group: Group
    parameter: str
    phase: Phase | None
    poses: Floats
    """Values of the parameter, rising, at which the loop was closed."""
    drawn: float
    period: float
    slopes: Floats
    waves: Any
    is_whole: bool
    """False if the loop can go on and on without repeating, so that no table could hold it."""

    def values(self, parameter: Any, order: int = 0) -> Floats:
        linear = (parameter, np.ones_like(parameter), np.zeros_like(parameter))[order]
        return np.multiply.outer(linear, self.slopes) + self.waves(parameter, order)

    def locate(self, name: str, value: float) -> float:
        """The parameter, nearest to the drawn pose, at which a joint coordinate has this value."""
        from scipy.optimize import brentq

        def excess(parameter: Any) -> Any:
            return self.values(np.asarray(parameter))[..., self.group.names.index(name)] - value

        grid = self.drawn + np.linspace(-0.5, 0.5, 2001) * self.period if self.period else self.poses
        excesses = excess(grid)
        crossings = np.flatnonzero(excesses[:-1] * excesses[1:] <= 0)
        if not len(crossings):
            reach = f"{excesses.min() + value:.4g} to {excesses.max() + value:.4g}"
            raise KinobsError(f"the loop cannot close with '{name}' at {value:g}: it moves from {reach}", "start")
        nearest = min(crossings, key=lambda index: abs(grid[index] - self.drawn))
        return float(brentq(excess, grid[nearest], grid[nearest + 1], xtol=1e-14))


def follow(group: Group, chosen: str, may_replace: bool) -> Curve | None:
    """The curve against `chosen` or, where that reverses, something that does not. None if `chosen` must serve."""
    moves, ending = trace(group)
    if len(moves) < LEAST_POSES:
        return None
    values, steps = group.values(moves), np.linalg.norm(np.diff(moves, axis=0), axis=1)
    steadiness = {name: _steadiness(column, steps) for name, column in zip(group.names, values.T, strict=True)}
    name = chosen if steadiness[chosen] > STEADY or not may_replace else max(steadiness, key=steadiness.__getitem__)
    if steadiness[name] > STEADY:
        return _tabulate(group, name, None, values[:, group.names.index(name)], moves, ending)
    if not may_replace:
        return None
    if ending == "range" or np.abs(moves[-1] - moves[0]).max() < 1:
        phase = _phase(group, moves)
        angles = np.unwrap([phase.angle(dict(zip(group.names, pose, strict=True))) for pose in values])
        if _steadiness(angles, steps) > STEADY:
            return _tabulate(group, f"{chosen}_phase", phase, angles, moves, ending)
    return _longest_stretch(group, chosen, moves, ending)


def _longest_stretch(group: Group, chosen: str, moves: Floats, ending: Ending) -> Curve | None:
    """Where nothing is steady all the way round: the joint that stays so longest either side of the drawn pose."""
    if ending == "closed":
        moves = np.vstack([moves[1:-1] - moves[-1], moves[:-1]])
    origin, steps = int(np.argmin(np.abs(moves).sum(axis=1))), np.linalg.norm(np.diff(moves, axis=0), axis=1)
    rates, lengths = np.diff(moves, axis=0) / steps[:, None], np.concatenate([[0], np.cumsum(steps)])
    stretches = {}
    for name, rate in zip(group.names, rates.T, strict=True):
        slow = np.flatnonzero(rate * np.sign(rate[min(origin, len(rate) - 1)]) < 2 * STEADY)
        stretches[name] = max(slow[slow < origin], default=-1) + 1, min(slow[slow >= origin], default=len(rate))

    def reach(name: str) -> float:
        return float(np.abs(lengths[list(stretches[name])] - lengths[origin]).min()) * (1.5 if name == chosen else 1)

    first, last = stretches[name := max(stretches, key=reach)]
    kept = moves[first : last + 1]
    return (
        _tabulate(group, name, None, group.values(kept)[:, group.names.index(name)], kept, "range")
        if len(kept) >= LEAST_POSES
        else None
    )


def _steadiness(parameter: Floats, steps: Floats) -> float:
    rates = np.diff(parameter) / steps
    return float(max(rates.min(), -rates.max()) / max(np.abs(rates).max(), 1e-9))


def _phase(group: Group, moves: Floats) -> Phase:
    """Seen along its two principal directions, each scaled alike, a cycle is close to a circle."""
    middle = moves.mean(axis=0)
    _, spreads, directions = np.linalg.svd(moves - middle, full_matrices=False)
    directions = (
        directions[:2] * np.sign(directions[[0, 1], np.argmax(np.abs(directions[:2]).round(6), axis=1)])[:, None]
    )
    weights = directions / spreads[:2, None] * spreads[0] / group.scales
    x, y = weights @ group.values(middle)
    return Phase({name: (float(a), float(b)) for name, a, b in zip(group.names, *weights, strict=True)}, (x, y))


def _tabulate(group: Group, name: str, phase: Phase | None, parameter: Floats, moves: Floats, ending: Ending) -> Curve:
    from scipy.interpolate import make_interp_spline

    is_closed = ending == "closed"
    drawn = float(parameter[np.argmin(np.abs(moves).sum(axis=1))])
    order = np.argsort(parameter)
    parameter, values = parameter[order], group.values(moves)[order]
    period = math.tau * round((parameter[-1] - parameter[0]) / math.tau) if is_closed else 0.0
    slopes = (values[-1] - values[0]) / (parameter[-1] - parameter[0])
    waves = values - np.outer(parameter, slopes)
    if is_closed:
        slopes, waves[-1] = slopes.round(12), waves[0]
    spline = make_interp_spline(parameter, waves, k=7, bc_type="periodic" if is_closed else None)
    return Curve(group, name, phase, parameter, drawn, period, slopes, spline, ending != "endless")


def trace(group: Group) -> tuple[Floats, Ending]:
    """Moves along the curve. A closed one ends where it began, but for whole turns; an open one at joint ranges."""
    heading = np.linalg.svd(group.jacobian())[2][-1]
    heading *= np.sign(heading[np.argmax(np.abs(heading).round(6))])
    turning = np.array([coordinate.kind == "rotation" for coordinate in group.coordinates])
    halves = []
    ending: Ending = "range"
    for direction in (heading, -heading):
        poses = [np.zeros(len(heading))]
        for pose in _march(group, direction):
            whole = math.tau * np.round(pose / math.tau) * turning
            stride = pose - poses[-1]
            if len(poses) > 20 and _passes(poses[-1] - whole, pose - whole, direction):
                crowded = np.linalg.norm(poses[-1] - whole) < np.linalg.norm(stride) / 2
                return np.array([*(poses[:-1] if crowded else poses), whole]), "closed"
            poses.append(pose)
            if len(poses) > 8 and _beyond_range(group, pose):
                break
        else:
            ending = "endless"
        halves.append(poses)
    return np.array(halves[1][:0:-1] + halves[0]), ending


def _passes(before: Floats, after: Floats, direction: Floats) -> bool:
    """Whether a stride goes through the drawn pose in the direction in which the curve left it."""
    stride = np.linalg.norm(after - before)
    ahead = (after - before) @ direction > 0.99 * stride
    return bool(ahead and before @ direction < 0 <= after @ direction and np.linalg.norm(before) < 1.05 * stride)


def _beyond_range(group: Group, moves: Floats) -> bool:
    for coordinate, value in zip(group.coordinates, group.values(moves), strict=True):
        if coordinate.range:
            low, high = coordinate.range
            if not low - RANGE_MARGIN * (high - low) < value < high + RANGE_MARGIN * (high - low):
                return True
    return False


def _march(group: Group, direction: Floats) -> Iterator[Floats]:
    """Poses along the curve. Predicting from the last three, not from the tangent, carries it through a crossing."""
    lengths, poses = [0.0], [np.zeros(len(direction))]
    pace = 1 / np.abs(direction).max()
    stride, regular = _longest_stride(group) * pace / 64, _regularity(group, poses[0])
    for _ in range(MAX_POSES):
        guess = _extrapolate(lengths[-3:], poses[-3:], lengths[-1] + stride) if len(poses) > 1 else direction * stride
        pose = group.close(guess, (guess - poses[-1])[None] / stride)
        miss = math.inf if pose is None else float(np.abs(pose - guess).max())
        if pose is None or miss > 8 * BEND:
            stride /= 2
        elif _regularity(group, pose) < 1e-3 * regular and miss < 2 * BEND:
            stride *= 1.25  # rounding moves a pose this near a crossing, so step over it
        else:
            lengths.append(lengths[-1] + float(np.linalg.norm(pose - poses[-1])))
            poses.append(pose)
            yield pose
            stride = min(stride * min(1.3, (BEND / max(miss, 1e-30)) ** (1 / 3)), _longest_stride(group) * pace)
        if stride < 1e-7 or np.abs(poses[-1]).max() > MAX_TRAVEL:
            return


def _longest_stride(group: Group) -> float:
    ranges = [
        (c.range[1] - c.range[0]) / scale for c, scale in zip(group.coordinates, group.scales, strict=True) if c.range
    ]
    return min([STRIDE, *(span / 40 for span in ranges)])


def _regularity(group: Group, moves: Floats) -> float:
    """The least singular value that is not zero in every pose."""
    return float(np.linalg.svd(group.jacobian(moves), compute_uv=False)[len(moves) - 2])


def _extrapolate(lengths: list[float], poses: list[Floats], at: float) -> Floats:
    weights = [math.prod((at - other) / (own - other) for other in lengths if other != own) for own in lengths]
    return np.array(weights) @ np.array(poses)
