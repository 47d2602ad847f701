"""An IMU that is mounted at any angles, in simulated and real logs."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import kinobs
from kinobs.analysis.mapping.orientation import VAGUE, Orientation, on_vehicle
from kinobs.loading.settings import read_mapping
from logfiles import RAV4
from support import shared_file

TIME = np.arange(6000) / 100
TRIADS = [[f"imu_{kind}{axis}" for axis in "xyz"] for kind in "ag"]


def turn(seed):
    return Rotation.from_quat(np.random.default_rng(seed).normal(size=4))


def degrees_between(angles, rotation):
    return np.degrees((Rotation.from_euler("xyz", angles, degrees=True) * rotation.inv()).magnitude())


def turned(log, mounting):
    log = dict(log)
    for names in TRIADS:
        log |= zip(names, mounting.inv().apply(np.column_stack([log[name] for name in names])).T, strict=True)
    return log


def run_as_proposed(model, log, proposal, folder):
    (folder / "map.toml").write_text(proposal.text(), encoding="utf-8")
    return kinobs.run(model, log, kinobs.Options(mapping=read_mapping(folder / "map.toml")))


def drive(surge, yaw_rate, leans=False):
    """The specific force, the rates and the speed of a point that neither slips nor pitches."""
    speed, rate, zero = 10 + surge * np.sin(0.4 * TIME), 0.4 * surge * np.cos(0.4 * TIME), 0 * TIME
    lean = Rotation.from_rotvec(np.outer(np.arctan(speed * yaw_rate / 9.81) * leans, [1, 0, 0]))
    force = lean.apply(np.column_stack([rate, speed * yaw_rate, zero + 9.81]))
    noise = np.random.default_rng(0).normal(0, 0.5, force.shape)
    return force + noise, lean.apply(np.column_stack([zero, zero, zero + yaw_rate])), speed


WINDING = 0.1 + 0.2 * np.sin(0.7 * TIME)


@pytest.mark.parametrize(
    "motion",
    [(3, WINDING), (3, 0), (0, WINDING), (3, WINDING, True)],
    ids=["car", "straight", "steady speed", "motorcycle"],
)
def test_the_closed_form_finds_any_orientation(motion):
    force, rates, speed = drive(*motion)
    for mounting in map(turn, range(10)):
        found = on_vehicle(mounting.inv().apply(force), mounting.inv().apply(rates), speed, 0.01, False)
        error = (Rotation.from_matrix(found.rotation) * mounting.inv()).magnitude()
        assert np.degrees(error) < 2 and found.accelerometer_sign == 1 and found.std < VAGUE


def test_a_phone_s_reversed_accelerometers_are_preferred_to_its_lying_face_down():
    (force, rates, speed), holder = drive(3, WINDING), Rotation.from_euler("xyz", [20, -40, 30], degrees=True)
    found = on_vehicle(-holder.inv().apply(force), holder.inv().apply(rates), speed, 0.01, True)
    assert found.accelerometer_sign == -1 and found.rotation == pytest.approx(holder.as_matrix(), abs=0.03)


def test_a_steady_straight_shows_the_tilt_alone():
    force, rates, speed = drive(0, 0)
    found = on_vehicle(turn(0).inv().apply(force), rates, speed, 0.01, False)
    assert found.std > VAGUE and found.rotation @ turn(0).inv().apply([0, 0, 1]) == pytest.approx([0, 0, 1], abs=0.01)


@pytest.mark.parametrize(
    ("angles", "applied"),
    [((0, 8, 9), (0, 8, 0)), ((180, 8, 99), (180, 8, 90)), ((1, 8, 14), (1, 8, 14)), ((1, 2, 30), (0, 0, 30))],
)
def test_an_angle_within_its_uncertainty_of_a_right_angle_is_not_applied(angles, applied):
    rotation = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    found = Orientation(rotation, np.radians(6)).squared(np.radians(3))
    assert degrees_between(applied, Rotation.from_matrix(found.rotation)) < 1e-6


def test_an_encoder_tells_how_a_pendulum_s_imu_is_turned(tmp_path):
    imu = {"type": "imu", "body": "bob", "at": [0.1, -0.5], "accelerometer_noise": 0.05, "gyro_noise": 0.005}
    model = kinobs.Model(
        gravity=(0, -9.81),
        bodies={"bob": {"mass": 1, "centre": [0, -1]}},
        joints={"angle": {"type": "revolute", "bodies": ["ground", "bob"], "at": [0, 0]}},
        sensors={"imu": imu, "encoder": {"type": "encoder", "joint": "angle", "noise": 0.002}},
        start={"angle": 1},
        observer={"step": 0.01, "process_noise": 0.05},
    )
    motion = kinobs.simulate(model, duration=5)
    assert not kinobs.inspect_log(motion, model).proposal.mountings
    proposal = kinobs.inspect_log(log := turned(motion, turn(1)), model).proposal
    assert degrees_between(proposal.mountings["imu"], turn(1)) < 0.5
    found = run_as_proposed(model, log, proposal, tmp_path)
    assert np.abs(found["angle_rate"] - motion["ref_angle_rate"])[100:].max() < 0.02


@cache
def rav4():
    """With the IMU's channels as its files have them: forward, right and down."""
    files = {
        name: pd.read_csv(shared_file(f"{RAV4}/{name}.csv")) for name in ("accel", "gyro", "wheel_speeds", "steering")
    }
    names = [*TRIADS, ["fl_speed", "fr_speed", "rl_speed", "rr_speed"], ["steering"]]
    log = {"t_s": (time := np.arange(files["accel"].t_s.min() + 0.1, files["accel"].t_s.max() - 0.1, 0.01))}
    for table, own in zip(files.values(), names, strict=True):
        log |= {name: np.interp(time, table.t_s, table.iloc[:, k]) for k, name in enumerate(own, 1)}
    return log | {"steering": np.radians(log["steering"])}


def camera_askew():
    """It holds the IMU. Its published track shows the direction of travel in its own axes."""
    pose = pd.read_csv(shared_file(f"{RAV4}/ref_pose.csv"))
    attitudes = Rotation.from_quat(np.array(pose[["qx", "qy", "qz", "qw"]]))
    travel = attitudes.inv().apply(np.array(pose[["ecef_vx_mps", "ecef_vy_mps", "ecef_vz_mps"]])).mean(axis=0)
    return Rotation.align_vectors([1, 0, 0], travel)[0]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_a_turned_copy_of_a_car_s_log(seed, tmp_path):
    mounting = Rotation.from_euler("x", 180, degrees=True) * camera_askew() * turn(seed)
    proposal = kinobs.inspect_log(log := turned(rav4(), turn(seed)), "car_basic").proposal
    print(error := degrees_between(proposal.mountings["imu"], mounting), *proposal.notes(), proposal.corrections)
    found = run_as_proposed("car_basic", log, proposal, tmp_path)
    assert error < 2 and not proposal.corrections and not np.any(found.status & kinobs.Status.DIVERGED)
    assert np.degrees(np.sqrt(np.mean(found["sideslip"] ** 2))) < 0.5  # it drives straight


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The time repeats")
def test_a_phone_on_a_motorcycle():
    """The log's notes infer that x points left and z up, and that the accelerometers read the opposite, in g."""
    proposal = kinobs.inspect_log(shared_file("data/motorcycle_phone_balzer/ride.csv"), "motorcycle").proposal
    print(proposal.text())
    assert degrees_between(proposal.mountings["imu"], Rotation.from_euler("z", 90, degrees=True)) < 10
    assert {"imu_ay", "imu_gx", "imu_gz"} <= set(proposal.untold)  # a ride and its mirror image read alike
