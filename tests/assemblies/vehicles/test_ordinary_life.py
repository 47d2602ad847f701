"""Vehicles that wait, cruise and lose sensors."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import kinobs
from car_trials import ROLLING, car_with, rav4_table
from faults import afresh, fault_trials, misleading, with_fault
from kinobs.host.recordings import read_recording
from kinobs.simulation import true_motion
from kinobs.support.samples import Samples
from sketches import rms
from support import shared_file

MINUTE = 60


def hold(observer, readings, inputs, minutes):
    """Steady readings with the declared noise, a minute at a time. Gives the last one's estimates."""
    noise = np.array([observer.parameters[f"{sensor.name}_noise"] for sensor in observer.interface.sensors])
    random, time = np.random.default_rng(0), np.arange(0, MINUTE, observer.interface.step)
    observer.reset()
    for _ in range(minutes):
        sensors = readings + noise * random.standard_normal((len(time), len(noise)))
        found = observer.replay(Samples(time, np.tile(inputs, (len(time), 1)), sensors, np.ones(sensors.shape, bool)))
    return found


def assert_nothing_drifted(observer, model, found):
    for name, parameter in kinobs.load(model).parameters.items():
        if parameter.estimate:
            start, std = (observer.parameters[f"{name}_initial{end}"] for end in ("", "_std"))
            assert abs(found[name][-1] - start) < std, name
    assert found.valid.all()


def sideslip_error(found, motion):
    return np.degrees(rms((found["sideslip"] - motion.values["sideslip"])[motion.values["speed"] > 5]))


def test_the_basic_car_drives_off_after_an_hour_as_well_as_at_once():
    observer, drive = kinobs.build("car_basic"), true_motion("car_basic")
    at_once = np.mean([sideslip_error(afresh(observer, drive.samples(seed)), drive) for seed in range(5)])
    errors = []
    for seed in range(5):
        assert_nothing_drifted(observer, "car_basic", hold(observer, np.zeros(8), [0.0], 60))
        errors.append(sideslip_error(observer.replay(drive.samples(seed)), drive))
    later = np.mean(errors)
    print(f"{at_once:.3f} deg at once, {later:.3f} deg after the wait")
    assert later < 1.5 * at_once


@pytest.mark.parametrize("hours", [1, pytest.param(8, marks=pytest.mark.slow)])
def test_the_basic_car_keeps_its_speed_on_a_long_straight(hours):
    observer = kinobs.build("car_basic")
    found = hold(observer, [0, 0, 0, 0, 25, 25, 25, 25], [0.0], 60 * hours)
    assert_nothing_drifted(observer, "car_basic", found)
    assert abs(found["speed"][-1] - 25) < 3 * found["speed_std"][-1]


@pytest.mark.parametrize(
    ("speed", "minutes"),
    [(0, 2), (25, 4), *(pytest.param(*each, marks=pytest.mark.slow) for each in [(0, 60), (25, 480)])],
)
def test_the_car_learns_nothing_from_waiting_or_cruising(speed, minutes):
    driver = {"manoeuvre": "step_steer", "speed": speed, "steer": 0, **ROLLING} if speed else None
    observer, motion = kinobs.build("car"), true_motion(car_with(driver=driver), duration=3)
    readings = [motion.ideal[sensor.name][-200:].mean() for sensor in observer.interface.sensors]
    found = hold(observer, readings, [column[-200:].mean() for column in motion.inputs.values()], minutes)
    assert_nothing_drifted(observer, "car", found)
    assert abs(found["speed"][-1] - motion.values["speed"][-1]) < 3 * found["speed_std"][-1]


@cache
def rav4():
    """The speed's truth is the camera's. For the sideslip and the yaw rate, the healthy run stands in."""
    observer = kinobs.build("car_basic")
    samples = read_recording(rav4_table(), observer.interface).samples
    pose, healthy = pd.read_csv(shared_file("data/car_comma2k19_rav4/ref_pose.csv")), observer.replay(samples)
    speed = np.interp(
        samples.time, pose.t_s, np.linalg.norm(pose[["ecef_vx_mps", "ecef_vy_mps", "ecef_vz_mps"]], axis=1)
    )
    return observer, samples, {"speed": speed, "sideslip": healthy["sideslip"], "yaw_rate": healthy["yaw_rate"]}


def summed_up(trials):
    table = pd.DataFrame(trials)
    print(table.groupby(["sensor", "kind"]).agg(["mean", "max"]).round(3).to_string())
    print(
        f"{table.misleading.mean():.2%} mislead; {np.mean(table.ratio <= 2):.1%} of {len(table)} are back within twice"
    )
    return table


@cache
def rav4_trials():
    return summed_up(fault_trials(*rav4(), "speed", (5, 50, 20), seed=11))


def test_the_rav4_is_valid_when_healthy_and_rides_out_any_one_sensor_s_fault():
    observer, samples, _ = rav4()
    assert afresh(observer, samples).valid[100:].mean(axis=0).min() > 0.98
    assert rav4_trials().misleading.mean() < 0.01


def test_the_rav4_s_error_comes_back_after_nearly_every_fault():
    assert np.mean(rav4_trials().ratio <= 2) > 0.98


@pytest.mark.parametrize("absent", [np.nan, None])
def test_without_its_steering_the_basic_car_s_sideslip_is_not_valid(absent, tmp_path):
    log = pd.DataFrame(kinobs.simulate("car_basic"))
    log.loc[log.t_s > 10, "steering"] = np.nan
    log.to_csv(tmp_path / "log.csv", index=False, na_rep="" if absent is None else "nan")
    found = kinobs.run("car_basic", tmp_path / "log.csv")
    assert found["steering_fault"][1030:].all() and not found["sideslip_valid"][1030:].any()
    assert not misleading(found, {"sideslip": log.ref_sideslip.to_numpy()}).any()


@cache
def slalom():
    motion = true_motion("motorcycle", duration=16)
    truth = {name: motion.values[name] for name in ("lean", "speed", "steer", "sideslip")}
    return kinobs.build("motorcycle"), motion.samples(3), truth


def test_a_wheel_speed_that_drops_out_does_not_throw_the_motorcycle():
    observer, samples, truth = slalom()
    found = afresh(observer, with_fault(observer, samples, "front_wheel_speed", "zero", slice(4000, 4020))[:7000])
    assert (
        np.abs(found["speed"] - truth["speed"][:7000])[3000:].max() < 0.3 and not misleading(found, truth)[4000:].any()
    )


@pytest.mark.parametrize("onsets", [2, pytest.param(20, marks=pytest.mark.slow)])
def test_the_motorcycle_rides_out_any_one_sensor_s_fault(onsets):
    table = summed_up(fault_trials(*slalom(), "speed", (3, 8, onsets), seed=11))
    assert table.misleading.mean() < 0.01
