"""The arithmetic of model files."""

import math

import casadi as ca
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from kinobs import KinobsError, Model
from kinobs_codegen.model.expressions import MAX_DEPTH, MAX_LENGTH
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import numbers

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=200)
NAMES = {"a": 1.5, "lambda": -0.25, "e3": 3.0, "quantity": 2.0}


def scope_of(**tables):
    bare = {"gravity": (0, 0), "bodies": {}, "joints": {}, "observer": {"step": 1}, "parameters": NAMES}
    return Scope(Model(**bare | tables), {}, {})


SCOPE = scope_of(points={"P": (3, 4, 12)}, tables={"ramp": [[0, 0], [1, 10], [3, 14]]})

# A tree is its text, its value by Python's own arithmetic, and how tightly its outermost operation binds.
SUM, PRODUCT, SIGN, ATOM = range(4)
LEAVES = st.one_of(
    st.floats(0.001, 1000).map(lambda x: (repr(x), x, ATOM)),
    st.sampled_from([(name, value, ATOM) for name, value in NAMES.items()]),
)


def bracketed(tree, least):
    return tree[0] if tree[2] >= least else f"({tree[0]})"


def combined(operation, left, right):
    a, b = left[1], right[1]
    if operation in ("+", "-"):
        return f"{left[0]} {operation} {bracketed(right, PRODUCT)}", a + b if operation == "+" else a - b, SUM
    if operation in ("*", "/"):
        assume(abs(b) > 1e-6)
        text = f"{bracketed(left, PRODUCT)} {operation} {bracketed(right, SIGN)}"
        return text, a * b if operation == "*" else a / b, PRODUCT
    unary = {"neg": (f"-{bracketed(left, SIGN)}", -a, SIGN), "square": (f"{bracketed(left, ATOM)}^2", a * a, SIGN)}
    if operation in unary:
        return unary[operation]
    return f"{operation}({left[0]}, {right[0]})", {"min": min, "max": max, "hypot": math.hypot}[operation](a, b), ATOM


OPERATIONS = st.sampled_from(["+", "-", "*", "/", "neg", "square", "min", "max", "hypot"])
TREES = st.recursive(LEAVES, lambda trees: st.builds(combined, OPERATIONS, trees, trees), max_leaves=8)


@SEEDED
@given(TREES)
def test_arithmetic_with_no_spare_brackets_means_what_it_does_in_python(tree):
    assume(abs(tree[1]) < 1e100)
    assert SCOPE.number(tree[0]) == pytest.approx(tree[1], rel=1e-9, abs=1e-9)


PIECES = [*"()[],.+-*/^<>=!%&|~@:;'\"#\\{}_ °²", *NAMES, "1", "2.5", "1e999", "P", "x", "sin", "ramp", "mm", "if", "\0"]


@SEEDED
@given(st.one_of(st.lists(st.sampled_from(PIECES), max_size=10).map("".join), st.text(max_size=12)))
def test_any_text_gives_finite_numbers_or_a_placed_error(text):
    try:
        assert np.isfinite(numbers(SCOPE.value(text, place="here"))).all()
    except KinobsError as error:
        assert error.place == "here"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1", 0.5),
        ("1 / 4 ms", 250),
        ("(10 mm)^2 + 10 mm^2", 1.1e-4),
        ("007 − 1", 6),
        ("where(a > 1, 5, 6) + (a <= 1)", 5),
        ("clip(7, 0, 2) + wrap(2*pi + 1)", 3),
        ("norm(P) + P.y + cross(P, [1, 0]).z", 13),
        ("ramp(-1) + ramp(2) + ramp(4)", -10 + 12 + 16),
    ],
)
def test_known_values(text, expected):
    assert SCOPE.number(text) == pytest.approx(expected, rel=1e-12)


def test_a_quadratic_drag_has_a_slope_at_rest():
    speed = ca.SX.sym("v")
    scope = Scope(SCOPE.model, {"v": speed}, {"v": 0.0})
    assert scope.nominal_of(ca.jacobian(scope.scalar("norm([v, v]) * v"), speed)) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "open('{path}', 'w')",
        "__import__('pathlib').Path('{path}').touch()",
        "exec(a)",
        "a.__class__",
        "(lambda: 1)()",
        "[x for x in P]",
        "(a := 1)",
        "sin(x=1)",
        "sin(*P)",
    ],
)
def test_python_is_refused_and_not_run(text, tmp_path):
    with pytest.raises(KinobsError):
        SCOPE.value(text.format(path=(tmp_path / "touched").as_posix()))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1+" * MAX_LENGTH + "1", f"{MAX_LENGTH} characters"),
        ("1+" * (MAX_DEPTH + 1) + "1", f"{MAX_DEPTH} operations deep"),
        ("(" * 1500 + "1" + ")" * 1500, "cannot read"),
        ("-" * 3900 + "1", "deep"),
        ("9^9^9^9", "not a finite number"),
        ("1 minute^99999999999", "cannot read"),
        ("P + 1", "cannot add a number and a vector"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_too_long_deep_or_large_is_refused(text, cause):
    with pytest.raises(KinobsError, match=cause):
        SCOPE.value(text)


@pytest.mark.parametrize(("length", "padding"), [(3000, "+1"), (12, "+1" * (MAX_DEPTH - 5))], ids=["long", "deep"])
def test_a_chain_of_definitions_works_from_its_far_end(length, padding):
    chain = {"p0": "1 m"} | {f"p{i + 1}": f"p{i}{padding}" for i in range(length)}
    assert float(scope_of(parameters=chain).lookup(f"p{length}")) == 1 + length * padding.count("+")
    assert scope_of(parameters=chain).unit_of(f"p{length}") == "m"


def test_a_chain_of_points_and_python_functions_works_from_its_far_end():
    chain = {"P0": (1, 0)} | {f"P{i + 1}": lambda scope, i=i: scope[f"P{i}"] + ca.DM([1, 0, 0]) for i in range(200)}
    assert scope_of(points=chain).number("P200.x") == 201


def test_a_long_circle_and_a_mistake_deep_in_a_chain_are_named():
    chain = {f"p{i}": f"p{i + 1}" for i in range(500)}
    with pytest.raises(KinobsError, match=r"in a circle: p1 → p2 .* \.\.\. .* p500 → p1$"):
        scope_of(parameters=chain | {"p500": "p1"}).lookup("p0")
    with pytest.raises(KinobsError, match=r"parameters\.p499: unknown name 'p500'"):
        scope_of(parameters=chain).lookup("p0")


def test_definitions_that_double_are_each_evaluated_once():
    doubling = {"p0": "1 m"} | {f"p{i + 1}": f"p{i} + p{i}" for i in range(100)}
    assert scope_of(parameters=doubling).number("p100", "m") == 2.0**100
