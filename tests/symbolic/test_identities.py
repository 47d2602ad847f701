"""Algebraic identities are found, and nothing else is taken for one."""

import casadi as ca
import numpy as np
import pytest

from kinobs_codegen.symbolic.graphs import NEAREST, size, uses
from kinobs_codegen.symbolic.identities import simplified
from kinobs_codegen.symbolic.vectors import stack

X, Y, Z = (ca.SX.sym(name) for name in "xyz")


def value(expression, *point):
    return ca.Function("f", [X, Y, Z], [expression])(*point).full()


def turned_and_back(cos, sin, vector):
    turn = ca.blockcat([[cos, -sin], [sin, cos]])
    return turn.T @ (turn @ vector)


def test_a_rotation_and_its_inverse_cancel():
    vector = stack([X, Y])
    assert ca.is_equal(simplified(turned_and_back(ca.cos(Z), ca.sin(Z), vector)), vector)


def test_symbols_are_a_cosine_and_a_sine_only_if_they_are_said_to_be():
    cos, sin, vector = ca.SX.sym("cos"), ca.SX.sym("sin"), stack([X, Y])
    assert ca.is_equal(simplified(turned_and_back(cos, sin, vector), [(cos, sin)]), vector)
    assert all(uses(simplified(turned_and_back(cos, sin, vector)), [cos, sin]))


@pytest.mark.parametrize("function", [ca.sqrt, ca.exp, NEAREST], ids=["sqrt", "exp", "call"])
def test_a_function_of_equal_arguments_is_one_value(function):
    assert simplified(function((X + Y) * (X - Y)) - function(X * X - Y * Y)).is_zero()


@pytest.mark.parametrize(
    ("expression", "point"),
    [
        (1 / ca.sqrt(X**2 + 1e-18), (0, 0, 0)),
        (1 + 1e-8 * (Y + 1e-8 * X), (1e16, 1, 0)),
        (ca.fmax(X - 1e3, 0) + Y, (2e3, 1, 0)),
        (ca.if_else(X > 50, Y, Z) - Z, (60, 2, 3)),
    ],
    ids=["guard", "faint term", "distant stop", "rare branch"],
)
def test_what_matters_only_far_from_the_samples_is_kept(expression, point):
    np.testing.assert_allclose(value(simplified(expression), *point), value(expression, *point), rtol=1e-14)


def test_the_parts_of_what_is_computed_anyway_are_used():
    given = ca.exp((X + Y) * (X - Y) + Z * Z)
    found = simplified(3 * ca.exp(X * X - Y * Y + Z * Z), beside=given)
    assert size(stack([given, found])) <= size(given) + 3
    np.testing.assert_allclose(value(found, 0.3, 0.2, 0.1), 3 * np.exp(0.06))
