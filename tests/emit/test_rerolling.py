"""Like pieces of a kernel share their code, and the C still computes what CasADi does."""

import casadi as ca
import numpy as np
import pytest

from emit.test_printer import OPERATIONS as ANY_OPERATIONS
from emit.test_printer import compiled
from kinobs_codegen.emit.listing import cheapest
from kinobs_codegen.emit.printer import Printer
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.symbolic.graphs import reusable
from kinobs_codegen.symbolic.lanes import lanes_of, unrolled
from kinobs_codegen.symbolic.recognition import POINTS, evaluate
from kinobs_codegen.symbolic.vectors import stack

NO_CONTEXT = Argument("c", stack([]))


def steps(a, b, k):
    """Off the whole numbers, which it gives itself, so that no rounding decides a tie."""
    return ca.if_else(a < k + 0.012, b, -a) + ca.sign(b - k + 0.034) + ca.floor(a + k + 0.027) + ca.ceil(k - b + 0.031)


OPERATIONS = [*ANY_OPERATIONS[:-5], steps, *ANY_OPERATIONS[-4:]]


@pytest.fixture(autouse=True)
def short_stages_count_as_long(monkeypatch):
    monkeypatch.setattr("kinobs_codegen.emit.listing.LONG", 100)
    monkeypatch.setattr("kinobs_codegen.emit.placement.PART_LIMIT", 60)


def piece(seed, symbols, constants, count=130, flaws=()):
    """The same random expressions for the same seed, but for their constants and the operations in `flaws`."""
    random, pool = np.random.default_rng(seed), list(symbols)
    for index in range(count):
        a, b = pool[-1 - random.integers(3)], pool[random.integers(len(pool))]
        operation, k = random.integers(len(OPERATIONS)), constants[random.integers(len(constants))]
        made = OPERATIONS[operation - (index in flaws)](a, b, k)
        pool.append(ca.tanh(made) if index % 4 == 3 else made)
    return pool[-4:]


def machine(seed, lanes, a, b):
    """Pieces that meet in a sum, and then go on. Some have flaws, and one reads another's result."""
    random = np.random.default_rng(seed + 50)
    constants = [[1.0, -1.0 if lane % 2 else 1.0, *random.normal(size=2).tolist()] for lane in range(lanes)]
    flaws = [random.integers(130, size=2 * (seed % 2)).tolist() for _ in range(lanes)]
    shared = reusable("shared", [x := ca.SX.sym("x")], stack([ca.sin(x), ca.exp(-(x**2)), x * a[lanes]]), limit=0)
    starts = [[a[lanes], a[lanes + 1], *shared(a[i]).nonzeros()] for i in range(lanes)]
    first = [piece(seed, starts[i], constants[i], flaws=flaws[i]) for i in range(lanes)]
    total = ca.sin(sum((-1) ** i * own[0] * own[1] + own[2] * own[3] for i, own in enumerate(first)))
    second = []
    for i, own in enumerate(first):
        neighbour = second[-1][0] if second and seed % 3 == 2 else first[i - 1][0]
        second.append(piece(seed + 1, [total, neighbour, *own, b[i]], constants[i]))
    return stack([total, *(-each for own in first for each in own), *(each for own in second for each in own)])


@pytest.mark.parametrize(("seed", "lanes"), [(0, 2), (1, 2), (2, 3), (3, 4), (4, 6), (5, 2), (6, 5), (7, 3)])
def test_lanes_with_their_own_constants_flaws_and_couplings(seed, lanes, tmp_path):
    assert_printed_rightly(seed, lanes, tmp_path)


@pytest.mark.parametrize("seed", range(8, 14))
def test_a_poor_match_changes_no_result(seed, tmp_path, monkeypatch):
    for name, value in {"LEAST_PACKS": 2, "GATHER": 0, "EXTRACT": 0, "LEAST_SAVING": 0, "LEAST_WIDE_SAVING": 0}.items():
        monkeypatch.setattr(f"kinobs_codegen.symbolic.regions.{name}", value)
    monkeypatch.setattr("kinobs_codegen.emit.listing.SHORTER", 10)
    assert_printed_rightly(seed, 2 + seed % 4, tmp_path)


