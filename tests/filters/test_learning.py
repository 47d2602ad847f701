"""Parameters are learned from real excitation alone, and stay within their ranges."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from faults import afresh, misleading
from kinobs import KinobsError, Options, Status, build
from kinobs.host.recordings import read_recording
from kinobs.simulation import true_motion
from sketches import assert_verified, samples_of, sketch
from support import shared_file

LOADER = Path(__file__).with_name("loader.toml")
FILTERS = {"ekf": Options(), "ukf": Options(filter="ukf"), "multirate": Options(covariance_step=0.03)}


def gauge(parameter):
    """A block that an unknown force pushes, and a gauge of that force whose gain is to be learned."""
    return sketch(f"""
        parameters.gain = {{ estimate = true, {parameter} }}
        states.force = {{ rate = "-force", std = 1, noise = 1 }}
        bodies.block = {{ mass = 1, centre = [0, 0] }}
        joints.x = {{ type = "prismatic", bodies = ["ground", "block"], at = [0, 0], axis = "x", drive = "force" }}
        sensors.tacho = {{ type = "tachometer", joint = "x", noise = 0.01 }}
        sensors.gauge = {{ type = "expression", value = "gain * force", noise = 0.1 }}
        observer.process_noise = {{ x = 0.01 }}
    """)


def readings(seconds, amplitude, gain, offset=0):
    time = np.arange(seconds * 100) / 100
    ideal = amplitude * np.column_stack([1 - np.cos(time), gain * np.sin(time)]) + np.array([0, offset])
    return samples_of(0.01, ideal + np.random.default_rng(seconds).normal(size=ideal.shape) * [0.01, 0.1])


@pytest.mark.parametrize("name", FILTERS)
def test_an_hour_of_rest_teaches_nothing_and_spoils_nothing(name):
    observer = build(gauge("value = 1, std = 0.2"), FILTERS[name])
    at_once = afresh(observer, readings(30, 3, 0.9))
    rested = afresh(observer, readings(3600, 0, 0.9))
    assert abs(rested["gain"][-1] - 1) < 0.02 and 0.19 < rested["gain_std"][-1] < 0.21
    later = observer.replay(readings(30, 3, 0.9))
    assert [at_once["gain"][-1], later["gain"][-1]] == pytest.approx([0.9, 0.9], abs=0.02)
    assert later["gain_std"][-1] == pytest.approx(at_once["gain_std"][-1], rel=0.2)


@pytest.mark.parametrize("name", FILTERS)
def test_an_estimate_stays_in_its_range_and_is_not_valid_against_it(name):
    found = afresh(build(gauge("value = 1, std = 0.2, range = [0.8, 2]"), FILTERS[name]), readings(60, 3, 0.6))
    assert found["gain"].min() == np.float32(0.8) and np.mean(found.status[-1000:] & Status.PARAMETER_LIMIT > 0) > 0.5
    assert not misleading(found, {"gain": np.full(6000, 0.6)})[-3000:].any()


def test_an_estimate_far_outside_its_prior_is_flagged_and_not_valid():
    found = afresh(build(gauge("value = 1, std = 0.02")), readings(120, 3, 0.7))
    assert found.status[-1] & Status.PARAMETER_LIMIT and not found["gain_valid"][-1]


@cache
def lift():
    return true_motion(LOADER)


@pytest.mark.parametrize("name", ["ekf", "ukf"])
def test_a_wide_prior_does_not_collapse(name):
    observer, errors = build(LOADER, Options(filter=name)), []
    for seed in range(50):
        found = afresh(observer, lift().samples(seed)[seed % 2 * seed * 20 :])
        assert found["payload"].min() >= 0 and abs(found["payload"][-1] - 4000) < found["payload_std"][-1]
        assert not misleading(found, {"payload": np.full(len(found.time), 4000)}).any()
        errors.append(found["payload"][-1] - 4000)
    whole = errors[::2]
    print(f"whole lifts: {np.mean(whole):.0f} kg, worst {np.abs(whole).max():.0f}; any: {np.abs(errors).max():.0f}")


@pytest.mark.parametrize("name", ["ekf", "ukf"])
def test_a_dumped_load_is_followed_within_two_seconds(name):
    observer = build(LOADER, Options(filter=name))
    log = read_recording(shared_file("cases/machines/loader_dump.csv"), observer.interface, with_truth=True)
    found, later = observer.replay(log.samples), log.samples.time >= 11
    errors = np.abs(found["payload"] - log.truth["payload"])[later]
    print(f"{errors[:100].mean():.0f} kg in the next half second, worst {errors.max():.0f} kg")
    assert errors[:100].mean() < 1500 / 5 and np.all(errors < 3 * found["payload_std"][later])


@pytest.mark.parametrize("name", FILTERS)
def test_a_parameter_is_learned_only_while_its_condition_holds(name):
    observer = build(gauge('value = 1, std = 0.2, learn_while = "abs(force) > 2"'), FILTERS[name])
    assert afresh(observer, readings(30, 1.5, 0.9))["gain"][-1] == 1
    assert afresh(observer, readings(30, 4, 0.9))["gain"][-1] == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(("condition", "goes_on"), [("force > 2", True), ("force - 2", False)])
def test_a_negative_condition_ends_the_learning_at_once(condition, goes_on):
    found = afresh(build(gauge(f'value = 1, std = 0.2, learn_while = "{condition}"')), readings(3, 4, 0.9))
    last = np.flatnonzero(found["force"] > 2)[-1]
    assert (found["gain"][last + 5] != found["gain"][last + 30]) == goes_on


@pytest.mark.parametrize("covariance_step", [0.0, 0.03])
def test_the_reference_learns_under_the_same_condition(covariance_step):
    model = gauge('value = 1, std = 0.2, learn_while = "(force > 2) - (force < 1.5)"')
    model = model.but(simulation={"duration": 6, "signals": {"force": "4 * sin(t)"}})
    assert_verified(model, covariance_step=covariance_step)


def test_a_mistake_in_a_condition_is_placed():
    with pytest.raises(KinobsError, match=r"parameters\.gain\.learn_while: unknown name 'farce'"):
        build(gauge('value = 1, std = 0.2, learn_while = "farce > 2"'))


def offset_gauge(condition, sensor="gauge"):
    model = gauge("value = 1, std = 1e-6")
    gauged = model.sensors["gauge"].model_dump(exclude_unset=True) | {"bias": {"std": 0.5, "noise": 0.001}}
    observer = model.observer.but(learn_bias_while={sensor: condition})
    return model.but(sensors=model.sensors | {"gauge": gauged}, observer=observer)


@pytest.mark.parametrize("name", FILTERS)
def test_a_bias_is_learned_only_while_its_condition_holds(name):
    observer = build(offset_gauge("abs(force) > 2"), FILTERS[name])
    gentle, hard = (afresh(observer, readings(30, amplitude, 1, offset=0.3)) for amplitude in (1, 4))
    assert gentle["gauge_bias"][-1] == 0 and gentle["gauge_bias_std"][-1] >= 0.5
    assert hard["gauge_bias"][-1] == pytest.approx(0.3, abs=0.03)


def test_the_reference_learns_a_bias_under_the_same_condition():
    assert_verified(offset_gauge("force > 2").but(simulation={"duration": 6, "signals": {"force": "4 * sin(t)"}}))


def test_only_a_sensor_with_a_bias_takes_a_condition():
    with pytest.raises(KinobsError, match=r"observer\.learn_bias_while: the sensor 'tacho' has no `bias`"):
        build(offset_gauge("force > 2", "tacho"))
    with pytest.raises(KinobsError, match=r"unknown sensor with a bias 'guage'; did you mean 'gauge'"):
        build(offset_gauge("force > 2", "guage"))


@pytest.mark.parametrize("key", ["learn_bias_while", "negative_while", "noise_factors", "learn_while"])
def test_an_output_in_a_condition_is_said_to_be_one(key):
    if key == "learn_while":
        model = gauge('value = 1, std = 0.2, learn_while = "speed > 2"')
    else:
        model = offset_gauge("1")
        model = model.but(observer=model.observer.but(model_noise={"gauge": 0.01}, **{key: {"gauge": "speed > 2"}}))
    with pytest.raises(KinobsError, match=rf"{key}.*: 'speed' is an output, .* only states, inputs, parameters"):
        build(model.but(outputs={"speed": {"value": "x_rate"}}))
