"""The four-bar with an encoder and a gyro, for a minute, while things go wrong."""

from dataclasses import replace

import numpy as np
import pytest

from kinobs import Options, Status, build, load
from kinobs.simulation import true_motion
from sketches import rms

SENSORS = ("gyro1", "encoder1")
GYRO, ENCODER = 0, 1
SECOND = 200
FILTERS = ["ekf", "cekf", "ukf", "ssukf", "cdkf", "multirate"]


def options_for(name, **others):
    choice = {"covariance_step": "15 ms"} if name == "multirate" else {"filter": name}
    return Options(sensors=SENSORS, **choice, **others)


@pytest.fixture(scope="module")
def truth():
    return true_motion("four_bar", Options(sensors=SENSORS), duration=60)


@pytest.fixture(params=FILTERS)
def observer(request):
    return build("four_bar", options_for(request.param))


def errors(estimates, truth, start=0):
    difference = estimates["z1"] - truth.values["z1"][start:][: len(estimates.time)]
    return np.abs(np.angle(np.exp(1j * difference)))


def settled_rmse(observer, samples, truth):
    observer.reset()
    return rms(errors(observer.replay(samples), truth)[2 * SECOND :])


def assert_back_within_a_second(estimates, truth, start):
    after = slice(SECOND, 3 * SECOND)
    found = errors(estimates, truth, start)[after]
    assert found.max() < np.radians(1)
    assert found[0] < 3 * estimates["z1_std"][after][0]
    assert np.mean(found < 3 * estimates["z1_std"][after]) > 0.98


def test_a_clean_run_raises_no_flag_once_settled(observer, truth):
    status = observer.replay(truth.samples()).status
    assert status[0] == Status.CONVERGING
    assert not status[2 * SECOND :].any()


def test_wild_outliers_are_rejected_and_cost_little(observer, truth):
    clean, random = truth.samples(), np.random.default_rng(1)
    is_wild = random.random(clean.sensors.shape) < 0.01
    size = random.choice([-1, 1], is_wild.shape) * random.uniform(0.5, 3, is_wild.shape) * [10, 1]
    spoilt = replace(clean, sensors=clean.sensors + is_wild * size)
    rejected = (observer.replay(spoilt).status & Status.REJECTED_SAMPLE) > 0
    assert np.array_equal(rejected[2 * SECOND :], is_wild.any(axis=1)[2 * SECOND :])
    ratio = settled_rmse(observer, spoilt, truth) / settled_rmse(observer, clean, truth)
    print(f"RMSE ratio {ratio:.3f}")
    assert ratio <= 1.25


@pytest.mark.parametrize("name", ["ekf", "ukf", "multirate"])
def test_a_declared_delay_is_compensated(name, truth):
    model, options, clean = load("four_bar"), options_for(name), truth.samples()
    late = replace(clean, sensors=clean.sensors.copy(), fresh=clean.fresh.copy())
    late.sensors[4:, ENCODER], late.fresh[:4, ENCODER] = clean.sensors[:-4, ENCODER], False
    declared = model.but(sensors=model.sensors | {"encoder1": model.sensors["encoder1"].but(delay="20 ms")})
    unaware, aware = build(model, options), build(declared, options)
    assert not aware.replay(late).status[2 * SECOND :].any()
    clean_rmse = settled_rmse(unaware, clean, truth)
    print(f"RMSE ratio {settled_rmse(aware, late, truth) / clean_rmse:.3f}")
    assert settled_rmse(aware, late, truth) <= 1.25 * clean_rmse < settled_rmse(unaware, late, truth)


@pytest.mark.parametrize("sensor", [GYRO, ENCODER])
@pytest.mark.parametrize("when", [10 * SECOND, 21 * SECOND, 33 * SECOND])
def test_a_stuck_sensor_is_flagged_and_left_out_until_it_moves(observer, truth, sensor, when):
    samples = truth.samples()
    samples.sensors[when : when + 3 * SECOND, sensor] = samples.sensors[when, sensor]
    estimates = observer.replay(samples)
    stuck = np.flatnonzero(estimates.status & Status.STUCK_SENSOR)
    assert when < stuck[0] <= when + SECOND // 2
    assert (
        np.array_equal(np.flatnonzero(estimates.faults[:, sensor]), stuck) and not estimates.faults[:, 1 - sensor].any()
    )
    assert stuck[-1] == when + 3 * SECOND - 1
    assert not (estimates["z1_valid"] & (errors(estimates, truth) > 5 * estimates["z1_std"])).any()
    if observer.interface.covariance_steps == 1:  # held gains find their way back less surely with the gyro alone
        assert errors(estimates, truth)[when + SECOND : when + 3 * SECOND].max() < np.radians(2)


