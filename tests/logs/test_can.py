"""CAN frames, from traces and MDF files."""

import can
import numpy as np
import pandas as pd
import pytest
from asammdf import MDF
from numpy.testing import assert_allclose, assert_array_equal

import kinobs
from command_line import command
from kinobs import LogFiles
from kinobs.logs.formats import frames
from kinobs_codegen.errors import KinobsError
from logfiles import RAV4, channel, stepped
from support import shared_file

DBC = """VERSION ""
BO_ 256 RIG: 3 ECU
 SG_ gyro1 : 0|16@1- (0.5,0) [0|0] "°/s" ECU
BO_ 257 PAGES: 2 ECU
 SG_ page M : 0|8@1+ (1,0) [0|0] "" ECU
 SG_ first m0 : 8|8@1+ (1,0) [0|0] "" ECU
 SG_ second m1 : 8|8@1+ (1,0) [0|0] "" ECU
"""
COUNTS = np.arange(-200, 200)


@pytest.fixture
def dbc(tmp_path):
    (tmp_path / "rig.dbc").write_text(DBC, encoding="cp1252")
    return tmp_path / "rig.dbc"


@pytest.fixture
def candump(tmp_path, dbc):
    def write(*lines, bus=""):
        (tmp_path / "trace.log").write_text("\n".join(lines) + "\n")
        return LogFiles(tmp_path / "trace.log", f"{bus}={dbc}" if bus else dbc)

    return write


def write_trace(path):
    with can.Logger(path) as logger:
        for number, count in enumerate(COUNTS.tolist()):
            data, time = count.to_bytes(2, "little", signed=True) + b"\0", 1.7e9 + number / 100
            logger(can.Message(timestamp=time, arbitration_id=256, is_extended_id=False, data=data, channel=0))
            logger(can.Message(timestamp=time, arbitration_id=256, is_extended_id=True, data=b"\7", channel=0))
    return path


@pytest.mark.parametrize("suffix", [".log", ".asc", ".blf"])
def test_a_trace_is_decoded_into_si_units(tmp_path, dbc, suffix):
    time, values = channel(LogFiles(write_trace(tmp_path / f"a{suffix}"), dbc), "gyro1", "rad/s")
    assert_allclose(values, np.radians(COUNTS / 2))
    assert_allclose(time - time[0], np.arange(400) / 100, atol=1e-6)


@pytest.mark.parametrize("suffix", [".log", ".asc", ".blf"])
def test_a_trace_that_was_cut_off_leaves_nothing(tmp_path, capsys, dbc, suffix):
    path = write_trace(tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[:-60])
    result = command(capsys, "run", "four_bar", path, "--dbc", dbc, "--out", tmp_path / "out.csv")
    assert result.code == 2 and f"{path}: " in result.err and "cut off" in result.err
    assert set(tmp_path.iterdir()) == {path, dbc}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DBC.replace("256", "300"), "has no frame of RIG (0x12C)"),
        (DBC.replace("RIG: 3", "RIG: 8"), "frame 1: has 3 bytes, but RIG (0x100)"),
        (DBC.replace("gyro1", "speed"), "there is no column 'gyro1'"),
        (DBC[:32], "rig.dbc: defines no signals"),
        (DBC[:50], "rig.dbc: cannot be read as a DBC file; it may be cut off"),
        ("t,gyro1\n0,1\n", "rig.dbc: "),
    ],
    ids=["other identifiers", "other lengths", "other signals", "cut off", "cut in a signal", "no DBC at all"],
)
def test_a_wrong_dbc_leaves_nothing(tmp_path, capsys, dbc, text, message):
    dbc.write_text(text, encoding="cp1252")
    path = write_trace(tmp_path / "a.log")
    result = command(capsys, "run", "four_bar", path, "--dbc", dbc, "--out", tmp_path / "out.csv")
    assert result.code == 2 and message in result.err
    assert set(tmp_path.iterdir()) == {path, dbc}


@pytest.mark.parametrize("name", ["gnss_imu_finalized.mf4", "gnss_imu_unfinalized.mf4"])
def test_a_real_mdf_file_that_was_cut_off_gives_one_line_of_error(tmp_path, capsys, name):
    (tmp_path / name).write_bytes(shared_file(f"data/formats_mdf4/{name}").read_bytes()[:100_000])
    result = command(capsys, "log", tmp_path / name, "--json")
    assert result.out == "" and result.err.count("\n") == 1 and "cut off" in result.err


