"""The cars at key-on, on roads whose crossfall changes, and at a steady speed."""

import numpy as np
import pytest

import kinobs
from car_draws import at_can_rates, drawn_log, drawn_motion, drive_scores, handbrake, without_signs
from car_trials import (
    ROLLING_RADIUS,
    WHEELS,
    car_with,
    example_table,
    imperfect_log,
    planar_log,
    planar_observer,
    replay,
)
from kinobs.assemblies.base import merged
from kinobs.simulation import true_motion


def basic_log(seconds, start=0, **signals):
    table = example_table("car_basic")
    table["simulation"] = {"signals": {"steering": "0", "slope": "0", "nose_rise": "0", "bank": "0"} | signals}
    return kinobs.simulate(kinobs.assemble(merged(table, {"start": {"chassis_x_speed": start}})), duration=seconds)


def assert_follows(observer, log, degrees=0.5):
    scores = drive_scores(*replay(observer, dict(log)))
    assert scores["misleading"] <= 0.02 and scores["valid"] >= 0.9 and scores["sideslip"] < degrees, scores


def test_the_basic_car_does_not_take_a_changing_crossfall_for_ice():
    bank = "0.04 * tanh(2 * sin(0.35 * t))"
    steering = "(40 deg) * tanh(2 * sin(0.4 * t) * sin(0.13 * t + 0.5))"
    rise = f"0.0135 * cos(0.27 * t) - yaw_rate * {bank}"
    signals = {"slope": "0.05 * sin(0.27 * t)", "nose_rise": rise, "thrust": "0.5 * (19 - chassis_x_speed)"}
    assert_follows(kinobs.build("car_basic"), basic_log(60, 19, bank=bank, steering=steering, **signals))


@pytest.mark.parametrize("reading", [dict, without_signs])
def test_the_basic_car_that_wakes_facing_downhill_drives_off_forward(reading):
    log = basic_log(10, slope="-0.15", thrust="-9.81 * 0.15 / hypot(1, 0.15) + 0.7 * (t > 2)")
    assert log["ref_speed"][-1] > 4
    assert_follows(kinobs.build("car_basic"), reading(dict(log)))


def test_the_basic_car_that_wakes_as_it_reverses_down_a_hill_finds_its_direction():
    log = without_signs(drawn_log(drawn_motion("unsigned", 5009), 5009))
    assert log["ref_slope"][0] > 0.09 and log["ref_speed"][-1] < -5
    assert_follows(planar_observer(), planar_log(log))


def test_wheels_that_grip_again_at_a_walking_pace_do_not_seem_to_reverse():
    driver = {"manoeuvre": "j_turn", "speed": 9, "rolling_start": True}
    braking = {"signals": {"brake_pressure": "(120 bar) * (t > 1.5) * (t < 3.05)"}}
    motion = true_motion(car_with(driver=driver, road={"friction": 0.5}, simulation=braking), duration=5)
    log = without_signs(drawn_log(motion, 0))
    assert 0.5 < log["ref_speed"][-1] < 1.5
    assert_follows(planar_observer(), planar_log(log))


def test_the_gear_tells_a_start_in_reverse_and_lets_the_car_roll_against_it():
    log = without_signs(dict(basic_log(12, -3, thrust="1.0 * (t > 2) * (t < 8)")))
    geared = {"inputs": {"gear": "1"}, "assemblies": {"car": {"gear": "gear"}}}
    observer = kinobs.build(kinobs.assemble(merged(example_table("car_basic"), geared)))
    assert log["ref_speed"][-1] > 2
    assert_follows(observer, log | {"gear": -np.ones(len(log["t_s"]))})


def test_a_loaded_car_does_not_start_with_its_wheels_in_the_air():
    load = {"bodies": {"load": {"mass": 600, "centre": [-1.5, 0, 0.6]}}}
    load["joints"] = {"load": {"type": "fixed", "bodies": ["chassis", "load"]}}
    motion = true_motion(car_with(simulation={"signals": {"brake_pressure": "20 bar"}}, **load), duration=4)
    log = {name: column[2500:] for name, column in imperfect_log(motion).items()}
    found, true = replay(kinobs.build("car"), log)
    assert true["rl_travel"][0] > 0.045 and found["rl_fz"][:100].min() > 0
    assert not (found["status"] & kinobs.Status.DIVERGED.value).any() and found["speed_valid"][-1]


