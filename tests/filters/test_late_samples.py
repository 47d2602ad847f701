"""Late samples, and samples with their own age and accuracy, against a Kalman filter that keeps every past state."""

from dataclasses import replace
from functools import cache

import fmpy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm

import kinobs
from kinobs import Options, Status
from kinobs.bench import bench
from kinobs.export.fmu_binaries import host_platform
from kinobs.host.recordings import read_recording
from kinobs.support.samples import Samples
from kinobs_codegen.options import MappingFile
from sketches import assert_within, sketch
from support import shared_file
from targets.probe import needs

STEP, PARTS, STIFFNESS, DAMPING = 0.01, 4, 25.0, 0.5
"""The truth moves in PARTS of a step, so that a sample can be taken between steps."""
STEPS, SETTLED = 900, slice(250, None)
AGED = 'ruler = { type = "encoder", joint = "x", noise = 0.002, delay = 0.02, max_age = 0.1, accuracy = true }'


def spring(sensors):
    return sketch(f"""
        name = "spring"
        bodies.block = {{ mass = 1, centre = [0, 0] }}
        observer.process_noise = 1
        simulation.duration = 3
        start.x = 0.1
        [joints.x]
        type = "prismatic"
        bodies = ["ground", "block"]
        at = [0, 0]
        axis = "x"
        stiffness = {STIFFNESS}
        damping = {DAMPING}
        [sensors]
        {sensors}
    """)


@cache
def observer_of(sensors, **options):
    return kinobs.build(spring(sensors), Options(**options))


def replay(sensors, samples, **options):
    (observer := observer_of(sensors, **options)).reset()
    return observer.replay(samples)


def trial(states, ages, stds):
    """Samples of these `states`, with ages in parts of a step; the truth; and the best estimates that there are."""
    h, random, count = STEP / PARTS, np.random.default_rng(0), ages.max() + 1
    f, q = expm(np.array([[0, 1], [-STIFFNESS, -DAMPING]]) * h), np.array([[h**3 / 3, h**2 / 2], [h**2 / 2, h]])
    truth, x, p, values, best = np.zeros(2 * count), np.zeros(2 * count), np.zeros((2 * count,) * 2), [], []
    for step_ages, step_stds in zip(ages, stds, strict=True):
        for kick in random.multivariate_normal([0, 0], q, PARTS):
            truth, x, p = np.r_[f @ truth[:2] + kick, truth[:-2]], np.r_[f @ x[:2], x[:-2]], np.r_[f @ p[:2], p[:-2]]
            p = np.c_[p[:, :2] @ f.T, p[:, :-2]]
            p[:2, :2] += q
        values.append(truth[2 * step_ages + states] + step_stds * random.standard_normal(len(states)))
        for i, value, std in zip(2 * step_ages + states, values[-1], step_stds, strict=True):
            gain = p[i] / (p[i, i] + std**2)
            x, p = x + gain * (value - x[i]), p - np.outer(gain, p[i])
        best.append([truth[:2], x[:2], np.sqrt(np.diag(p)[:2])])
    samples = Samples(np.arange(STEPS) * STEP, np.zeros((STEPS, 0)), np.array(values), np.ones(ages.shape, bool))
    return samples, *np.swapaxes(best, 0, 1)


@cache
def aged_trial():
    random = np.random.default_rng(1)
    ages, stds = random.integers(0, 10 * PARTS, (STEPS, 1)), 0.002 * 10 ** random.uniform(-1, 1, (STEPS, 1))
    samples, *rest = trial(np.array([0]), ages + 2 * PARTS, stds)
    return replace(samples, tags=np.hstack([ages * STEP / PARTS, stds])), *rest


def assert_nearly_best(found, truth, best, stds, loss, width=0.05):
    errors = [np.sqrt(np.mean((each - truth)[SETTLED] ** 2, axis=0)) for each in (found.values, best)]
    assert_within(errors[0] / errors[1], 1, loss)
    assert_within(np.median(found.stds[SETTLED] / stds[SETTLED], axis=0), 1, width)
    assert not found.status[SETTLED].any()


@pytest.mark.parametrize(
    ("delays", "options", "width"),  # a multirate filter reports its deviations before the samples
    [((40, 7), {}, 0.05), ((20, 0), {"filter": "ukf"}, 0.05), ((10, 4), {"covariance_step": 0.02}, 1)],
    ids=["long links", "a prompt sensor", "multirate"],
)
def test_a_precise_late_sensor_loses_little_against_the_best_filter(delays, options, width):
    kinds = {"encoder": 0.001, "tachometer": 0.02}
    sensors = "\n".join(
        f'{kind} = {{ type = "{kind}", joint = "x", noise = {noise}, delay = {delay * STEP} }}'
        for (kind, noise), delay in zip(kinds.items(), delays, strict=True)
    )
    ages, stds = np.tile(delays, (STEPS, 1)) * PARTS, np.tile(list(kinds.values()), (STEPS, 1))
    samples, *rest = trial(np.array([0, 1]), ages, stds)
    assert_nearly_best(replay(sensors, samples, **options), *rest, 0.05, width)


