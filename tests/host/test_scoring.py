"""The two forms of an attitude count as equal. SciPy says which forms are one rotation."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import kinobs
from interfaces import estimates
from kinobs.host.generation import generate_code
from kinobs.host.scoring import errors
from kinobs_codegen.interface import Interface
from sketches import sketch

BOX = """
gravity = [0, 0, -9.81]
bodies.box = { mass = 1, centre = [0, 0, 0], inertia = 0.02 }
joints.att = { type = "spherical", bodies = ["ground", "box"], at = [0, 0, 0], names = ["a", "b", "c"] ANGLES }
sensors.imu = { type = "imu", body = "box", at = [0, 0, 0], accelerometer_noise = 0.05, gyro_noise = 0.005 }
sensors.east = { type = "position", body = "box", at = [0, 1, 0], axis = "x", noise = 0.01 }
observer = { step = "10 ms", process_noise = 0.05 }
start.b_rate = 1
"""
NAMES = ["a", "b", "c", "a_rate", "b_rate", "c_rate"]
NUDGE = 1e-6


def box(angles=""):
    return sketch(BOX.replace("ANGLES", angles))


def with_rates(form):
    return dict(zip(NAMES, np.hstack([form(0), (form(NUDGE) - form(-NUDGE)) / (2 * NUDGE)]).T, strict=True))


def errors_of(rig, found, truth):
    blank = estimates(rig, np.zeros(len(found["a"])))
    return errors(replace(blank, values=np.column_stack([found[each.name] for each in rig.estimates])), truth)


@pytest.mark.parametrize(("known", "miss"), [(NAMES, 0.01), (["b", "b_rate"], 0)])
def test_the_long_way_round_is_the_same_attitude(known, miss):
    def form(time, turns):
        vectors = np.array([[0.5, 3.0, -0.8], [-2, 1, 1.5]]) + time * np.array([1, -2, 0.5])
        angles = np.linalg.norm(vectors, axis=1, keepdims=True)
        return 4 * np.tan((angles - turns * 2 * np.pi) / 4) * vectors / angles

    short, long = (with_rates(lambda time, turns=turns: form(time, turns)) for turns in (0, 1))
    assert Rotation.from_mrp(form(0, 0) / 4).approx_equal(Rotation.from_mrp(form(0, 1) / 4)).all()
    rig = Interface.from_json(generate_code(box()).interface.to_json())
    found = errors_of(rig, short | {"b_rate": short["b_rate"] + miss}, {name: long[name] for name in known})
    assert_allclose([found[name] for name in known], [[miss * (name == "b_rate")] * 2 for name in known], atol=1e-6)


def test_a_real_error_stays_even_at_the_drawn_attitude():
    found = {name: np.array([0.0, 1e-3, 0.0]) for name in NAMES}
    assert_allclose(
        errors_of(generate_code(box()).interface, found, {"b": np.r_[0.3, 0.3, 4]})["b"], [-0.3, -0.299, -4]
    )


def test_euler_angles_past_the_pole_are_the_same_attitude():
    drawn = np.array([0.1, 0.2, 0.3])

    def past(time):
        return np.array([[0.4, 2.0, -1.0], [-3, -2.5, 0.2]]) + time * np.array([1, -2, 0.5])

    def usual(time):
        return Rotation.from_euler("ZYX", past(time) - drawn).as_euler("ZYX") + drawn

    rig = generate_code(box(', angles = "zyx", drawn = [0.1, 0.2, 0.3]')).interface
    assert np.abs(past(0) - usual(0)).min() > 0.3
    assert_allclose(list(errors_of(rig, with_rates(past), with_rates(usual)).values()), np.zeros((6, 2)), atol=1e-6)


def test_a_run_through_half_a_turn_is_scored_within_its_band(tmp_path):
    log = kinobs.simulate(box(), duration=4)
    assert np.abs(kinobs.run(box(), log)["b"] - log["ref_b"]).max() > 7
    scores = kinobs.run_to_file(box(), log, tmp_path / "e.csv").to_dict()["errors"]
    assert scores["b"]["rmse"] < 0.002 and scores["b_rate"]["rmse"] < 0.01 and scores["b"]["misleading"] == 0
