"""Noise that depends on the state and the inputs, and errors that a model adds to its sensors."""

import tomllib

import numpy as np
import pytest

import kinobs
from sketches import assert_verified, samples_of, sketch

CART = """
gravity = [0, 0]
inputs.push = "N"
bodies.cart = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", stiffness = 4, drive = "push" }
sensors.place = { type = "encoder", joint = "x", noise = 0.01 }
states.drift = { rate = "-drift", std = 0.1, noise = 0.2 }
simulation = { duration = 2, signals = { push = "sin(3 * t)" } }
[observer]
step = 0.01
process_noise = 0.3
model_noise.place = 0.002
noise_factors = { drift = "1 + abs(push)", x = "1 + x_rate^2", place = "push + 5 * x_rate" }
"""


def test_a_state_that_nothing_observes_settles_at_the_spread_of_its_scaled_noise():
    samples = samples_of(0.01, np.random.default_rng(0).normal(0.5, 0.01, 1000), np.full(1000, 2.0))
    found = kinobs.build(sketch(CART)).replay(samples)
    assert found["drift_std"][-1] == pytest.approx(3 * 0.2 / np.sqrt(2), rel=0.01)


def test_a_sensor_s_factor_multiplies_its_model_noise():
    """The cart rests where its spring holds the push, so the factor is the push."""
    samples = samples_of(0.01, np.random.default_rng(0).normal(5, 1e-4, 300), np.full(300, 20.0))
    trace = kinobs.build(sketch(CART)).trace(samples, beliefs=True)
    noise = trace.variances[-1, 0] - trace.predictions.p[-2, 0, 0]
    assert noise == pytest.approx(0.01**2 + (20 * 0.002) ** 2 / (2 * 0.01), rel=0.01)


@pytest.mark.parametrize("covariance_step", [0.0, 0.03])
def test_the_reference_scales_its_noise_alike(covariance_step):
    assert_verified(sketch(CART), covariance_step=covariance_step)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("{ drift =", "{ draft ="), r"noise_factors: unknown .* 'draft'"),
        (("model_noise.place = 0.002", ""), r"noise_factors\.place: a sensor's factor multiplies its entry"),
        (("[observer]", "sensor_errors.plaice = 1\n[observer]"), r"sensor_errors: unknown sensor channel 'plaice'"),
    ],
)
def test_an_unknown_name_is_refused(change, message):
    with pytest.raises(kinobs.KinobsError, match=message):
        kinobs.generate(kinobs.assemble(tomllib.loads(CART.replace(*change))))
