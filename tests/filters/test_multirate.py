"""An EKF whose covariance advances once in several steps, against the Kalman filter that is best for a linear model."""

import shutil

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are
from scipy.spatial.transform import Rotation

import kinobs
from export import rigs
from kinobs import KinobsError, Options, Status
from kinobs.host.building import load_bundle
from kinobs.host.generation import generate_code
from kinobs.simulation import true_motion
from kinobs.targets import replay_on
from kinobs_codegen.model.sensors import Formula
from oscillator import POSITION_NOISE, SPEED_NOISE, STEP, matrices, oscillator, oscillator_log
from sketches import assert_verified, rms, samples_of, sketch

RIPPLE = """
inputs.push = "N"
parameters.gain = { value = 1, estimate = true, std = 0.5 }
bodies.block = { mass = 1, centre = [0, 0] }
sensors.ruler = { type = "encoder", joint = "x", noise = 0.002 }
outputs.force = "gain * push"
observer = { step = 0.001, process_noise = 0.01 }
[joints.x]
type = "prismatic"
bodies = ["ground", "block"]
at = [0, 0]
axis = "x"
stiffness = 20
drive = "gain * push"
[simulation]
step = 0.001
duration = 6
parameters.gain = 1.3
signals.push = "sin(3 * t) - 5 * cos(500 * pi * t)"
"""


def best_deviations():
    f, _, q = matrices()
    r = np.diag([POSITION_NOISE, SPEED_NOISE]) ** 2
    prior = solve_discrete_are(f.T, np.eye(2), q, r)
    return np.sqrt(np.diag(prior - prior @ np.linalg.solve(prior + r, prior)))


@pytest.mark.parametrize("steps", [2, 5])
def test_it_is_nearly_the_best_filter_and_claims_no_more(steps):
    log = oscillator_log(40_000, push=3)
    found = kinobs.run(oscillator(), log, Options(covariance_step=steps * STEP))
    for name, best in zip(("x", "x_rate"), best_deviations(), strict=True):
        error = rms((found[name] - log[f"ref_{name}"])[200:])
        print(
            f"{name}: {error / best:.3f} of the least error, claiming {found[f'{name}_std'][-1] / error:.2f} times it"
        )
        assert error < 1.05 * best
        assert error < found[f"{name}_std"][-1] < 2 * error


@pytest.mark.parametrize("period", [2, 3, 4, 7, 20])
def test_slow_sensors_lose_little_whatever_their_place_in_the_covariance_step(period):
    log = oscillator_log(40_000, push=3)
    for name in ("ruler", "tacho"):
        log[name][np.arange(40_000) % period != 0] = np.nan
    plain, multirate = (kinobs.run(oscillator(), log, Options(covariance_step=span)) for span in (0, 4 * STEP))
    for name in ("x", "x_rate"):
        errors = [(found[name] - log[f"ref_{name}"][: len(found.time)])[200:] for found in (plain, multirate)]
        print(f"{name}: {rms(errors[1]) / rms(errors[0]):.3f} times the plain EKF's error")
        assert rms(errors[1]) < 1.1 * rms(errors[0])
        assert np.mean(np.abs(errors[1]) < 3 * multirate[f"{name}_std"][200:]) > 0.99


def test_a_ripple_at_the_rate_of_the_covariance_steps_does_not_bias_a_parameter():
    model = sketch(RIPPLE)
    found = kinobs.build(model, Options(covariance_step=0.004)).replay(true_motion(model).samples())
    assert abs(found["gain"][-1] - 1.3) < 3 * found["gain_std"][-1] < 0.1


def test_a_spinning_top_is_followed_through_its_shadow_sets():
    model = rigs.model("attitude")
    truth = true_motion(model, duration=4)
    plain, found = (kinobs.build(model, Options(covariance_step=span)).replay(truth.samples()) for span in (0, 0.02))
    errors = [_angles(each, truth.values) for each in (plain, found)]
    assert np.count_nonzero(np.abs(np.diff(found["b"])) > 4) >= 2
    assert not np.any(found.status & Status.DIVERGED) and rms(errors[1]) < 1.1 * rms(errors[0])


