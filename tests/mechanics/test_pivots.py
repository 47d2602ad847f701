"""Pivots are fixed only where they are safe in every pose."""

import casadi as ca
import numpy as np

from kinobs import load
from kinobs_codegen.mechanics.loops import Loops
from kinobs_codegen.mechanics.pivots import reachable_poses, safe_pivots
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.symbolic.lu import LU


def turns(limit):
    angles = np.linspace(-limit, limit, 9)
    return np.array([[[np.sin(angle), np.cos(angle)], [np.cos(angle), -np.sin(angle)]] for angle in angles])


def test_entries_that_pass_through_zero_are_no_pivots():
    assert sorted(safe_pivots(turns(1.0))) == [(0, 1), (1, 0)]
    assert safe_pivots(turns(2.0)) is None


def test_the_factors_solve_every_sample():
    random = np.random.default_rng(0)
    samples = np.eye(5)[random.permutation(5)] + 0.1 * random.normal(size=(20, 5, 5))
    matrix, right = ca.SX.sym("matrix", 5, 5), random.normal(size=(5, 2))
    factors = LU(matrix, safe_pivots(samples))
    function = ca.Function("f", [matrix], [factors.solve(ca.SX(ca.DM(right))), factors.pivot_product])
    for sample in samples:
        solution, volume = function(sample)
        np.testing.assert_allclose(sample @ solution.full(), right, atol=1e-13)
        np.testing.assert_allclose(abs(float(volume)), abs(np.linalg.det(sample)))


def test_only_drivers_with_ranges_bound_a_loop():
    group = next(group for group in Loops(resolve(load("car"))).groups if "rack" in group.names)
    poses = reachable_poses(group, {"rack", "fl_travel", "fr_travel"})
    np.testing.assert_allclose(np.ptp([pose["fl_travel"] for pose in poses]), 0.16)
    assert np.ptp([pose["fr_steer"] for pose in poses]) > 1
    assert reachable_poses(group, {"fl_steer", "fl_travel", "fr_travel"}) == []
