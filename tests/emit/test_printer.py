"""The printed C computes what CasADi does."""

import subprocess

import casadi as ca
import cffi
import numpy as np
import pytest

from kinobs.support.tools import find_host_compiler
from kinobs_codegen.emit import printer as printing
from kinobs_codegen.emit.listing import cheapest
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.shipped import RUNTIME
from kinobs_codegen.symbolic.graphs import reusable
from kinobs_codegen.symbolic.recognition import POINTS, evaluate
from kinobs_codegen.symbolic.vectors import stack

OPERATIONS = [
    *(lambda a, b, k: a + b, lambda a, b, k: a - k * b, lambda a, b, k: a * b, lambda a, b, k: k * a * b) * 4,
    lambda a, b, k: k - a,
    lambda a, b, k: a / (k**2 + 1 + b**2),
    lambda a, b, k: ca.sin(k * a) * ca.cos(-a) + ca.tan(ca.sin(b)),
    lambda a, b, k: ca.sqrt(3 * ca.fabs(k * a) + 1) - ca.hypot(a, b),
    lambda a, b, k: ca.fmax(a, k * b) - ca.fmin(b, k),
    lambda a, b, k: ca.if_else(a < k, b, -a) + ca.sign(b - k) + ca.floor(a + k) + ca.ceil(k - b),
    lambda a, b, k: ca.atan2(a + 0.1, b + k) + ca.asin(ca.tanh(a) / 2) + ca.acos(ca.sin(b) / 2) + ca.atan(a),
    lambda a, b, k: ca.log(1 + ca.exp(ca.tanh(a))) + ca.sinh(ca.cos(b)) - ca.cosh(ca.sin(a)),
    lambda a, b, k: (1 + a**2) ** -1.5 + ca.tanh(b) ** 3 + (2 + ca.sin(a)) ** ca.cos(b),
    lambda a, b, k: ca.remainder(a + k, 0.7),
]


def random_expressions(seed, symbols, count):
    random, pool = np.random.default_rng(seed), symbols.nonzeros()
    for _ in range(count):
        a, b = (pool[index] for index in random.integers(len(pool), size=2))
        made = OPERATIONS[random.integers(len(OPERATIONS))](a, b, float(random.choice([1, 2, -0.3, random.normal()])))
        pool.append(ca.tanh(made) if random.random() < 0.15 else made)
    return stack(pool[-12:])


def compiled(folder, printer, call):
    lines = ["#define KO_DOUBLE 1", '#include "math/ko_math.h"', "typedef int ko_context;"]
    lines += ["#define KO_TABLE", "#define ko_near(place) (place)"]
    lines += [f"typedef struct {{ ko_real value[{size}]; }} ko_{name}_cache;" for name, size in printer.caches.items()]
    for function in printer.functions:
        lines += [
            f"static void {function.name}({', '.join(text for text, _ in function.parameters)}) {{",
            *(f"(void){name};" for name in function.unused),
            *function.lines,
            "}",
        ]
    (folder / "kernel.c").write_text(
        "\n".join([*lines, f"void run(const double *a, const double *b, double *y) {{ {call} }}"])
    )
    flags = [
        "-Werror=unused-parameter",
        "-shared",
        "-fPIC",
        "-I",
        RUNTIME,
        folder / "kernel.c",
        "-lm",
        "-o",
        folder / "kernel.so",
    ]
    subprocess.run([*find_host_compiler(), *flags], check=True)
    ffi = cffi.FFI()
    ffi.cdef("void run(const double *, const double *, double *);")
    library = ffi.dlopen(str(folder / "kernel.so"))
    return lambda *arrays: library.run(*(ffi.from_buffer("double[]", array) for array in arrays))


@pytest.mark.parametrize("seed", range(12))
def test_random_expressions_in_stages_parts_and_calls(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("kinobs_codegen.emit.placement.PART_LIMIT", 13 if seed % 2 else 1000)
    early, late, inner = ca.SX.sym("a", 3), ca.SX.sym("b", 3), ca.SX.sym("inner", 2)
    shared = reusable("shared", [inner], random_expressions(seed + 100, stack([inner, early]), 20), limit=0)
    results = random_expressions(seed, stack([early, late, shared(late[:2])[-1], shared(early[1:])[-2]]), 150)
    stages = [
        Stage("first", "", [Argument("a", early)], []),
        Stage("second", "", [Argument("b", late)], [Argument("y", results)]),
    ]
    printer = printing.Printer("double", Argument("c", stack([])), set(), {})
    printer.add([Kernel("test", stages)])
    run = compiled(
        tmp_path, printer, "ko_test_cache cache; ko_model_first(0, a, &cache); ko_model_second(0, b, y, &cache);"
    )
    expected, found = ca.Function("expected", [early, late], [results]), np.zeros(12)
    assert printer.needs_sine == ("ko_sincos(" in (tmp_path / "kernel.c").read_text())
    for a, b in np.random.default_rng(seed + 1000).normal(size=(20, 2, 3)):
        run(a, b, found)
        np.testing.assert_allclose(found, expected(a, b).full().ravel(), rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("seed", range(6))
def test_the_values_that_name_instructions_are_those_of_casadi(seed):
    x, inner = ca.SX.sym("x", 4), ca.SX.sym("inner", 2)
    shared = reusable("shared", [inner], random_expressions(seed + 100, stack([inner, x]), 20), limit=0)
    results = random_expressions(seed, stack([x, shared(x[:2])[-2:]]), 150)
    kernel = Kernel("test", [Stage("only", "", [Argument("x", x)], [Argument("y", results)])])
    listing, points = (
        cheapest([kernel], Argument("c", stack([])), set(), {}),
        np.random.default_rng(seed).normal(size=(4, POINTS)),
    )
    values = evaluate(listing.program.instructions, listing.order, points)
    found = [factor * values[node] for factor, node in listing.program.outputs]
    np.testing.assert_allclose(
        found, ca.Function("expected", [x], [results]).map(POINTS)(points), rtol=1e-9, atol=1e-11
    )


def test_work_that_an_early_stage_can_do_is_not_repeated_in_a_later_one():
    early, late = ca.SX.sym("a"), ca.SX.sym("b")
    result = Argument("y", late * ca.sin(early) + 3 * ca.cos(early) + early)
    printer = printing.Printer("single", Argument("c", stack([])), set(), {})
    printer.add(
        [
            Kernel(
                "test",
                [Stage("first", "", [Argument("a", early)], []), Stage("second", "", [Argument("b", late)], [result])],
            )
        ]
    )
    assert [function.unused for function in printer.functions] == [["c"], ["c"]]
    assert [function.comment[-1].split(": ")[1] for function in printer.functions] == ["1 fma, 1 sincos", "1 fma"]


def test_counted_turns_never_reach_a_sine():
    angle, turns = ca.SX.sym("angle"), ca.SX.sym("turns")
    results = Argument(
        "y", stack([ca.sin(2 * (angle + 2 * np.pi * turns) + 1), ca.sin((angle + 2 * np.pi * turns) / 3)])
    )
    for index, uses_turns in enumerate((False, True)):
        printer = printing.Printer("single", Argument("c", turns, ["turns"]), {turns.element_hash()}, {})
        printer.add(
            [Kernel("test", [Stage("only", "", [Argument("a", angle)], [Argument("y", results.value[index])])])]
        )
        assert any("turns" in line for line in printer.functions[0].lines) == uses_turns
