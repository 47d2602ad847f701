"""`tune` on models with tolerances: the unknown forces that logs call for, and simulated machines in place of logs."""

import json

import numpy as np
import pytest
from scipy.integrate import odeint

import kinobs
from command_line import command
from kinobs import KinobsError, Options
from sketches import assert_verified, rms, sketch

CART = """
inputs.push = "N"
bodies.cart = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", drive = "push", damping = 2 }
sensors.ruler = { type = "encoder", joint = "x", noise = 2e-3 }
observer.exact_model = false
"""
DUTY = 'simulation = { duration = 4, signals.push = "sin(2 * t)" }\n'
FREQUENCY = 6.0


def shaken(size):
    """A log of the cart, which a force of this size shakes."""
    time = 0.01 * np.arange(3000)
    rates = lambda x, t: [x[1], np.sin(t) + size * np.sin(FREQUENCY * t) - 2 * x[1]]  # noqa: E731
    x, speed = odeint(rates, [0, 0], time).T
    ruler = x + 2e-3 * np.random.default_rng(0).standard_normal(len(x))
    return {"t": time, "push": np.sin(time + 0.005), "ruler": ruler}, speed


def test_a_force_beyond_the_tolerances_is_added_with_its_frequency():
    model, (log, speed) = sketch(CART), shaken(5.0)
    fit = kinobs.tune(model, log)
    assert fit.added_states == ["x_force", "x_force_rate"]
    assert fit.values["x_force_frequency"] == pytest.approx(FREQUENCY, rel=0.05)
    before, after = (kinobs.run(model, log, Options(values=values)) for values in ({}, fit.values))
    errors = [(each["x_rate"] - speed)[500:] for each in (before, after)]
    assert rms(errors[1]) < rms(errors[0]) / 2 and np.mean(np.abs(errors[1]) > 3 * after["x_rate_std"][500:]) < 0.05
    assert rms((after["x_force"] - 5 * np.sin(FREQUENCY * log["t"]))[500:]) < 0.5


def test_a_machine_within_its_tolerances_gets_no_force():
    fit = kinobs.tune(sketch(CART), shaken(0.0)[0])
    assert not fit.added_states and not any("force" in name for name in fit.values)


def test_the_reference_agrees_on_a_swinging_force():
    assert_verified(sketch(CART + DUTY), values={"x_force_decay": 1.0, "x_force_frequency": FREQUENCY})


def test_a_force_on_no_coordinate_is_refused():
    with pytest.raises(KinobsError, match="did you mean 'x_force_decay'"):
        kinobs.build(sketch(CART), Options(values={"y_force_decay": 1.0}))


def test_with_no_log_it_mends_a_bad_setting_on_simulated_machines():
    model = sketch(CART + DUTY + "observer.process_noise = 30")
    fit = kinobs.tune(model)
    assert fit.values["x_process_noise"] < 3 and "ruler_noise" not in fit.values
    assert fit.errors["x_rate"].value < fit.errors["x_rate"].start / 3
    log, speed = shaken(0.0)
    before, after = (kinobs.run(model, log, Options(values=values))["x_rate"] - speed for values in ({}, fit.values))
    assert rms(after[500:]) < rms(before[500:]) / 3


def test_the_command_needs_no_log(tmp_path, capsys):
    out, page = tmp_path / "tuned.toml", tmp_path / "page.html"
    result = command(capsys, "tune", "pendulum", "--out", out, "--report", page, "--json")
    found = json.loads(result.out)
    assert result.code == 0 and kinobs.read_settings(out) == found["values"]
    assert all(each["value"] <= 1.1 * each["start"] for each in found["errors"].values())
    assert "machines drawn from the tolerances" in page.read_text(encoding="utf-8")


def test_inputs_that_nothing_drives_are_refused():
    with pytest.raises(KinobsError, match=r"simulation\.signals: nothing drives the inputs"):
        kinobs.tune(sketch(CART))
