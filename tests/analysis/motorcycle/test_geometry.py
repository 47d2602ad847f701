import math

import numpy as np
import pytest

from kinobs import KinobsError, assemble, linearise
from kinobs.analysis.motorcycle.geometry import geometry
from motorcycles import FRONTS, machine

RAKE, WHEELBASE = 0.4189, 1.41


@pytest.fixture(scope="module")
def gsxr():
    return geometry("motorcycle")


def as_drawn(curves, name):
    return curves[name][np.abs(curves["rise"]).argmin()]


def crossing(*lines):
    """Of two lines in side view, each through two [x, y, z] points."""
    (a, b), (c, d) = (np.array(line)[:, ::2] for line in lines)
    return a + (b - a) * np.linalg.solve(np.column_stack([b - a, c - d]), c - a)[0]


def test_the_gsxr_has_the_published_loads_and_trail(gsxr):
    expected = {"mass": 250.65, "centre_x": 0.66144, "centre_z": 0.54521, "front_load": 1153.5, "rear_load": 1305.4}
    assert {name: gsxr.statics[name] for name in expected} == pytest.approx(expected, rel=5e-5)
    assert as_drawn(gsxr.front, "trail") == pytest.approx(0.0965, abs=5e-5)
    assert as_drawn(gsxr.front, "wheelbase") == pytest.approx(WHEELBASE)


def test_the_gsxr_has_the_published_shock_lengths(gsxr):
    rows = np.abs(gsxr.rear["rise"] - 0.03) < 0.051
    lengths = [0.324454, 0.313521, 0.302306, 0.290797, 0.278967, 0.266768]
    assert gsxr.rear["shock_length"][rows] == pytest.approx(lengths, abs=6e-7)
    assert gsxr.rear["motion_ratio"][rows] == pytest.approx([0.5397, 0.5537, 0.5679, 0.5832, 0.6002, 0.6204], abs=6e-5)


def test_the_gsxr_rests_on_its_tyres_as_drawn():
    tables, _ = machine()
    tables["parameters"]["start_speed"], tables["simulation"] = 0, {}
    rest = linearise(assemble(tables)).equilibrium
    assert [rest[name] for name in ("heave", "pitch", "rear_arm_angle")] == pytest.approx([0, 0, 0], abs=2e-6)
    assert rest["fork_length"] == pytest.approx(0.365, abs=2e-6)


def test_braking_adds_to_a_forks_dive_by_the_tangent_of_its_rake(gsxr):
    assert as_drawn(gsxr.front, "anti_dive") == pytest.approx(-math.tan(RAKE) * WHEELBASE / 0.54521, rel=1e-4)


def test_a_chain_gives_the_anti_squat_of_the_textbook_construction(gsxr):
    axle, sprocket = np.array([0, 0, 0.297]), np.array([0.63, 0, 0.37])
    run = math.atan2(0.073, 0.63) + math.asin((0.043 - 0.106) / math.hypot(0.63, 0.073))
    up = np.array([-math.sin(run), 0, math.cos(run)])
    x, z = crossing([axle, [0.549, 0, 0.3608]], [axle + 0.106 * up, sprocket + 0.043 * up])
    assert as_drawn(gsxr.rear, "anti_squat") == pytest.approx(z / x * WHEELBASE / 0.54521, rel=1e-4)


def arm_lines(front):
    arm = [front["arm"]["pivot"], front["arm"]["tip"]]
    if front["type"] == "telelever":
        ball = np.array(front["upper_ball"])
        return arm, [ball, ball + np.cross([0, 1, 0], ball - arm[1])]
    return arm, front.get("torque_rod") or [front["upper_pivot"], front["upper_ball"]]


@pytest.mark.parametrize("front", ["hossack", "telelever", "tesi"])
def test_a_linked_front_end_turns_about_its_instant_centre(front):
    tables, own = machine(front)
    found, (x, z) = geometry(tables), crossing(*arm_lines(own["front"]))
    expected = z / (WHEELBASE - x) * WHEELBASE / found.statics["centre_z"]
    assert as_drawn(found.front, "anti_dive") == pytest.approx(expected, rel=1e-6)
    assert (as_drawn(found.front, "rake"), as_drawn(found.front, "trail")) == pytest.approx((RAKE, 0.0965), abs=1e-4)
    assert found.front["bump_steer"] == pytest.approx(0, abs=1e-9)
    assert not found.imbalances()


def test_a_paralever_turns_about_its_instant_centre():
    tables, own = machine(rear="paralever")
    found, (x, z) = geometry(tables), crossing(*arm_lines(own["rear"] | {"torque_rod": own["rear"]["torque_link"]}))
    assert as_drawn(found.rear, "anti_squat") == pytest.approx(z / x * WHEELBASE / found.statics["centre_z"], rel=1e-6)
    assert not found.imbalances()