def _angles(estimates, truth):
    """Of the rotation from the true attitude to the estimated one."""
    ours, theirs = (
        Rotation.from_mrp(np.column_stack([each[name] for name in "abc"]) / 4) for each in (estimates, truth)
    )
    return (ours * theirs.inv()).magnitude()


def test_a_silent_sensor_with_no_finite_jacobian_does_no_harm():
    root = Formula(value="sqrt(max(x, 0))", noise=0.1)
    model, log = oscillator(), oscillator_log(2000, push=3)
    model = model.but(sensors=model.sensors | {"root": root})
    samples = samples_of(STEP, np.column_stack([log["ruler"], log["tacho"], np.zeros(2000)]), log["push"])
    samples.fresh[:, 2] = False
    found = kinobs.build(model, Options(covariance_step=3 * STEP)).replay(samples)
    assert log["ref_x"].min() < 0 and not np.any(found.status & Status.DIVERGED)
    assert rms((found["x"] - log["ref_x"])[200:]) < 1.2 * best_deviations()[0]


@pytest.mark.parametrize(
    ("model", "choices"),
    [
        ("five_bar", {"integrator": "taylor", "unknown_forces": True, "estimate": ["g"], "precision": "double"}),
        ("four_bar", {"integrator": "rk4"}),
        (sketch(RIPPLE), {}),
        (oscillator(delay=0.03), {"precision": "double"}),
        (rigs.model("attitude"), {"precision": "double"}),
        (oscillator().but(observer=oscillator().observer.but(initial_std=1e-4)), {"integrator": "taylor"}),
    ],
    ids=["block-sparse", "map", "inputs", "out-of-sequence", "attitude", "widened at the start"],
)
def test_it_passes_verification(model, choices):
    step = kinobs.build(model).interface.step
    verification = kinobs.verify(model, Options(covariance_step=3 * step, **choices))
    assert verification.interface.covariance_steps == 3
    assert [check for check in verification.checks if not check.passed] == []


def test_it_settles_when_the_reference_does():
    """Here the variances of a P that is not yet whole would end CONVERGING in another step."""
    assert_verified(oscillator(), covariance_step=4 * STEP)


@pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="QEMU is not installed")
def test_the_loads_of_several_numbers_on_arm_give_the_host_s_bits():
    options = Options(covariance_step=0.015, unknown_forces=True)
    bundle, samples = generate_code("five_bar", options), true_motion("five_bar", duration=0.5).samples()
    found, expected = replay_on("cortex-m4f", bundle, samples), load_bundle(bundle).replay(samples)
    assert len(bundle.interface.states) > 5 and bundle.interface.covariance_steps > 1
    assert np.array_equal(found.values, expected.values) and np.array_equal(found.stds, expected.stds)


@pytest.mark.parametrize(
    "choices", [{"filter": "ukf"}, {"adaptive": True}, {"integrator": "rosenbrock"}, {"step": 0.015}], ids=str
)
def test_other_filters_and_longer_steps_are_not_multirate(choices):
    assert kinobs.generate(oscillator(), Options(covariance_step=0.02, **choices)).interface.covariance_steps == 1


@pytest.mark.parametrize(
    ("model", "choices", "cause"),
    [
        (oscillator(), {"covariance_step": 0.5}, "is 50 steps, but the limit is 32"),
        (oscillator(), {"covariance_step": "-1 ms"}, "must"),
        (oscillator(), {"covariance_step": "3 m"}, "unit"),
        ("four_bar", {"covariance_step": 0.15}, r"0.15 s is too long: .* use 0.\d+ s, or 0"),
        ("quarter_car", {"covariance_step": "4 ms"}, r"would be \d+.\d times its deviation; use 0 for every step"),
    ],
)
def test_refusals(model, choices, cause):
    with pytest.raises(KinobsError, match=f"observer.covariance_step: .*{cause}"):
        kinobs.generate(model, Options(**choices))
