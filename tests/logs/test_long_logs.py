"""Memory does not grow with a log. `pytest -m slow -rP` prints the times; ten hours of CSV take 7 GB of disk."""

import json
import subprocess
import sys

import numpy as np
import pytest

import kinobs
from kinobs.logs.writing import table_writer

pytestmark = pytest.mark.slow

STRETCH_ROWS, CHANNELS = 60_000, 20
_MEASURED = """
import json, re, sys, time
from pathlib import Path
start = time.perf_counter()
import kinobs
steps = kinobs.run_to_file("four_bar", *sys.argv[1:]).steps
peak = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024
print(json.dumps({"steps": steps, "wall_s": time.perf_counter() - start, "cpu_s": time.process_time(), "bytes": peak}))
"""


@pytest.fixture(scope="module")
def minute():
    """A simulated gyro at 1 kHz, and other channels of noise."""
    log, random = kinobs.simulate("four_bar", duration=60), np.random.default_rng(0)
    channels = {"gyro1": np.interp(np.arange(STRETCH_ROWS) / 1000, log["t_s"], log["gyro1"])}
    channels |= {f"other{number}": random.normal(size=STRETCH_ROWS) for number in range(1, CHANNELS)}
    return {name: values.round(6) for name, values in channels.items()}


def write_csv(path, minute, count):
    """Only the times differ between minutes, so the other cells are formatted once."""
    tails = [
        f".{row % 1000:03},{','.join(map(str, cells))}\n"
        for row, cells in enumerate(zip(*minute.values(), strict=True))
    ]
    with path.open("w") as file:
        file.write(f"t_s,{','.join(minute)}\n")
        for second in range(60 * count):
            file.write(str(second).join(["", *tails[second % 60 * 1000 :][:1000]]))


def measure(path, minute, count):
    if path.suffix == ".csv":
        write_csv(path, minute, count)
    else:
        with table_writer(path) as write:
            for number in range(count):
                write({"t_s": 60 * number + np.arange(STRETCH_ROWS) / 1000, **minute})
    kinobs.build("four_bar")
    out, size = path.with_stem("estimates"), path.stat().st_size
    found = json.loads(subprocess.check_output([sys.executable, "-c", _MEASURED, path, out]))
    path.unlink()
    out.unlink()
    print(f"{count} minutes, {size / 1e6:.0f} MB: {found}")
    assert found["steps"] == count * 60 * 200 + 1
    return found["bytes"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(("suffix", "minutes"), [(".csv", 60), (".parquet", 6), (".mf4", 6)])
def test_ten_times_the_log_takes_no_more_memory(tmp_path, minute, suffix, minutes):
    short, long = (measure(tmp_path / f"log{suffix}", minute, count) for count in (minutes, 10 * minutes))
    assert long < 1e9 and long < 1.25 * short
