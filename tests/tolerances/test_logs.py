"""Models with no noise settings of the observer's, on real logs and on logs of machines that differ from the model."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import kinobs
from kinobs.host.recordings import read_recording
from kinobs.host.scoring import errors
from sketches import rms
from support import shared_file
from tolerances import machines

# Each with its folder, its logs, and the columns that are the truth.
REAL = {
    "double_pendulum": ("pendulum_double_multiarm", ["part1", "part3"], {"theta2_rad": "theta2"}),
    "triple_pendulum": (
        "pendulum_triple_multiarm",
        ["part1", "part2"],
        {"theta2_rad": "theta2", "theta3_rad": "theta3"},
    ),
    "driven_pendulum": (
        "pendulum_double_dfki",
        ["swingup_180839", "sysid_00", "sysid_02", "sysid_06"],
        {"q2_rad": "q2"},
    ),
    "bicycle": ("bicycle_tudelft_sbw", ["push_10.8kph", "push_18kph", "shake_1.0Hz"], {"steer_rad": "steer"}),
    "race_car_planar": ("car_revs_250lm", ["part1"], {"ref_sideslip_rad": "sideslip"}),
}
MACHINES = {
    "segway": ["segway"],
    "crane": ["crane"],
    "crank": ["crank"],
    "loader": ["loader", "loader_dump", "loader_exact"],
    "tumbler": ["tumbler", "tumbler_300m", "tumbler_south"],
    "arm6": ["arm6"],
}


def scores(observer, log):
    """For each estimate with a truth, after the first fifth: its RMS error, and its median deviation over that."""
    recording = read_recording(log, observer.interface, with_truth=True)
    observer.reset()
    found, result = observer.replay(recording.samples), {}
    names = [signal.name for signal in observer.interface.estimates]
    for name, error in errors(found, recording.truth).items():
        rows = np.isfinite(error) & (np.arange(len(error)) >= len(error) / 5)
        error, std, valid = error[rows], found.stds[rows, names.index(name)], found.valid[rows, names.index(name)]
        beyond = np.mean(valid & (np.abs(error) > 3 * std))
        result[name] = rms(error), np.median(std) / rms(error)
        print(f"{name}: {rms(error):.2g}, x{result[name][1]:.1f}, {beyond:.1%} beyond, {1 - valid.mean():.1%} invalid")
        assert beyond <= 0.05 and valid.mean() >= 0.9, name
    return result


def real_logs(example):
    folder, names, truths = REAL[example]
    tables = (pd.read_csv(shared_file(f"data/{folder}/{name}.csv")) for name in names)
    return [table.rename(columns={old: f"ref_{new}" for old, new in truths.items()}) for table in tables]


@pytest.mark.parametrize("example", REAL)
def test_real_logs_stay_within_their_deviations(example):
    observer = kinobs.build(example)
    assert all(scores(observer, log) for log in real_logs(example))


@pytest.mark.parametrize(
    "example", [name if "pendulum" in name else pytest.param(name, marks=pytest.mark.slow) for name in REAL]
)
def test_tuning_without_the_truth_keeps_them_so_and_spoils_no_estimate(example):
    observer, logs = kinobs.build(example), real_logs(example)
    before = [scores(observer, log) for log in logs]
    observer.set(kinobs.tune(example, logs[0].filter(regex="^(?!ref_)")).values)
    for old, log in zip(before, logs, strict=True):
        assert all(error <= 1.1 * old[name][0] for name, (error, _) in scores(observer, log).items())


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n == "arm6")) for n in MACHINES])
def test_machines_that_differ_from_their_models(name):
    observer = kinobs.build(shared_file(f"cases/machines/{name}.toml"))
    found = [scores(observer, shared_file(f"cases/machines/{log}.csv")) for log in MACHINES[name]]
    assert all(found)
    assert name != "crane" or np.hypot(found[0]["load_x"][0], found[0]["load_y"][0]) < 0.2


@pytest.mark.parametrize(
    "machine",
    [pytest.param(each, marks=[pytest.mark.slow] * (each is not machines.tug)) for each in machines.MACHINES],
)
def test_further_machines_with_a_truth_from_scipy(machine):
    text, log = machine()
    assert scores(kinobs.build(kinobs.assemble(tomllib.loads(text))), log)
