"""Every compiler and FPU gives the host's bits, at about the cost that GCC has."""

import json
import shutil
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import kinobs
from command_line import exit_code
from filters.test_propagation import chain
from kinobs.bench import bench_bundle
from kinobs.host.building import load_bundle
from kinobs.simulation import seeded_samples
from kinobs.targets import Connection, find_target, replay_on
from kinobs.targets.firmware import building
from kinobs.targets.image import read_image
from kinobs.targets.lines import process_line
from kinobs.targets.stack import stack_bound
from random_arms import random_arm
from targets.probe import MATHS, MICROCONTROLLERS, needs, probe, samples_of
from targets.test_examples import bits

pytestmark = pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")

CLANG_COUNTS = {"four_bar": 431, "five_bar": 1850}
"""Mean instructions on the Cortex-M4F, with Clang 14 and an exact model, over the first 100 steps."""
CORES = [target for target in MICROCONTROLLERS if target != "stm32f405"]  # which is a Cortex-M4F too


@cache
def example(name):
    """`chain` is large enough for blocked products and paired updates."""
    model = {"chain": lambda: chain(5).but(name=name), "arm": lambda: random_arm(1)}.get(name, lambda: name)()
    bundle = kinobs.generate(model, kinobs.Options(exact_model=True))
    return bundle, seeded_samples(model, duration=100 * bundle.interface.step)


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


LARGE = [slow("chain", target, compiler) for target in CORES for compiler in ("gcc", "clang")]


@cache
def cost(name, compiler):
    return bench_bundle(*example(name), target=needs("cortex-m4f"), compiler=compiler)


@pytest.mark.parametrize(
    ("name", "target", "compiler"),
    [*(("four_bar", target, "clang") for target in CORES), ("four_bar", "cortex-m4f", "c99"), *LARGE],
)
def test_the_bits_are_the_host_s_and_the_stack_is_within_its_bound(name, target, compiler):
    (bundle, samples), found = example(name), find_target(needs(target))
    with building(found, bundle, compiler=compiler) as build, process_line(found, build.firmware) as line:
        measurement = Connection(found, bundle.interface, line).measure(samples)
        bound = stack_bound(read_image(found, build.observer_alone), f"{name}_step")
    assert bits(measurement.estimates) == bits(load_bundle(bundle).replay(samples))
    assert 0 < measurement.stack_bytes <= bound


@pytest.mark.parametrize(
    ("name", "target", "compiler"),
    [*(("four_bar", target, compiler) for target in CORES for compiler in ("gcc", "clang")), *LARGE],
)
def test_the_self_test_passes(name, target, compiler):
    body = f"static {name}_observer scratch; return 0x100u | {name}_self_test(&scratch);"
    caller = probe(body, f'#include "{name}_self_test.h"')
    both = replace(caller, files=example(name)[0].files | caller.files)
    assert replay_on(needs(target), both, samples_of([0.0]), compiler=compiler).status.tolist() == [0x100]


@pytest.mark.parametrize("target", [slow("cortex-r5f"), slow("cortex-m33"), "powerpc"])
def test_run_verify_and_bench_take_the_newer_cores(target, tmp_path, capsys):
    log, here, there = (tmp_path / f"{name}.csv" for name in ("log", "here", "there"))
    model, unfused = ["pendulum", "--exact-model"], ["--unfused"] * (target == "cortex-r5f")
    assert exit_code("simulate", "pendulum", "--duration", "1", "--out", log) == 0
    assert exit_code("run", *model, log, "--out", here, *unfused) == 0
    assert exit_code("run", *model, log, "--out", there, "--target", needs(target)) == 0
    assert there.read_bytes() == here.read_bytes()
    assert exit_code("verify", *model, "--target", target) == 0
    capsys.readouterr()
    assert exit_code("bench", *model, "--target", target, "--no-breakdown", "--json") == 0
    found = json.loads(capsys.readouterr().out)
    assert 0 < found["instructions_mean"] <= found["instructions_max"]
    assert 0 < found["stack_measured_bytes"] <= found["stack_bytes"]


@pytest.mark.parametrize("name", CLANG_COUNTS)
def test_clang_keeps_its_count_and_is_about_as_quick_as_gcc(name):
    assert cost(name, "clang").instructions_mean <= 1.02 * CLANG_COUNTS[name]
    assert cost(name, "clang").cycles_estimate <= 1.25 * cost(name, "gcc").cycles_estimate