@pytest.mark.parametrize("slope", [-0.15, 0.2])
def test_a_car_that_wakes_on_its_handbrake_finds_the_hill_and_drives_off(slope):
    drive = {"signals": {"drive_torque": f"{5000 * slope + 800} * clip((t - 3) / 0.5, 0, 1)"}}
    motion = true_motion(car_with(road={"slope": slope}, forces=handbrake("(t < 3.3)"), simulation=drive), duration=5)
    log = without_signs(drawn_log(motion, 0))
    assert log["ref_speed"][-1] > 2
    assert replay(kinobs.build("car"), log)[0]["slope"][2900] == pytest.approx(slope, abs=0.05)
    assert_follows(kinobs.build("car"), log, 0.25)


def test_an_imu_at_100_hz_carries_the_car_through_an_anti_lock_stop_on_snow():
    driver = {"manoeuvre": "j_turn", "speed": 14, "steer": 0.3, "at": 1, "rolling_start": True}
    braking = {"signals": {"brake_pressure": "(110 bar) * clip((t - 2) / 0.2, 0, 1)"}}
    model = car_with(driver=driver, road={"friction": 0.3}, car={"anti_lock": True}, simulation=braking)
    log = at_can_rates(drawn_log(true_motion(model, duration=9), 0))
    assert abs(log["ref_speed"][-1]) < 0.05
    scores = drive_scores(*replay(kinobs.build("car"), log))
    assert scores["speed"] < 0.4 and scores["sideslip"] < 2 and scores["misleading"] <= 0.02, scores


def test_wheel_speeds_that_read_zero_at_a_crawl_do_not_lose_a_queue():
    wanted = "max(1.5 * sin(0.7 * (t - 1)), 0) * (t > 1)"
    drive = f"({wanted} > 0) * clip(420 + 1500 * ({wanted} - chassis_x_speed), 0, 1500)"
    signals = {"drive_torque": drive, "brake_pressure": f"(20 bar) * ({wanted} <= 0)"}
    log = drawn_log(true_motion(car_with(road={"slope": 0.08}, simulation={"signals": signals}), duration=13), 0)
    log |= {f"{w}_speed": log[f"{w}_speed"] * (ROLLING_RADIUS * log[f"{w}_speed"] > 0.7) for w in WHEELS}
    for observer, own in [(kinobs.build("car"), log), (planar_observer(), planar_log(log))]:
        found, true = replay(observer, own)
        assert np.abs(found["speed"] - true["speed"]).max() < 0.7 < true["speed"].max()
        assert drive_scores(found, true)["misleading"] <= 0.02


@pytest.mark.parametrize("key", ["gear", "steering"])
def test_a_mistake_in_a_control_names_its_key(key):
    table = merged(example_table("car_basic"), {"assemblies": {"car": {key: "lever"}}})
    with pytest.raises(kinobs.KinobsError, match=rf"assemblies\.car\.{key}: unknown name 'lever'"):
        kinobs.generate(kinobs.assemble(table))


def test_a_rough_straight_does_not_seem_to_tell_the_rolling_radius():
    driver = {"manoeuvre": "step_steer", "speed": 30, "steer": 0, "rolling_start": True}
    found, _ = replay(
        kinobs.build("car"), true_motion(car_with(driver=driver, road={"roughness": "B"}), duration=8).log(0)
    )
    assert abs(found["radius_error"][-1]) < 1e-3 and found["radius_error_std"][-1] >= 0.012


def test_an_upright_accelerometer_that_reads_too_little_is_not_taken_for_a_tilt():
    log = true_motion(car_with(simulation={"signals": {"brake_pressure": "20 bar"}}), duration=12).log(0)
    found, true = replay(kinobs.build("car"), log | {"imu_az": log["imu_az"] - 0.3})
    assert found["imu_az_bias"][-1] == pytest.approx(-0.3, abs=0.1)
    for name in ("slope", "bank"):
        assert abs(found[name][-1] - true[name][-1]) < 3 * found[f"{name}_std"][-1] < 0.15
    assert found["imu_ax_bias"][-1] == found["imu_ay_bias"][-1] == 0
