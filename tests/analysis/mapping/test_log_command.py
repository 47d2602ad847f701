"""`kinobs log`, with and without a model."""

import json

import numpy as np
import pandas as pd
import pytest

import kinobs
from command_line import command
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
