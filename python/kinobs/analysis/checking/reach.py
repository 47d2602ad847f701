"""Ranges of motion, dead points and branch points, found by following each loop as far as it goes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.optimize import brentq, minimize_scalar

from kinobs.analysis.checking.findings import Pose, Range, SingularPose
from kinobs_codegen.mechanics.curves import trace
from kinobs_codegen.mechanics.loops import Group
from kinobs_codegen.mechanics.parametrisation import Parametrisation
from kinobs_codegen.physics.mechanism import Coordinate
from kinobs_codegen.symbolic.vectors import Floats, stack

STILL = 1e-7
"""A coordinate that moves less than this share of the loop's motion does not move."""
SINGULAR = 1e-4
"""The constraints' least singular value at a branch point, over its median."""


class Sweep:
    """A loop's poses as one degree of freedom moves and the others stay as drawn, against the length of the way."""

    def __init__(self, group: Group, driver: str, held: list[str], moves: Floats, is_closed: bool) -> None:
        self.group, self.driver, self.held = group, driver, held
        self._turns = (np.abs(moves[-1] - moves[0]) > 1) & is_closed
        self._grid = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(moves, axis=0), axis=1))])
        self._moves = make_interp_spline(self._grid, moves, k=5)
        self._is_closed = is_closed
        if not is_closed:
            self._keep_to_ranges(int(np.argmin(np.abs(moves).sum(axis=1))))

    def reach(self, name: str) -> tuple[float, float] | None:
        """None for a joint that goes round and round."""
        index = self.group.names.index(name)
        if self._turns[index] and self._is_closed:
            return None
        values = self._values(np.array([*self._grid, *self._reversals(index)]))[:, index]
        return float(values.min()), float(values.max())

    def singular_poses(self) -> Iterator[SingularPose]:
        for place in self._reversals(self.group.names.index(self.driver)):
            yield SingularPose("dead point", self.driver, self._pose(place))
        for place in self._crossings() if not self.held else ():
            yield SingularPose("branch point", self.driver, self._pose(place))

    def _values(self, place: Floats | float) -> Floats:
        return self.group.values(self._moves(place))

    def _pose(self, place: float) -> Pose:
        return dict(zip(self.group.names, self._values(place).tolist(), strict=True))

    def _room(self, place: float) -> float:
        """Below zero where a joint is outside its declared range."""
        pairs = zip(self.group.coordinates, self._values(place), strict=True)
        return min([1.0, *(min(x - c.range[0], c.range[1] - x) + 1e-12 for c, x in pairs if c.range)])

    def _keep_to_ranges(self, drawn: int) -> None:
        grid = self._grid
        outside = np.flatnonzero([self._room(place) < 0 for place in grid])
        before, after = outside[outside < drawn], outside[outside > drawn]
        low = brentq(self._room, grid[before[-1]], grid[before[-1] + 1]) if len(before) else grid[0]
        high = brentq(self._room, grid[after[0] - 1], grid[after[0]]) if len(after) else grid[-1]
        self._grid = np.array([low, *grid[(grid > low) & (grid < high)], high])

    def _reversals(self, index: int) -> list[float]:
        def rate(place: float) -> float:
            return float(self._moves(place, 1)[index])

        rates = self._moves(self._grid, 1)[:, index]
        moving = np.flatnonzero(np.abs(rates) > STILL)
        signs = np.sign(rates[moving])
        changes = np.flatnonzero(signs[:-1] != signs[1:])
        found = [brentq(rate, self._grid[moving[i]], self._grid[moving[i + 1]]) for i in changes]
        is_drawn_reversing = self._is_closed and len(signs) > 0 and signs[0] != signs[-1]
        return [0.0] * bool(is_drawn_reversing) + found

    def _crossings(self) -> Iterator[float]:
        def regularity(place: float) -> float:
            return np.linalg.svd(self.group.jacobian(self._moves(place)), compute_uv=False)[len(self.group.names) - 2]

        grid, sizes = self._grid, np.array([regularity(place) for place in self._grid])
        usual = np.median(sizes)
        for i in np.flatnonzero((sizes[1:-1] <= sizes[:-2]) & (sizes[1:-1] < sizes[2:]) & (sizes[1:-1] < usual / 2)):
            least = minimize_scalar(regularity, bounds=(grid[i], grid[i + 2]), options={"xatol": 1e-9})
            if least.fun < SINGULAR * usual:
                yield float(least.x)


def sweeps_of(parametrisation: Parametrisation) -> list[Sweep]:
    found = []
    for group in parametrisation.loops.groups:
        drivers = [c.name for c in group.coordinates if c.prescribed or c.name in parametrisation.chosen.positions]
        for driver in drivers:
            held = [name for name in drivers if name != driver]
            moves, ending = trace(narrowed := _holding(group, held))
            if ending != "endless":
                found.append(Sweep(narrowed, driver, held, moves, ending == "closed"))
    return found


def _holding(group: Group, held: list[str]) -> Group:
    stills = [group.moves[group.names.index(name)] for name in held]
    return replace(group, joints=group.joints + held, residuals=stack([group.residuals, *stills]))


def ranges(parametrisation: Parametrisation, sweeps: list[Sweep], motion: Mapping[str, Floats]) -> list[Range]:
    loops, found = parametrisation.loops, []
    looped = {name: group for group in loops.groups for name in group.names}
    for name in filter(loops.coordinates.__contains__, loops.system.mechanism.coordinates):
        simulated = (float(motion[name].min()), float(motion[name].max())) if name in motion else None
        found.append(replace(_range(loops.coordinates[name], looped.get(name), sweeps), simulated=simulated))
    return found


def _range(coordinate: Coordinate, group: Group | None, sweeps: list[Sweep]) -> Range:
    """In a loop of several degrees of freedom, only those have a reach of their own.

    That of any other coordinate depends on which of them moves.
    """
    name, unit = coordinate.name, coordinate.unit
    for sweep in sweeps:
        if name == sweep.driver or (name in sweep.group.names and not sweep.held):
            reach = sweep.reach(name)
            return Range(name, unit, "limited" if reach else "full turns", reach, sweep.held, None)
    if coordinate.range:
        return Range(name, unit, "limited", coordinate.range, [], None)
    if group and not group.mobility:
        return Range(name, unit, "limited", (coordinate.drawn, coordinate.drawn), [], None)
    if group and not group.symbolic_jacobian.is_constant():
        return Range(name, unit, "unknown", None, [], None)
    return Range(name, unit, "unlimited" if coordinate.kind == "translation" else "full turns", None, [], None)
