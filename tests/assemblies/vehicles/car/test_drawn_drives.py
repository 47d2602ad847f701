"""The cars' observers on drives that differ from their models: loaded, worn, tilted, slipping, and real."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest

import kinobs
from car_draws import KINDS, drawn_log, drawn_motion, drive_scores, without_signs
from car_trials import WHEELS, car_with, planar_log, planar_observer, replay
from kinobs.simulation import true_motion
from sketches import samples_of
from support import shared_file

FERRARI = {"mass": 982, "wheelbase": 2.4, "front_share": 1.07 / 2.4, "front_drive": 0, "height": 0.45, "track": 1.35}
SIDESLIP_LIMITS = {"car": 0.25, "car_basic": 0.5}
"""In degrees, RMS. They are twice that where the tyres slide."""
HELD_OUT = range(9000, 9020)
"""Seeds that had no part in the choice of the settings."""


@cache
def ferrari_scores():
    """The log has no pitch gyro, and its wheel speeds are made from its speed and yaw rate."""
    log = pd.read_csv(shared_file("data/car_revs_250lm/part1.csv"))
    rate, speed, steer = log["yaw_rate_radps"], log["vx_mps"], log["steer_rad"]
    rear = [speed - 0.675 * rate, speed + 0.675 * rate]
    front = [each * np.cos(steer) + 1.33 * rate * np.sin(steer) for each in rear]
    sensors = np.column_stack([log["ax_mps2"], log["ay_mps2"], rate, *front, *rear])
    values = FERRARI | {"steering_ratio": 15, "roll_gradient": 0.0027}
    names = ("imu_ax", "imu_ay", "imu_gz", *(f"{wheel}_speed" for wheel in WHEELS))
    observer = kinobs.build("car_basic", kinobs.Options(values=values, sensors=names))
    found = observer.replay(samples_of(0.01, sensors, 15 * steer))
    return drive_scores(found.columns(), {"sideslip": log["ref_sideslip_rad"].to_numpy(), "speed": speed.to_numpy()})


def test_the_basic_car_follows_the_ferrari_from_brochure_values():
    print(ferrari_scores())
    assert ferrari_scores()["sideslip"] < 0.6 and ferrari_scores()["valid"] >= 0.9


def test_the_basic_car_hardly_misleads_on_the_ferrari():
    assert ferrari_scores()["misleading"] <= 0.005


@cache
def scores_of(kind, seeds):
    """By observer, a table with a row for each draw."""
    observers, rows = {"car": kinobs.build("car"), "car_basic": planar_observer()}, {"car": [], "car_basic": []}
    for seed in seeds:
        log = drawn_log(drawn_motion(kind, seed), seed)
        log = without_signs(log) if kind == "unsigned" else log
        for name, own in {"car": log, "car_basic": planar_log(log)}.items():
            rows[name].append(drive_scores(*replay(observers[name], own)))
    return {name: pd.DataFrame(each, index=seeds) for name, each in rows.items()}


def assert_honest(tables):
    for name, table in tables.items():
        print(name, table.agg(["min", "median", "max"]).round(3).to_string(), sep="\n")
        assert table.misleading.max() <= 0.02 and table.valid.min() >= 0.9, name


def limit(name, kind):
    return SIDESLIP_LIMITS[name] * (1 if kind == "ordinary" else 2)


@pytest.mark.parametrize("kind", ["ordinary", "ice", "locked", "unsigned"])
def test_both_cars_follow_a_drawn_drive(kind):
    assert_honest(tables := scores_of(kind, (1,)))
    assert all(table.sideslip.max() <= limit(name, kind) for name, table in tables.items())


def cases(kinds, missed):
    """Each observer on each kind of drive. `missed` has the figures of those that fail."""
    marks = {case: pytest.mark.xfail(reason=reason, strict=True) for case, reason in missed.items()}
    return [pytest.param(*case, marks=marks.get(case, ())) for case in product(SIDESLIP_LIMITS, kinds)]


MISLEADING = {("car_basic", "handbrake"): "12 % of one drive mislead", ("car_basic", "split"): "23 % of one mislead"}
TOO_FAR_OFF = {("car", "ice"): "one drive is 0.76° off", ("car_basic", "ordinary"): "one drive is 0.501° off"}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kind"), cases(KINDS, MISLEADING))
def test_it_misleads_in_none_of_twenty_drives(name, kind):
    assert_honest({name: scores_of(kind, HELD_OUT)[name]})


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kind"), cases(["ordinary", "ice"], TOO_FAR_OFF))
def test_the_sideslip_in_the_worst_of_twenty_drives(name, kind):
    assert scores_of(kind, HELD_OUT)[name].sideslip.max() <= limit(name, kind)


@pytest.mark.parametrize("kind", ["handbrake", "split"])
def test_the_car_does_not_mislead_in_a_spin(kind):
    assert_honest({"car": (table := scores_of(kind, (1,))["car"])})
    assert table.speed.max() < 0.5


def test_the_basic_car_does_not_mislead_in_a_handbrake_turn():
    assert_honest({"car_basic": scores_of("handbrake", (1,))["car_basic"]})


def both_on(friction, driver, seconds, **signals):
    """By observer, its estimates and the truth, from 20 m/s."""
    driver = {"speed": 20, "at": 1, "rolling_start": True, **driver}
    model = car_with(driver=driver, road={"roughness": "B", "friction": friction}, simulation={"signals": signals})
    log = drawn_log(true_motion(model, duration=seconds), 0)
    return {"car": replay(kinobs.build("car"), log), "car_basic": replay(planar_observer(), planar_log(log))}


def test_neither_car_misleads_while_it_spins_on_ice():
    for name, (found, true) in both_on("where(t < 3, 1, 0.3)", {"manoeuvre": "step_steer", "steer": 0.64}, 6).items():
        assert np.abs(true["sideslip"]).max() > np.radians(60)
        scores = drive_scores(found, true)
        assert scores["misleading"] <= 0.02 and scores["valid"] >= 0.9 and scores["sideslip"] < 1, name


def test_locked_wheels_tell_the_friction():
    for name, (found, _) in both_on(0.4, {"manoeuvre": "j_turn"}, 3, brake_pressure="(120 bar) * (t > 1.5)").items():
        assert found["road_friction"][-1] == pytest.approx(0.4, abs=0.08), name
