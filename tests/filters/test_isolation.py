"""A trolley with three odometers, an accelerometer and a receiver, beside a pendulum that has nothing to do with it."""

import numpy as np
import pytest

from faults import KINDS, afresh, misleading, with_fault
from kinobs import Options, Status, build
from kinobs.simulation import true_motion
from sketches import samples_of, sketch

SECOND = 100
TIME = np.arange(30 * SECOND) / SECOND
TRUTH = {
    "x": 10 * TIME - 4 * np.cos(TIME / 2),
    "x_rate": 10 + 2 * np.sin(TIME / 2),
    "swing": 0.01 * np.cos(10**0.5 * TIME),
}
PUSH = np.cos(TIME / 2)
NAMES = ["left", "right", "spare", "fix", "shake", "encoder"]
MODEL = """
inputs.push = "N"
bodies.trolley = { mass = 1, centre = [0, 0] }
bodies.bob = { mass = 1, centre = [5, -1] }
joints.x = { type = "prismatic", bodies = ["ground", "trolley"], at = [0, 0], axis = "x", drive = "push" }
joints.swing = { type = "revolute", bodies = ["ground", "bob"], at = [5, 0] }
sensors.left = { type = "tachometer", joint = "x", noise = 0.05 }
sensors.right = { type = "tachometer", joint = "x", noise = 0.05 }
sensors.spare = { type = "tachometer", joint = "x", noise = 0.05 }
sensors.fix = { type = "encoder", joint = "x", noise = 0.5 }
sensors.shake = { type = "accelerometer", body = "trolley", at = [0, 0], axis = "x", noise = 0.1 }
sensors.encoder = { type = "encoder", joint = "swing", noise = 0.001 }
outputs.energy = "x_rate^2 / 2"
observer.process_noise = 0.05
"""
FILTERS = {"ekf": Options(), "ukf": Options(filter="ukf"), "multirate": Options(covariance_step=0.03)}
FAULT = slice(10 * SECOND, 15 * SECOND)


@pytest.fixture(params=FILTERS)
def observer(request):
    return build(sketch(MODEL), FILTERS[request.param])


def healthy():
    ideal = np.column_stack([*[TRUTH["x_rate"]] * 3, TRUTH["x"], PUSH, TRUTH["swing"]])
    noise = np.random.default_rng(0).normal(size=ideal.shape) * [0.05, 0.05, 0.05, 0.5, 0.1, 0.001]
    return samples_of(1 / SECOND, ideal + noise, PUSH.copy())


def at_fault(estimates, step):
    return [name for name in ["push", *NAMES] if estimates[f"{name}_fault"][step]]


def test_a_healthy_run_is_valid_throughout(observer):
    estimates = afresh(observer, healthy())
    assert not estimates.status[5 * SECOND :].any() and estimates.valid[5 * SECOND :].all()


@pytest.mark.parametrize("kind", [*KINDS, "frozen"])
@pytest.mark.parametrize("name", ["left", "spare", "fix"])
def test_a_faulty_sensor_is_named_and_left_out_until_it_agrees(observer, name, kind):
    estimates = afresh(observer, with_fault(observer, healthy(), name, kind, FAULT))
    assert at_fault(estimates, FAULT.start + SECOND) == at_fault(estimates, FAULT.stop - 1) == [name]
    assert not estimates.status[FAULT.stop + SECOND :].any()
    assert not misleading(estimates, TRUTH).any()
    assert estimates["x_rate_valid"][FAULT].all() and estimates["swing_valid"][FAULT].all()


def test_a_sensor_that_drifts_away_is_isolated_for_good(observer):
    samples = healthy()
    samples.sensors[FAULT.start :, 0] += TIME[: -FAULT.start]
    estimates = afresh(observer, samples)
    assert at_fault(estimates, -1) == ["left"] and estimates["x_rate_valid"][-10 * SECOND :].mean() > 0.8
    assert not misleading(estimates, {"x_rate": TRUTH["x_rate"]})[FAULT.start + 2 * SECOND :].any()


