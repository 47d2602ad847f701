"""Simulated logs: their motion, their columns and their noise."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kinobs import KinobsError, Options, load, simulate
from kinobs.simulation import seeded_samples, true_motion
from sketches import sketch

CART = """
parameters.m = { value = 2, estimate = true }
inputs.push = { unit = "N", column = "Push [N]" }
bodies.cart = { mass = "m", centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", drive = "push" }
sensors.tape = { type = "encoder", joint = "x", noise = "2 mm", column = "Tape" }
sensors.slow = { type = "encoder", joint = "x", noise = 1e-9, rate = "25 Hz", delay = "30 ms" }
sensors.speed = { type = "tachometer", joint = "x", noise = 1e-9, bias = { std = 0.5, decay = 4 } }
outputs.power = "push * x_rate"
start.x_rate = 1
observer.sensors = ["speed", "slow"]
"""


@pytest.fixture(scope="module")
def cart():
    return true_motion(sketch(CART), duration=20)


def test_columns(cart):
    truth = ["ref_x", "ref_x_rate", "ref_power", "ref_m", "ref_speed_bias"]
    assert list(cart.log()) == ["t_s", "Tape", "slow", "speed", "Push [N]", *truth]
    assert cart.log()["t_s"][[0, 3, -1]].tolist() == [0, 0.03, 20]


def test_noise_has_its_size_and_depends_on_seed_and_name_alone(cart):
    log = cart.log(seed=1)
    assert np.std(log["Tape"] - log["ref_x"]) == pytest.approx(2e-3, rel=0.05)
    assert abs(np.corrcoef(log["Tape"] - log["ref_x"], cart.log(seed=2)["Tape"] - log["ref_x"])[0, 1]) < 0.1
    alone = simulate(sketch(CART), Options(sensors=["tape"], values={"tape_noise": "6 mm"}), seed=1, duration=1)
    assert "speed" not in alone
    assert alone["Tape"] - alone["ref_x"] == pytest.approx(3 * (log["Tape"] - log["ref_x"])[:101])


def test_a_slow_late_sensor(cart):
    log = cart.log()
    assert np.flatnonzero(np.isfinite(log["slow"])).tolist() == list(range(0, 2001, 4))
    assert log["slow"][4::4] == pytest.approx(log["t_s"][4::4] - 0.03, abs=1e-8)


def test_a_bias_keeps_its_spread_and_fades_as_declared(cart):
    logs = [cart.log(seed) for seed in range(400)]
    biases = np.array([log["ref_speed_bias"] for log in logs])
    assert logs[0]["speed"] == pytest.approx(1 + biases[0], abs=1e-8)
    assert biases[:, [0, -1]].std(axis=0) == pytest.approx([0.5, 0.5], rel=0.12)
    assert np.mean(biases[:, 25:] * biases[:, :-25]) == pytest.approx(0.25 / np.e, rel=0.05)


def test_samples_follow_the_observers_channels_and_are_all_fresh(cart):
    samples, log = seeded_samples(sketch(CART), seed=3, duration=1), cart.log(seed=3)
    assert samples.fresh.all() and np.isfinite(samples.sensors).all()
    assert samples.sensors[::4] == pytest.approx(np.column_stack([log["slow"], log["speed"]])[:101:4])
    assert samples.inputs.shape == (101, 1)


def test_feedback_is_sampled_and_held_and_the_truth_has_its_own_parameters():
    model = sketch(CART + 'simulation = { signals = { push = "sin(t) - 80 * x" }, parameters = { m = 5 } }')
    log, (x, v) = simulate(model, duration=2), (0, 1)
    for k in range(200):
        a = (np.sin(k / 100) - 80 * x) / 5
        x, v = x + v / 100 + a / 2e4, v + a / 100
    assert [log["ref_x"][-1], log["Push [N]"][-1], log["ref_m"][-1]] == pytest.approx([x, np.sin(2) - 80 * x, 5])


def test_a_stiff_model_with_held_inputs():
    text = CART.replace('drive = "push"', 'drive = "push", damping = 2e5') + 'simulation.signals.push = "1e5 * (1 + t)"'
    log = simulate(sketch(text), duration=0.1)
    assert log["ref_x_rate"][1:] == pytest.approx(0.5 * (1 + log["t_s"][:-1]), abs=1e-7)


def test_a_sampled_motion_is_played_from_its_signal():
    model = sketch("""
        bodies.table = { mass = 1, centre = [0, 0] }
        simulation.signals.height = "0.1 * sin(3*t)"
        [joints.y]
        type = "prismatic"
        bodies = ["ground", "table"]
        at = [0, 0]
        axis = "y"
        motion = { signal = "height", noise = 1e-9, jerk = 1 }""")
    log = simulate(model, duration=1)
    assert log["height"] == pytest.approx(0.1 * np.sin(3 * log["t_s"]), abs=1e-8)
    assert log["ref_y_accel"] == pytest.approx(-0.9 * np.sin(3 * log["t_s"]))


def test_a_four_bar_described_by_its_rocker_passes_the_dead_points():
    model = load("four_bar")
    log = simulate(model.but(observer=model.observer.but(coordinates=("rocker_pivot",), initial={})))
    assert np.count_nonzero(np.diff(np.sign(log["ref_rocker_pivot_rate"][1:]))) > 4
    assert log["ref_z1"][-1] == pytest.approx(-4.91261946, abs=1e-6)


def test_a_free_top_tumbles_through_many_turns():
    """With two equal moments it turns about its momentum, and about its own axis, at constant rates."""
    model = sketch("""
        bodies.top = { mass = 1, centre = [0, 0], inertia = [2, 2, 1] }
        joints.it = { type = "free", bodies = ["ground", "top"], at = [0, 0] }
        start = { it_rx_rate = 3, it_rz_rate = 8, it_y_rate = 5 }""")
    log = simulate(model, duration=4)
    turn = Rotation.from_rotvec(np.outer(log["t_s"], [3, 0, 4])) * Rotation.from_rotvec(np.outer(log["t_s"], [0, 0, 4]))
    attitudes = np.column_stack([log[f"ref_it_r{axis}"] for axis in "xyz"])
    assert (Rotation.from_mrp(attitudes / 4) * turn.inv()).magnitude().max() < 1e-8
    assert np.linalg.norm(attitudes, axis=1).max() < 6
    assert log["ref_it_y"][-1] == pytest.approx(5 * 4 - 5 * 4**2)


def test_progress_rises():
    fractions = []
    simulate("four_bar", duration=1, progress=lambda _, fraction: fractions.append(fraction))
    assert len(fractions) > 2 and fractions == sorted(fractions) and fractions[-1] <= 1


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"z2": 1.0}, r"four_bar: start\.z2: unknown .* 'z2'"),
        ({"crank_pin": 1.0}, r"start\.crank_pin: 'crank_pin' follows from the others.* z1, z1_rate"),
        ({"z1": "2 m"}, r"start\.z1: wrong unit"),
    ],
)
def test_a_bad_start(start, message):
    with pytest.raises(KinobsError, match=message):
        simulate(load("four_bar").but(start=start))


def test_a_start_out_of_reach():
    model = load("four_bar")
    observer = model.observer.but(coordinates=("rocker_pivot",), initial={})
    with pytest.raises(KinobsError, match="start: the mechanism cannot be assembled at rocker_pivot = 2"):
        simulate(model.but(observer=observer, start={"rocker_pivot": 2.0}))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('mass = "m"', "mass = 0", r"joints\.x: 'x' can move without moving any mass"),
        ('drive = "push"', 'drive = "2 * x_rate^2"', r"cannot be followed past t = (1|0\.9999\d*) s"),
        ('drive = "push"', 'drive = "sqrt(x - 1)"', "not a finite number at t = 0 s"),
    ],
)
def test_a_motion_that_cannot_be_played(old, new, message):
    with pytest.raises(KinobsError, match=message):
        simulate(sketch(CART.replace(old, new)))


@pytest.mark.parametrize("duration", [0, -1, float("nan"), 1e9])
def test_a_bad_duration(duration):
    with pytest.raises(KinobsError, match="duration: must be above zero"):
        simulate("four_bar", duration=duration)
