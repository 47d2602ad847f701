"""The example: its observer, its cost, and the identification that the manual describes."""

import math

import numpy as np
import pytest

import kinobs
from kinobs import Options
from kinobs.bench import bench
from kinobs.simulation import true_motion
from sketches import assert_verified, rms
from targets.probe import needs

BENCH_SENSORS = ["current", "wheel_angle", "motor_angle"]
TRUE_AND_GUESSED = {
    "efficiency": (0.81, 0.9),
    "backlash": (math.radians(0.8), math.radians(0.6)),
    "gear_stiffness": (500, 650),
    "wheel_inertia": (0.025, 0.018),
    "coulomb": (0.008, 0.006),
    "breakaway": (0.012, 0.015),
    "stribeck_speed": (4, 3),
    "viscous": (5e-5, 7e-5),
    "bristle_stiffness": (0.3, 0.4),
    "bristle_damping": (1e-3, 1.3e-3),
}


def test_the_drivers_torque_is_within_five_per_cent_of_its_peak():
    motion = true_motion("steer_by_wire")
    truth = motion.values["driver_torque"]
    for seed in range(5):
        log = {name: line for name, line in motion.log(seed).items() if name != "motor_angle" and "ref_" not in name}
        estimates = kinobs.run("steer_by_wire", log)
        print(share := rms(estimates["driver_torque"] - truth) / np.abs(truth).max())
        assert share < 0.05 and np.diff(estimates.time) == pytest.approx(0.001)


def test_it_passes_verify():
    assert_verified("steer_by_wire")


def test_a_step_takes_at_most_ten_thousand_instructions():
    assert bench("steer_by_wire", target=needs("cortex-m4f")).instructions_max <= 10_000


@pytest.mark.slow
def test_bench_tests_give_back_every_parameter():
    tests = {"held": 0, "shake": 1}, {"held": 0, "shake": 2, "locked": 1}
    logs = [kinobs.simulate("steer_by_wire", Options(values=test), seed=seed) for seed, test in enumerate(tests)]
    values = {name: guess for name, (_, guess) in TRUE_AND_GUESSED.items()}
    values |= {"driver_torque_process_noise": 0, "driver_torque_initial_std": 1e-6}
    fit = kinobs.identify("steer_by_wire", logs, Options(sensors=BENCH_SENSORS, values=values), fit=[*TRUE_AND_GUESSED])
    errors = {name: fit.values[name] / true - 1 for name, (true, _) in TRUE_AND_GUESSED.items()}
    print(errors)
    assert max(map(abs, errors.values())) < 0.05
