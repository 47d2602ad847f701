"""A real car's CAN trace and IMU files, through `car_basic`."""

import json

import numpy as np
import pandas as pd
import pytest

import kinobs
from command_line import command
from logfiles import RAV4, channel
from support import shared_file

MAPPING = """
[vectors]
accel = { channels = ["a_fwd_mps2", "a_right_mps2", "a_down_mps2"], mounting = ["180 deg", 0, 0] }
gyro = { channels = ["w_fwd_radps", "w_right_radps", "w_down_radps"], mounting = ["180 deg", 0, 0] }

[channels]
angle = { column = "STEER_ANGLE_SENSOR.STEER_ANGLE", unit = "deg" }
STEER_FRACTION = "deg"

[signals]
steering = "angle + STEER_FRACTION"
imu_ax = "accel.x"
imu_ay = "accel.y"
imu_gy = "gyro.y"
imu_gz = "gyro.z"
fl_speed = { value = "WHEEL_SPEED_FL", valid = "WHEEL_SPEED_FL_FAULT == 0" }
fr_speed = { value = "WHEEL_SPEED_FR", valid = "WHEEL_SPEED_FR_FAULT == 0" }
rl_speed = { value = "WHEEL_SPEED_RL", valid = "WHEEL_SPEED_RL_FAULT == 0" }
rr_speed = { value = "WHEEL_SPEED_RR", valid = "WHEEL_SPEED_RR_FAULT == 0" }
"""


def test_one_command_gives_the_speed_that_the_cameras_track_does(tmp_path, capsys):
    folder, mapping, out = shared_file(RAV4), tmp_path / "rav4.toml", tmp_path / "out.parquet"
    mapping.write_text(MAPPING)
    files = [folder / name for name in ("chassis_can.log", "accel.csv", "gyro.csv")]
    options = "--dbc", folder / "toyota_2017.dbc", "--map", mapping, "--out", out, "--json"
    summary = json.loads(command(capsys, "run", "car_basic", *files, *options).out)
    estimates, pose = pd.read_parquet(out), pd.read_csv(folder / "ref_pose.csv")[100:]
    true_speed = np.linalg.norm(pose[["ecef_vx_mps", "ecef_vy_mps", "ecef_vz_mps"]], axis=1)
    error = np.sqrt(np.mean((np.interp(pose.t_s, estimates.t_s, estimates.speed) - true_speed) ** 2))
    print(error, true_speed.mean(), summary["flags"])
    # Wheel speeds are only as good as the rolling radius that the car assumes.
    assert error < 0.02 * true_speed.mean() and summary["steps"] == 6001 and "DIVERGED" not in summary["flags"]


@pytest.mark.slow
def test_the_proposal_finds_the_signals_and_the_two_that_point_backwards():
    folder = shared_file(RAV4)
    log = kinobs.LogFiles(folder / "chassis_can.log", folder / "toyota_2017.dbc")
    found = kinobs.inspect_log(log, "car_basic").to_dict()
    assert found["mapping"] == {
        "steering": "STEER_ANGLE_SENSOR.STEER_ANGLE",
        **{"imu_ax": "ACCEL_X", "imu_ay": "ACCEL_Y", "imu_gy": None, "imu_gz": "YAW_RATE"},
        **{f"{wheel}_speed": f"WHEEL_SPEED_{wheel.upper()}" for wheel in ("fl", "fr", "rl", "rr")},
    }
    assert [(each["signal"], each["sign"]) for each in found["corrections"]] == [("imu_ax", -1), ("imu_ay", -1)]
    assert found["mountings_deg"] == {"imu": (0, 0, 180)}
    (time, logged), speed = channel(log, "ACCEL_X"), channel(log, "SPEED.SPEED")
    gained = np.interp(time + 0.5, *speed) - np.interp(time - 0.5, *speed)
    assert np.corrcoef(logged, gained)[0, 1] < -0.8
