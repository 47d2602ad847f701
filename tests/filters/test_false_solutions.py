"""Mechanisms whose sensors leave their angles ambiguous, started from every 10° of error."""

import numpy as np
import pytest

from faults import afresh, misleading
from kinobs import Options, Status, build, load
from kinobs.simulation import true_motion

ANGLES = {"four_bar": ["z1"], "five_bar": ["z1", "z2"], "double_pendulum": ["elbow"]}


@pytest.mark.parametrize("name", ["ekf", "ukf"])
@pytest.mark.parametrize("example", ANGLES)
def test_the_truth_is_reached_within_ten_seconds_and_nothing_misleads_on_the_way(example, name):
    motion, observer = true_motion(example, duration=15), build(example, Options(filter=name))
    samples, truth, reached = motion.samples(7), {each: motion.values[each] for each in ANGLES[example]}, []
    for error in np.radians(np.arange(0, 360, 10)):
        observer.set({f"{angle}_initial": values[0] + error for angle, values in truth.items()})
        found = afresh(observer, samples)
        is_off = np.any([np.cos(found[angle] - values) < np.cos(0.1) for angle, values in truth.items()], axis=0)
        reached.append(samples.time[is_off].max(initial=0))
        assert not misleading(found, truth).any() and found.valid[-1].all()
    print(f"worst {max(reached):.1f} s, median {np.median(reached):.1f} s")
    assert max(reached) < 10


def test_a_poor_model_is_not_taken_for_a_false_solution_for_ever():
    """With too little noise for its wrong gravity, the innovations are far from white."""
    motion = true_motion("double_pendulum", duration=15)
    values = {"g": 9.6, "theta1_process_noise": 0.02, "elbow_process_noise": 0.05}
    found = build("double_pendulum", Options(values=values)).replay(motion.samples())
    assert np.all(np.cos(found["elbow"] - motion.values["elbow"])[500:] > np.cos(0.1))
    assert found.valid[-2500:].mean() > 0.9


def test_a_soft_start_counts_from_each_reset():
    model = load("pendulum")
    observer = build(model.but(observer=model.observer.but(soft_start=1, process_noise=0.05, exact_model=True)))
    samples, state = true_motion(model, duration=2).samples(), {}
    observer.reset(state)
    first = observer.trace(samples)
    observer.reset(state)
    assert np.array_equal(observer.trace(samples).variances, first.variances)
    noise = observer.parameters[f"{observer.interface.sensors[0].name}_noise"]
    assert first.variances[0, 0] > (1000 * noise) ** 2 > 1e4 * first.variances[-1, 0]


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, 1e30])
@pytest.mark.parametrize("setting", ["gyro1_noise", "z1_initial_std", "gate"])
def test_an_impossible_setting_is_flagged_until_it_is_mended(setting, value):
    observer, samples = build("four_bar"), true_motion("four_bar", duration=3).samples()
    good = observer.parameters[setting]
    observer.set({setting: value})
    found = afresh(observer, samples)
    assert np.all(found.status & Status.BAD_CALIBRATION) and not found.valid.any()
    observer.set({setting: good})
    assert not observer.replay(samples[:17]).status[-1] & Status.BAD_CALIBRATION