@pytest.mark.parametrize(
    ("name", "compiler", "limit"),
    [("four_bar", "c99", 1.5), ("five_bar", "c99", 1.5), slow("arm", "c99", 1.5), slow("arm", "clang", 1.25)],
)
def test_another_compiler_is_not_much_slower(name, compiler, limit):
    print(ratio := cost(name, compiler).cycles_estimate / cost(name, "gcc").cycles_estimate)
    assert ratio <= limit


def test_clang_finds_the_library_for_double_precision():
    angles = np.linspace(-9, 9, 20)
    found = replay_on(needs("cortex-m7"), probe(MATHS, precision="double"), samples_of(angles), compiler="clang")
    np.testing.assert_allclose(found["x0"], np.sin(angles), rtol=1e-14)


def test_an_fpu_that_cannot_fuse_still_rounds_once():
    """Each sum lies so near a tie of floats that rounding it to a double first would make it one."""
    steps = np.arange(1, 41) * 2.0**-23
    a, b, c = np.tile(1 + steps, 2), np.concatenate([1 - steps, steps - 1]) * 2.0**-24, 1 + 2.0**-23
    assert all(abs(Fraction(x) * Fraction(y)) < Fraction(1, 2**24) for x, y in zip(a, b, strict=True))
    assert (np.float32(a * b + c) != c).all()
    fused = probe(f"out->out[0] = ko_fma(in->u, in->y, {c.hex()}f); return 0;")
    assert (replay_on(needs("cortex-r5f"), fused, samples_of(b, u=a))["x0"] == c).all()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_unfused_code_is_quick_without_fma_and_the_host_replays_it(compiler):
    (fused, samples), target = example("four_bar"), needs("cortex-r5f")
    unfused = kinobs.generate("four_bar", kinobs.Options(exact_model=True, unfused=True))
    on_host = load_bundle(unfused).replay(samples)
    assert bits(replay_on(target, unfused, samples, compiler=compiler)) == bits(on_host)
    assert bits(on_host) != bits(load_bundle(fused).replay(samples))
    found = bench_bundle(unfused, samples, target=target, compiler=compiler, breakdown=False)
    assert found.instructions_mean <= 1.3 * CLANG_COUNTS["four_bar"]


def test_a_target_without_fma_gets_unfused_code_that_verifies():
    assert find_target("cortex-r5f").suited(kinobs.Options()).unfused
    assert kinobs.verify("pendulum", target=needs("cortex-r5f")).passed


def test_an_fpu_without_a_square_root_gets_every_one_right():
    """Each step sums the bits of the roots of 4,096 floats in a row."""
    body = """uint32_t sum = 0;
    for (uint32_t i = 0; i < 4096; i++) { sum += ko_to_bits(ko_sqrt(ko_from_bits(ko_to_bits(in->u) + i))); }
    out->out[0] = ko_sqrt(in->y);
    return sum;"""
    starts = np.float32([0, 1e-40, 1e-20, 1 - 1e-4, 1.5, 2 - 1e-4, 3, 4 - 1e-4, 3e38])
    edges = np.float32([0, -0.0, -1, np.inf, -np.inf, np.nan, 4, 1e-45, 3.4e38])
    found = replay_on(needs("powerpc"), probe(body), samples_of(edges, u=starts))
    floats = (starts.view(np.uint32)[:, None] + np.arange(4096, dtype=np.uint32)).view(np.float32)
    assert np.array_equal(found.status, np.sqrt(floats).view(np.uint32).sum(axis=1, dtype=np.uint32))
    with np.errstate(invalid="ignore"):
        assert np.array_equal(found["x0"], np.sqrt(edges), equal_nan=True)


def test_bench_names_its_compiler(capsys):
    target = needs("cortex-m4f")
    assert exit_code("bench", "pendulum", "--target", target, "--compiler", "clang", "--no-breakdown", "--json") == 0
    assert json.loads(capsys.readouterr().out)["compiler"] == "clang"


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--compiler", "clang"], "give --target"), (["--compiler", "clnag", "--target", "cortex-m4f"], "mean 'clang'")],
)
def test_a_compiler_that_cannot_serve_is_refused(words, message, capsys):
    assert exit_code("bench", "pendulum", *words) == 2
    assert message in capsys.readouterr().err
