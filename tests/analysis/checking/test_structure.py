"""Degrees of freedom, constraints, ranges and singular poses, against geometry."""

import math

import numpy as np
import pytest

import kinobs
from kinobs.report.findings import findings_results
from sketches import sketch


def check(text):
    return kinobs.check(sketch(text + "\nsimulation.duration = 0.02"))


def four_bar(crank, coupler, rocker, base, more=""):
    """The rocker's angle counts from the way it is drawn, and the crank's from the base."""
    return f"""
    points = {{ B = [0, {crank}], C = {{ between = ["B", "D"], lengths = [{coupler}, {rocker}] }}, D = [{base}, 0] }}
    bodies.crank = {{ mass = 1, rod = [[0, 0], "B"] }}
    bodies.coupler = {{ mass = 1, rod = ["B", "C"] }}
    bodies.rocker = {{ mass = 1, rod = ["D", "C"] }}
    joints.input = {{ type = "revolute", bodies = ["ground", "crank"], at = [0, 0], drawn = "90 deg" {more} }}
    joints.elbow = {{ type = "revolute", bodies = ["crank", "coupler"], at = "B" }}
    joints.knee = {{ type = "revolute", bodies = ["coupler", "rocker"], at = "C" }}
    joints.output = {{ type = "revolute", bodies = ["ground", "rocker"], at = "D", drawn = "atan2(C.y, C.x - D.x)" }}
    """


def opposite(side, first, second):
    """A triangle's angle, by the law of cosines."""
    return math.acos((first**2 + second**2 - side**2) / (2 * first * second))


def ranges(findings):
    return {found.coordinate: found for found in findings.ranges}


def test_a_crank_rocker_described_by_its_rocker():
    found = check(four_bar(2, 8, 5, 10) + "observer.coordinates = ['output']")
    assert [(freedom.coordinate, freedom.replaced_by) for freedom in found.freedoms] == [("output", "input")]
    assert findings_results(found).verdict.startswith("1 degree of freedom, 2 states.")
    (loop,) = found.loops
    assert (loop.constraints, loop.redundant, loop.out_of_plane, loop.methods) == (6, 3, 3, ["map"])
    # The rocker reverses where crank and coupler are in line, stretched or folded.
    ends = [math.pi - opposite(8 + side, 5, 10) for side in (2, -2)]
    assert ranges(found)["output"].reach == pytest.approx(ends, abs=1e-7)
    assert ranges(found)["input"].kind == "full turns"
    assert {each.kind for each in found.singular_poses} == {"dead point"}
    cranks = sorted(each.pose["input"] % math.tau for each in found.singular_poses)
    assert cranks == pytest.approx([opposite(5, 10, 10), math.pi + opposite(5, 6, 10)], abs=1e-6)


def test_a_declared_range_limits_the_whole_loop():
    found = ranges(check(four_bar(2, 8, 5, 10, ", range = ['60 deg', '180 deg']")))
    assert found["input"].reach == pytest.approx([math.pi / 3, math.pi])
    assert found["output"].reach[1] == pytest.approx(math.pi - opposite(8, 5, 12), abs=1e-7)


def test_a_parallelogram_branches_where_it_lies_flat():
    poses = check(four_bar(1, 3, 1, 3)).singular_poses
    assert [each.kind for each in poses] == ["branch point"] * 2
    assert sorted(np.cos([each.pose["input"] for each in poses])) == pytest.approx([-1, 1], abs=1e-8)


def test_a_tunable_geometry_is_solved_and_not_fitted():
    linkage = four_bar("'r'", 8, 5, 10).replace('"atan2(C.y, C.x - D.x)"', "0")
    found = check(linkage + "parameters.r = { value = 2, tunable = true }")
    assert found.loops[0].methods == ["closed form"]


def test_a_slider_crank_has_a_stroke_of_twice_its_crank():
    found = check("""
    bodies = { crank = { mass = 1, rod = [[0, 0], [0, 0.3]] }, piston = { mass = 1, centre = [0.4, 0] } }
    joints.angle = { type = "revolute", bodies = ["ground", "crank"], at = [0, 0] }
    joints.x = { type = "prismatic", bodies = ["ground", "piston"], at = [0.4, 0], axis = "x", drawn = 0.4 }
    joints.rod = { type = "distance", bodies = ["crank", "piston"], points = [[0, 0.3], [0.4, 0]] }
    """)
    assert ranges(found)["x"].reach == pytest.approx([0.5 - 0.3, 0.5 + 0.3], abs=1e-8)
    assert (found.loops[0].constraints, found.loops[0].redundant) == (1, 0)


def test_each_degree_of_freedom_of_a_five_bar_is_swept_with_the_other_held():
    found = check("""
    points = { B = [0, 1], C = { between = ["B", "D"], lengths = [1.2, 1.2] }, D = [2, 1] }
    bodies.left = { mass = 1, rod = [[0, 0], "B"] }
    bodies.right = { mass = 1, rod = [[2, 0], "D"] }
    bodies.arm = { mass = 1, rod = ["B", "C"] }
    joints.a = { type = "revolute", bodies = ["ground", "left"], at = [0, 0], drawn = "90 deg" }
    joints.b = { type = "revolute", bodies = ["ground", "right"], at = [2, 0] }
    joints.elbow = { type = "revolute", bodies = ["left", "arm"], at = "B" }
    joints.link = { type = "distance", bodies = ["arm", "right"], points = ["C", "D"] }
    observer.coordinates = ["a", "b"]
    """)
    bearing, swing = math.atan2(1, 2), opposite(2.4, 1, math.sqrt(5))
    assert ranges(found)["a"].reach == pytest.approx([bearing - swing, bearing + swing], abs=1e-6)
    assert ranges(found)["a"].held == ["b"]


def test_a_redundant_constraint_in_the_plane_is_told_from_those_across_it():
    third = 'joints.third = { type = "distance", bodies = ["ground", "coupler"], points = [[1.5, 0], [1.5, 1]] }'
    (loop,) = check(four_bar(1, 3, 1, 3) + third).loops
    assert (loop.constraints, loop.redundant, loop.out_of_plane) == (7, 4, 3)


def test_the_penalty_formulation_does_not_change_the_mechanism():
    found = check(four_bar(2, 8, 5, 10) + "observer.formulation = 'penalty'")
    assert len(found.freedoms) == 1 and found.loops[0].redundant == 3 and len(found.states) > 2


def test_bricards_linkage_moves_by_one_redundant_constraint_in_space():
    model = kinobs.load("bricard")
    (loop,) = kinobs.check(model.but(simulation={"duration": 0.01})).loops
    assert (loop.redundant, loop.out_of_plane) == (
        1,
        0,
    )  # Kutzbach's count gives 6 × 5 − 5 × 6 = 0 degrees of freedom, not 1


def test_a_flywheels_angle_is_left_out():
    found = check("""
    bodies.wheel = { mass = 1, centre = [0, 0], inertia = 1 }
    joints.spin = { type = "revolute", bodies = ["ground", "wheel"], at = [0, 0] }
    """)
    assert not found.freedoms[0].in_state and list(found.states) == ["spin_rate"]
    assert "needs at least one sensor" in found.refusal
