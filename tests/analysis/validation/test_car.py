"""Seven simulated runs of the example car, against the true model and against wrong ones."""

import tomllib
from functools import cache

import numpy as np
import pytest

import kinobs
from kinobs.analysis.validation.result import agreements
from kinobs.analysis.validation.runs import Conditioning, aligned_runs
from kinobs.host.recordings import read_recordings
from kinobs.loading.modelfile import assemble
from kinobs.simulation import true_motion
from kinobs_codegen.emit.sources import signals_of
from kinobs_codegen.physics.resolution import resolve

pytestmark = pytest.mark.slow

RUNS, SEEDS = 7, 200
MANOEUVRES = {
    "straight": ({"manoeuvre": "start_stop", "speed": 20}, "deceleration", 5.0),
    "j_turn": ({"manoeuvre": "j_turn", "speed": 20}, "steer", 0.9),
}
WHEEL_SPEEDS = {"fl_speed", "fr_speed", "rl_speed", "rr_speed"}


def car(manoeuvre, *, at=1.0, effort=1.0, brake_gain=1.0, yaw_inertia=1.0):
    table = tomllib.loads(kinobs.example_path("car").read_text(encoding="utf-8"))
    driver, key, size = MANOEUVRES[manoeuvre]
    parts = table["assemblies"]
    parts["driver"] = {"type": "driver", "rolling_start": True, "at": at, key: size * effort, **driver}
    parts["road"] = {"type": "road"}
    parts["car"]["inertia"][2] = f"({parts['car']['inertia'][2]}) * {yaw_inertia}"
    for axle in ("front", "rear"):
        parts["car"][axle]["brake"] = f"({parts['car'][axle]['brake']}) * {brake_gain}"
    return assemble(table)


@cache
def motions(manoeuvre):
    """The driver starts up to 0.4 s apart, and the effort scatters by 1 %."""
    random = np.random.default_rng(1)
    drives = zip(random.uniform(1.0, 1.4, RUNS), random.normal(1, 0.01, RUNS), strict=True)
    return [true_motion(car(manoeuvre, at=at, effort=effort), duration=at + 2.5) for at, effort in drives]


def with_offsets(motion, seed, random):
    """A log in which each sensor has an offset of the size of its noise."""
    log, sensors = motion.log(seed), motion.instruments.values()
    return log | {each.column: log[each.column] + random.normal(0, each.noise) for each in sensors}


def runs(manoeuvre):
    random = np.random.default_rng(0)
    return [with_offsets(motion, seed, random) for seed, motion in enumerate(motions(manoeuvre))]


@pytest.mark.parametrize("manoeuvre", MANOEUVRES)
def test_the_true_model_passes(manoeuvre):
    assert kinobs.validate(car(manoeuvre), runs(manoeuvre)).disagreeing == []


@pytest.mark.parametrize("factor", [0.8, 1.2])
def test_a_wrong_brake_gain_shows_in_the_longitudinal_channels(factor):
    print(wrong := kinobs.validate(car("straight", brake_gain=factor), runs("straight")).disagreeing)
    assert {"imu_ax", "gnss_speed", *WHEEL_SPEEDS} <= set(wrong) and not {"imu_ay", "imu_gx", "imu_gz"} & set(wrong)


@pytest.mark.parametrize("factor", [0.8, 1.2])
def test_a_wrong_yaw_inertia_shows_in_the_lateral_channels(factor):
    print(wrong := kinobs.validate(car("j_turn", yaw_inertia=factor), runs("j_turn")).disagreeing)
    assert {"imu_gz", "imu_ay"} <= set(wrong) and not {"imu_ax", "imu_az", "gnss_speed"} & set(wrong)


def test_over_many_seeds_the_intervals_cover_the_truth():
    """A motion costs seconds, so here one is read again and again: the runs differ in start, noise and offsets."""
    motion, random = motions("j_turn")[0], np.random.default_rng(2)
    interface = signals_of(resolve(car("j_turn")))
    truth = np.array([motion.ideal[each.name] for each in interface.sensors])
    conditioning, shares, failures = Conditioning(interface.step, 10, 500), [], 0
    for seed in range(SEEDS):
        cuts = np.r_[300, random.integers(0, 300, RUNS - 1)]
        logs = [with_offsets(motion, seed * RUNS + number, random) for number in range(RUNS)]
        logs = [{name: line[cut:] for name, line in log.items()} for log, cut in zip(logs, cuts, strict=True)]
        aligned = aligned_runs(read_recordings(logs, interface), interface, [0] * len(truth), conditioning)
        found = agreements(interface.sensors, aligned.sensors, truth[:, 300:], conditioning, tolerance=0)
        shares.append([each.share_inside for each in found])
        failures += not all(each.agrees for each in found)
    print(np.mean(shares), np.mean(shares, axis=0), failures)
    assert np.mean(shares, axis=0) == pytest.approx(0.95, abs=0.01) and failures <= 0.03 * SEEDS
