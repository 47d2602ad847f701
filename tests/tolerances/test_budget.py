"""What the tolerances add to the deviations, against closed forms, and the noise that is learned while running."""

import math

import numpy as np
import pytest

import kinobs
from kinobs import Options, Status
from kinobs_codegen.filters.drafting import draft
from sketches import assert_verified, rms, samples_of, sketch

SCALE = """
parameters.k = "1000 N/m ± 12 %"
states.load = { unit = "N", std = 100, noise = 1 }
bodies.pan = { mass = 1, centre = [0, 0] }
sensors.travel = { type = "encoder", joint = "x", noise = 1e-4 }
outputs.pointer = { value = "x + zero", unit = "m" }
parameters.zero = { value = "0 m", std = "3 mm" }
joints.x = { type = "prismatic", bodies = ["ground", "pan"], at = [0, 0], axis = "x", stiffness = "k", damping = 40, \
drive = "load" }
observer = { exact_model = false, process_noise = { x = 0.001 } }
"""
CART = """
inputs.push = "N"
bodies.cart = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", drive = "push" }
sensors.ruler = { type = "encoder", joint = "x", noise = 1e-3 }
observer.exact_model = false
"""
FELT = """
sensors.shake = { type = "accelerometer", body = "cart", at = [0, 0], axis = "x", noise = 0.01, range = 0.9 }
simulation.signals.push = "cos(2 * t)"
"""


def noisy(values, std, seed=0):
    return values + std * np.random.default_rng(seed).standard_normal(len(values))


def test_a_spring_balance_is_as_uncertain_as_its_spring():
    found = kinobs.build(sketch(SCALE)).replay(samples_of(0.01, noisy(np.full(500, 0.05), 1e-4)))
    assert found["load"][-1] == pytest.approx(50, rel=0.01)
    assert found["load_std"][-1] == pytest.approx(50 * 0.12 / math.sqrt(3), rel=0.1)
    assert found["pointer_std"][-1] == pytest.approx(0.003, rel=0.05)


def test_an_exact_model_drops_them():
    observer = kinobs.build(sketch(SCALE), Options(exact_model=True))
    found = observer.replay(samples_of(0.01, noisy(np.full(500, 0.05), 1e-4)))
    assert found["load_std"][-1] < 0.3 and "tolerance_scale" not in observer.parameters


def test_the_budget_names_the_source_of_each_error():
    variances = draft(sketch(SCALE), Options()).budget.variances
    assert [max(variances[name], key=variances[name].get) for name in ("load", "pointer")] == [
        "parameters.k",
        "parameters.zero",
    ]


def test_a_given_process_noise_rules_and_a_tuned_model_gets_no_default_tolerances():
    design = draft(sketch(SCALE), Options())
    assert design.settings.variables["x_process_noise"].value == 0.001
    assert all(source.is_stated for source in design.budget.sources)


def test_the_process_noise_follows_the_size_of_the_machine():
    """Gravity turns a pendulum that is a hundred times as long a hundredth as hard."""
    text = """
    bodies.bob = {{ mass = 1, centre = [0, -{}] }}
    joints.angle = {{ type = "revolute", bodies = ["ground", "bob"], at = [0, 0] }}
    sensors.encoder = {{ type = "encoder", joint = "angle", noise = 1e-3 }}
    observer.exact_model = false
    """
    short, long = (draft(sketch(text.format(size)), Options()).budget.process_noise for size in (0.2, 20))
    assert 20 < short["angle_rate"] / long["angle_rate"] < 500


@pytest.mark.parametrize("exact", [True, False])
def test_a_sensor_that_is_noisier_than_declared_is_learned(exact):
    observer = kinobs.build(sketch(CART), Options(exact_model=exact))
    trace = observer.trace(samples_of(0.01, noisy(np.zeros(3000), 0.015), np.zeros(3000)))
    found, late = trace.estimates, slice(1000, None)
    is_honest = found.valid[late].all() and rms(found["x"][late] / found["x_std"][late]) < 1.5
    assert is_honest == (not exact)
    assert exact or np.sqrt(trace.variances[late].mean()) == pytest.approx(0.015, rel=0.2)


def test_learning_the_noise_hides_no_offset():
    twin = 'sensors.other = { type = "encoder", joint = "x", noise = 1e-3 }\n'
    readings = np.column_stack([noisy(np.zeros(2000), 0.004, seed) for seed in (1, 2)])
    readings[1500:, 0] += 0.06
    found = kinobs.build(sketch(CART + twin)).replay(samples_of(0.01, readings, np.zeros(2000)))
    assert not found.faults[1000:1500].any() and (found.status[1510:] & Status.FAULTY_SENSOR).all()
    assert np.abs(found["x"][1000:]).max() < 0.01


def test_a_force_far_beyond_the_tolerances_raises_the_process_noise():
    time = 0.01 * np.arange(2000)
    samples = samples_of(0.01, noisy(0.5 * (1 - np.cos(4 * time)), 1e-3), np.zeros(2000))
    found = kinobs.build(sketch(CART)).replay(samples)
    scores = (found["x_rate"] - 2 * np.sin(4 * time)) / found["x_rate_std"]
    assert found.valid[500:].all() and np.mean(np.abs(scores[500:]) > 3) < 0.05


def test_an_accelerometer_gets_the_force_that_it_feels_as_a_state():
    assert draft(sketch(CART + FELT), Options()).reduced.names == ["x", "x_rate", "x_force"]
    assert draft(sketch(CART + FELT), Options(exact_model=True)).reduced.names == ["x", "x_rate"]


@pytest.mark.parametrize("choices", [{}, {"filter": "ukf"}, {"covariance_step": 0.02}], ids=str)
def test_the_reference_agrees(choices):
    wrong = "parameters.m = 1\nsimulation.parameters.m = 0.7\nstart.x_rate = 0.1\n"
    assert_verified(sketch(CART.replace("mass = 1", 'mass = "m"') + FELT + wrong), **choices)
