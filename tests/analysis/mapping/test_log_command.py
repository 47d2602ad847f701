"""`kinobs log`, with and without a model."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import kinobs
from car_trials import planar_with
from command_line import command
from kinobs.loading.settings import read_mapping
from kinobs.logs import memory
from logfiles import RAV4
from support import shared_file

SENSORS = ["--sensors", "gyro1,encoder1,accel_radial"]


@pytest.mark.parametrize("block_rows", [37, 10_000])
def test_rates_gaps_and_clipping(monkeypatch, block_rows):
    monkeypatch.setattr(memory, "BLOCK_ROWS", block_rows)
    time = np.delete(np.arange(3000) / 200, np.r_[500:520, 1000:1100])
    wave = np.sin(3 * time) + np.random.default_rng(0).normal(0, 0.05, len(time))
    slow = np.where(np.arange(len(time)) % 10, np.nan, wave)
    log = {"t": time, "clipped [g]": np.minimum(wave, 0.9), "coarse": wave.round(1), "flag": wave > 0, "slow": slow}
    found = {each["name"]: each for each in kinobs.inspect_log(log).to_dict()["channels"]}
    first = found["clipped [g]"]
    assert (first["unit"], first["samples"], first["gaps"], first["rate_hz"]) == ("g", 2880, 2, pytest.approx(200))
    assert (first["longest_interval_s"], first["longest_interval_at_s"]) == pytest.approx((0.505, 4.995))
    assert first["clipped"] == [{"at": 0.9, "samples": np.sum(wave >= 0.9)}] and first["least"] == wave.min()
    assert [found[name]["clipped"] for name in ("coarse", "flag", "slow")] == [[], [], []]
    assert found["slow"]["rate_hz"] == pytest.approx(20, rel=0.01)


def test_text_columns_and_faulty_times_are_noted_with_their_line(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("t,<b>x</b>,gear\n0,1,N\n1,2,D\n1,3,D\n0.5,4,D\n")
    result = command(capsys, "log", tmp_path / "a.csv", "--report", tmp_path / "a.html")
    for note in ("goes back in 1 of its rows, first in line 5", "repeats in 1 of its rows, first in line 4", "'gear'"):
        assert note in result.out
    assert "&lt;b&gt;x" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_a_trace_without_its_dbc_shows_its_frames_and_with_another_is_refused(capsys):
    trace = shared_file(f"{RAV4}/chassis_can.log")
    frames = json.loads(command(capsys, "log", trace, "--json").out)["frames"]
    assert [each["id"] for each in frames] == [0x24, 0x25, 0xAA, 0xB4] and round(frames[2]["rate_hz"]) == 83
    assert sum(each["samples"] for each in frames) == 17_409
    assert (
        "none of its frames is in the DBC"
        in command(capsys, "log", trace, "--dbc", shared_file("data/formats_mdf4/gnss.dbc")).err
    )


@pytest.fixture(scope="module")
def motion():
    return kinobs.simulate("four_bar", duration=4)


def test_a_sound_log_needs_no_correction(motion):
    found = kinobs.inspect_log(motion, "four_bar", kinobs.Options(sensors=SENSORS[1].split(","))).to_dict()
    assert found["corrections"] == [] and all(name == column for name, column in found["mapping"].items())


def test_the_proposed_mapping_mends_names_signs_and_units(motion, tmp_path, capsys):
    columns = {"time": motion["t_s"], "Gyroscope_1 [rad/s]": np.degrees(motion["gyro1"]), "Oil": motion["t_s"]}
    columns |= {"EncoderRaw1": motion["encoder1"], "acc_radial": -motion["accel_radial"] / 9.80665}
    log, mapping, out = (tmp_path / name for name in ("log.csv", "map.toml", "out.csv"))
    pd.DataFrame(columns).to_csv(log, index=False)
    shown = command(capsys, "log", log, "--model", "four_bar", *SENSORS, "--out", mapping).out
    assert (
        "'gyro1' seems to be in deg/s" in shown
        and "'accel_radial' seems to have the wrong sign and to be in g" in shown
    )
    command(capsys, "run", "four_bar", log, *SENSORS, "--map", mapping, "--out", out)
    clean = kinobs.run("four_bar", motion, kinobs.Options(sensors=SENSORS[1].split(",")))
    np.testing.assert_allclose(pd.read_csv(out).z1, clean["z1"], atol=1e-5)
    assert "seems" not in command(capsys, "log", log, "--model", "four_bar", *SENSORS, "--map", mapping).out
    assert "exists already" in command(capsys, "log", log, "--model", "four_bar", "--out", mapping).err


def test_a_channel_is_named_by_its_file_only_where_another_has_it_at_the_same_time(tmp_path):
    for name, text in {"a": "t,x,y\n0,1,1\n1,1,1", "b": "t,x\n2,1\n3,1", "c": "t,y\n0,1\n3,1"}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    found = kinobs.inspect_log(kinobs.LogFiles(sorted(tmp_path.iterdir())))
    assert [each.name for each in found.contents.channels] == ["x", "a.y", "x", "c.y"]


def test_the_truth_is_never_proposed(motion):
    log = {"t": motion["t_s"], "ref_gyro1": motion["gyro1"]}
    assert kinobs.inspect_log(log, "four_bar").to_dict()["mapping"] == {"gyro1": None}


@pytest.fixture(scope="module")
def top():
    """A heavy top on a ball joint, with an IMU off its axis."""
    imu = {"type": "imu", "body": "top", "at": [0.1, 0.05, -0.3], "accelerometer_noise": 0.05, "gyro_noise": 0.005}
    return kinobs.Model(
        name="top",
        gravity=(0, 0, -9.81),
        bodies={"top": {"mass": 1, "centre": [0, 0, -0.3], "inertia": [0.02, 0.03, 0.04]}},
        joints={"ball": {"type": "spherical", "bodies": ["ground", "top"], "at": [0, 0, 0]}},
        sensors={"imu": imu},
        outputs={"nod": {"value": "local(top, angular_velocity(top)).x"}},
        start={"ball_rx": 0.4, "ball_ry_rate": 1.5, "ball_rz_rate": 1},
        observer={"step": 0.01, "process_noise": 0.05},
    )


@pytest.mark.parametrize("angles", [(0, 90, 180), (180, 0, 90)])
def test_the_proposal_finds_an_imu_s_mounting(top, angles, tmp_path):
    motion = kinobs.simulate(top, duration=5)
    log, mounting = {"t_s": motion["t_s"]}, Rotation.from_euler("xyz", angles, degrees=True)
    for kind in "ag":
        names = [f"imu_{kind}{axis}" for axis in "xyz"]
        log |= zip(names, mounting.inv().apply(np.column_stack([motion[name] for name in names])).T, strict=True)
    proposal = kinobs.inspect_log(log, top).proposal
    error = Rotation.from_euler("xyz", proposal.mountings["imu"], degrees=True) * mounting.inv()
    assert np.degrees(error.magnitude()) < 2 and not proposal.untold
    (tmp_path / "map.toml").write_text(proposal.text(), encoding="utf-8")
    found = kinobs.run(top, log, kinobs.Options(mapping=read_mapping(tmp_path / "map.toml")))
    assert np.abs(found["nod"] - motion["ref_nod"])[100:].max() < 0.1


def test_a_proposal_runs_without_a_sensor_and_says_what_a_straight_drive_cannot_tell(tmp_path):
    straight = planar_with(driver={"manoeuvre": "start_stop", "at": 5, "speed": 12}, road={})
    log = {name: column for name, column in kinobs.simulate(straight, duration=7).items() if name != "imu_gy"}
    proposal = kinobs.inspect_log(log, "car_basic").proposal
    assert {"steering", "imu_ay", "imu_gz"} <= set(proposal.untold) and "imu_ax" not in proposal.untold
    (tmp_path / "map.toml").write_text(proposal.text(), encoding="utf-8")
    with pytest.warns(UserWarning, match="no sample of 'imu_gy'"):
        found = kinobs.run("car_basic", log, kinobs.Options(mapping=read_mapping(tmp_path / "map.toml")))
    assert not proposal.corrections and np.abs(found["speed"] - log["ref_speed"])[100:].max() < 0.5
