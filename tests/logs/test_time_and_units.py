"""A time or a unit is converted when its meaning is certain, and otherwise the cause is named."""

import json
from math import pi

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kinobs
from command_line import command
from kinobs.logs.opening import open_log
from kinobs.logs.reading import read_channels
from kinobs.logs.source import Column
from kinobs.logs.units import scale
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mapping.description import parse_mapping
from logfiles import channel, stepped

SPELLINGS = {
    ("rad/s", pi / 30): "U/min|1/min|R/min|r/min|rev/min|min-1|min^-1|RPM|r.p.m.|Umdr/min|rot/min|upm|Unit_MinutInver",
    ("rad/s", pi / 180): "°/s|º/s|deg/S|Deg/Sec|deg/sec.|degrees/second|Degré/s|dps|Unit_DegreOfArcPerSecon",
    ("rad/s", pi / 180e3): "mdps",
    ("m/s", 1 / 3.6): "Km/h|Kph|KPH|km / h|km/hr|KM/H|kmh|kilometer/hour|Unit_KiloMeterPerHour",
    ("m/s^2", 1): "m/s2|m/s²|m/s**2|m/s/s|m.s-2|m/sec^2|M/S^2|Unit_MeterPerSeconSquar",
    ("m/s^2", 9.80665): "g|G|g0",
    ("Pa", 1e5): "Bar|BAR|bar",
    ("Pa", 1e3): "kPa|KPa|kpa|KiloPascal",
    ("N m", 1): "Nm|N.m|N-m|N·m|N m|Unit_NewtoMeter",
    ("N m", 1.3558179483): "lb-ft|ft.lbf",
    ("kg m^2", 1): "kgm2|kg*m^2",
    ("N m", 0.01): "cNm|Ncm",
    ("V", 1): "Volts|VOLT|V",
}


@pytest.mark.parametrize(("target", "factor"), SPELLINGS)
def test_spellings_of_units_with_and_without_a_unit_to_convert_to(target, factor):
    for unit in SPELLINGS[target, factor].split("|"):
        assert [scale(Column("x", unit), "x", each) for each in (target, "")] == pytest.approx([factor] * 2), unit


@pytest.mark.parametrize(
    ("unit", "target", "factor"), [("mg", "m/s^2", 9.80665e-3), ("g", "kg", 1e-3), ("1/min", "Hz", 1 / 60)]
)
def test_the_models_unit_decides_between_two_meanings(unit, target, factor):
    assert scale(Column("x", unit), "x", target) == pytest.approx(factor)


@pytest.mark.parametrize("unit", ["deg C", "Degrees C", "°C", "C", "F", "r/s", "U", "R", "nM", "mg", "kph/mph", "B"])
def test_an_uncertain_unit_is_named(unit):
    with pytest.raises(KinobsError, match=f"column 'x': .*'{unit}'"):
        scale(Column("x", unit), "x", "")


def test_a_unit_that_the_file_leaves_open_asks_for_a_mapping():
    with pytest.raises(KinobsError, match=r"column 'x': .*trust_log = false"):
        scale(Column("x", "unknown"), "x", "m")


def test_a_number_in_brackets_is_an_index():
    log = {"t": [0], "w[1]": [5], "w[2]": [6], "a[2] [deg]": [180], "slip [1]": [7]}
    assert [channel(log, name, "rad")[1, 0] for name in ("w2", "w[1]", "a[2]", "slip")] == [6, 5, pi, 7]


def test_a_unit_before_racechronos_source_or_with_brackets_of_its_own():
    log = {"t": [0], "Lateral (G) *calc": [2], "v (km/h)": [36], "v (mph) *obd": [100], "a (mm/(s^2))": [500]}
    for name in ("Lateral", "Lateral *calc", "Lateral (G) *calc"):
        assert channel(log, name, "m/s^2")[1, 0] == pytest.approx(2 * 9.80665)
    assert [channel(log, name, "m/s")[1, 0] for name in ("v", "v *obd")] == pytest.approx([10, 44.704])
    assert channel(log, "a", "m/s^2")[1, 0] == pytest.approx(0.5)


@pytest.fixture
def times(tmp_path):
    def times(content, mapping=""):
        (tmp_path / "a.csv").write_text(content)
        with open_log(tmp_path / "a.csv", ["x"]) as sources:
            blocks = read_channels(sources, parse_mapping(mapping).time.label(""), [("x", "")])
            return np.concatenate([block.values[0] for block in blocks])

    return times


