"""A sensor that reads only a magnitude gets its direction from a condition."""

import numpy as np
import pytest

import kinobs
from sketches import assert_verified, samples_of, sketch

TROLLEY = """
gravity = [0, 0]
inputs = { push = "N", gear = "1" }
bodies.cart = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", drive = "push" }
sensors.tacho = { type = "tachometer", joint = "x", noise = 0.01 }
simulation = { duration = 4, signals = { push = "2 * cos(2 * t)", gear = "sin(2 * t)" } }
observer = { step = 0.01, process_noise = 0.05, negative_while.tacho = "gear < 0" }
"""


@pytest.mark.parametrize("covariance_step", [0.0, 0.03])
@pytest.mark.parametrize("reading", [np.abs, np.positive])
def test_a_gear_gives_the_sign_and_leaves_a_signed_sensor_alone(reading, covariance_step):
    time = np.arange(600) / 100
    speed, inputs = np.sin(2 * time), np.column_stack([2 * np.cos(2 * time), np.sin(2 * time)])
    noisy = reading(speed + np.random.default_rng(0).normal(0, 0.01, len(time)))
    observer = kinobs.build(sketch(TROLLEY), kinobs.Options(covariance_step=covariance_step))
    assert np.abs(observer.replay(samples_of(0.01, noisy, inputs))["x_rate"] - speed)[50:].max() < 0.04


def test_a_sensor_that_has_shown_its_sign_is_believed_against_the_condition():
    time = np.arange(300) / 100
    speed, inputs = -np.cos(time), np.column_stack([np.sin(time), -np.ones(len(time))])
    noisy = speed + np.random.default_rng(0).normal(0, 0.01, len(time))
    found = kinobs.build(sketch(TROLLEY)).replay(samples_of(0.01, noisy, inputs))
    assert found["x_rate"][-1] == pytest.approx(speed[-1], abs=0.04) and speed[-1] > 0.9


@pytest.mark.parametrize(("reading", "glitch"), [(np.positive, 0), (np.abs, -1)])
def test_a_sign_is_remembered_from_an_earlier_move_but_not_from_one_bad_sample(reading, glitch):
    time = np.arange(900) / 100
    speed = -np.sin(time)
    gear = np.where(time > 4.5, speed if glitch else -1, speed)  # the signed sensor's gear goes wrong
    noisy = reading(speed + np.random.default_rng(0).normal(0, 0.01, len(time)))
    noisy[100] = glitch or noisy[100]
    found = kinobs.build(sketch(TROLLEY)).replay(samples_of(0.01, noisy, np.column_stack([-np.cos(time), gear])))
    assert np.abs(found["x_rate"] - speed)[200:].max() < 0.04


@pytest.mark.parametrize("covariance_step", [0.0, 0.03])
def test_the_reference_gives_the_same_signs(covariance_step):
    assert_verified(sketch(TROLLEY.replace("gear < 0", "gear + x_rate < 0.03")), covariance_step=covariance_step)


def test_an_unknown_sensor_is_refused():
    with pytest.raises(kinobs.KinobsError, match=r"observer\.negative_while: unknown sensor 'taco'"):
        kinobs.generate(sketch(TROLLEY.replace("while.tacho", "while.taco")))
