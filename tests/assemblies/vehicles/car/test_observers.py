"""The example cars' observers: on simulated manoeuvres, on a car that is not our model, and past the limit."""

import numpy as np
import pytest

import kinobs
from car_trials import (
    ROLLING_RADIUS,
    SATURATING,
    TRIALS,
    WHEELS,
    car_with,
    imperfect_log,
    planar_log,
    planar_observer,
    replay,
    rms,
    scores,
    trial_motion,
)
from commonroad_car import MANOEUVRES, commonroad_motion
from kinobs import Status
from kinobs.simulation import true_motion

TROUBLE = Status.REJECTED_SAMPLE | Status.OUT_OF_RANGE | Status.DIVERGED | Status.CONVERGING


def mostly_slow(names, quick):
    return [name if name == quick else pytest.param(name, marks=pytest.mark.slow) for name in names]


@pytest.fixture(scope="module")
def observer():
    return kinobs.build("car")


def planar_sideslip_error(log):
    return sideslip_error(*replay(planar_observer(), planar_log(log)))


def sideslip_error(found, true):
    return np.degrees(rms((found["sideslip"] - true["sideslip"])[true["speed"] > 5]))


@pytest.mark.parametrize("name", mostly_slow(TRIALS, quick="wet J-turn"))
def test_it_follows_a_heavier_car_on_softer_tyres_and_a_rough_road(observer, name):
    log = imperfect_log(trial_motion(name), seed=10 + list(TRIALS).index(name))
    found = scores(*replay(observer, log))
    print(
        name, {key: round(float(value), 3) for key, value in found.items()}, f"planar {planar_sideslip_error(log):.3f}"
    )
    assert found["sideslip"] <= 0.2 and found["fz"] <= 7 and found["fy"] <= 7
    assert found["friction"] <= 0.1 or name not in SATURATING


@pytest.mark.parametrize("name", mostly_slow(MANOEUVRES, quick="sine steer"))
def test_it_follows_commonroad_s_car(observer, name):
    log = imperfect_log(commonroad_motion(name))
    error, peak = sideslip_error(*replay(observer, log)), np.degrees(np.abs(log["ref_sideslip"]).max())
    print(name, f"{error:.3f} deg of a peak of {peak:.2f}, planar {planar_sideslip_error(log):.3f}")
    assert error <= 0.2


@pytest.mark.slow
def test_on_commonroad_s_car_it_is_as_good_as_the_basic_car_over_all_manoeuvres(observer):
    errors = {}
    for name in MANOEUVRES:
        motion = commonroad_motion(name)
        logs = [imperfect_log(motion, seed) for seed in range(4000, 4020)]
        errors[name] = [(sideslip_error(*replay(observer, log)), planar_sideslip_error(log)) for log in logs]
        print(name, "mean", np.mean(errors[name], axis=0).round(3), "worst", np.max(errors[name], axis=0).round(3))
    for summary in (np.max, np.mean):
        own, basic = summary(list(errors.values()), axis=(0, 1))
        assert own <= basic


def lifts_a_wheel(true):
    return min(true[f"{wheel}_fz"].min() for wheel in WHEELS) == 0


def locks_its_wheels(true):
    return np.any((np.abs(true["fl_spin_rate"]) < 0.1) & (np.abs(true["rl_spin_rate"]) < 0.1) & (true["speed"] > 10))


def spins(true):
    return true["speed"].min() < 0 and np.ptp(true["yaw"]) > np.pi / 2


EXTREMES = {
    "wheel lift": (lifts_a_wheel, {"steering": "(120 deg) * (t > 1)"}, {"roughness": "D"}),
    "locked wheels": (locks_its_wheels, {"brake_pressure": "(200 bar) * (t > 1)"}, {}),
    "spin": (spins, {"steering": "(90 deg) * min(t, 1)", "drive_torque": "3500 * (t > 1) * (t < 2.2)"}, {}),
}


@pytest.mark.parametrize("name", mostly_slow(EXTREMES, quick="spin"))
def test_past_the_limit_it_stays_finite_and_honest(observer, name):
    """Honest: where it is far off, its status or its standard deviation says so."""
    happens, signals, road = EXTREMES[name]
    start = {"chassis_x_speed": 22} | {f"{wheel}_spin_rate": 22 / ROLLING_RADIUS for wheel in WHEELS}
    motion = true_motion(car_with(road=road, start=start, simulation={"signals": signals}), duration=5)
    found, true = replay(observer, motion.log(0))
    assert happens(true) and all(np.isfinite(column).all() for column in found.values())
    for key, margin in {"speed": 0.5, "sideslip": np.radians(1)}.items():
        error = np.abs(found[key] - true[key])
        is_silently_off = (error > margin + 4 * found[f"{key}_std"]) & (found["status"] & TROUBLE == 0)
        print(
            name,
            key,
            f"worst {error.max():.3g}, flagged {np.mean(found['status'] != 0):.0%}, silent {is_silently_off.sum()}",
        )
        assert not is_silently_off.any()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["car", "car_basic", "race_car", "race_car_planar", "saloon"])
def test_each_example_passes_verification(name):
    assert kinobs.verify(name).passed