@pytest.mark.parametrize("front", ["hossack", "tesi"])
def test_equal_parallel_arms_keep_the_rake(front):
    tables, own = machine(front)
    end = own["front"]
    reach = np.subtract(end["arm"]["tip"], end["arm"]["pivot"])
    if front == "tesi":
        end["torque_rod"][0] = (end["torque_rod"][1] - reach).tolist()
    else:
        end["upper_pivot"] = (end["upper_ball"] - reach).tolist()
    found = geometry(tables).front
    assert np.ptp(found["rake"]) < 1e-9
    assert (np.ptp(found["bump_steer"]) > 0.01) == (front == "tesi")  # its drag link no longer lies beside the rod


def locked_modes(front):
    """With the same steering axis and masses, and a suspension that is held."""
    tables, own = machine(front)
    end, held = own["front"], "fork_length" if front == "fork" else "front_arm_angle"
    end["carrier"] = {"mass": 17.24, "centre": [1.25, 0, 0.58], "inertia": [2, 2, 0.6]}
    end |= {key: {"mass": 0} for key in ("handlebar", "upper_arm", "hub") if key in end}
    end.get("arm", {}).pop("body", None)
    tables["simulation"] = {"signals": {"wheel_torque": "100 * (20 - ground_speed)"}}
    own["estimated"], tables["sensors"] = ["wheel_torque"], {}
    tables["assemblies"] = {**machine()[0]["assemblies"], "machine": own}
    own["rear"] = machine()[1]["rear"]
    model = assemble(tables)
    joints = model.joints | {held: model.joints[held].but(motion=model.joints[held].drawn)}
    observer = model.observer.but(coordinates=("steer",), initial_std={}, process_noise={})
    return np.array([mode.eigenvalue for mode in linearise(model.but(joints=joints, observer=observer)).modes])


@pytest.mark.slow
def test_locked_front_ends_have_the_same_modes():
    fork, *others = map(locked_modes, FRONTS)
    for modes in others:
        assert modes == pytest.approx(fork, rel=1e-3, abs=1e-3)


def test_a_fork_an_arm_and_a_torso_make_seven_bodies_and_twelve_degrees_of_freedom():
    tables, own = machine()
    own["torso"]["locked"], tables["parameters"]["start_speed"], tables["simulation"] = False, 0, {}
    model = assemble(tables)
    assert len([body for body in model.bodies.values() if body.mass]) == 7
    assert len([name for name in linearise(model).equilibrium if name.endswith(("_rate", "_speed"))]) == 12


def test_a_wrong_free_length_is_pointed_out():
    tables, own = machine()
    own["front"]["shock"]["free_length"] = 0.385
    assert geometry(tables).imbalances()[0].startswith("The front shock pushes with 500 N, but 882 N are needed")


@pytest.mark.parametrize(
    ("front", "keys", "value", "message"),
    [
        ("fork", "front.wheel.axle", [1.41, 0, 0.35], r"machine\.front\.wheel\.axle: .* must press on the road"),
        ("fork", "front.wheel.axle", [-1.41, 0, 0.282], "must lie ahead of the rear axle"),
        ("fork", "front.wheel.tyre", "front_simpel", "did you mean 'front_simple'"),
        ("fork", "front.rake", 24, r"machine\.front\.rake: is the angle from the vertical"),
        ("fork", "rear.arm.tip", [1.0, 0, 0.297], r"machine\.rear\.arm: its 'tip' must lie behind"),
        ("fork", "rear.arm.range", [-0.1, 1.2], r"rear_arm_angle\.range: .*cannot be assembled"),
        ("fork", "measured", ["drive_torque"], "'wheel_torque' stands for the drive and both brakes"),
        ("hossack", "front.upper_ball", [1.15, 0, 0.5], r"machine\.front: the steering axis must rise"),
    ],
)
def test_an_impossible_machine_is_refused(front, keys, value, message):
    tables, table = machine(front)
    *path, last = keys.split(".")
    for key in path:
        table = table[key]
    table[last] = value
    with pytest.raises(KinobsError, match=message):
        geometry(tables)


@pytest.mark.parametrize("front", FRONTS)
def test_a_shock_without_a_free_length_carries_a_changed_machine_as_drawn(front):
    tables, own = machine(front, "swinging_arm" if front == "tesi" else "paralever")
    own["frame"]["mass"] = 220
    own["rear"]["shock"]["spring_curve"] = [[-0.1, -900], [0.1, 300]]
    statics = geometry(tables, spacing=1).statics
    for end in ("front", "rear"):
        assert statics[f"{end}_shock_given"] == pytest.approx(statics[f"{end}_shock_needed"], rel=1e-6)
