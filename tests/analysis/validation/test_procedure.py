"""`validate` on a sprung mass, whose runs SciPy works out."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import kinobs
from command_line import command
from kinobs.analysis.validation.runs import Conditioning
from kinobs.analysis.validation.statistics import Band, chance_of
from kinobs_codegen.errors import KinobsError

MODEL = """
gravity = [0, 0]
parameters = { mass = 2, gauge = 1 }
bodies.cart = { mass = "mass", centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", drive = "push" }
forces.mount = { type = "spring", joint = "x", stiffness = 50, damping = 6 }
inputs.push = "N"
sensors.ruler = { type = "encoder", joint = "x", noise = 0.003, delay = 0.05 }
sensors.spring = { type = "expression", value = "gauge * 50 * x", noise = 0.1 }
observer = { step = 0.01, sensors = ["ruler"] }
simulation.parameters.mass = 7
"""
DELAYS = np.array([0.2, 0, 0.35, 0.1, 0.5, 0.27, 0.04])


@pytest.fixture
def model(tmp_path):
    (tmp_path / "cart.toml").write_text(MODEL)
    return tmp_path / "cart.toml"


def runs(push_offset=0.0):
    """Each on its own clock, with its own start, strength, noise and offsets."""
    random, logs = np.random.default_rng(0), []
    for number, delay in enumerate(DELAYS):
        time = np.arange(300 + 10 * number) / 100
        push = random.normal(10, 0.1) * np.clip((time - 1 - delay) / 0.2, 0, 1)
        _, x, _ = signal.lsim(([1], [2, 6, 50]), push, time, interp=False)
        ruler = np.r_[np.zeros(5), x[:-5]] + random.normal(0, 0.003, len(time)) + random.normal(0.5, 0.05)
        spring = np.where(np.arange(len(time)) % 2, np.nan, 50 * x + random.normal(0, 0.1, len(time)))
        logs.append({"t": time + 100 * number, "push": push + push_offset, "ruler": ruler, "spring": spring})
    return logs


def test_the_true_model_passes_once_the_runs_are_aligned_and_free_of_offsets(model):
    found = kinobs.validate(model, runs())
    assert found.passed and found.aligned_by == ["push"]
    np.testing.assert_allclose(found.starts, 100 * np.arange(7) + DELAYS)
    assert found.channels[0].offset == pytest.approx(0.5, abs=0.06)
    assert [each.name for each in found.channels if each.share_inside > 0.85] == ["ruler", "spring"]


@pytest.mark.parametrize(("values", "wrong"), [({"gauge": 1.05}, {"spring"}), ({"mass": 2.4}, {"ruler", "spring"})])
def test_a_wrong_parameter_shows_in_its_own_channels(model, values, wrong):
    assert set(kinobs.validate(model, runs(), kinobs.Options(values=values)).disagreeing) == wrong


def test_an_error_within_the_tolerance_agrees(model):
    assert kinobs.validate(model, runs(), kinobs.Options(values={"gauge": 1.05}), tolerance=0.05).passed


def test_an_inputs_offset_is_removed_only_on_request(model):
    assert not kinobs.validate(model, runs(push_offset=3)).passed
    assert kinobs.validate(model, runs(push_offset=3), zero=["push"]).passed


def test_the_command_reports_and_exits_with_its_verdict(model, tmp_path, capsys):
    logs = [tmp_path / f"run{number}.csv" for number in range(7)]
    for path, log in zip(logs, runs(), strict=True):
        pd.DataFrame(log).to_csv(path, index=False)
    assert command(capsys, "validate", model, *logs).out.startswith("cart agrees with 7 runs")
    wrong = command(capsys, "validate", model, *logs, "--set", "gauge=0.8", "--json", "--report", tmp_path / "a.html")
    assert wrong.code == 1 and json.loads(wrong.out)["disagreeing"] == ["spring"]
    assert "spring, which disagrees" in (tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("count", "settings", "message"),
    [
        (1, {}, "at least two runs"),
        (2, {"quiet": 9}, "--quiet: the aligned runs share only"),
        (2, {"cutoff": -1}, "--cutoff: must be zero or more"),
        (2, {"zero": ["pull"]}, "--zero: unknown input"),
        (2, {"options": kinobs.Options(values={"mas": 1})}, "--set: unknown parameter 'mas'"),
    ],
)
def test_a_mistake_is_named(model, count, settings, message):
    with pytest.raises(KinobsError, match=message):
        kinobs.validate(model, runs()[:count], **settings)


def test_the_filter_shifts_no_phase():
    time = np.arange(2000) / 1000
    slow, fast = np.sin(2 * np.pi * 2 * time), np.sin(2 * np.pi * 90 * time)
    np.testing.assert_allclose(Conditioning(0.001, 10, 0).filtered(slow + fast)[300:-300], slow[300:-300], atol=0.003)


def test_for_a_single_step_the_chance_is_students():
    sample = np.random.default_rng(0).normal(size=(7, 1))
    for mean in (0, 1, 9):
        assert chance_of(sample, np.array([mean])) == pytest.approx(
            stats.ttest_1samp(sample[:, 0], mean).pvalue, rel=1e-4
        )


def test_the_interval_is_students():
    sample = np.random.default_rng(0).normal(size=(7, 3))
    band, expected = Band.of(sample), stats.ttest_1samp(sample, 0).confidence_interval(0.95)
    np.testing.assert_allclose([band.mean - band.half_width, band.mean + band.half_width], expected)


@pytest.mark.parametrize("scatter", [0, 0.1, 3], ids=["noise alone", "both", "mostly the driver"])
def test_a_true_curve_is_covered_and_passed_at_the_stated_rates(scatter):
    random, conditioning, curve = np.random.default_rng(0), Conditioning(0.01, 10, 0), np.linspace(0, 1, 200)
    shape = (2000, 7)
    trials = conditioning.filtered(
        curve * random.normal(1, scatter, (*shape, 1)) + random.normal(0, 0.2, (*shape, 200))
    )
    truth = conditioning.filtered(curve)
    coverage = np.mean([Band.of(each).share_inside(truth) for each in trials])
    alarms = np.mean([chance_of(each, truth) < 0.05 for each in trials])
    print(coverage, alarms)
    assert coverage == pytest.approx(0.95, abs=0.015) and alarms == pytest.approx(0.05, abs=0.015)
