"""Variants of the example car, and the manoeuvres on which its observers are scored."""

from functools import cache

import numpy as np
import pandas as pd

import kinobs
from kinobs.assemblies.base import merged
from kinobs.loading.modelfile import read_tables
from kinobs.simulation import true_motion
from kinobs.support.samples import Samples
from support import shared_file

WHEELS = ("fl", "fr", "rl", "rr")
UNLIKE_THE_OBSERVER = {"mass": 1650, "inertia_factor": 1.1, "carcass": 0.8}
SOFTER = {"driving": {"slope": [80e3, 152e3]}, "lateral": {"slope": [64e3, 121.6e3]}}
"""A fifth less slope with the peaks where they were, which the observer's one factor cannot match exactly."""
ACCELEROMETER_BIAS, GYRO_BIAS = 0.1, np.radians(0.1)
INPUT_NOISE = {"steering": np.radians(0.2), "drive_torque": 10.0, "brake_pressure": 0.2e5}
ROLLING_RADIUS = 0.341
BROCHURE = {"mass": 1500, "wheelbase": 2.475, "front_share": 0.5, "front_drive": 0, "height": 0.43, "track": 1.52}
BROCHURE |= {"steering_ratio": 14.5, "roll_gradient": 0.0027}

ROLLING = {"rolling_start": True, "at": 1.5}
TRIALS = {
    "start and stop": (11, {"manoeuvre": "start_stop", "acceleration": 3.5, "deceleration": 6, "at": 6.5}, {}, 1),
    "lane change from rest": (11, {"manoeuvre": "lane_change", "acceleration": 4, "at": 5.5, "length": 35}, {}, 1),
    "step steer": (7, {"manoeuvre": "step_steer", "speed": 25, "steer": "25 deg", **ROLLING}, {}, 1),
    "sine steer": (8, {"manoeuvre": "sine_steer", "speed": 22, "steer": "45 deg", **ROLLING}, {}, 1),
    "J-turn": (7, {"manoeuvre": "j_turn", "speed": 22, "steer": "150 deg", **ROLLING}, {}, 1),
    "wet J-turn": (7, {"manoeuvre": "j_turn", "speed": 18, "steer": "120 deg", **ROLLING}, {}, 0.55),
    "banked lane change": (9, {"manoeuvre": "lane_change", "speed": 25, "length": 50, **ROLLING}, {"bank": 0.08}, 1),
    "Hockenheim": (40, {"manoeuvre": "lap", "speed": 30, "lateral_acceleration": 7}, {"path": "Hockenheim.csv"}, 1),
}
"""Seconds, the driver, the road and its friction."""
SATURATING = ("J-turn", "wet J-turn")


def example_table(name="car"):
    return dict(read_tables(name))


def car_with(*, driver=None, road=None, car=None, tyre=None, **sections):
    """The example on another road, by default smooth, and with another driver or none."""
    table = example_table()
    table["assemblies"]["road"] = {"type": "road", **(road or {})}
    del table["assemblies"]["driver"]
    changes = {"car": car or {}, "tyre": tyre or {}} | ({"driver": {"type": "driver", **driver}} if driver else {})
    return kinobs.assemble(merged(table, {"assemblies": changes}, sections), "car.toml")


def planar_with(*, driver, road, **sections):
    """`car_basic` with a road and a driver in place of its signals."""
    table = example_table("car_basic")
    table["simulation"] = {}
    own = {"car": {"road": "road"}, "road": {"type": "road", **road}, "driver": {"type": "driver", **driver}}
    return kinobs.assemble(merged(table, {"assemblies": own}, sections), "car_basic.toml")


def trial_motion(name):
    duration, driver, road, friction = TRIALS[name]
    if "path" in road:
        road = {"path": str(shared_file(f"data/roads_tracks/{road['path']}"))}
    truth = {"parameters": UNLIKE_THE_OBSERVER | {"friction": friction}}
    road = {"roughness": "B", "seed": list(TRIALS).index(name), **road}
    return true_motion(car_with(driver=driver, road=road, tyre=SOFTER, simulation=truth), duration=duration)


def planar_log(log):
    """For `car_basic`, which samples at 100 Hz: each sample is the mean of ten, and wheel speeds are in m/s."""
    wheels = [f"{wheel}_speed" for wheel in WHEELS]
    names = ["imu_ax", "imu_ay", "imu_gy", "imu_gz", *wheels]
    means = {name: np.convolve(np.pad(log[name], (5, 4), "edge"), np.ones(10) / 10, "valid") for name in names}
    return log | means | {name: ROLLING_RADIUS * means[name] for name in wheels}


@cache
def planar_observer():
    """`car_basic`, told the brochure of the example car."""
    return kinobs.build("car_basic", kinobs.Options(values=BROCHURE))


def imperfect_log(truth, seed=0):
    """The declared noise, a bias of fixed size and random sign on each channel of the IMU, and noise on the inputs."""
    random, log = np.random.default_rng(seed), truth.log(seed)
    for name in (name for name in truth.ideal if name.startswith("imu_")):
        bias = random.choice([-1, 1]) * (GYRO_BIAS if name.startswith("imu_g") else ACCELEROMETER_BIAS)
        log[name] = log[name] - log.get(f"ref_{name}_bias", 0) + bias
    for name, noise in INPUT_NOISE.items():
        log[name] = log[name] + noise * random.standard_normal(len(truth.time))
    return log


def replay(observer, log):
    """Takes every n-th row for an observer whose step is longer than the log's."""
    interface = observer.interface
    stride = round(interface.step / (log["t_s"][1] - log["t_s"][0]))
    inputs, sensors = (
        np.column_stack([log[signal.column or signal.name][::stride] for signal in signals])
        for signals in (interface.inputs, interface.sensors)
    )
    observer.reset()
    estimates = observer.replay(Samples(log["t_s"][::stride], inputs, sensors, np.isfinite(sensors)))
    return estimates.columns(), {name[4:]: column[::stride] for name, column in log.items() if name.startswith("ref_")}


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def scores(found, true):
    """Sideslip in degrees; the worst wheel's forces in per cent of the static load; friction over the last 2 s."""
    static = UNLIKE_THE_OBSERVER["mass"] * 9.81 / 4
    errors = {name: found[name] - true[name] for name in found.keys() & true.keys()}
    forces = {axis: max(rms(errors[f"{wheel}_{axis}"]) for wheel in WHEELS) / static * 100 for axis in ("fz", "fy")}
    friction = np.abs(errors["friction"][found["t_s"] > found["t_s"][-1] - 2]).max()
    return {"sideslip": np.degrees(rms(errors["sideslip"][true["speed"] > 5])), **forces, "friction": float(friction)}


def rav4_table():
    """Each signal at its own times. The device's axes are forward, right and down."""
    folder = shared_file("data/car_comma2k19_rav4")
    accel, gyro, steering, wheels = (
        pd.read_csv(folder / f"{name}.csv", index_col="t_s") for name in ("accel", "gyro", "steering", "wheel_speeds")
    )
    signals = {"imu_ax": accel.a_fwd_mps2, "imu_ay": -accel.a_right_mps2, "imu_gz": -gyro.w_down_radps}
    signals |= {"imu_gy": -gyro.w_right_radps, "steering": np.radians(steering.handwheel_deg)}
    signals |= {f"{wheel}_speed": wheels[f"{wheel}_mps"] for wheel in WHEELS}
    return pd.DataFrame({name: each.groupby(level=0).last() for name, each in signals.items()}).reset_index()
