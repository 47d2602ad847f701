"""Time and memory to read one channel of each format, at two sizes. Run with -m slow -rP."""

import subprocess
import sys

import numpy as np
import pytest

from logwriters import write_bag, write_mat73, write_tdms, write_ulog

_READ = """
import re, sys, time
from pathlib import Path
from kinobs.logs.fileset import LogFiles
from kinobs.logs.opening import open_log
from kinobs.logs.reading import read_channels
path, name, *dbc = sys.argv[1:]
start = time.process_time()
with open_log(LogFiles(path, dbc), [name]) as sources:
    count = sum(block.present[1].sum() for block in read_channels(sources, "", [(name, "")]))
print(count, time.process_time() - start, re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""
DBC = 'BO_ 672 M: 2 X\n SG_ x : 0|16@1+ (1,0) [0|0] "" X\nBO_ 2566857214 P: 2 X\n SG_ y : 0|16@1+ (1,0) [0|0] "" X\n'
LVM = "LabVIEW Measurement\nX_Columns\tOne\nX_Value\tx\tComment\n"


def lines(head, line):
    return lambda path, time, _: path.write_text(head + "".join(map(line, time.tolist())))


FORMATS = {
    "a.mat": (lambda path, time, rate: write_mat73(path, {"t": time, "x": rate}), "x", 200_000),
    "a.tdms": (write_tdms, "gyro", 200_000),
    "a.ulg": (write_ulog, "sensor_gyro.xy[1]", 50_000),
    "a.bag": (write_bag, "velocity.arm", 10_000),
    "sqlite": (write_bag, "velocity.arm", 10_000),
    "mcap": (write_bag, "velocity.arm", 10_000),
    "a.vbo": (lines("[column names]\ntime x\n[data]\n", lambda t: f"{t / 10:09.4f} 1.5\n"), "x", 50_000),
    "a.lvm": (lines(LVM, lambda t: f"{t:.3f}\t1.5\n"), "x", 50_000),
    "a.trc": (lines(";$FILEVERSION=1.1\n", lambda t: f"1) {1e3 * t:.1f} Rx 02A0 2 05 00\n"), "x", 50_000),
    "savvycan.csv": (lines("Time Stamp,ID,Extended,LEN,D1,D2\n", lambda t: f"{1e6 * t:.0f},2A0,,2,5,0\n"), "x", 50_000),
    "j1939.log": (lines("", lambda t: f" ({t:.6f})  can0  18FF2127  [2]  05 00\n"), "y", 50_000),
}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("file", FORMATS)
def test_every_sample_of_a_long_file_is_read(tmp_path, file):
    write, name, small = FORMATS[file]
    (tmp_path / "a.dbc").write_text(DBC if name == "y" else DBC[: DBC.rindex("BO_")])
    for size in (small, 10 * small):
        path, time = tmp_path / f"{size}{file}", 1 + np.arange(size) / 1000
        write(path, time, np.sin(time))
        dbc = [tmp_path / "a.dbc"] * (path.suffix in (".trc", ".csv", ".log"))
        count, seconds, peak = subprocess.check_output([sys.executable, "-c", _READ, path, name, *dbc]).split()
        print(f"{file}: {size:,} samples, {float(seconds):.2f} s, {int(peak) / 1024:.0f} MB")
        assert int(count) == size
