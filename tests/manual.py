"""Reading the manual's examples, and the user's own files that they take for granted."""

import re
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import can
import numpy as np

import kinobs
from command_line import exit_code
from kinobs.simulation import true_motion
from support import ROOT, shared_file
from targets.probe import needs
from toolchain import succeed

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
# What installs, runs the tests, never ends or needs a board, and where it runs instead.
ELSEWHERE = {
    r"^(scripts/test|pytest) ": ".ci/run",
    r"^scripts/demo |^python -m pip install ": "tests/test_installation.py",
    r"^kinobs studio\b": "tests/studio/test_in_chromium.py",
    r"^kinobs a2l ": "tests/export/test_a2l.py",
    r" --port ": "tests/targets/test_serial.py",
}


class Block(NamedTuple):
    file: str
    """The one that the sentence before it names."""
    language: str
    code: str


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page):
    return blocks_in(text_of(page))


def blocks_in(text):
    found = re.findall(r"(?:Save this as `(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [Block(*each) for each in found]


def lines(code):
    return [line for line in code.replace("\\\n", " ").splitlines() if not line.startswith("#")]


def run_line(line):
    program, *arguments = shlex.split(line, comments=True)
    if "--target" in arguments:
        needs(arguments[arguments.index("--target") + 1])
    if program == "kinobs":
        assert exit_code(*arguments) == 0, line
    else:
        print(succeed(program, *arguments))


def follow_blocks(given, folder, capsys):
    """Does what the blocks say, and yields each command or program once it has run. Text must have been printed."""
    names, printed = {}, ""
    for file, language, code in given:
        if file:
            (folder / file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
            yield code
        elif language == "sh":
            for line in lines(code):
                if not any(re.search(pattern, line) for pattern in ELSEWHERE):
                    run_line(line)
                    yield line
        elif language == "text":
            assert code in printed
        printed = capsys.readouterr().out or printed


def _write_can(path, dbc, log, signals):
    """One message for each signal, as a float."""
    messages = [f'BO_ {i} M{i}: 4 ECU\n SG_ {name} : 0|32@1- (1,0) [0|0] "" ECU\n' for i, name in enumerate(signals, 1)]
    floats = [f"SIG_VALTYPE_ {i} {name} : 1;\n" for i, name in enumerate(signals, 1)]
    Path(dbc).write_text("".join(['VERSION ""\n', *messages, *floats]), encoding="ascii")
    with can.Logger(path) as logger:
        for row, time in enumerate(log["t_s"]):
            for i, name in enumerate(signals, 1):
                data = np.float32(log[name][row]).tobytes()
                logger(can.Message(timestamp=time, arbitration_id=i, is_extended_id=False, data=data, channel=0))


def _car_logs():
    truth, start = true_motion("car_basic", duration=1), 1.7e9
    laps = [truth.log(seed) | {"t_s": start + truth.time} for seed in range(2)]
    on_can = ["steering", "fl_speed", "fr_speed", "rl_speed", "rr_speed"]
    accelerations, rates = ["imu_ax", "imu_ay"], ["imu_gy", "imu_gz"]
    _write_can("chassis_can.log", "toyota_2017.dbc", laps[0], on_can)
    tables = {"accel.csv": (laps[0], accelerations), "gyro.csv": (laps[0], rates)}
    for number, lap in enumerate(laps, 1):
        _write_can(f"lap{number}.blf", "car.dbc", lap, on_can)
        tables[f"lap{number}_imu.csv"] = lap, accelerations + rates
    for file, (lap, names) in tables.items():
        kinobs.write_log(file, {name: lap[name] for name in ["t_s", *names]})
    Path("rav4.toml").write_text('[channels]\nsteering = "rad"\n', encoding="ascii")


def _repeated_runs():
    shutil.copy(kinobs.example_path("car_basic"), "car.toml")
    Path("logger.toml").write_text('[channels]\nsteering = "rad"\n', encoding="ascii")
    model = kinobs.load("car.toml")
    signals = model.simulation.signals | {"steering": "0.3 * sin(2 * max(t - 1, 0))"}
    truth = true_motion(model.but(simulation=model.simulation.but(parameters={}, signals=signals)), duration=3)
    for number in range(1, 6):
        kinobs.write_log(f"run{number}.mf4", truth.log(number))


def _checkout():
    shutil.copy(ROOT / "CMakeLists.txt", ".")
    shutil.copytree(ROOT / "targets", "targets")


def _recordings():
    for name in (
        "linkages/four_bar",
        "linkages/five_bar",
        "pendulum_double_dfki/sysid_00",
        "pendulum_double_dfki/sysid_02",
    ):
        shutil.copy(shared_file(f"data/{name}.csv"), ".")


FILES_FOR = {"logs.md": _car_logs, "validation.md": _repeated_runs, "targets.md": _checkout, "figures.md": _recordings}
"""Each writes into the working folder."""
