"""A log gives the clean file's samples, or an error that names the place."""

import csv
import math

import numpy as np
import pandas as pd
import pytest

from interfaces import interface
from kinobs.host.steps import open_steps
from kinobs.logs import text
from kinobs_codegen.errors import KinobsError
from support import shared_file

RIG = interface(step=0.5, sensors={"angle": "rad", "gyro_x": "rad/s"})
CLEAN = "t_s,angle,gyro_x\n0,0.25,-1.5\n0.5,0.75,2\n1,1e-3,3.5\n"
VALUES = [[0.25, -1.5], [0.75, 2], [0.001, 3.5]]
ROWS = CLEAN.partition("\n")[2]


def samples(log, rig=RIG):
    with open_steps(log, rig) as steps:
        chunks = [chunk.samples for chunk in steps]
    return [np.concatenate([getattr(chunk, name) for chunk in chunks]) for name in ("time", "sensors", "fresh")]


@pytest.fixture
def read(tmp_path):
    def read(content, rig=RIG):
        (tmp_path / "log.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return samples(tmp_path / "log.csv", rig)

    return read


def each_line(change, content=CLEAN):
    return "".join(change(line) + "\n" for line in content.splitlines())


SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned with spaces": "#" + each_line(lambda line: "  " + line.replace(",", "   ")),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_line(lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'),
    "excel separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Run 12, left rig\n\n" + CLEAN,
    "padded details": "Operator,Ann,\nRate,2,\nDate,2024-03-25,\n,,\n" + CLEAN,
    "details that look like data": "Export,,\n2024-03-25,,\n2,3,1\n" + CLEAN,
    "title not in utf-8": "Prüfstand\n".encode("cp1252") + CLEAN.encode(),
    "group names": "Clock,Arm,Hand\n" + CLEAN,
    "units row": "t_s,angle,gyro_x\n[s],rad,(rad/s)\n" + ROWS,
    "letter case and spaces": " T_S , ANGLE ,Gyro X\n" + ROWS.replace(",", " , "),
    "empty rows": CLEAN.replace("\n0.5", "\n\n  \n,,\n# a remark\n0.5") + ",,\n\n",
    "spare separators in the data": "t_s,angle,gyro_x\n" + each_line(lambda line: line + ",", ROWS),
    "spare separators in the header": "t_s,angle,gyro_x,\n" + ROWS,
    "a column of remarks": "t_s,angle,gyro_x,remark\n" + each_line(lambda line: line + ',"ok; 1, 2"', ROWS),
    "time last": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "row numbers first": ",t_s,angle,gyro_x\n0,0,0.25,-1.5\n1,0.5,0.75,2\n2,1,1e-3,3.5\n",
    "signs": CLEAN.replace("-1.5", "−1.5").replace(",2\n", ",+2\n"),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_give_the_same_samples(read, content):
    time, values, fresh = read(content)
    assert (time.tolist(), values.tolist(), fresh.all()) == ([0, 0.5, 1], VALUES, True)


@pytest.mark.parametrize(
    ("header", "column", "unit", "factor"),
    [
        ("t,x\ns,deg", "x", "rad", math.pi / 180),
        ("s,deg\nt,x", "x", "rad", math.pi / 180),
        ("t,x [°/s]", "x", "rad/s", math.pi / 180),
        ("t,X (RPM)", "x", "rad/s", math.pi / 30),
        ("t,x [g]", "x", "m/s^2", 9.80665),
        ("t,x [m/s2]", "x", "m/s^2", 1),
        ("t,x [Nm]", "x", "N m", 1),
        ("t,x [km/h]", "x", "", 1 / 3.6),
        ("t,wheel_deg", "wheel_deg", "rad", math.pi / 180),
        ("t,point_g", "point_g", "m", 1),
        ("t,x (front)", "x (front)", "m", 1),
    ],
)
def test_units_are_converted(read, header, column, unit, factor):
    _, values, _ = read(f"{header}\n0,2\n", interface(sensors={column: unit}))
    assert values[0, 0] == pytest.approx(2 * factor, rel=1e-14)


@pytest.mark.parametrize(
    ("label", "times", "start"),
    [
        ("time [ms]", ["2000", "2500"], 2),
        ("t_us", ["2000000", "2500000"], 2),
        ("time [hh:mm:ss]", ["01:02:03.25", "01:02:03.75"], 3723.25),
        ("time", ["2001-09-09 01:46:40", "2001-09-09 01:46:40.5"], 1e9),
        ("time", ["2001-09-09T03:46:40+02:00", "2001-09-09T01:46:40.5Z"], 1e9),
        ("time", ["13.02.2009 23:31:30,0", "13.02.2009 23:31:30,5"], 1234567890),
    ],
)
def test_clocks(read, label, times, start):
    time, values, _ = read(f"{label};angle;gyro_x\n{times[0]};1;2\n{times[1]};3;4\n")
    assert (time.tolist(), values.tolist()) == ([start, start + 0.5], [[1, 2], [3, 4]])


def test_the_model_may_name_the_time_column(read):
    rig = interface(step=0.5, sensors={"x": ""}, time_column="logger")
    assert read("t,x,logger\n0,1,7\n9,2,7.5\n", rig)[0].tolist() == [7, 7.5]


def test_an_empty_cell_is_no_sample_but_nan_is_one(read):
    _, values, fresh = read("t,angle,gyro_x\n0,,NaN\n0.5,-inf,n/a\n")
    assert fresh.tolist() == [[False, True], [True, False]]
    assert math.isnan(values[0, 1]) and values[1, 0] == -math.inf


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows of numbers"),
        ("t_s,angle,gyro_x\n", "has no rows of numbers"),
        (CLEAN.encode("utf-16"), "is not text in UTF-8"),
        (ROWS, "line 1: there is no line of column names"),
        (CLEAN.replace("gyro_x", "giro_x"), "no column 'gyro_x', which the model reads; did you mean 'giro_x'"),
        (CLEAN.replace("t_s", "angle"), "columns 1 and 2 are each named 'angle'"),
        ("angle,gyro_x\n1,2\n", "the first column should be the time"),
        (CLEAN.replace("0.25", "#DIV/0!"), "line 2: in column 'angle', '#DIV/0!' is not a number"),
        (CLEAN.replace("\n1,", "\n\n \n1 s,"), "line 6: in column 't_s', '1 s' is not a number"),
        (CLEAN.replace("\n0.5,", "\n,"), "line 3: the time is empty"),
        (CLEAN.replace("\n0.5,", "\nnan,"), "line 3: the time is empty or not finite"),
        (CLEAN.replace("\n1,", "\n0.4,"), "line 4: the time goes back, from 0.5 s in line 3 to 0.4 s"),
        (CLEAN + "1.5,0.", "line 5: has 2 cells, where other lines have 3; was it cut off"),
        (CLEAN + CLEAN, "line 5: in column 't_s', 't_s' is not a number"),
        ("t,angle,gyro_x\n0,0,1,5,2,5\n", "line 2: has 6 cells, where line 1 names 3 columns"),
        ("t;angle;gyro_x\n0,5;1.234;2,5\n", "line 2: in column 'angle', '1.234' is not a number with a decimal comma"),
        ('t,angle,gyro_x,remark\n0,1,2,"open\n1,1,2,x\n', "line 2: a quoted cell does not end"),
        ("t,angle,gyro_x\n01/02/2024 10:00:00,1,2\n", "line 2: .* is not a date and time in the form 2024-03-25"),
        ("t,angle,gyro_x\ns,counts,rad/s\n" + ROWS, "column 'angle': its unit 'counts' does not convert"),
        ("t,angle,gyro_x\ns,rad,Hz\n" + ROWS, "column 'gyro_x': its unit 'Hz' does not convert"),
        ("t,angle,gyro_x\ns,Grad,rad/s\n" + ROWS, "degrees to some and gons to others"),
        (("t,angle [°],gyro_x\n" + ROWS).encode("cp1252"), "save the file as UTF-8"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(KinobsError, match=rf"log\.csv: .*{message}"):
        read(content)


def test_lines_are_counted_across_blocks(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 500)
    lines = ["t,angle,gyro_x", *(" " if row % 7 == 3 else f"{row},1,2" for row in range(1000))]
    lines[900] = "899,1,oops"
    with pytest.raises(KinobsError, match="line 901: in column 'gyro_x', 'oops'"):
        read("\n".join(lines))


def test_a_real_recording_reads_as_the_csv_module_reads_it(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 50_000)
    path = shared_file("data/pendulum_double_multiarm/part3.csv")
    rows = list(csv.DictReader(path.read_text().splitlines()))
    time, values, fresh = samples(path, interface(step=0.001, sensors={"theta2_rad": "rad"}))
    assert time.tolist() == [float(row["t_s"]) for row in rows]
    assert values[:, 0].tolist() == [float(row["theta2_rad"]) for row in rows]
    assert fresh.all()


COLUMNS = {"t_s": [0, 0.5, 1], "angle": [0.25, 0.75, 0.001], "gyro_x": [-1.5, 2, 3.5]}
DATES = pd.date_range("1970-01-01", periods=3, freq="500ms")


@pytest.mark.parametrize(
    "log",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).set_index("t_s"),
        pd.DataFrame(COLUMNS).drop(columns="t_s").set_index(DATES),
        pd.DataFrame(COLUMNS).assign(t_s=DATES.tz_localize("UTC").tz_convert("Asia/Tokyo")),
        pd.DataFrame(COLUMNS).assign(t_s=DATES - DATES[0]),
    ],
    ids=["mapping", "frame", "time as index", "dates as index", "dates with a zone", "durations"],
)
def test_logs_from_python(log):
    time, values, _ = samples(log)
    assert (time.tolist(), values.tolist()) == ([0, 0.5, 1], VALUES)


def test_nan_from_python_is_no_sample():
    assert samples({**COLUMNS, "angle": [1, math.nan, math.inf]})[2][:, 0].tolist() == [True, False, True]


def test_columns_from_python_must_be_as_long_as_the_time():
    with pytest.raises(KinobsError, match="column 'angle' has the shape"):
        samples({**COLUMNS, "angle": [1, 2]})
