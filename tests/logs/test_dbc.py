"""DBC files and traces as other tools write them."""
# ruff: noqa: E501 (a trace reads best on one line)

import re
import struct
from importlib.util import find_spec
from pathlib import Path

import can
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kinobs
from kinobs import LogFiles
from kinobs.logs.formats.dbc import read_dbc
from kinobs.logs.formats.signals import Payloads
from kinobs_codegen.errors import KinobsError
from logfiles import channel


def signal(name, layout, rest='(1,0) [0|0] ""'):
    return f" SG_ {name} : {layout} {rest} X\n"


@pytest.fixture
def log(tmp_path):
    def log(dbc, trace):
        (tmp_path / "a.dbc").write_text(dbc, encoding="utf-8")
        text = trace if isinstance(trace, str) else "".join(f"({k}.0) can0 {each}\n" for k, each in enumerate(trace))
        (tmp_path / "a.txt").write_text(text)
        return LogFiles(tmp_path / "a.txt", tmp_path / "a.dbc")

    return log


def test_faults_that_real_dbc_files_have(log):
    dbc = (
        'CM_ "no semicolon"\nBO_ 4660 2017_5: 8 X\n'
        + signal("whole", "0|16@1+", '(1,0) [0|0] "°/s"')
        + signal("0_HALF", "7|4@0-")
        + signal("short", "32|32@1-")
        + 'VAL_ 4660 gone 0 "x";\nSIG_VALTYPE_ 9 gone : 1;\nSIG_VALTYPE_ 4660 short : 1;\nCM_ 145 "of nothing";\n'
        + 'BA_ "SystemSignalLongSymbol" SG_ 4660 short "a_long_name";\n'
    )
    files = log(dbc, ["00001234#B4000000" + struct.pack("<f", 2.5).hex()])
    assert_allclose(channel(files, "whole", "rad/s")[1], np.pi)
    assert [channel(files, name)[1, 0] for name in ("2017_5.0_HALF", "a_long_name")] == [-5, 2.5]


def test_a_code_for_no_measurement_is_no_sample_but_a_state_is(log):
    dbc = "BO_ 1 M: 3 X\n" + signal("speed", "0|16@1+", '(0.01,0) [0|0] "m/s"') + signal("state", "16|2@1+")
    dbc += 'VAL_ 1 speed 0 "Standstill" 65534 "Init" 65535 "SNA";\nVAL_ 1 state 0 "ok" 1 "error" 3 "SNA";'
    files = log(dbc, ["001#000000", "001#FFFF03", "001#FEFF01", "001#640000"])
    assert_array_equal(channel(files, "speed"), [[0, 3], [0, 1]])
    assert_array_equal(channel(files, "state")[1], [0, 3, 1, 0])


def test_plain_signals_are_on_every_page_and_pages_may_nest(log):
    dbc = "BO_ 1 M: 4 X\n" + signal("page M", "0|8@1+") + signal("plain", "8|8@1+") + signal("sub m1M", "16|8@1+")
    dbc += signal("deep m2", "24|8@1+") + "SG_MUL_VAL_ 1 sub page 1-1;\nSG_MUL_VAL_ 1 deep sub 2-3;\n"
    files = log(dbc, ["001#01050307", "001#09060208", "001#01070109"])
    assert_array_equal(channel(files, "plain")[1], [5, 6, 7])
    assert_array_equal(channel(files, "deep"), [[0], [7]])


def j1939(identifier):
    speed = signal("speed", "0|16@1+", '(0.5,0) [0|0] ""')
    return f'BO_ {identifier | 1 << 31} EEC1: 2 X\n{speed}BA_ "ProtocolType" "J1939";\n'


def test_j1939_sources_are_a_choice(log):
    frames = ["0CF00400#0200", "18F00401#0400", "18F00400#0600", "0CF00400#FFFF", "0CF00400#00FE", "0CF00500#0800"]
    files = log(j1939(0x0CF004FE), frames)
    with pytest.raises(KinobsError, match=r"could be EEC1_0x00\.speed or EEC1_0x01\.speed"):
        channel(files, "speed")
    assert_array_equal(channel(files, "EEC1_0x00.speed"), [[0, 2], [1, 3]])
    files = log(j1939(0x0CF00401), frames)
    assert [channel(files, name)[1].tolist() for name in ("speed", "EEC1_0x01.speed")] == [[2], [2]]
    assert [each.name for each in kinobs.inspect_log(files).contents.channels] == ["EEC1_0x00.speed", "EEC1.speed"]


def test_a_j1939_destination_is_no_part_of_the_parameter_group(log):
    files = log(j1939(0x0C00FEFE), ["0C000003#0200", "0C000F03#0400"])
    assert_array_equal(channel(files, "EEC1_0x03_to_0x0F.speed"), [[1], [2]])


