"""The fixed-interval smoother."""

import json

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

import kinobs
import oscillator as linear
from kinobs import Options, Status
from kinobs.cli import main
from kinobs.host import smoother
from sketches import assert_within, rms, sketch


def textbook(log):
    f, _, q = linear.matrices()
    kalman = KalmanFilter(dim_x=2, dim_z=2)
    kalman.x, kalman.P, kalman.F, kalman.Q = np.zeros(2), linear.INITIAL_STD**2 * np.eye(2), f, q
    kalman.H, kalman.R = np.eye(2), np.diag([linear.POSITION_NOISE, linear.SPEED_NOISE]) ** 2
    means, covariances = [], []
    for sample in zip(log["ruler"], log["tacho"], strict=True):
        kalman.update(np.array(sample))
        means.append(kalman.x.copy())
        covariances.append(kalman.P.copy())
        kalman.predict()
    return kalman.rts_smoother(np.array(means), np.array(covariances))[:2]


@pytest.mark.parametrize("name", ["ekf", "ukf", "ssukf", "cdkf"])
def test_on_a_linear_model_it_equals_filterpy_whatever_the_stretches(name, monkeypatch):
    monkeypatch.setattr(smoother, "STRETCH_BYTES", 50_000)
    log = linear.oscillator_log(501)
    means, covariances = textbook(log)
    found = kinobs.run(linear.oscillator(), log, Options(filter=name), smooth=True)
    gradient = np.array([linear.STIFFNESS, linear.DAMPING])
    assert_within(found.values, np.column_stack([means, means @ gradient]), 1e-9)
    variances = np.column_stack([np.einsum("kii->ki", covariances), covariances @ gradient @ gradient])
    assert_within(found.stds, np.sqrt(variances), 1e-9)


def test_the_continuous_filter_comes_within_a_third_of_a_deviation_of_filterpy():
    log = linear.oscillator_log(501)
    found = kinobs.run(linear.oscillator(), log, Options(filter="cekf"), smooth=True)
    assert rms((found.values[:, :2] - textbook(log)[0]) / found.stds[:, :2]) < 1 / 3


def test_out_of_sequence_measurements_count_where_they_were_taken():
    log = linear.oscillator_log(400)
    late = {"t_s": np.arange(403) * linear.STEP, "push": np.zeros(403)}
    late |= {"ruler": np.r_[np.zeros(3), log["ruler"]], "tacho": np.r_[log["tacho"], np.full(3, np.nan)]}
    found = kinobs.run(linear.oscillator(delay=3 * linear.STEP), late, smooth=True)
    assert_within(found.values[:400, :2], textbook(log)[0], 1e-9)


@pytest.mark.parametrize("name", ["ekf", "ssukf"])
def test_a_crank_that_turns_is_smoothed_through_its_turns(name):
    options = Options(filter=name, sensors=["encoder1"])
    log = kinobs.simulate("four_bar", options)
    assert np.abs(log["ref_z1"]).max() > 4
    filtered, smoothed = (kinobs.run("four_bar", log, options, smooth=smooth) for smooth in (False, True))
    error = smoothed["z1"] - log["ref_z1"]
    assert rms(error) < 0.6 * rms(filtered["z1"] - log["ref_z1"])
    assert np.all(np.abs(error) < 4 * smoothed["z1_std"])


def test_an_attitude_is_smoothed_where_it_is_restated():
    model = sketch("""
        gravity = [0, 0, -10]
        bodies.top = { mass = 1, centre = [0, 0, 0], inertia = [1, 1.2, 1.5] }
        joints.ball = { type = "spherical", bodies = ["ground", "top"], at = [0, 0, 0], names = ["a", "b", "c"] }
        sensors.px = { type = "position", body = "top", at = [1, 0, 0], axis = "x", noise = 0.05 }
        sensors.py = { type = "position", body = "top", at = [1, 0, 0], axis = "y", noise = 0.05 }
        sensors.pz = { type = "position", body = "top", at = [1, 0, 0], axis = "z", noise = 0.05 }
        sensors.qz = { type = "position", body = "top", at = [0, 1, 0], axis = "z", noise = 0.05 }
        outputs.tip = "position(top, [1, 0, 0]).y"
        observer = { initial = { c_rate = 3 }, process_noise = 0.05, integrator = "rk4" }
    """)
    time = np.arange(600) * 0.01  # a steady spin about z, through three turns
    exact = {"px": np.cos(3 * time), "py": np.sin(3 * time), "pz": 0 * time, "qz": 0 * time}
    random = np.random.default_rng(0)
    log = {"t_s": time} | {name: values + 0.05 * random.standard_normal(600) for name, values in exact.items()}
    filtered, smoothed = (kinobs.run(model, log, smooth=smooth) for smooth in (False, True))
    assert np.abs(np.diff(filtered["c"])).max() > 4
    assert rms(smoothed["tip"] - exact["py"]) < 0.6 * rms(filtered["tip"] - exact["py"])
    assert np.abs(smoothed["tip"] - exact["py"]).max() < 0.02


def test_nothing_is_carried_back_over_a_restart():
    log = linear.oscillator_log(600)
    log["ruler"][300:] += 1e4
    log["tacho"][300:] += 1e2  # or the ruler alone would be isolated
    found = kinobs.run(linear.oscillator(), log, smooth=True)
    restart = np.flatnonzero(found.status & Status.DIVERGED.value)[0]
    before = kinobs.run(linear.oscillator(), {name: log[name][: restart + 1] for name in log}, smooth=True)
    assert np.isfinite(found.values).all() and np.isfinite(found.stds).all()
    assert_within(found.values[:restart], before.values[:restart], 1e-9)


def test_a_first_sample_that_comes_late_sets_the_state_without_moving_the_past():
    log = kinobs.simulate("double_pendulum", duration=1)
    log["theta1_rad"][:5] = np.nan
    log["theta1_rad"] += 4 * np.pi
    filtered, smoothed = (kinobs.run("double_pendulum", log, smooth=smooth) for smooth in (False, True))
    assert_within(smoothed["theta1"][:5], filtered["theta1"][:5], 1e-5)


def test_the_command_smooths_and_scores(tmp_path, capsys):
    log, errors = tmp_path / "log.csv", []
    kinobs.write_log(log, kinobs.simulate("four_bar", Options(sensors=["encoder1"])))
    for more in ([], ["--smooth", "--report", str(tmp_path / "page.html")]):
        with pytest.raises(SystemExit, match="0"):
            main(["run", "four_bar", str(log), "--sensors=encoder1", "--out", str(tmp_path / "e.csv"), "--json", *more])
        errors.append(json.loads(capsys.readouterr().out)["errors"]["z1"]["rmse"])
    assert errors[1] < 0.6 * errors[0]
    assert "Smooth" in (tmp_path / "page.html").read_text(encoding="utf-8")