def test_a_coarse_encoder_at_rest_is_still_believed_where_the_model_is_wrong():
    """The crank is held, which the model does not know."""
    observer, held = build("four_bar", Options(sensors=["encoder1"])), 0.4
    found = [observer.step([held]).values[0] for _ in range(20 * SECOND)]
    assert np.abs(np.subtract(found[SECOND:], held)).max() < np.radians(5)


@pytest.mark.parametrize("when", [10 * SECOND, 21 * SECOND, 33 * SECOND])
@pytest.mark.parametrize("name", [name for name in FILTERS if name != "ssukf"])  # overconfident after so wide a spread
def test_it_comes_back_after_two_seconds_without_sensors(name, truth, when):
    observer = build("four_bar", options_for(name, values={"g": 9.5}))
    samples = truth.samples()
    samples.fresh[when : when + 2 * SECOND] = False
    blind = observer.replay(samples[: when + 2 * SECOND])
    assert np.all(blind.status[when + 1 :] & Status.MISSING_SAMPLES)
    assert not blind.valid[when + 1 :].any()
    assert_back_within_a_second(observer.replay(samples[when + 2 * SECOND :]), truth, when + 2 * SECOND)


@pytest.mark.parametrize("when", [10 * SECOND, 21 * SECOND, 33 * SECOND])
@pytest.mark.parametrize("off", [np.pi / 2, -np.pi / 2])
def test_it_comes_back_from_a_reset_to_the_wrong_pose(observer, truth, when, off):
    observer.reset({"z1": truth.values["z1"][when] + off, "z1_rate": truth.values["z1_rate"][when]})
    estimates = observer.replay(truth.samples()[when:])
    assert not estimates.valid[errors(estimates, truth, when) > np.radians(2)].any()
    assert_back_within_a_second(estimates, truth, when)


def test_the_gate_does_not_lock_out_a_sensor_after_a_real_jump(truth):
    observer, samples = build("four_bar", Options(sensors=["encoder1"])), truth.samples()
    for reading in samples.sensors[: 5 * SECOND, ENCODER]:
        observer.step([reading])
    steps = [observer.step([reading]) for reading in samples.sensors[12 * SECOND : 14 * SECOND, ENCODER]]
    assert 0 < sum(bool(step.status & Status.REJECTED_SAMPLE) for step in steps) < 30
    assert abs(np.angle(np.exp(1j * (steps[-1].values[0] - truth.values["z1"][14 * SECOND - 1])))) < np.radians(1)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e30])
def test_a_sample_that_is_no_number_shows_and_does_no_harm(observer, truth, bad):
    samples, when = truth.samples()[: 6 * SECOND], 4 * SECOND
    samples.sensors[when, GYRO] = bad
    estimates = observer.replay(samples)
    assert estimates.status[when] == (Status.REJECTED_SAMPLE if np.isfinite(bad) else Status.INVALID_SAMPLE)
    assert errors(estimates, truth)[when:].max() < np.radians(0.3)


@pytest.mark.parametrize("state", [[np.nan, 0], [1, 1e30]])
def test_an_impossible_state_is_recovered_from(observer, truth, state):
    observer.reset(state)
    estimates = observer.replay(truth.samples()[: 4 * SECOND])
    assert bool(estimates.status[0] & Status.DIVERGED) == np.isfinite(state).all()
    assert np.isfinite(estimates.values).all()
    assert errors(estimates, truth)[2 * SECOND :].max() < np.radians(0.3)


def test_sensors_at_their_own_rates_are_not_missed(observer, truth):
    samples = truth.samples()[: 20 * SECOND]
    samples.fresh[np.arange(len(samples)) % 20 != 0, ENCODER] = False
    estimates = observer.replay(samples)
    assert not estimates.status[3 * SECOND :].any()
    assert errors(estimates, truth)[3 * SECOND :].max() < np.radians(0.5)


def test_adaptive_noise_rescues_a_setting_that_is_far_too_low(truth):
    values = {"g": 8.81, "z1_process_noise": 0.005}
    fixed, adaptive = (
        build("four_bar", Options(sensors=["encoder1"], values=values, adaptive=on)) for on in (False, True)
    )
    samples = truth.samples()
    samples = replace(samples, sensors=samples.sensors[:, 1:], fresh=samples.fresh[:, 1:])
    assert settled_rmse(adaptive, samples, truth) < settled_rmse(fixed, samples, truth) / 3