TRACES = {
    "candump -ta": " (1.000000)  can0  2A0   [1]  05\n (1.2)  can0  2A0   [1]  remote request\n (1.5)  can0  2A0  [01]  06   '.'\n",
    "candump -tA -x": " (1970-01-01 00:00:01.0)  can0  RX - -  2A0   [1]  05\n (1970-01-01 00:00:01.5)  can0  TX - -  2A0   [1]  06\n",
    "ASC with names": "base hex\n1.0 1 EEC1 Rx d 1 05\n1.2 1 Other Rx d 1 09\n1.5 1 Alias Tx d 1 06  Length = 1 ID = 672\n",
    "ASC in decimal": "base dec\n1.0 1 672 Rx d 1 5\n1.2 1 672 TxRq d 1 9\n1.5 CANFD 1 Rx 672 EEC1 1 0 1 1 6 0 0\n",
    "TRC 1.0": ";###\n  1)  1000  02A0  1  05\n  2)  1200  FFFFFFFF  4  00 00 00 04\n  3)  1500  02A0  1  06\n",
    "TRC 1.1": ";$FILEVERSION=1.1\n 1) 1000.0 Rx 02A0 1 05\n 2) 1200.0 Rx 02A0 1 RTR\n 3) 1500.0 Tx 02A0 1 06\n",
    "TRC 1.3": ";$FILEVERSION=1.3\n;$STARTTIME=25569\n 1) 1000.0 1 Rx 02A0 - 1 05\n 2) 1500.0 1 Rx 02A0 - 1 06\n",
    "TRC 2.0": ";$FILEVERSION=2.0\n;$COLUMNS=N,O,T,I,d,l,D\n1 1000 DT 02A0 Rx 1 05\n2 1200 ST Rx 00 00\n3 1500 FD 02A0 Rx 1 06\n",
    "SavvyCAN": "Time Stamp,ID,Extended,Dir,Bus,LEN,D1,D2\n1000000,2A0,false,Rx,0,1,05,\n1500000,2A0,false,Rx,0,1,06,\n",
}  # fmt: skip
STEER = "BO_ 672 EEC1: 1 X\n" + signal("x", "0|8@1+")


@pytest.mark.parametrize("trace", TRACES.values(), ids=TRACES)
def test_traces(log, trace):
    assert_array_equal(channel(log(STEER, trace), "x"), [[1, 1.5], [5, 6]])
    with pytest.raises(KinobsError, match=r"frame \d: .*cut off"):
        channel(
            log(STEER, trace[: trace.rindex("6", 0, trace.rfind(" Length"))].removesuffix("0").rstrip(",") + " "), "x"
        )


def test_python_cans_trc_and_negative_times(log, tmp_path):
    with can.TRCWriter(tmp_path / "b.trc") as writer:
        for time in (1.7e9, 1.7e9 + 0.5):
            writer(can.Message(time, 672, is_extended_id=False, data=b"\5", channel=0))
    time, _ = channel(log(STEER, (tmp_path / "b.trc").read_text()), "x")
    assert_allclose(time, [1.7e9, 1.7e9 + 0.5], rtol=0, atol=1e-5)
    assert_array_equal(channel(log(STEER, "base hex\n -0.5 1 2A0 Rx d 1 05\n"), "x"), [[-0.5], [5]])


@pytest.mark.parametrize(
    ("trace", "message"),
    [
        ("  can0  2A0   [1]  05\n", "has no times"),
        ("".join(f" (000.0{each}0000)  can0  2A0   [1]  05\n" for each in "0111"), "from the frame before"),
        ("time,CAN ID,D1\n0,672,10\n", "not in a format of CAN frames that --dbc can decode"),
    ],
)
def test_frames_that_cannot_be_used_are_named(log, trace, message):
    with pytest.raises(KinobsError, match=message):
        channel(log(STEER, trace), "x")


def test_what_is_left_out_is_noted(log):
    assert "left out: Other." in kinobs.inspect_log(log(STEER, TRACES["ASC with names"])).contents.notes[0]
    assert "DBC is not used" in kinobs.inspect_log(log(STEER, "t,x\n0,1\n")).contents.notes[0]


def bit_by_bit(data, start, length, order, sign):
    bits, position = [], start
    for _ in range(length):
        bits.append(data[position // 8] >> position % 8 & 1)
        position += 1 if order == "1" else 15 if position % 8 == 0 else -1
    value = int("".join(map(str, bits[::-1] if order == "1" else bits)), 2)
    return value - 2**length if sign == "-" and value >= 2 ** (length - 1) else value


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("opendbc"), reason="needs the package opendbc")
def test_every_signal_of_opendbc_equals_its_bits():
    paths = sorted((Path(find_spec("opendbc").origin).parent / "dbc").glob("*.dbc"))
    random, compared, total = np.random.default_rng(0), 0, 0
    data = [random.bytes(72) for _ in range(8)] + [bytes([page]) * 72 for page in range(8)]
    for path in paths:
        blocks = re.split(r"(?m)^\s*BO_ (?=\d)", path.read_text(errors="replace"))[1:]
        blocks = [each for each in blocks if "VECTOR__INDEPENDENT" not in each.split("\n")[0]]
        for block, definition in zip(blocks, read_dbc(path), strict=True):
            written = re.findall(r"SG_ +(\w+) *(\w*) *: *(\d+)\|(\d+)@(.)(.) *\((.*?),(.*?)\)", block)
            signals = {each.layout.name.removeprefix("n__"): each for each in definition.signals}
            assert len(written) == len(definition.signals), (path, definition.name)
            for name, page, start, length, order, sign, factor, offset in written:
                found, total = signals[name].values(Payloads(data)), total + 1
                raw = np.array([bit_by_bit(each, int(start), int(length), order, sign) for each in data], float)
                present = ~np.isnan(found)
                assert present.all() or page or signals[name].texts or definition.is_j1939, (path, name)
                assert (found == raw * float(factor) + float(offset))[present].all(), (path, name)
                compared += present.any()
    print(f"{len(paths)} files, {compared:,} of {total:,} signals compared")
    assert len(paths) > 50 and compared > 0.99 * total