@pytest.mark.parametrize(
    ("content", "mapping", "expected"),
    [
        ("timestamp,x\n4000,1\n8000,1\n", 'time = { unit = "us" }', [0.004, 0.008]),
        ("x,stamp\n1,4000\n1,8000\n", 'time = { column = "stamp", unit = "ns" }', [4e-6, 8e-6]),
        ("x,Uhr [ms]\n1,4\n1,8\n", 'time = "Uhr [ms]"', [0.004, 0.008]),
        ("t_s,x\n4,1\n8,1\n", 'time = { unit = "us" }', [4, 8]),
        ("TimeUS,x\n4000,1\n8000,1\n", 'time = { column = "Time", unit = "us" }', [0.004, 0.008]),
        ("x,Uhr [GPS]\n1,4\n1,8\n", 'time = "Uhr [GPS]"', [4, 8]),
        ("TimeUS,x\n4000,1\n8000,1\n", "", [0.004, 0.008]),
        ("stamp,x\n1700000000000000000,1\n1700000000500000000,1\n", "", [1.7e9, 1.7e9 + 0.5]),
        ("x,y\n1,2\n\n,2\n1,2\n", "time = { rate = 10 }", [0, 0.1, 0.2]),
        ("Packet number,x\n7,1\n9,1\n12,1\n", 'time = { rate = "0.1 kHz" }', [0, 0.01, 0.02]),
        ("Counter,x\n254,1\n255,1\n1,1\n", "time = { rate = 100 }", [2.54, 2.55, 2.57]),
        ("// Update Rate: 100.0Hz\nPacketCounter\tSampleTimeFine\tx\n65535\t\t1\n0\t\t1\n", "", [655.35, 655.36]),
        (
            "// MT Manager\nPacketCounter\tSampleTimeFine\tx\n7\t4294967246\t1\n8\t50\t1\n",
            "",
            [429496.7246, 429496.7346],
        ),
        ("times,x\n4,1\n8,1\n", 'time = { unit = "ms" }', [0.004, 0.008]),
        ("ElapsedTimeMs,x\n4,1\n8,1\n", "", [0.004, 0.008]),
        ("x,Time/ms\n1,4\n1,8\n", "", [0.004, 0.008]),
        ("Lap,Elapsed Time (ms),x\n1,4,1\n1,8,1\n", "", [0.004, 0.008]),
        ("Unnamed: 0,elapsed_s,x\n0,4,1\n1,8,1\n", "", [4, 8]),
        ("epoc (ms),timestamp (-0700),x\n4,1969-12-31T17.00.00.004,1\n", "", [0.004]),
        ("Sek,x\n0,1\n1,1\n2,1\n", 'time = "Sek"', [0, 1, 2]),
        ("Sek,x\n0,1\n1,1\n2,1\n", 'time = { unit = "s" }', [0, 1, 2]),
        ("micros,x\n4294967196,1\n100,1\n", "", [4294.967196, 4294.967396]),
        ("Sample_ID,x\n3,1\n5,1\n", "time = { rate = 10 }", [0.3, 0.5]),
        ("time,x\n1970/1/2 3:00:00,1\n1970/01/02/03:00:00.5,1\n", "", [97200, 97200.5]),
    ],
)
def test_times(times, content, mapping, expected):
    assert_allclose(times(content, mapping), expected, rtol=1e-15)


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ("", "'Packet number' is a counter, not a time; state the rate"),
        ('time = { unit = "m" }', "time.unit: .*not a unit of time"),
        ("time = { rate = 0 }", "time.rate: .*positive"),
        ('time = { unit = "s", rate = 1 }', "has a 'unit' and a 'rate'"),
    ],
)
def test_faults_of_the_time(times, mapping, message):
    with pytest.raises(KinobsError, match=message):
        times("Packet number,x\n1,1\n2,1\n", mapping)


@pytest.mark.parametrize(
    ("label", "values", "message"),
    [
        ("", (0, 1, 2), "holds a count"),
        ("Tick", (7, 8, 9), "holds a count"),
        ("header.stamp.sec", (1700000000,) * 3, "holds a count"),
        ("Sample [-]", (0, 2, 4), "is a counter"),
        ("SampleTimeFine", (100, 200, 300), "10 kHz .* 1 MHz"),
    ],
)
def test_a_count_is_not_taken_for_seconds(times, label, values, message):
    with pytest.raises(KinobsError, match=message):
        times(f"{label},x\n" + "".join(f"{each},1\n" for each in values))


def test_a_restart_is_not_a_wrap_of_the_microseconds(tmp_path):
    (tmp_path / "a.csv").write_text("micros,x\n4200000000,1\n100,1\n")
    with pytest.raises(KinobsError, match="goes back"):
        stepped(tmp_path / "a.csv", 1, x="")


def test_a_mappings_time_reaches_log_and_run(tmp_path, capsys):
    log, mapping = kinobs.simulate("four_bar", duration=0.2), tmp_path / "map.toml"
    kinobs.write_log(tmp_path / "a.csv", {"timestamp": np.rint(1e6 * log["t_s"])} | dict(list(log.items())[1:]))
    mapping.write_text('time = { unit = "us" }')
    assert "taken as seconds" in command(capsys, "log", tmp_path / "a.csv", "--json").out
    listed = json.loads(command(capsys, "log", tmp_path / "a.csv", "--map", mapping, "--json").out)
    assert listed["channels"][0]["end_s"] == pytest.approx(0.2) and not listed["notes"]
    found = kinobs.run("four_bar", tmp_path / "a.csv", kinobs.Options(mapping=kinobs.read_mapping(mapping)))
    assert (found["z1"] == kinobs.run("four_bar", log)["z1"]).all()


@pytest.mark.parametrize(
    ("label", "time"), [("t_s", [0, 1, 2, 3]), ("time", [0, 0.01, 0.02, 900]), ("time", ["10:00:00", "10:00:01"])]
)
def test_a_slow_log_or_a_gap_casts_no_doubt_on_the_time(tmp_path, label, time):
    pd.DataFrame({label: time, "x": 1}).to_csv(tmp_path / "a.csv", index=False)
    assert kinobs.inspect_log(tmp_path / "a.csv").contents.notes == []


def test_a_range_index_in_parquet_is_the_time(tmp_path):
    frame = pd.DataFrame({"y": [1, 2, 3], "x": [4, 5, 6]}, pd.RangeIndex(100, 130, 10, name="time_ms"))
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=2)
    assert_allclose(channel(tmp_path / "a.parquet", "x"), [[0.1, 0.11, 0.12], [4, 5, 6]])


def test_a_name_like_a_formula_stays_text_and_reads_back(tmp_path):
    kinobs.write_log(tmp_path / "a.csv", {"t": [0], "=cmd": [1], "-x": [2]})
    assert (tmp_path / "a.csv").read_text().startswith("t,'=cmd,'-x\n")
    assert channel(tmp_path / "a.csv", "=cmd")[1] == 1