def test_a_sensor_that_is_dead_from_the_start_is_found_out(observer):
    estimates = afresh(observer, with_fault(observer, healthy(), "left", "zero", slice(0, None)))
    assert at_fault(estimates, -1) == ["left"] and estimates["x_rate_valid"][10 * SECOND :].all()
    assert not misleading(estimates, {"x_rate": TRUTH["x_rate"]}).any()


def test_a_jump_that_all_sensors_see_is_followed(observer):
    samples, speed = healthy(), TRUTH["x_rate"] + 3 * (TIME >= 10)
    samples.sensors[FAULT.start :, :3] += 3
    samples.sensors[FAULT.start :, 3] += 3 * TIME[: -FAULT.start]
    estimates = afresh(observer, samples)
    assert not estimates.status[FAULT.start + 3 * SECOND :].any()
    assert np.count_nonzero(misleading(estimates, {"x_rate": speed})) <= 4


def test_a_lost_receiver_invalidates_the_position_alone(observer):
    samples = healthy()
    samples.fresh[FAULT, NAMES.index("fix")] = False
    estimates, step = afresh(observer, samples), FAULT.stop - 1
    assert estimates.status[step] == Status.MISSING_SAMPLES and at_fault(estimates, step) == ["fix"]
    assert [each.name for each in observer.interface.estimates if not estimates[f"{each.name}_valid"][step]] == ["x"]


def test_a_dead_input_invalidates_what_it_drives_after_its_timeout(observer):
    samples = healthy()
    samples.inputs[FAULT] = np.nan
    estimates = afresh(observer, samples)
    assert estimates.status[FAULT.start + 9] == Status.INVALID_SAMPLE and estimates.valid[FAULT.start + 9].all()
    lost = slice(FAULT.start + 10, FAULT.stop)
    assert np.all(estimates.status[lost] & Status.LOST_INPUT) and estimates["push_fault"][lost].all()
    assert not (estimates["x_valid"] | estimates["x_rate_valid"] | estimates["energy_valid"])[lost].any()
    assert estimates["swing_valid"][FAULT.start : FAULT.start + 20].all()
    assert not misleading(estimates, TRUTH).any() and not estimates.status[FAULT.stop + 4 * SECOND :].any()


def test_a_limit_on_the_deviation_does_not_keep_a_stuck_sensor_in_use():
    model = sketch(f"{MODEL}observer.max_std = {{ swing = 0.05 }}")
    observer, samples, swing = build(model), healthy(), 20 * TRUTH["swing"]
    samples.sensors[:, -1] += swing - TRUTH["swing"]
    estimates = afresh(observer, with_fault(observer, samples, "encoder", "frozen", slice(1005, None)))
    assert at_fault(estimates, 1100) == ["encoder"] and not estimates["swing_valid"][-1]
    assert not misleading(estimates, {"swing": swing})[1007:].any()


@pytest.mark.parametrize("start", [1.0, 0.0])
@pytest.mark.parametrize("zero", [0.0, 0.002, 0.004])
def test_a_coarse_encoder_that_rests_on_an_end_stop_is_healthy(start, zero):
    lid = sketch(f"""
        bodies.lid = {{ mass = 1, rod = [[0, 0], [0.5, 0]] }}
        joints.a = {{ type = "revolute", bodies = ["ground", "lid"], at = [0, 0] }}
        forces.s = {{ type = "stop", joint = "a", lower = 0, stiffness = 2000, damping = 2 }}
        sensors.enc = {{ type = "encoder", joint = "a", noise = "0.1 deg" }}
        start.a = {start}
        observer.step = "1 ms"
    """)
    angle, count = true_motion(lid, duration=8).values["a"], 2 * np.pi / 1024
    estimates = build(lid).replay(samples_of(0.001, np.round((angle + zero) / count) * count - zero))
    assert estimates.valid[1000:].mean() > 0.98 and not estimates.status[-3000:].any()
