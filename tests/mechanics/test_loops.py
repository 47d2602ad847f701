"""Generated observers of closed loops: through singular poses and dead points, and against the reference."""

import numpy as np
import pytest

from kinobs import Options, Status, build, load
from kinobs.simulation import true_motion
from kinobs_codegen.model.sensors import Encoder
from random_models import random_planar_loops, random_spatial_loop
from sketches import assert_verified, rms


def test_the_double_four_bar_passes_every_flat_pose_on_its_branch():
    truth = true_motion("double_four_bar", duration=60)
    estimates = build("double_four_bar").replay(truth.samples())
    assert np.ptp(truth.values["angle"]) > 50 * np.pi
    assert not estimates.status[400:].any()
    for name in ("angle", "last_crank"):
        error = np.degrees(rms(estimates[name] - truth.values["angle"]))
        print(f"{name}: RMSE {error:.3f} deg")
        assert error < 0.5


def by_its_rocker():
    model = load("four_bar")
    observer = model.observer.but(coordinates=("rocker_pivot",), sensors=None, initial={}, process_noise={"*": 0.02})
    sensors = {"encoder": Encoder(joint="rocker_pivot", noise="1 deg")}
    return model.but(observer=observer, sensors=sensors)


def test_a_four_bar_described_by_its_rocker_follows_it_through_each_reversal():
    model = by_its_rocker()
    truth = true_motion(model, duration=60)
    estimates = build(model).replay(truth.samples())
    ratio = truth.values["rocker_pivot_rate"] * truth.values["z1_rate"]
    assert np.count_nonzero(np.diff(np.sign(ratio[1:]))) > 20
    error = np.degrees(rms(estimates["rocker_pivot"] - truth.values["rocker_pivot"]))
    print(f"RMSE {error:.3f} deg")
    assert error < 0.5
    assert np.degrees(rms(estimates["z1"] - truth.values["z1"])) < 2


@pytest.mark.parametrize("seed", range(4))
def test_random_planar_loops(seed):
    assert_verified(random_planar_loops(seed, loops=1 + seed % 3))


@pytest.mark.parametrize("seed", [1, 3, 6, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 2, 4, 5))])
def test_random_spatial_loops(seed):
    model = random_spatial_loop(seed)
    assert_verified(model, sensors=["b0_imu_gx", "b1_imu_gz", "b1_imu_ax", "b1_imu_gy"])


def test_an_estimated_length_is_never_baked_into_a_map():
    model = load("four_bar")
    points = model.points | {"C": model.points["C"].but(lengths=("coupler_length", 5.0))}
    length = model.parameters["g"].but(value="8 m", std="2 cm")
    model = model.but(points=points, parameters=model.parameters | {"coupler_length": length})
    assert assert_verified(model, estimate=["coupler_length"], precision="double").interface.map_error is None


def test_a_pose_out_of_reach_shows_in_the_status_and_stays_finite():
    model = load("five_bar")
    observer = build(model.but(points=model.points | {"C": (1.2, 0.9)}), Options(sensors=["encoder1", "encoder2"]))
    observer.reset({"z1": np.pi, "z2": 0.0})
    status, values, stds = observer.step([np.pi, 0.0])
    assert status & Status.NEAR_SINGULAR
    assert np.isfinite([values, stds]).all()


@pytest.mark.parametrize("name", ["cekf", "ssukf"])
def test_the_penalty_formulation_follows_the_same_motion(name):
    assert_verified("five_bar", filter=name, formulation="penalty")
    truth = true_motion("five_bar", Options(sensors=["encoder1", "encoder2"]))
    options = Options(filter=name, formulation="penalty", sensors=["encoder1", "encoder2"])
    estimates = build("five_bar", options).replay(truth.samples())
    assert np.degrees(rms((estimates["left_pin"] - truth.values["left_pin"])[400:])) < 0.7
