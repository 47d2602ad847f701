"""What a model itself adds to its deviations."""

import numpy as np
import pytest

import kinobs
from sketches import assert_verified, samples_of, sketch

CART = """
gravity = [0, 0]
parameters.weight = "1 kg"
bodies.cart = { mass = "weight", centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", stiffness = 4 }
sensors.place = { type = "encoder", joint = "x", noise = 0.01 }
outputs.pull = { value = "4 * x", unit = "N" }
start.x = 0.3
simulation.duration = 2
observer = { step = 0.01, process_noise = 0.3, exact_model = false }
"""
GIVEN = {"x": "30 mm", "pull": {"floor": 0.1, "share": "8 %", "about": "1 N"}, "weight": "1 kg"}


def cart(allowances, text=CART):
    model = sketch(text)
    return model.but(observer=model.observer.but(allowances=allowances))


def estimates_of(model, **options):
    return kinobs.build(model, kinobs.Options(**options)).replay(samples_of(0.01, 0.3 * np.cos(np.arange(200) / 50)))


@pytest.mark.parametrize("text", [CART, CART.replace("noise = 0.01", 'noise = 0.01, mounting_error = "40 mm"')])
def test_they_add_to_the_variances_and_leave_the_values(text):
    plain, found = estimates_of(cart({}, text)), estimates_of(cart(GIVEN, text))
    assert np.array_equal(found.values, plain.values) and np.array_equal(found["x_rate_std"], plain["x_rate_std"])
    assert found["x_std"] == pytest.approx(np.hypot(plain["x_std"], 0.03), rel=1e-5)
    added = np.hypot(0.1, 0.08 * (found["pull"] - 1))
    assert found["pull_std"] == pytest.approx(np.hypot(plain["pull_std"], added), rel=1e-5)


def test_an_exact_model_has_none():
    assert np.array_equal(*(estimates_of(cart(each), exact_model=True).stds for each in ({}, GIVEN)))


def test_the_reference_adds_the_same():
    assert_verified(cart(GIVEN))


@pytest.mark.parametrize(
    ("given", "message"),
    [({"pul": 1}, "unknown estimate 'pul'"), ({"x": "1 kg"}, "wrong unit"), ({"x": {"share": -1}}, "zero or more")],
)
def test_a_mistake_is_refused(given, message):
    with pytest.raises(kinobs.KinobsError, match=f"observer.allowances.*{message}"):
        kinobs.generate(cart(given))
