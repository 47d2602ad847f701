"""Files that other programs wrote give the CSV's samples, and those that kinobs writes open in other programs."""

import subprocess
import sys
from math import nan

import numpy as np
import pandas as pd
import pytest
import scipy.io
from asammdf import MDF, Signal
from numpy.testing import assert_allclose, assert_array_equal

import kinobs
from command_line import command
from kinobs.logs.formats import mdf as mdf_format
from kinobs.logs.writing import table_writer
from kinobs_codegen.errors import KinobsError
from logfiles import channel, stepped

TIME, ANGLE, RATE = np.array([0, 0.5, 1]), np.array([0.25, 0.75, 0.001]), np.array([-1.5, nan, 3.5])
TABLE = np.column_stack([TIME, ANGLE, RATE])


def read(log):
    return stepped(log, 0.5, angle="rad", rate="rad/s")


def save_mdf(path, *groups):
    with MDF(version="4.10") as mdf:
        for name, signals in groups:
            mdf.append(signals, acq_name=name)
        mdf.save(path)
    return path


@pytest.mark.parametrize(
    "arrange",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("t").rename_axis(None),
        lambda frame: frame.assign(t=pd.to_timedelta(frame.t, "s")),
        lambda frame: frame.assign(t=pd.to_datetime(frame.t, unit="s", utc=True)),
        lambda frame: frame.assign(angle=np.degrees(frame.angle), note="x").rename(columns={"angle": "Angle [deg]"}),
        lambda frame: frame.set_axis([7, 3, 9]),
    ],
    ids=["plain", "time as index", "durations", "dates", "degrees and text", "row numbers as index"],
)
def test_parquet_from_pandas(tmp_path, arrange):
    arrange(pd.DataFrame({"t": TIME, "angle": ANGLE, "rate": RATE})).to_parquet(
        tmp_path / "a.parquet", row_group_size=2
    )
    assert_allclose(read(tmp_path / "a.parquet"), TABLE)


@pytest.mark.parametrize(
    "variables",
    [
        {"angle": ANGLE, "rate": RATE[:, None], "time": TIME, "gain": 3.0, "driver": "Ada"},
        {"run": {"t": TIME, "angle": ANGLE, "rate": RATE}},
        {"tout": TIME, "out": {"angle": ANGLE, "rate": RATE}},
        {"encoder": {"t": TIME, "angle": ANGLE}, "gyro": {"t": TIME[::2], "rate": RATE[::2]}},
    ],
    ids=["vectors", "a struct", "time beside a struct", "a struct for each rate"],
)
def test_matlab(tmp_path, variables):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    assert_array_equal(read(tmp_path / "a.mat"), TABLE)


def test_a_matlab_matrix_gives_its_columns_and_needs_a_named_time(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"t": TIME, "imu": TABLE[:, :2], "lone": [1.0, 2.0]})
    assert_array_equal(channel(tmp_path / "a.mat", "imu_2"), [TIME, ANGLE])
    with pytest.raises(KinobsError, match=r"a\.mat: 'lone' needs one vector of its length that is named t"):
        channel(tmp_path / "a.mat", "lone")


def test_mdf_groups_have_their_own_rates_units_conversions_and_invalid_samples(tmp_path, monkeypatch):
    monkeypatch.setattr(mdf_format, "BLOCK_ROWS", 2)
    counts = Signal(np.array([250, 750, 1], np.int16), TIME, "rad", "Angle", conversion={"a": 0.001, "b": 0})
    rate = Signal(
        np.degrees([-1.5, 9, 9, 3.5]), [0, 0.5, 0.6, 1], "°/s", "rate", invalidation_bits=np.array([0, 1, 1, 0], bool)
    )
    assert_allclose(read(save_mdf(tmp_path / "a.mf4", ("slow", [counts]), ("fast", [rate]))), TABLE)


