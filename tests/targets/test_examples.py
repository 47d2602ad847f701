"""Generated observers on the targets, and the commands that take them there."""

import json

import pytest

import kinobs
from command_line import exit_code
from kinobs.simulation import seeded_samples
from kinobs.targets import replay_on
from targets.probe import MICROCONTROLLERS, needs


def bits(estimates):
    return [getattr(estimates, name).tobytes() for name in ("status", "values", "stds", "valid", "faults")]


@pytest.fixture(scope="module")
def five_bar():
    bundle, samples = kinobs.generate("five_bar"), seeded_samples("five_bar", kinobs.Options())[:200]
    return bundle, samples, replay_on("host", bundle, samples)


@pytest.mark.parametrize(
    ("target", "level"),
    [*((target, "-O2") for target in MICROCONTROLLERS), ("cortex-m4f", "-O0"), ("rv32imafc", "-Os")],
)
def test_a_target_gives_the_bits_of_the_host(five_bar, target, level):
    bundle, samples, on_host = five_bar
    assert bits(replay_on(needs(target), bundle, samples, optimisation=level)) == bits(on_host)


def test_bench_prints_its_figures_and_fails_over_budget(capsys):
    budget = "instructions_max=10,flash_bytes=1e6"
    assert exit_code("bench", "four_bar", "--target", needs("cortex-m4f"), "--budget", budget, "--json") == 1
    cost = json.loads(capsys.readouterr().out)
    assert cost["over_budget"] == ["instructions_max"]
    assert cost["step_s"] == 0.005
    assert cost["instructions_mean"] <= cost["instructions_max"] < cost["cycles_estimate"]
    assert cost["stack_measured_bytes"] <= cost["stack_bytes"]


def test_bench_on_the_host_gives_a_time(capsys):
    assert exit_code("bench", "four_bar", "--no-breakdown") == 0
    assert "microseconds per step of 5 ms" in capsys.readouterr().out


@pytest.mark.parametrize(("budget", "message"), [("flash", "FIGURE=NUMBER"), ("flash_byte=1", "did you mean")])
def test_a_bad_budget_is_refused(budget, message, capsys):
    assert exit_code("bench", "four_bar", "--budget", budget) == 2
    assert message in capsys.readouterr().err


def test_firmware_writes_an_image(tmp_path):
    assert exit_code("firmware", "four_bar", "--target", needs("stm32f405"), "--out", tmp_path / "m.elf") == 0
    assert (tmp_path / "m.elf").read_bytes().startswith(b"\x7fELF")