def assert_printed_rightly(seed, lanes, tmp_path):
    a, b = ca.SX.sym("a", lanes + 2), ca.SX.sym("b", lanes)
    results = machine(seed, lanes, a, b)
    stages = [
        Stage("first", "", [Argument("a", a)], []),
        Stage("last", "", [Argument("b", b)], [Argument("y", results)]),
    ]
    printer = Printer("double", NO_CONTEXT, set(), {})
    printer.add([Kernel("test", stages)])
    assert any(name == "lane" for function in printer.functions for _, name in function.parameters)
    call = "ko_test_cache cache; ko_model_first(0, a, &cache); ko_model_last(0, b, y, &cache);"
    run, found = compiled(tmp_path, printer, call), np.zeros(results.numel())
    expected = ca.Function("expected", [a, b], [results])
    for point in np.random.default_rng(seed).normal(size=(10, 2 * lanes + 2)):
        run(point[: lanes + 2], point[lanes + 2 :], found)
        points = (point * (1 + each * 1e-14) for each in range(10))
        exact = np.array([expected(*np.split(each, [lanes + 2])).full().ravel() for each in points])
        assert np.all(np.abs(found - exact[0]) < 1e-9 + 3 * np.ptp(exact, axis=0))  # some magnify any rounding


def corner(x, side, own):
    """A point that is moved about an axis again and again, on the left or on the right."""
    spin, point = x[:3], stack([0.3 + own, side * (0.8 + own**2), -0.2 * own])
    for step in range(12):
        point = point + (0.1 + step / 7) * ca.cross(spin, point) / (1 + ca.sumsqr(point))
    return point


def listing_of(x, results):
    return cheapest(
        [Kernel("test", [Stage("only", "", [Argument("x", x)], [Argument("y", results)])])], NO_CONTEXT, (), {}
    )


def test_mirror_images_take_hardly_more_operations_than_one():
    x = ca.SX.sym("x", 5)
    one, both = listing_of(x, corner(x, 1, x[3])), listing_of(x, stack([corner(x, 1, x[3]), corner(x, -1, x[4])]))
    assert not any(lanes_of(one.program.instructions))
    assert both.cost() < 1.15 * one.cost()


def test_the_values_that_name_the_lanes_are_those_of_casadi():
    x, points = ca.SX.sym("x", 5), np.random.default_rng(0).normal(size=(5, POINTS))
    listing = listing_of(x, results := stack([corner(x, 1, x[3]), corner(x, -1, x[4])]))
    values = evaluate(*unrolled(listing.program.instructions, listing.order), points)
    found = [factor * values[node] for factor, node in listing.program.outputs]
    np.testing.assert_allclose(found, ca.Function("expected", [x], [results]).map(POINTS)(points), rtol=1e-9)


def test_a_stage_that_only_stores_a_long_array_is_a_loop(tmp_path):
    a = ca.SX.sym("a", 5)
    values = [*corner(a, 1, a[3]).nonzeros(), *corner(a, -1, a[4]).nonzeros(), a[0], ca.SX(0), ca.SX(2.5)]
    results = stack((-1) ** (index // 20) * values[index % len(values)] for index in range(300))
    stages = [Stage("first", "", [Argument("a", a)], []), Stage("keep", "", [], [Argument("y", results)])]
    printer, found, point = Printer("double", NO_CONTEXT, set(), {}), np.full(300, np.nan), np.linspace(-1, 2, 5)
    printer.add([Kernel("test", stages)])
    call = "(void)b; ko_test_cache cache; ko_model_first(0, a, &cache); ko_model_keep(0, y, &cache);"
    compiled(tmp_path, printer, call)(point, point, found)
    np.testing.assert_allclose(found, ca.Function("expected", [a], [results])(point).full().ravel(), rtol=1e-9)
    assert len(printer.functions[-1].lines) < 60