def test_a_name_in_two_mdf_groups_needs_its_group(tmp_path):
    path = save_mdf(
        tmp_path / "a.mf4", *((name, [Signal(x, TIME, name="x")]) for name, x in (("a", TIME), ("b", ANGLE)))
    )
    assert_array_equal(channel(path, "b.x"), [TIME, ANGLE])
    with pytest.raises(KinobsError, match=r"'x' could be a\.x or b\.x"):
        channel(path, "x")


def read_mdf(path):
    with MDF(path) as mdf:
        assert mdf.get("angle").unit == "rad"
        return mdf.to_dataframe(time_from_zero=False).reset_index()


@pytest.mark.parametrize(("name", "load"), [("a.parquet", pd.read_parquet), ("a.mf4", read_mdf)])
def test_what_is_written_in_parts_opens_elsewhere(tmp_path, name, load):
    with table_writer(tmp_path / name, units={"angle": "rad"}) as write:
        for rows in (slice(2), slice(2, 3)):
            write({"t_s": TIME[rows] + 7, "status": np.uint32([1, 0, 256])[rows], "angle": np.float32(ANGLE[rows])})
    assert_array_equal(load(tmp_path / name), np.column_stack([TIME + 7, [1, 0, 256], np.float32(ANGLE)]))


@pytest.fixture(scope="module")
def simulated():
    return kinobs.simulate("four_bar", duration=2)


@pytest.mark.parametrize("suffix", [".parquet", ".mf4"])
def test_run_gives_the_same_bits_in_every_format(tmp_path, capsys, simulated, suffix):
    log = simulated | {"gyro1": np.where(np.arange(401) % 7, simulated["gyro1"], nan)}
    kinobs.write_log(tmp_path / f"log{suffix}", log)
    assert command(capsys, "run", "four_bar", tmp_path / f"log{suffix}", "--out", tmp_path / f"out{suffix}").code == 0
    assert_array_equal(channel(tmp_path / f"out{suffix}", "z1", "rad")[1], kinobs.run("four_bar", log)["z1"])


@pytest.mark.parametrize("suffix", [".parquet", ".mf4", ".mat", ".csv"])
@pytest.mark.parametrize("kept", [0.003, 0.5, 0.9])
def test_a_log_that_was_cut_off_is_named_and_leaves_nothing(tmp_path, capsys, simulated, suffix, kept):
    path = tmp_path / f"log{suffix}"
    (scipy.io.savemat if suffix == ".mat" else kinobs.write_log)(path, simulated)
    content = path.read_bytes()
    end = int(kept * len(content))
    path.write_bytes(content[: content.index(b"\n", end) + 9 if suffix == ".csv" else end])
    result = command(capsys, "run", "four_bar", path, "--out", tmp_path / "out.csv")
    assert result.code == 2 and result.err.startswith(f"error: {path}: ") and "cut off" in result.err
    assert list(tmp_path.iterdir()) == [path]


_ON_A_SMALL_DISK = """
import resource, signal, sys
import kinobs
from kinobs.cli import main
kinobs.build("four_bar")
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
main(sys.argv[1:])
"""


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".mf4"])
def test_a_full_disk_keeps_the_old_estimates(tmp_path, simulated, suffix):
    pytest.importorskip("resource")
    log, out = tmp_path / "log.csv", tmp_path / f"out{suffix}"
    kinobs.write_log(log, simulated)
    out.write_text("old")
    arguments = [sys.executable, "-c", _ON_A_SMALL_DISK, "run", "four_bar", log, "--out", out]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert result.stderr.splitlines()[-1] == f"error: {out}: cannot be written: File too large"
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert out.read_text() == "old" and sorted(tmp_path.iterdir()) == [log, out]


@pytest.mark.parametrize(("name", "module", "extra"), [("a.mf4", "asammdf", "mdf"), ("a.blf", "can", "can")])
def test_a_missing_extra_is_named(monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(KinobsError, match=rf'{name}: .* pip install ".\[{extra}\]"'):
        read(name)
