"""Polynomials for a part of a loop that two bounded coordinates drive, such as a steered corner of a car."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import casadi as ca
import numpy as np
from numpy.polynomial import chebyshev
from scipy.sparse.csgraph import connected_components

from kinobs_codegen.mechanics.loops import Group
from kinobs_codegen.physics.mechanism import Coordinate
from kinobs_codegen.vectors import Floats

TOLERANCES = (4e-6, 2e-5, 1e-3, 3e-2)
"""For a coordinate and each order of its derivatives, with lengths in the mechanism's size and angles in radians."""
NODES, DEGREE = 13, 10
ORDERS = [(i, j) for i, j in product(range(4), repeat=2) if i + j <= 3]
_GRID = chebyshev.chebpts2(NODES)
_X, _Y = (axis.ravel() for axis in np.meshgrid(_GRID, _GRID, indexing="ij"))


@dataclass(frozen=True, eq=False)
class Patch:
    names: list[str]
    scales: Floats
    drivers: tuple[Coordinate, Coordinate]
    driver_scales: Floats
    series: Floats
    """Each coordinate as a Chebyshev series over the drivers' ranges, far finer than the C needs."""

    def polynomial(self, series: Floats, scale: float, order: tuple[int, int], at: list[ca.SX]) -> tuple[ca.SX, float]:
        """A derivative of a series with as few terms as its tolerance allows, and its error in that tolerance's units."""
        middles, halves = _box(self.drivers)
        for axis, count in enumerate(order):
            series = chebyshev.chebder(series, count, scl=1 / halves[axis], axis=axis)
        unit = scale / np.prod(self.driver_scales ** np.array(order))
        terms, error = _sparse_fit(chebyshev.chebval2d(_X, _Y, series) / unit, TOLERANCES[sum(order)])
        x, y = ((value - middle) * (1 / half) for value, middle, half in zip(at, middles, halves, strict=True))
        return sum((weight * unit * (x**i * y**j) for (i, j), weight in terms.items()), ca.SX(0)), error


def patches_of(group: Group, drivers: list[Coordinate], iterated: set[str]) -> Iterator[Patch]:
    """One for each part that would otherwise take Newton steps, and closes smoothly all over its drivers' ranges."""
    pattern = ca.DM(ca.sparsify(group.slopes).sparsity(), 1).full()
    driving = [group.coordinates.index(driver) for driver in drivers]
    driven = np.setdiff1d(np.arange(len(group.names)), driving)
    _, labels = connected_components(pattern[:, driven].T @ pattern[:, driven], directed=False)
    for columns in (driven[labels == label] for label in dict.fromkeys(labels)):
        rows = pattern[:, columns].any(axis=1)
        own = [column for column in driving if pattern[rows, column].any()]
        names, pair = [group.names[column] for column in columns], [group.coordinates[column] for column in own]
        if len(own) == 2 and all(driver.range for driver in pair) and iterated.intersection(names):
            moves = _sweep(group, own, rows, columns)
            if moves is not None and (series := _fine_series(moves[:, columns])) is not None:
                series = series * group.scales[columns, None, None]
                series[:, 0, 0] += [group.coordinates[column].drawn for column in columns]
                yield Patch(names, group.scales[columns], (pair[0], pair[1]), group.scales[own], series)


def _box(drivers: tuple[Coordinate, ...] | list[Coordinate]) -> tuple[Floats, Floats]:
    ranges = np.array([driver.range for driver in drivers])
    return ranges.mean(axis=1), np.ptp(ranges, axis=1) / 2


def _sweep(group: Group, own: list[int], rows: Floats, columns: Floats) -> Floats | None:
    """The pose at each node, each reached from the nearest one so far."""
    drivers = [group.coordinates[column] for column in own]
    middles, halves = _box(drivers)
    targets = (middles + halves * np.column_stack([_X, _Y]) - [driver.drawn for driver in drivers]) / group.scales[own]
    found = np.zeros((len(targets) + 1, len(group.names)))
    done = [len(targets)]
    for node in np.argsort(np.linalg.norm(targets, axis=1)):
        moves = found[min(done, key=lambda other: np.abs(found[other, own] - targets[node]).sum())].copy()
        moves[own] = targets[node]
        for _ in range(8):
            residuals, jacobian = group.evaluate(moves)
            if np.abs(residuals[rows]).max() < 1e-13 or not np.all(np.isfinite(jacobian)):
                break
            moves[columns] -= np.linalg.lstsq(jacobian[np.ix_(rows, columns)], residuals[rows])[0]
        if not np.abs(residuals[rows]).max() < 1e-13:
            return None
        found[node] = moves
        done.append(node)
    return found[:-1]


def _fine_series(moves: Floats) -> Floats | None:
    basis = chebyshev.chebvander2d(_X, _Y, [DEGREE, DEGREE])
    series = np.linalg.lstsq(basis, moves)[0]
    is_fine = np.abs(basis @ series - moves).max() < TOLERANCES[0] / 20
    return series.T.reshape(-1, DEGREE + 1, DEGREE + 1) if is_fine else None


def _sparse_fit(values: Floats, tolerance: float) -> tuple[dict[tuple[int, int], float], float]:
    """Takes terms by rising degree until they suffice, then drops those that matter least while the rest still do."""

    def fit(powers: list[tuple[int, int]]) -> tuple[Floats, float, Floats]:
        basis = np.array([_X**i * _Y**j for i, j in powers]).reshape(-1, len(_X)).T
        inverse = np.linalg.pinv(basis)
        weights = inverse @ values
        return weights, float(np.abs(basis @ weights - values).max()), weights**2 / (inverse**2).sum(axis=1)

    for degree in range(2 * DEGREE + 1):
        powers = [(i, j) for i, j in product(range(DEGREE + 1), repeat=2) if i + j <= degree]
        if (best := fit(powers))[1] <= tolerance / 2:
            break
    while powers:
        fewer = [power for index, power in enumerate(powers) if index != np.argmin(best[2])]
        if (attempt := fit(fewer))[1] > tolerance:
            break
        powers, best = fewer, attempt
    return dict(zip(powers, best[0].tolist(), strict=True)), best[1]
