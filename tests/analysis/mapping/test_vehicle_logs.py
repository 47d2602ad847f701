"""A car's log with unsigned speeds or mirrored axes."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import kinobs
from car_trials import WHEELS, planar_with
from kinobs.analysis.mapping import plausibility
from kinobs.analysis.mapping.reversing import reversals

SPEEDS = [f"{wheel}_speed" for wheel in WHEELS]


@cache
def manoeuvring():
    """Forward through a bend until 8 s, and then for longer in reverse, from 9 s on."""
    thrust = "2.5 * sin(0.7854 * t) * (t < 8) - 0.8 * sin(0.6 * (t - 9)) * (t > 9)"
    signals = {"thrust": thrust, "steering": "(250 deg) * sin(0.9 * t)"}
    driver = {"manoeuvre": "step_steer"}
    return dict(kinobs.simulate(planar_with(driver=driver, road={}, simulation={"signals": signals}), duration=19))


def test_unsigned_speeds_are_noted_and_change_no_sign():
    log = manoeuvring() | {name: np.abs(manoeuvring()[name]) for name in SPEEDS}
    proposal = kinobs.inspect_log(log, "car_basic").proposal
    assert not proposal.corrections and not proposal.mountings and "The speeds may be unsigned" in proposal.text()
    assert "`gear` key" in proposal.text() and "will be wrong" not in proposal.text()
    ((start, end),) = proposal.reversing
    assert start < 10.5 and end > 18 and (log["ref_speed"][(log["t_s"] > start + 1) & (log["t_s"] < end - 1)] < 0).all()


def test_a_sign_that_only_a_part_of_the_log_supports_is_not_proposed():
    log = manoeuvring()
    log = log | {"imu_gz": log["imu_gz"] * np.where(log["t_s"] < 4.2, 1, -1)}
    proposal = kinobs.inspect_log(log, "car_basic").proposal
    assert not proposal.corrections and "Parts of the log disagree on the sign or axis of" in proposal.text()


@pytest.mark.parametrize("ways", [(1, 1, 1), (1, -1, 1), (-1, 1, -1)])
def test_the_direction_of_each_move_is_found_for_any_mounting(ways):
    time = np.arange(3000) / 100
    speed = np.repeat(np.multiply(ways, [4, 9, 3]), 1000) * np.sin(np.pi * time / 10) ** 2
    force = np.column_stack([np.gradient(speed, time), np.sin(2 * time), 9.81 + 0 * time])
    force = Rotation.from_rotvec([1, 2, 0.5]).apply(force) + np.random.default_rng(0).normal(0, 0.3, force.shape)
    found = [own.start // 1000 for own in reversals(force, np.abs(speed), 0.01)]
    assert found == [k for k, way in enumerate(ways) if way != ways[1]]


def test_noise_in_the_last_sample_of_the_fastest_move_hides_no_reversal():
    time = np.arange(2500) / 100
    speed = np.where(time < 10, -2, 7 * (time > 20)) * np.sin(np.pi * time / 10) ** 2
    force = np.column_stack([np.gradient(speed, time), 0 * time, 9.81 + 0 * time])
    logged = np.abs(speed) + 0.1 * (time == time[-1])
    assert [own.start // 1000 for own in reversals(force, logged, 0.01)] == [0]


def with_six_axes(log):
    zero = 0 * log["t_s"]
    return log | {"imu_az": zero + 9.81, "imu_gx": np.random.default_rng(0).normal(0, 0.005, len(zero))}


def changes(proposal):
    return {each.signal: (each.sign, each.unit) for each in proposal.corrections}


def test_speeds_that_agree_get_one_sign_and_one_unit():
    log = manoeuvring() | {name: -3.6 * manoeuvring()[name] for name in SPEEDS}
    assert changes(kinobs.inspect_log(log, "car_basic").proposal) == dict.fromkeys(SPEEDS, (-1, "km/h"))


def test_a_wheel_that_disagrees_is_reversed_alone():
    log = manoeuvring() | {"rl_speed": -manoeuvring()["rl_speed"]}
    assert changes(kinobs.inspect_log(log, "car_basic").proposal) == {"rl_speed": (-1, "")}


def test_an_upturned_imu_is_found_even_if_a_reversal_is_not(monkeypatch):
    monkeypatch.setattr(plausibility, "reversals", lambda *_: [])
    log = with_six_axes(manoeuvring()) | {name: np.abs(manoeuvring()[name]) for name in SPEEDS}
    log |= {name: -log[name] for name in ("imu_ay", "imu_az", "imu_gy", "imu_gz")}
    proposal = kinobs.inspect_log(log, "car_basic").proposal
    found = Rotation.from_euler("xyz", proposal.mountings["imu"], degrees=True).as_matrix()
    assert found == pytest.approx(np.diag([1, -1, -1]), abs=0.1) and not changes(proposal).keys() & set(SPEEDS)


def test_a_log_whose_parts_disagree_is_not_left_as_named_against_gravity():
    log = with_six_axes(manoeuvring())
    log |= {name: -log[name] for name in ("imu_az", "imu_gy")}
    log |= {name: log[name] * np.where(log["t_s"] < 4.2, 1, -1) for name in ("imu_ay", "imu_gz")}
    proposal = kinobs.inspect_log(log, "car_basic").proposal
    assert proposal.corrections and "Gravity shows that 'imu' is not upright" in proposal.text()


def test_gravity_that_points_the_wrong_way_is_noted_even_if_no_trial_gains():
    log = with_six_axes(manoeuvring())
    proposal = kinobs.inspect_log(log | {"imu_az": -log["imu_az"]}, "car_basic").proposal
    assert not proposal.corrections and "the z of 'imu' is not up" in proposal.text()


def test_mirrored_axes_are_said_to_be_so():
    log = with_six_axes(manoeuvring())
    device = Rotation.from_euler("z", 20, degrees=True).as_matrix() @ [[0, 1, 0], [1, 0, 0], [0, 0, 1]]
    for names in ([f"imu_{kind}{axis}" for axis in "xyz"] for kind in "ag"):
        log |= zip(names, device @ [log[name] for name in names], strict=True)
    proposal = kinobs.inspect_log(log, "car_basic").proposal
    found = -Rotation.from_euler("xyz", proposal.mountings["imu_a"], degrees=True).as_matrix()
    assert found == pytest.approx(device.T, abs=0.1) and "'imu_a' seems to be mirrored" in proposal.text()
