"""What a step costs on the emulated Cortex-M4F. The counts are exact, so they can be tested."""

import shutil

import numpy as np
import pandas as pd
import pytest

from kinobs import Options, example_names, run
from random_linkages import random_linkage
from sketches import rms
from step_costs import PROTOCOL, cost, cost_of, recorded
from support import shared_file

pytestmark = pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="QEMU is not installed")

# An expert's closed-form derivation through CasADi's own generator: instructions, flash in bytes, RMSE in mrad.
BY_HAND = {
    ("four_bar", "ekf"): (1061, 4743, 0.489),
    ("four_bar", "ukf"): (1994, 8471, 2.050),
    ("five_bar", "ekf"): (3570, 15051, 1.144),
    ("five_bar", "ukf"): (6759, 28411, 2.202),
}
VEHICLE_LIMITS = {"car": (60_000, 100_000), "motorcycle": (40_000, 80_000)}
"""Instructions of a step of 1 ms: the mean, and the worst."""
RECORDED = recorded()


def assert_not_grown(case, found):
    hint = f"if that is meant, run: python scripts/record_instruction_counts.py {case.split()[0]}"
    assert case in RECORDED, f"{case} has no recorded count; {hint}"
    assert found.instructions_mean <= 1.02 * RECORDED[case], f"the count has grown; {hint}"


@pytest.mark.parametrize("example", example_names())
def test_an_example_keeps_its_count_and_its_stack_bound(example):
    found = cost_of(example)
    print(found.instructions_mean, found.instructions_max, found.flash_bytes)
    assert_not_grown(example, found)
    assert 0 < found.stack_measured_bytes <= found.stack_bytes


@pytest.mark.parametrize("example", VEHICLE_LIMITS)
def test_a_vehicle_fits_a_small_ecu(example):
    found, (mean, worst) = cost_of(example), VEHICLE_LIMITS[example]
    assert found.step_s == 0.001
    assert found.instructions_mean <= mean
    assert found.instructions_max <= worst
    assert found.flash_bytes <= 192 * 1024
    assert found.ram_bytes + found.stack_bytes <= 48 * 1024


@pytest.mark.parametrize("example", VEHICLE_LIMITS)
def test_a_vehicle_s_worst_step_is_near_its_mean(example):
    found = cost_of(example)
    assert found.instructions_max <= 1.25 * found.instructions_mean


@pytest.mark.parametrize(("example", "name"), BY_HAND)
def test_the_benchmark_is_as_accurate_as_by_hand(example, name):
    path = shared_file(f"data/linkages/{example}.csv")
    log, estimates = pd.read_csv(path), run(example, path, Options(filter=name, values=PROTOCOL, exact_model=True))
    angles = [column[4:] for column in log if column in ("ref_z1", "ref_z2")]
    error = 1000 * np.mean([rms((estimates[angle] - log[f"ref_{angle}"])[log["t_s"] > 2]) for angle in angles])
    print(f"RMSE {error:.3f} mrad")
    assert error <= 1.1 * BY_HAND[example, name][2]


@pytest.mark.parametrize(("example", "name"), BY_HAND)
def test_the_benchmark_keeps_its_count(example, name):
    found = cost_of(f"{example} {name}")
    print(found.instructions_mean, found.instructions_max, found.flash_bytes)
    assert_not_grown(f"{example} {name}", found)


@pytest.mark.parametrize(("example", "name"), BY_HAND)
def test_the_benchmark_costs_half_of_the_hand_derivation(example, name):
    assert cost_of(f"{example} {name}").instructions_mean <= BY_HAND[example, name][0] / 2


@pytest.mark.parametrize("name", ["ekf", "ukf"])
def test_the_five_bar_costs_half_of_the_hand_derivation_with_its_integrator(name):
    options = Options(filter=name, integrator="heun", values=PROTOCOL, exact_model=True)
    assert cost("five_bar", options).instructions_mean <= BY_HAND["five_bar", name][0] / 2


@pytest.mark.parametrize(("example", "name"), BY_HAND)
def test_the_benchmarks_worst_step_is_near_its_mean(example, name):
    found = cost_of(f"{example} {name}")
    assert found.instructions_max <= 1.25 * found.instructions_mean


@pytest.mark.parametrize(("example", "name"), BY_HAND)
def test_the_benchmark_takes_little_more_flash_than_by_hand(example, name):
    assert cost_of(f"{example} {name}").flash_bytes <= BY_HAND[example, name][1] + 16 * 1024


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 10))])
@pytest.mark.parametrize(("example", "name"), BY_HAND)
def test_other_proportions_cost_about_the_same(example, name, seed):
    found = cost(random_linkage(example, seed), Options(filter=name, exact_model=True), steps=600).instructions_mean
    print(f"{example} {name}: {found / RECORDED[f'{example} {name}']:.3f} times the benchmark's")
    assert found <= 1.3 * RECORDED[f"{example} {name}"]
