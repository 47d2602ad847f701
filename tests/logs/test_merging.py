"""Several files as one log."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import kinobs
from command_line import command
from kinobs import LogFiles
from kinobs.logs import merging, text
from kinobs_codegen.errors import KinobsError
from logfiles import stepped


@pytest.fixture
def write(tmp_path):
    def write(name, **columns):
        pd.DataFrame(columns).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


@pytest.mark.parametrize("block_rows", [2, 50, 10_000])
def test_files_with_their_own_rates_give_what_their_joined_table_gives(write, monkeypatch, block_rows):
    monkeypatch.setattr(merging, "BLOCK_ROWS", block_rows)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 500)
    random = np.random.default_rng(0)
    tables = [
        pd.DataFrame({"t": np.cumsum(random.integers(1, most, count)) / 1000, name: np.arange(count)})
        for name, most, count in (("a", 8, 900), ("b", 30, 250), ("c", 14, 500))
    ]
    log = LogFiles([write(f"{number}.csv", **table) for number, table in enumerate(tables)])
    joined = pd.concat(tables).sort_values("t", kind="stable").reset_index(drop=True)
    assert_array_equal(stepped(log, 0.01, a="", b="", c=""), stepped(joined, 0.01, a="", b="", c=""))


def test_files_with_the_same_channel_follow_one_another(write):
    log = LogFiles(
        [write("late.csv", t=[2, 3], x=[7, 8]), write("early.csv", t=[0, 1], x=[5, 6]), write("y.csv", t=[3], y=[9])]
    )
    assert_array_equal(stepped(log, 1, x="", y="")[:, 1], [5, 6, 7, 8])


def test_a_channel_twice_at_one_time_needs_its_files_name(write):
    log = LogFiles([write("accel.csv", t=[0, 1], x=[5, 6]), write("gyro.csv", t=[0, 1], x=[7, 8])])
    assert_array_equal(stepped(log, 1, **{"gyro.x": ""}), [[0, 7], [1, 8]])
    with pytest.raises(KinobsError, match=r"has 'x' at the same times as .*gyro\.csv.*'accel\.x'"):
        stepped(log, 1, x="")


def test_files_on_different_clocks_are_refused_until_shifted(write):
    paths = [write("a.csv", t=[0, 1], a=[5, 6]), write("b.csv", t=[1.7e9, 1.7e9 + 1], b=[7, 8])]
    with pytest.raises(KinobsError, match=r"b\.csv: begins at 1700000000 s, after .* --shift .*b\.csv=-1700000000"):
        stepped(LogFiles(paths), 1, a="", b="")
    assert_array_equal(stepped(LogFiles(paths, shifts={"b.csv": -1.7e9}), 1, a="", b=""), [[0, 5, 7], [1, 6, 8]])


def test_a_fault_is_named_with_its_own_file_and_line(write):
    first = write("a.csv", t=[0, 1, 2], a=[1, 2, 3])
    with pytest.raises(KinobsError, match=r"b\.csv: line 4: the time goes back, from 2 s in line 3"):
        stepped(LogFiles([first, write("b.csv", t=[0, 2, 1], b=[1, 2, 3])]), 1, a="", b="")
    with pytest.raises(KinobsError, match=r"b\.csv: line 3: the time jumps from 2 s in line 4 of .*a\.csv"):
        stepped(LogFiles([first, write("b.csv", t=[0, 1e9], b=[1, 2])]), 1, a="", b="")


def test_commands_take_several_files(write, tmp_path, capsys):
    log, options = kinobs.simulate("four_bar", duration=2), ["--sensors", "gyro1,encoder1", "--json"]
    gyro = write("gyro.csv", t=log["t_s"], gyro1=log["gyro1"])
    encoder = write("encoder.csv", t=log["t_s"][::4] + 8, encoder1=log["encoder1"][::4])
    options += ["--shift", "encoder.csv=-8"]
    ran = command(capsys, "run", "four_bar", gyro, encoder, "--out", tmp_path / "out.csv", *options)
    assert json.loads(ran.out)["steps"] == 401
    tuned = command(capsys, "tune", "four_bar", f"{gyro}+{encoder}", "--out", tmp_path / "tuned.toml", *options)
    assert json.loads(tuned.out)["values"]["encoder1_noise"] == pytest.approx(np.radians(1), rel=0.25)
    assert "also uses that file" in command(capsys, "run", "four_bar", gyro, encoder, "--out", encoder, *options).err
    assert "--shift: unknown file" in command(capsys, "log", gyro, "--shift", "other.csv=1").err