def test_run_asks_for_a_dbc_and_never_writes_over_it(tmp_path, capsys, dbc):
    path = write_trace(tmp_path / "a.log")
    assert "with --dbc" in command(capsys, "run", "four_bar", path, "--out", tmp_path / "out.csv").err
    assert "also uses that file" in command(capsys, "run", "four_bar", path, "--dbc", dbc, "--out", dbc).err


def test_a_multiplexed_signal_is_in_its_own_pages_only(candump):
    log = candump("(1.0) can0 101#0005", "(2.0) can0 101#0106", "(3.0) can0 101#0207", "(4.0) can0 101#0008")
    assert_array_equal(channel(log, "first"), [[1, 4], [5, 8]])


def test_an_identifier_on_two_buses_needs_a_choice(candump):
    lines = "(1.0) can0 101#0005", "(2.0) can1 101#0006"
    assert_array_equal(channel(candump(*lines, bus="can1"), "first"), [[2], [6]])
    with pytest.raises(KinobsError, match=r"frame 2: PAGES .* is on the buses can0 and can1"):
        channel(candump(*lines), "first")


def test_each_bus_may_have_its_own_file(tmp_path, dbc):
    (tmp_path / "a.log").write_text("(1.0) can0 101#0005\n(3.0) can0 101#0006\n")
    (tmp_path / "b.log").write_text("(1.0) can1 100#020000\n(3.0) can1 100#040000\n")
    log = LogFiles([tmp_path / "a.log", tmp_path / "b.log"], dbc)
    assert_allclose(stepped(log, 2, first="", gyro1="deg/s"), [[1, 5, 1], [3, 6, 2]])


@pytest.mark.parametrize("block_frames", [1, 2, 100])
def test_a_late_frame_is_put_in_its_place_but_a_jump_back_is_named(candump, monkeypatch, block_frames):
    monkeypatch.setattr(frames, "_BLOCK_FRAMES", block_frames)
    lines = "(1.00) can0 101#0001", "(1.52) can0 101#0003", "(1.50) can0 101#0002"
    assert_array_equal(channel(candump(*lines), "first"), [[1, 1.5, 1.52], [1, 2, 3]])
    with pytest.raises(KinobsError, match=r"frame 4: the time goes back, from 1\.52 s in frame 2 to 0\.5 s"):
        channel(candump(*lines, "(0.50) can0 101#0004"), "first")


@pytest.mark.parametrize("wheel", ["fl", "fr", "rl", "rr"])
def test_the_rav4s_wheel_speeds_equal_the_published_table(wheel):
    folder = shared_file(RAV4)
    log, table = (
        LogFiles(folder / "chassis_can.log", folder / "toyota_2017.dbc"),
        pd.read_csv(folder / "wheel_speeds.csv"),
    )
    time, speed = channel(log, f"wheel_speed_{wheel}", "m/s")
    assert_allclose(speed, table[f"{wheel}_mps"], rtol=0, atol=5e-7)  # the table has six decimals
    assert np.abs(np.rint(1e6 * (time - table.t_s))).max() <= 1  # each file rounded its times to microseconds


@pytest.mark.parametrize(
    ("name", "dbc", "message"),
    [
        ("gnss_imu_finalized.mf4", "canmod-gps.dbc", "gnss_imu"),
        ("gnss_imu_unfinalized.mf4", "gnss.dbc", "gnss_imu_0x19"),
    ],
)
def test_frames_in_real_mdf_files_decode_as_asammdf_decodes_them(name, dbc, message):
    path, dbc = shared_file(f"data/formats_mdf4/{name}"), shared_file(f"data/formats_mdf4/{dbc}")
    with MDF(path) as raw, raw.extract_bus_logging({"CAN": [(dbc, 0)]}) as decoded:
        expected = decoded.get("AngularRateZ")
    found = channel(LogFiles(path, dbc), f"{message}.AngularRateZ", "rad/s")
    assert_allclose(found, [expected.timestamps, np.radians(expected.samples)], atol=1e-12)
    assert len(kinobs.inspect_log(LogFiles(path, dbc)).contents.channels) == 39


@pytest.mark.parametrize(
    ("name", "data_frames"),
    [
        ("logfile.asc", 12),
        ("test_CanMessage.asc", 2),
        ("test_CanFdMessage64.asc", 2),
        ("test_CanMessage.blf", 2),
        ("test_CanFdMessage64.blf", 0),
    ],
)
def test_vectors_own_samples_open(name, data_frames):
    found = kinobs.inspect_log(shared_file(f"data/formats_can/{name}")).contents.frames
    assert sum(each.timing.count for each in found) == data_frames
