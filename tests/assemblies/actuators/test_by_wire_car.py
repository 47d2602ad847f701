"""The engine, the transmission and the steering servo against closed forms, and the car that has them."""

from functools import cache

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

import kinobs
from kinobs import KinobsError, Options
from kinobs.simulation import true_motion

SPEEDS, THROTTLES, TORQUES = [50, 200, 600], [0, 0.3, 1], [[10, 60, 90], [-20, 70, 200], [-50, 0, 150]]
ENGINE = {"type": "engine", "throttle": 1, "throttles": THROTTLES, "inertia": 0.2, "load": 0, "idle_speed": 80}
ENGINE["map"] = [[speed, *row] for speed, row in zip(SPEEDS, TORQUES, strict=True)]
GEARS = {"type": "transmission", "engine_speed": "engine_speed", "wheel_speed": 0, "gear": 1, "final_drive": 4}
GEARS |= {"ratios": [[-1, -2.5], [1, 3]], "efficiency": 0.9, "reference_speed": 200}
GEARS |= {"pump_torque": [[0, 200], [1, 0], [2, -200]], "torque_ratio": [[0, 2], [1, 1], [2, 1]]}


def played(duration, outputs=(), **assemblies):
    slider = {"type": "prismatic", "bodies": ["ground", "block"], "at": [0, 0], "axis": "x"}
    tables = {"gravity": [0, 0], "bodies": {"block": {"mass": 1, "centre": [0, 0]}}, "joints": {"x": slider}}
    tables |= {"observer": {"step": 0.01}, "assemblies": assemblies, "outputs": {name: name for name in outputs}}
    truth = true_motion(kinobs.assemble(tables), duration=duration)
    return {"t": truth.time, **truth.values}


def test_the_engine_follows_its_map():
    found = played(1, ["engine_torque"], engine=ENGINE | {"throttle": "0.1 + 0.85 * t"})
    places = np.column_stack([found["engine_speed"], 0.1 + 0.85 * found["t"]])
    assert found["engine_torque"] == pytest.approx(RegularGridInterpolator((SPEEDS, THROTTLES), TORQUES)(places))
    assert 0.2 * (found["engine_speed"][-1] - 80) == pytest.approx(np.trapezoid(found["engine_torque"], dx=0.01), 1e-3)


@pytest.mark.parametrize(("gear", "ratio"), [(1, 3), (-1, -2.5)])
def test_against_the_brakes_it_settles_at_the_stall_speed(gear, ratio):
    """At full throttle the engine has 200 N m at 200 rad/s, which is what the pump takes there."""
    found = played(3, ["gears_torque"], engine=ENGINE | {"load": "gears_load"}, gears=GEARS | {"gear": gear})
    assert (found["engine_speed"][-1], found["gears_torque"][-1]) == pytest.approx((200, 0.9 * 4 * ratio * 2 * 200))


@pytest.mark.parametrize(("gear", "wheel_speed", "load"), [(0, 5, 0), (1, 200 / 12, 0), (1, 300 / 12, -100)])
def test_neutral_and_equal_speeds_pass_no_torque_and_overrun_brakes(gear, wheel_speed, load):
    gears = GEARS | {"gear": gear, "engine_speed": 200, "wheel_speed": wheel_speed}
    found = played(0.01, ["gears_load", "gears_torque"], gears=gears)
    assert (found["gears_load"][0], found["gears_torque"][0]) == pytest.approx((load, 0.9 * 12 * load), abs=1e-9)


def test_the_steering_turns_at_its_top_speed_and_then_lags():
    found = played(1, servo={"type": "steering_actuator", "command": -3, "time_constant": 0.1, "top_speed": 5})
    wanted = np.where(found["t"] < 0.5, -5 * found["t"], -3 + 0.5 * np.exp(-(found["t"] - 0.5) / 0.1))
    assert found["servo"] == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        (ENGINE, "throttles", [0, 1, 0.5]),
        (ENGINE, "map", [[50, 1, 2], [60, 1, 2]]),
        (ENGINE, "map", [[60, 1, 2, 3], [50, 1, 2, 3]]),
        (ENGINE, "inertia", 0),
        (GEARS, "ratios", [[1, 3], [1, 2]]),
        (GEARS, "ratios", [[1.5, 3]]),
        (GEARS, "efficiency", 92),
        (GEARS, "pump_torque", [[0, 100]]),
    ],
)
def test_a_mistake_names_its_key(part, key, value):
    with pytest.raises(KinobsError, match=f"assemblies.part.{key}"):
        played(0.01, part=part | {key: value})


@cache
def programme():
    return true_motion("by_wire_car")


def test_the_car_starts_stops_and_turns_by_itself():
    values = programme().values
    assert values["speed"][[500, 4800, 7500, 12500, -1]] == pytest.approx([0, 7, 0, 5, 0], abs=0.4)
    assert np.abs(values["yaw_rate"][:10_000]).max() < 0.02
    ackermann = values["speed"][12500] * np.tan(np.radians(300) / 14.5) / 2.475
    assert values["yaw_rate"][12500] == pytest.approx(ackermann, rel=0.1)


@pytest.mark.slow
def test_validation_accepts_the_car_and_refuses_weaker_brakes():
    runs = [programme().log(seed) for seed in range(5)]
    assert kinobs.validate("by_wire_car", runs).disagreeing == []
    assert "line_pressure" in kinobs.validate("by_wire_car", runs, Options(values={"brake_gain": 90e5})).disagreeing


@pytest.mark.slow
def test_the_car_passes_verification():
    assert kinobs.verify("by_wire_car").passed
