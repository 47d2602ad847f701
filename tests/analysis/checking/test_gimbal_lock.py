"""Successive angles lock where the middle one is a quarter turn from its drawn value."""

import math

import numpy as np
import pytest

import kinobs
from kinobs.support.samples import Samples
from kinobs_codegen.filters.drafting import design, draft
from kinobs_codegen.interface import Status
from kinobs_codegen.mechanics.evaluation import jacobian_at
from kinobs_codegen.options import DEFAULTS

BOX = {"mass": 1, "centre": [0, 0, 0], "inertia": 0.02}
BALL = {"type": "spherical", "bodies": ["ground", "box"], "at": [0, 0, 0], "angles": "zyx"}
IMU = {"type": "imu", "body": "box", "at": [0, 0, 0], "accelerometer_noise": 0.05, "gyro_noise": 0.005}


def box(joint=None, **tables):
    table = {
        "gravity": [0, 0, -9.81],
        "bodies": {"box": BOX},
        "joints": {"att": BALL | (joint or {})},
        "sensors": {"imu": IMU},
        "outputs": {"nose_z": "direction(box, [1, 0, 0]).z"},
        "observer": {"step": "10 ms", "process_noise": 0.05},
    }
    return kinobs.assemble(table | tables)


def flagged(model, middle, degrees):
    designed = draft(model, DEFAULTS)
    drawn = np.array([element.drawn for element in designed.settings.elements])
    is_middle = np.equal(designed.reduced.names, middle)
    states = (np.where(is_middle, math.radians(angle), drawn) for angle in degrees)
    return [angle for angle, x in zip(degrees, states, strict=True) if not jacobian_at(designed.reduced, drawn, x)[1]]


@pytest.mark.parametrize(
    "joint",
    [
        *({"angles": order} for order in ("xyz", "xzy", "yxz", "yzx", "zxy", "zyx")),
        {"angles": "zxy", "type": "free"},
    ],
    ids=str,
)
def test_every_order_is_flagged_near_its_lock_alone(joint):
    assert flagged(box(joint), f"att_r{joint['angles'][1]}", [-95, -75, 0, 75, 85, 105, 180, 272]) == [-95, 85, 272]


def test_the_lock_moves_with_the_drawn_value_in_a_joint_that_is_written_backwards():
    model = box({"bodies": ["box", "ground"], "drawn": [0, "30 deg", 0]})
    assert flagged(model, "att_ry", [-120, -60, 60, 90, 120]) == [-60, 120]


@pytest.mark.parametrize(("ring", "locks"), [(0, [0, 180]), (0.01, [])])
def test_hinges_lock_unless_their_rings_have_inertia(ring, locks):
    chain = {"a": ("ground", "outer", "z"), "b": ("outer", "inner", "y"), "c": ("inner", "box", [1, 0, 1])}
    joints = {
        key: {"type": "revolute", "bodies": ends, "at": [0, 0, 0], "axis": axis} for key, (*ends, axis) in chain.items()
    }
    joints["b"]["drawn"] = "45 deg"
    bodies = {"box": BOX, **{key: {"mass": 0, "inertia": ring} for key in ("outer", "inner")}}
    assert flagged(box(bodies=bodies, joints=joints), "b", [0, 45, 90, 135, 180]) == locks


def test_a_pitch_through_the_lock_is_flagged_there_and_right_where_it_is_valid():
    time, random = np.arange(550) * 0.01, np.random.default_rng(0)
    pitch, still = 0.8 * time, np.zeros(550)
    readings = np.column_stack([-9.81 * np.sin(pitch), still, 9.81 * np.cos(pitch), still, still + 0.8, still])
    readings += random.normal(size=readings.shape) * np.repeat([0.05, 0.005], 3)
    observer = kinobs.build(box(start={"att_ry_rate": 0.8}))
    found = observer.replay(Samples(time, np.zeros((550, 0)), readings, np.ones((550, 6), bool)))
    assert np.all(found.status[180:195] & Status.NEAR_SINGULAR)
    assert not np.any(found.status[:162] & Status.NEAR_SINGULAR)
    valid = found.valid[:, -1]
    assert valid.any()
    assert np.all(np.abs(found["nose_z"] + np.sin(pitch))[valid] <= 5 * found["nose_z_std"][valid])


def test_check_names_the_pose_and_does_not_blame_the_step():
    findings = kinobs.check(box(start={"att_ry_rate": 2}, simulation={"duration": 1}))
    assert [(each.kind, each.pose["att_ry"]) for each in findings.singular_poses] == [
        ("gimbal lock", pytest.approx(sign * math.pi / 2)) for sign in (-1, 1)
    ]
    (warning,) = findings.warnings
    assert "t = 0.7 s" in warning
    assert "gimbal lock, at att_ry = 90 deg" in warning
    assert findings.stiffness.largest_step_s["heun"] > 0.01


def test_a_start_in_the_lock_is_refused():
    with pytest.raises(kinobs.KinobsError, match=r"joints\.att: the start is near gimbal lock, at att_ry = -90 deg"):
        design(box(start={"att_ry": "-88 deg"}), DEFAULTS)


def test_a_range_that_keeps_away_from_the_lock_costs_nothing():
    assert draft(box({"ranges": {"att_ry": [-1, 1]}}), DEFAULTS).reduced.loop_margins.is_empty()
