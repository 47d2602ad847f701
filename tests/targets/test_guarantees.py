"""What the docs promise of every target. The whole matrix of models and filters runs with `-m slow`."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import kinobs
from command_line import exit_code
from export import rigs
from kinobs.bench import bench, bench_bundle
from kinobs.host.building import load_bundle
from kinobs.host.generation import generate_code
from kinobs.simulation import seeded_samples
from kinobs.targets import replay_on
from kinobs_codegen.options import Filter
from targets.probe import MICROCONTROLLERS, needs, probe, samples_of
from targets.test_examples import bits

STEPS = 200
WHOLE_MATRIX = [(name, None, "-O2") for name in kinobs.example_names()]
WHOLE_MATRIX += [("five_bar", filter, level) for filter in Filter.__args__ for level in ("-O0", "-O2", "-Os")]


@cache
def on_host(name, filter):
    model = rigs.model(name)
    bundle = generate_code(model, kinobs.Options(filter=filter))
    samples = seeded_samples(model, duration=STEPS * bundle.interface.step)
    return bundle, samples, load_bundle(bundle).replay(samples)


@pytest.mark.parametrize(
    ("name", "filter", "level", "target"),
    [
        ("rich", "ukf", "-Os", "cortex-m7"),
        ("newton", "ekf", "-O0", "rv32imafc"),
        *(pytest.param(*case, target, marks=pytest.mark.slow) for case in WHOLE_MATRIX for target in MICROCONTROLLERS),
    ],
)
def test_every_bit_is_the_host_s(name, filter, level, target):
    bundle, samples, expected = on_host(name, filter)
    assert bits(replay_on(needs(target), bundle, samples, optimisation=level)) == bits(expected)


@pytest.mark.parametrize(
    ("name", "filter", "target"),
    [
        ("rich", "ukf", "rv32imafc"),
        ("newton", "ekf", "cortex-m4f"),
        *(pytest.param(name, None, "cortex-m4f", marks=pytest.mark.slow) for name in kinobs.example_names()),
    ],
)
def test_the_stack_stays_within_its_bound_even_in_a_recovery(name, filter, target):
    bundle, samples, _ = on_host(name, filter)
    sensors = samples.sensors.copy()
    sensors[STEPS // 2 :] = np.random.default_rng(0).normal(0, 1e3, sensors[STEPS // 2 :].shape)
    cost = bench_bundle(bundle, replace(samples, sensors=sensors), target=needs(target), breakdown=False)
    assert 0 < cost.stack_measured_bytes <= cost.stack_bytes


FIRST_STEP = pytest.mark.xfail(reason="its first step sets the state from the samples", strict=True)


@pytest.mark.parametrize(
    ("name", "filter"),
    [
        ("four_bar", "ekf"),
        pytest.param("double_pendulum", "ekf", marks=FIRST_STEP),
        *(pytest.param(name, "ukf", marks=pytest.mark.slow) for name in ("four_bar", "five_bar")),
        pytest.param("five_bar", "ekf", marks=[pytest.mark.slow, FIRST_STEP]),
    ],
)
def test_the_worst_step_is_close_to_the_mean(name, filter):
    cost = bench(name, kinobs.Options(filter=filter), target=needs("cortex-m4f"), breakdown=False)
    print(f"mean {cost.instructions_mean}, worst {cost.instructions_max}, in a recovery {cost.instructions_recovery}")
    assert cost.instructions_max <= 1.25 * cost.instructions_mean


TWO_OBSERVERS = """
static bare_observer first;
static four_bar_observer second;
static bool is_started;
uint32_t faults = 0;
bare_outputs one;
four_bar_outputs other;
if (!is_started) {
    faults = bare_self_test(&first) | four_bar_self_test(&second);
    bare_init(&first, &bare_default_parameters);
    four_bar_init(&second, &four_bar_default_parameters);
    is_started = true;
}
bare_step(&first, &(bare_inputs){in->u, true}, &one);
four_bar_step(&second, &(four_bar_inputs){in->y, true}, &other);
out->out[0] = one.angle, out->out[2] = other.z1;
return faults;
"""


def test_two_observers_pass_their_self_tests_and_run_in_one_image():
    bundles = rigs.bundle("bare", "ekf", "single"), rigs.bundle("four_bar", "ukf", "single")
    logs = [seeded_samples(rigs.model(each.interface.name), duration=2)[:STEPS] for each in bundles]
    both = probe(TWO_OBSERVERS, '#include "bare_self_test.h"\n#include "four_bar_self_test.h"')
    both = replace(both, files=bundles[0].files | bundles[1].files | both.files)
    found = replay_on(needs("cortex-m4f"), both, samples_of(logs[1].sensors[:, 0], u=logs[0].sensors[:, 0]))
    assert not found.status.any()
    for column, name, bundle, log in zip(found.values.T, ("angle", "z1"), bundles, logs, strict=False):
        assert np.array_equal(column, load_bundle(bundle).replay(log)[name])


def test_run_on_a_target_writes_the_host_s_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert exit_code("simulate", "pendulum", "--out", "log.csv", "--duration", 2) == 0
    assert exit_code("run", "pendulum", "log.csv", "--out", "host.csv") == 0
    assert exit_code("run", "pendulum", "log.csv", "--out", "chip.csv", "--target", needs("rv32imafc")) == 0
    assert (tmp_path / "chip.csv").read_bytes() == (tmp_path / "host.csv").read_bytes()
    for wrong in (["--target", "rv32"], ["--target", "stm32f405", "--port", tmp_path / "absent"]):
        assert exit_code("run", "pendulum", "log.csv", "--out", "none.csv", *wrong) == 2
    assert not (tmp_path / "none.csv").exists()


def test_verify_on_a_target_compares_its_bits(capsys):
    assert exit_code("verify", "pendulum", "--target", needs("cortex-m4f"), "--json") == 0
    assert [check["error"] for check in json.loads(capsys.readouterr().out)["checks"] if check["part"] == "target"] == [
        0
    ]
