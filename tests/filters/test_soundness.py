"""What has broken other filters in single precision: long runs, precise sensors, wrapping and unobserved states."""

import numpy as np
import pytest

from kinobs import Options, Status, build
from sketches import assert_verified, rms, samples_of, sketch

FILTERS = ["ekf", "cekf", "ukf", "ssukf", "cdkf"]
STEP, BIAS = 0.001, 0.01
# 1 kg m² about the hinge, and 5 N m of weight when level. Its motor follows any motion that we choose.
ROTOR = f"""
inputs.torque = "N m"
bodies.arm = {{ mass = 1, centre = [0, -0.5], inertia = 0.75 }}
joints.angle = {{ type = "revolute", bodies = ["ground", "arm"], at = [0, 0], drive = "torque" }}
sensors.encoder = {{ type = "encoder", joint = "angle", noise = 1e-3 }}
sensors.gyro = {{ type = "gyro", body = "arm", noise = 0.01, bias = {{ std = 0.02, noise = 1e-5 }} }}
observer = {{ step = {STEP}, process_noise = 0.05 }}
"""


def rest_and_spin(time):
    """Each 100 s: 50 s at rest, then 50 s of smooth rotation, which adds 1,500 rad."""
    cycles, within = np.divmod(time, 100)
    phase = np.clip(within - 50, 0, None) * np.pi / 25
    return (
        1500 * (cycles + (phase - np.sin(phase)) / (2 * np.pi)),
        30 * (1 - np.cos(phase)),
        1.2 * np.pi * np.sin(phase),
    )


@pytest.fixture(scope="module")
def noises():
    return np.random.default_rng(0).normal(size=(100_000, 2)) * [1e-3, 0.01]


def cycle(number, noises):
    time = (number * len(noises) + np.arange(len(noises))) * STEP
    (angle, rate, _), (middle, _, acceleration) = rest_and_spin(time), rest_and_spin(time + STEP / 2)
    readings = np.column_stack([np.mod(angle, 2 * np.pi), rate + BIAS]) + noises
    return samples_of(STEP, readings, acceleration + 5 * np.sin(middle)), angle


def test_ten_million_steps_lose_nothing(noises):
    observers = {name: build(sketch(ROTOR), Options(filter=name)) for name in FILTERS}
    accuracy = {name: [] for name in FILTERS}
    for number in range(100):
        samples, angle = cycle(number, noises)
        for name, observer in observers.items():
            trace = observer.trace(samples, beliefs=number % 11 == 0)
            assert not trace.estimates.status[5000 * (number == 0) :].any()
            assert np.isfinite(trace.estimates.values).all()
            assert trace.estimates["angle"][-1] == pytest.approx(angle[-1], abs=0.05)
            if trace.posteriors:
                np.linalg.cholesky(trace.posteriors.p[::7])
                accuracy[name].append(rms(np.angle(np.exp(1j * (trace.posteriors.x[5000:, 0] - angle[5000:])))))
    for name, history in accuracy.items():
        assert max(history) < min(1.1 * history[0], 2e-4), name


@pytest.mark.parametrize("name", FILTERS)
def test_a_sensor_a_million_times_better_than_the_guess_leaves_its_own_variance(name):
    values = {"encoder_noise": 1e-6, "angle_initial_std": 1.0}
    observer = build(sketch(ROTOR), Options(filter=name))
    observer.set(values)
    observer.reset()
    assert observer.step([0.001, 0.0]).stds[0] == pytest.approx(1e-6, rel=0.25 if "ekf" not in name else 0.02)


@pytest.mark.parametrize("name", FILTERS)
def test_single_and_double_precision_agree_on_one_log(name, noises):
    samples = cycle(0, noises)[0]
    single, double = (
        build(sketch(ROTOR), Options(filter=name, precision=p)).replay(samples) for p in ("single", "double")
    )
    rounding = np.spacing(np.abs(single.values))  # of an angle with many turns, which its deviation must cover
    assert np.all((single.stds >= 0.99 * double.stds) & (single.stds <= np.maximum(1.01 * double.stds, 2 * rounding)))
    assert np.abs((single.values - double.values) / double.stds)[:, 1:].max() < 0.1


@pytest.mark.parametrize("name", FILTERS)
def test_sigma_points_either_side_of_a_sensors_wrap_average_to_the_wrap(name):
    tilted = ROTOR.replace('type = "encoder", joint = "angle"', 'type = "inclinometer", body = "arm"')
    observer = build(sketch(tilted), Options(filter=name))
    observer.reset({"angle": np.pi - 0.01})
    status, values, _ = observer.step([-np.pi + 0.01, 0.0])
    assert (status, values[0]) == (Status.CONVERGING, pytest.approx(np.pi + 0.01, abs=1e-4))


@pytest.mark.parametrize("name", FILTERS)
def test_a_long_dropout_caps_the_variance_and_keeps_the_covariance_definite(name, noises):
    observer, (samples, angle) = build(sketch(ROTOR), Options(filter=name)), cycle(0, noises)
    observer.set({"angle_process_noise": 1.0})
    samples.fresh[2000:40_000] = False
    trace = observer.trace(samples[:50_000], beliefs=True)
    assert (trace.estimates.status[:40_000] & Status.UNBOUNDED).any()
    assert trace.estimates["angle_std"].max() <= np.pi / 2
    np.linalg.cholesky(trace.posteriors.p)
    assert np.abs(np.angle(np.exp(1j * (trace.estimates["angle"] - angle[:50_000]))))[42_000:].max() < 2e-3


def test_skipping_one_sensor_of_two_leaves_the_covariance_of_a_filter_without_it(noises):
    samples, unbiased = cycle(0, noises)[0][:500], sketch(ROTOR.replace(", bias = { std = 0.02, noise = 1e-5 }", ""))
    for name in FILTERS:
        both, alone = (build(unbiased, Options(filter=name, sensors=sensors)) for sensors in (None, ["gyro"]))
        samples.sensors[:, 0] = np.nan
        expected = alone.replay(samples_of(STEP, samples.sensors[:, 1], samples.inputs))
        np.testing.assert_allclose(both.replay(samples).stds, expected.stds, rtol=1e-4)


def test_states_a_trillion_apart_in_size_are_both_estimated():
    scaled = """
    states.pressure = { initial = 1e7, std = 1e6, noise = 1e4 }
    states.creep = { std = 1e-6, noise = 1e-9 }
    sensors.mixed = { type = "expression", value = "1e-7*pressure + 1e6*creep", noise = 0.01 }
    sensors.gauge = { type = "expression", value = "pressure", noise = 1e4 }
    """
    for name in ("ekf", "ukf"):
        assert_verified(sketch(ROTOR + scaled).but(start={"angle": 1.0}), filter=name)


def test_an_arcsine_pushed_past_one_by_rounding_stays_finite():
    observer = build(sketch(ROTOR + 'outputs.lean = "asin(1.0000003 * cos(angle))"'))
    assert observer.step([0.0, 0.0]).values[-1] == pytest.approx(np.pi / 2)
