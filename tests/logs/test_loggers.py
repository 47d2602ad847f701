"""Files as loggers write them."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from asammdf import MDF, Signal
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_allclose, assert_array_equal

import kinobs
from command_line import command
from kinobs import LogFiles
from kinobs_codegen.errors import KinobsError
from logfiles import channel, stepped
from logwriters import write_bag, write_mat73, write_tdms, write_ulog

SAMPLES = Path(__file__).parent / "samples"
TIME, RATE = np.array([2, 2.5, 3]), np.array([0.25, -1.5, 3.5])


@pytest.mark.parametrize(
    ("file", "dbc", "name", "unit", "count", "start", "rate", "ends"),
    [
        ("busmaster.asc", "steer.dbc", "Angle", "deg", 5, 33300.01, 100, (1, 5)),
        ("savvycan.csv", "steer.dbc", "Angle", "deg", 8, 5, 100, (1.6, 2.3)),
        ("j1939.log", "j1939.dbc", "PumpSpeed", "rpm", 6, 100, 50, (1200, 1250)),
        ("controldesk.mat", "", "ARM_ANGLE", "deg", 11, 0, 100, (10, 20)),
        ("controldesk.mat", "", "SUPPLY", "V", 3, 0, 20, (24, 23.9)),
        ("shaker.lvm", "", "Push", "Newtons", 6, 0, 500, (5, 7.5)),
        ("racechrono.csv", "", "gps.speed", "m/s", 11, 1772532000, 25, (20, 21)),
        ("racechrono.csv", "", "calc.speed", "m/s", 11, 1772532000, 25, (20.05, 21.05)),
        ("rostopic.csv", "", "field.angular_velocity.z", "", 11, 1700000000.0004, 50, (0.1, 0.2)),
        ("run.vbo", "", "velocity", "km/h", 21, 51659, 10, (36, 46)),
        ("run.vbo", "", "sats", "", 21, 51659, 10, (11, 11)),
        ("xsens.txt", "", "Gyr_Z", "", 21, 7, 100, (0, 0.2)),
        ("year_first.csv", "", ".pose.pose.position.x", "", 6, 1773483630, 10, (0, 0.25)),
    ],
)
def test_a_loggers_file_is_listed_and_stepped(capsys, file, dbc, name, unit, count, start, rate, ends):
    result = command(capsys, "log", SAMPLES / file, *["--dbc", SAMPLES / dbc] * bool(dbc), "--json")
    [found] = [each for each in json.loads(result.out)["channels"] if each["name"] == name]
    assert (found["unit"], found["samples"], found["gaps"]) == (unit, count, 0)
    assert found["rate_hz"] == pytest.approx(rate, rel=1e-5)
    steps = stepped(LogFiles(SAMPLES / file, [SAMPLES / dbc] * bool(dbc)), 1 / rate, **{name: unit})
    assert_allclose(steps, np.c_[start + np.arange(count) / rate, np.linspace(*ends, count)], rtol=0, atol=1e-6)


def test_vbox_passes_midnight_and_gives_added_channels_their_units(tmp_path):
    (tmp_path / "a.vbo").write_text(
        "File created\n[header]\ntime\nvelocity mph\nsampleperiod\nYaw\nPedal\n\n[channel units]\ns\n°/s\n%\n\n"
        "[column names]\ntime velocity Tsample Yaw Pedal\n\n[data]\n235959.5 10 0.5 180 5\n000000.0 20 0.5 90 5\n",
        encoding="cp1252",
    )
    found = stepped(tmp_path / "a.vbo", 0.5, velocity="m/s", Yaw="rad/s")
    assert_allclose(found, [[86399.5, 4.4704, np.pi], [86400, 8.9408, np.pi / 2]])


@pytest.mark.parametrize(
    ("titles", "units", "labels", "expected"),
    [
        ("time|avisynctime|Engine|Yaw|Gear", "s|rpm|deg/s|", "avitime Engine Yaw Gear", ["s", "rpm", "deg/s", ""]),
        ("time|sampleperiod|Engine|Yaw", "rpm|deg/s|", "Tsample Engine Yaw", ["", "rpm", "deg/s"]),
        ("time|sampleperiod|Combo g|Yaw", "s|g|deg/s", "Tsample Combo Yaw", ["s", "g", "deg/s"]),
        ("time|velocity knots|yaw rate deg/s", "", "velocity latacc yaw", ["knots", "g", "unknown"]),
    ],
)
def test_vbox_gives_no_channel_the_unit_of_another(tmp_path, titles, units, labels, expected):
    text = f"[header]|{titles}||[channel units]|{units}||[column names]|time {labels}|[data]|100000.0"
    (tmp_path / "a.vbo").write_text(text.replace("|", "\n") + " 1" * len(expected) + "\n")
    assert [each.unit for each in kinobs.inspect_log(tmp_path / "a.vbo").contents.channels] == expected


def test_tdms_with_only_a_description_of_the_unit(tmp_path):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("rig", "x", RATE, {"wf_increment": 0.5, "NI_UnitDescription": "mm"})])
    assert_allclose(channel(tmp_path / "a.tdms", "x", "m")[1], RATE / 1000)


def test_an_extended_message_that_never_occurs_may_be_j1939(tmp_path):
    (tmp_path / "a.dbc").write_text(f'BO_ {0x98F00900} VDC2: 1 A\n SG_ x : 0|8@1+ (1,0) [0|0] "" A\n')
    (tmp_path / "a.log").write_text("(5.0) can0 0CF0093E#07\n")
    with pytest.raises(KinobsError, match="source address 0xFE"):
        stepped(LogFiles(tmp_path / "a.log", [tmp_path / "a.dbc"]), 1, x="")


def test_lvm_with_a_time_for_each_channel_and_segments_that_start_again(tmp_path):
    def segment(clock, rows):
        return (
            f"Channels\t2\nDate\t2026/03/03\t\t2026/03/03\nTime\t{clock}\t\t{clock}\nY_Unit_Label\tg\t\tVolts\n"
            f"***End_of_Header***\nX_Value\ta\tX_Value\tb\tComment\n{rows}\n\n"
        )

    head = "LabVIEW Measurement\nSeparator\tTab\nX_Columns\tMulti\n***End_of_Header***\n\n"
    parts = segment("10:00:00,5", "0\t1\t0\t5\tgo\n0.5\t2\t0.25\t6"), segment("10:00:02,5", "0\t3\t0\t7")
    (tmp_path / "a.txt").write_text(head + "".join(parts))
    assert_allclose(channel(tmp_path / "a.txt", "a", "m/s^2"), [[0, 0.5, 2], 9.80665 * np.array([1, 2, 3])])
    assert_array_equal(channel(tmp_path / "a.txt", "b", "V"), [[0, 0.25, 2], [5, 6, 7]])


NEW_FORMATS = {
    "a.ulg": (write_ulog, "sensor_gyro_1.xy[1]"),
    "a.tdms": (write_tdms, "rig.gyro"),
    "a.bag": (write_bag, "/joint_states.velocity.arm"),
    "sqlite": (write_bag, "velocity.arm"),
    "mcap": (write_bag, "joint_states.velocity.arm"),
}


@pytest.mark.parametrize("file", NEW_FORMATS)
def test_formats_of_robots_and_rigs(tmp_path, file):
    write, name = NEW_FORMATS[file]
    write(path := tmp_path / file, TIME, RATE)
    for each in {path, *path.glob("*.mcap"), *path.glob("*.db3")}:
        assert_allclose(stepped(each, 0.5, **{name: "rad/s"}), np.c_[TIME, RATE])
    assert {each.timing.count for each in kinobs.inspect_log(path).contents.channels} == {3}


@pytest.mark.parametrize("file", ["a.tdms", "a.bag", "mcap"])
def test_one_of_them_that_was_cut_off_is_named(tmp_path, file):
    write, name = NEW_FORMATS[file]
    write(path := tmp_path / file, TIME, RATE)
    path = next(path.glob("*.mcap"), path)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(KinobsError, match=rf"{path.name}: .*cut off"):
        channel(path, name)


def test_stamps_of_another_clock_give_way_to_the_bags_own(tmp_path):
    write_bag(tmp_path / "a.bag", TIME, RATE, latency=1000)
    assert_allclose(channel(tmp_path / "a.bag", "velocity.arm"), [TIME + 1000, RATE])


def test_tdms_with_a_channel_of_times_and_in_parts(tmp_path):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("g", "x", RATE), ChannelObject("g", "Time", TIME, {"unit_string": "ms"})])
    assert_allclose(channel(tmp_path / "a.tdms", "x"), [TIME / 1000, RATE])
    write_tdms(tmp_path / "b.tdms", TIME, RATE)
    write_tdms(tmp_path / "c.tdms", TIME, RATE, start="2026-03-03T10:01:00")
    assert_allclose(channel(LogFiles([tmp_path / "c.tdms", tmp_path / "b.tdms"]), "gyro")[0], [*TIME, *TIME + 60])


def as_scipy_wants(value):
    if isinstance(value, list):
        rows = [tuple(map(as_scipy_wants, each.values())) for each in value]
        return np.array(rows, [(key, object) for key in value[0]])
    return {key: as_scipy_wants(each) for key, each in value.items()} if isinstance(value, dict) else value


SIGNALS = [{"values": np.c_[TIME, RATE], "label": "gyro"}, {"values": TIME, "label": "other"}]
Y = [{"Name": "Out1", "Path": f"Root/{path}", "Unit": "deg/s", "Data": np.degrees(RATE), "XIndex": 1} for path in "ab"]


@pytest.mark.parametrize("is_hdf5", [False, True])
@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({"t": TIME, "imu": np.c_[TIME, RATE], "driver": "Ada"}, "imu_2"),
        ({"out": {"time": TIME, "signals": SIGNALS}}, "gyro_2"),
        ({"gyro": {"time": TIME, "signals": {"values": RATE, "dimensions": 1}}}, "gyro"),
        ({"out": {"time": TIME, "signals": {"values": RATE}}}, "out.signals.values"),
        ({"run": {"X": {"Data": TIME}, "Y": Y}}, "b.Out1"),
        ({"s": [{"t": t, "imu": {"z": z}} for t, z in zip(TIME, RATE, strict=True)]}, "z"),
        ({"s": [{"t": TIME[:2], "z": TIME[:2]}, {"t": TIME, "z": RATE}]}, "s_2.z"),
        ({"t": TIME, "s": [{"name": name, "unit": "deg/s", "data": np.degrees(RATE)} for name in ("p", "q")]}, "q"),
    ],
    ids=["matrix", "simulink", "no label", "by field", "controldesk", "samples", "runs", "channels"],
)
def test_matlab_layouts(tmp_path, variables, name, is_hdf5):
    path = tmp_path / "a.mat"
    write_mat73(path, variables) if is_hdf5 else scipy.io.savemat(path, as_scipy_wants(variables))
    assert_allclose(channel(path, name, "rad/s"), [TIME, RATE])


def save_mdf(path, *signals, version="4.10", change=lambda mdf: None):
    with MDF(version=version) as mdf:
        for signal in signals:
            mdf.append([signal], acq_name="task")
        change(mdf)
        return Path(mdf.save(path)).rename(path)


def test_mdf_parts_follow_each_other_by_their_start_times_unless_shifted(tmp_path):
    paths = [
        save_mdf(
            tmp_path / f"{start}.mf4",
            Signal(RATE, TIME, name="x"),
            change=lambda mdf, start=start: setattr(mdf.header, "abs_time", (1_700_000_000 + start) * 10**9),
        )
        for start in (60, 0)
    ]
    assert_array_equal(channel(paths[0], "x")[0], TIME)
    assert_array_equal(channel(LogFiles(paths), "x")[0], [*TIME, *TIME + 60])
    assert_array_equal(channel(LogFiles(paths, shifts={"60.mf4": 10}), "x")[0], [*TIME, *TIME + 10])


def test_an_mdf_channels_unit_overrides_its_conversions(tmp_path):
    def change(mdf):
        mdf.groups[0].channels[1].unit, mdf.groups[0].channels[1].conversion.unit = "deg", "rad"

    path = save_mdf(tmp_path / "a.mf4", Signal([45], [0], name="x", conversion={"a": 2, "b": 0}), change=change)
    assert_allclose(channel(path, "x", "rad")[1], np.pi / 2)


def test_an_mdf_channel_may_be_invalid_throughout(tmp_path):
    signal = Signal(RATE, TIME, name="x")
    path = save_mdf(tmp_path / "a.mf4", signal, change=lambda mdf: setattr(mdf.groups[0].channels[1], "flags", 1))
    assert channel(path, "x").size == 0


HALF = {"default_addr": {"a": 0.5, "b": 1}}


@pytest.mark.parametrize(
    ("version", "conversion", "values"),
    [
        ("4.10", {"val_0": 0, "text_0": "standing", "val_1": 65535, "text_1": "SNA", **HALF}, [1, 2]),
        ("4.10", {"lower_0": 65000, "upper_0": 65535, "text_0": "Not available", **HALF}, [1, 2]),
        ("4.10", {"val_0": 65535, "text_0": "SNA"}, [0, 2]),
        ("3.30", {"val_0": 65535, "text_0": "SNA"}, [0, 2]),
        ("3.30", {"lower_0": 65535, "upper_0": 65535, "text_0": "SNA"}, [0, 2]),
        ("4.10", {"val_0": 0, "text_0": "good", "val_1": 2, "text_1": "error"}, [0, 2, 65535]),
    ],
)
def test_mdf_codes_for_no_measurement_are_no_samples_but_states_are(tmp_path, version, conversion, values):
    signal = Signal(np.uint16([0, 2, 65535]), TIME, name="x", conversion=dict(conversion))
    assert channel(save_mdf(tmp_path / "a.mdf", signal, version=version), "x")[1].tolist() == values


def test_incas_dat_is_mdf_3(tmp_path):
    path = save_mdf(tmp_path / "a.dat", Signal(RATE * 30 / np.pi, TIME, "1/min", "nmot\\ETKC:1"), version="3.30")
    assert_allclose(channel(path, "nmot", "rad/s"), [TIME, RATE])


def test_two_mdf_groups_of_one_name_are_numbered(tmp_path):
    path = save_mdf(tmp_path / "a.mf4", Signal(TIME, TIME, name="x"), Signal(RATE, TIME, name="x"))
    assert [each.name for each in kinobs.inspect_log(path).contents.channels] == ["task_1.x", "task_2.x"]
    assert_array_equal(channel(path, "task_2.x"), [TIME, RATE])
