"""An encoder with few counts, on a shaft whose model is good."""

import numpy as np
import pytest

import kinobs
from sketches import assert_verified, samples_of, sketch

SHAFT = sketch("""
bodies.rotor = { mass = 1, centre = [0, 0], inertia = 1 }
joints.angle = { type = "revolute", bodies = ["ground", "rotor"], at = [0, 0] }
sensors.hall = { type = "encoder", joint = "angle", resolution = "360 deg / 32" }
observer = { process_noise = 0.05, initial_std = { angle_rate = 3 } }
start.angle_rate = 1.5
""")
COUNT = 2 * np.pi / 32


@pytest.mark.parametrize("speed", [1.1, -2.3, 4.1])
def test_the_estimate_does_not_run_ahead(speed):
    """Each new reading comes half a count before the shaft is there."""
    angle = speed * 0.01 * np.arange(3000)
    found = kinobs.build(SHAFT).replay(samples_of(0.01, COUNT * np.round(angle / COUNT)))
    assert found.valid[1000:].all() and abs(np.mean((found["angle"] - angle)[1000:])) < 0.1 * COUNT


def test_the_reference_agrees():
    assert_verified(SHAFT)