def test_samples_out_of_order_count_at_their_own_times_and_with_their_own_noise():
    samples, truth, best, stds = aged_trial()
    assert_nearly_best(replay(AGED, samples), truth, best, stds, 0.03)
    unaware = replay(AGED, replace(samples, tags=None))
    assert np.std((unaware.values - truth)[SETTLED, 0]) > 2 * np.std((best - truth)[SETTLED, 0])


@pytest.mark.parametrize(
    "tags", [(np.nan, 0), (np.inf, 0), (-0.011, 0), (0.111, 0), (0, np.nan), (0, -1e-9), (0, np.inf)], ids=str
)
def test_an_impossible_age_or_accuracy_is_flagged_and_only_loses_its_sample(tags):
    samples = aged_trial()[0]
    spoilt, absent = replace(samples, tags=samples.tags.copy()), replace(samples, fresh=samples.fresh.copy())
    spoilt.tags[500], absent.fresh[500] = tags, False
    found, expected = replay(AGED, spoilt), replay(AGED, absent)
    assert_array_equal(found.values, expected.values)
    assert np.flatnonzero(found.status & Status.INVALID_SAMPLE).tolist() == [500]


ROWS = {"t_s": [0, 0.013, 0.028, 0.04], "ruler": [1, 2, 3, 4]}
MAPPED = """[signals]
ruler = "2 * length"
ruler_age = { column = "Alter", unit = "ms" }
ruler_accuracy = "0.5 * sigma"
"""


@pytest.mark.parametrize(
    ("columns", "mapping", "ages", "stds"),
    [
        ({}, "", [0, -0.003, 0.002, 0], [0] * 4),
        (
            {"ruler_age [ms]": [5, 20, np.nan, 1], "ruler_accuracy": [np.nan, 0.1, np.nan, 0.3]},
            "",
            [0.005, 0.017, 0.002, 0.001],
            [0, 0.1, 0.1, 0.3],
        ),
        ({"ruler_time": [-0.05, 0.001, 0, np.nan]}, "", [0.05, 0.009, 0.03, 0], [0] * 4),
        (
            {"stamp": [0, 1e3, 2e3, 3e3], "sigma": [4, 3, 2, 1]},
            'signals = { ruler_time = { column = "stamp", unit = "us" }, ruler_accuracy = "sigma" }',
            [0, 0.009, 0.028, 0.037],
            [4, 3, 2, 1],
        ),
        (
            {"length": [1, 2, 3, 4], "Alter": [10, 20, 30, 40], "sigma": [4, 3, 2, 1]},
            MAPPED,
            [0.01, 0.017, 0.032, 0.04],
            [2, 1.5, 1, 0.5],
        ),
    ],
    ids=["rows", "columns", "stamps", "renamed", "compiled"],
)
def test_a_log_gives_ages_by_its_times_and_columns(columns, mapping, ages, stds):
    options = {"mapping": MappingFile(mapping, "map.toml")} if mapping else {}
    recording = read_recording(ROWS | columns, observer_of(AGED, **options).interface)
    assert_allclose(recording.samples.tags[recording.samples.fresh[:, 0]], np.c_[ages, stds], atol=1e-8)
    assert ("no column 'ruler_accuracy'" in str(recording.notes)) == (not any(stds))


def test_a_simulated_log_runs_smooths_and_passes_through_an_fmu(tmp_path):
    model = spring(AGED)
    log = kinobs.simulate(model)
    assert np.ptp(log["ruler_age"]) > 0.1
    taken = np.interp(log["t_s"] - 0.02 - log["ruler_age"], log["t_s"], log["ref_x"])
    assert_within(np.std((log["ruler"] - taken) / log["ruler_accuracy"]), 1, 0.1)
    filtered, smoothed = kinobs.run(model, log), kinobs.run(model, log, smooth=True)
    errors = [np.std((each["x"] - log["ref_x"])[100:-20]) for each in (filtered, smoothed)]
    assert errors[1] < 0.002 and errors[1] < errors[0] / 3
    names = ["ruler", "ruler_age", "ruler_accuracy"]
    table = np.rec.fromarrays([log[name] for name in ("t_s", *names)], names=["time", *names])
    fmu = kinobs.write_fmu(model, tmp_path, platforms=[host_platform()]).path
    result = fmpy.simulate_fmu(str(fmu), input=table, stop_time=3, output_interval=STEP)
    assert_array_equal(result["x"][1:], filtered["x"][:-1])


def test_verify_follows_ages_and_accuracies_step_by_step():
    found = kinobs.verify(spring(AGED.replace("0.1,", "0.4,")), Options(precision="double"))
    assert [check for check in found.checks if not check.passed] == []
    assert any("innovations in those steps" in check.name for check in found.checks)


def test_a_model_without_late_sensors_has_none_of_their_code():
    files = kinobs.generate(spring('ruler = { type = "encoder", joint = "x", noise = 0.002 }')).files
    assert not any(word in files[name] for name in ("spring.c", "spring.h") for word in ("ko_lag", "_link", "origin"))


@pytest.mark.slow
def test_a_late_receiver_fits_an_ecu():
    model = shared_file("cases/machines/tumbler.toml")
    cost = bench(model, Options(exact_model=True), target=needs("cortex-m4f"), breakdown=False)
    print(cost.figures())
    assert cost.instructions_max <= 55_000
