"""Frames and parts, against the same machines written out in world axes."""

import tomllib

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import kinobs
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.physics.resolution import resolve
from manual import blocks
from sketches import assert_within, at_start, reduced_of


def model_of(text):
    return kinobs.assemble({"gravity": [0, -10], "observer": {"step": 0.01}} | tomllib.loads(text), "m.toml")


TURNED = """
parameters = { reach = "2 m", tilt = 0.7 }
frames.base = { at = [1, 2, 3], rpy = [0.3, "tilt", -1.1] }
points.tip = { frame = "arm", at = ["reach", "10 cm"] }
bodies.arm = { frame = { parent = "base", at = [0.5, 0], angle = "40 deg" }, mass = 3, centre = [1, 0.2, 0.1], inertia = [[4, 1, 0], [1, 5, 0], [0, 0, 6]] }
joints.q = { type = "revolute", bodies = ["ground", "arm"], frame = "arm", at = [0, 0] }
forces.push = { type = "load", body = "arm", axes = "arm", frame = "arm", at = "tip", force = [0, "7 N"] }
sensors.ax = { type = "accelerometer", body = "arm", frame = "arm", at = [0, 0], axis = "-x", noise = 1 }
"""  # noqa: E501


@pytest.mark.parametrize("tilt", [0.7, -0.2])
def test_geometry_in_a_body_s_frame_follows_the_parameters(tilt):
    model = with_options(model_of(TURNED), kinobs.Options(values={"tilt": tilt}))
    base = Rotation.from_euler("xyz", [0.3, tilt, -1.1])
    arm, origin = base * Rotation.from_euler("z", 40, degrees=True), np.array([1, 2, 3]) + base.apply([0.5, 0, 0])
    gravity = arm.inv().apply([0, -10, 0])
    turning = (3 * np.cross([1, 0.2, 0.1], gravity)[2] + 2 * 7) / (6 + 3 * (1 + 0.2**2))
    found = at_start(model, "tip.x", "tip.y", "tip.z", "q_accel", "ax")
    assert_within(found, [*origin + arm.apply([2, 0.1, 0]), turning, gravity[0]], 1e-12)


def test_a_frame_from_two_vectors_and_the_other_kinds_of_point():
    scope = resolve(model_of(TURNED + """
    frames.f = { at = [0, 0, 1], axes = [[0, 2, 0], [0, 1, 1]] }
    points.a = { frame = "f", origin = [1, 0], length = 2, angle = "90 deg" }
    points.b = { frame = "f", between = [[0, 0], [6, 0]], lengths = [5, 5] }""")).scope  # fmt: skip
    assert_within([scope.nominal_of(scope.lookup(name)) for name in "ab"], [[0, 1, 3], [0, 3, 5]], 1e-12)


def test_a_tolerance_in_a_frame_is_one_quantity_for_all_axes():
    model = model_of(TURNED.replace("centre = [1,", 'centre = ["1 m ± 3 cm",'))
    assert resolve(model).scope.number(model.parameters["arm_centre_x"].std) == pytest.approx(0.03 / 3**0.5, rel=1e-4)
    assert_within(at_start(model, "q_accel"), at_start(model_of(TURNED), "q_accel"), 1e-12)


def test_the_manual_s_stewart_platform_has_six_legs_that_carry_their_share():
    model = model_of(next(block.code for block in blocks("frames.md") if block.file == "stewart.toml"))
    scope = resolve(model).scope
    for leg, (foot, head) in enumerate(
        np.radians([(-10, -50), (10, 50), (110, 70), (130, 170), (230, 190), (250, 290)]), 1
    ):
        found = [scope.nominal_of(scope.lookup(f"leg{leg}_{name}")) for name in ("foot", "head")]
        assert_within(found, [[np.cos(foot), np.sin(foot), 0], [0.7 * np.cos(head), 0.7 * np.sin(head), 1.1]], 1e-12)
    light = {name: body if name == "deck" else body.but(mass=1e-9) for name, body in model.bodies.items()}
    reduced, length = reduced_of(model.but(bodies=light)), np.sqrt(1 + 0.49 - 1.4 * np.cos(np.radians(40)) + 1.21)
    assert len(reduced.names) == 12
    assert_within(reduced.rate(reduced.drawn, [400 * 9.81 / 6 * length / 1.1] * 6, [], 0), 0, 1e-7)


SCISSORS = """
parameters = { bar_mass = 5, rise = 0.6 }
bodies.base = { mass = 0 }
bodies.shoe = { mass = 0 }
joints.bolt = { type = "fixed", bodies = ["ground", "base"] }
joints.x = { type = "prismatic", bodies = ["ground", "shoe"], at = [2, 0], axis = "x" }
start.x = 0

[parts.stage]
arguments = { m = "bar_mass" }
bodies.bar = { mass = "m", rod = [[0, 0], ["2 m", "rise"]] }
bodies.brace = { mass = "m", rod = [[2, 0], [0, "rise"]] }
joints.left = { type = "revolute", bodies = ["previous_brace", "bar"], at = [0, 0] }
joints.right = { type = "revolute", bodies = ["previous_bar", "brace"], at = [2, 0] }
joints.x = { type = "revolute", bodies = ["bar", "brace"], at = [1, "rise / 2"], axis = "z" }
points.top = [2, "rise"]
outputs.height = "position(bar, top).y + 0*x_rate + 0*bar_mass"

[instances.stage]
count = 3
frame = { at = [0, "(i - 1) * rise"] }
previous = { brace = "base", bar = "shoe" }
"""


def test_the_stages_of_a_scissor_lift_are_chained():
    model = model_of(SCISSORS)
    assert model.outputs["stage2_height"].value == "position(stage2_bar, stage2_top).y + 0*stage2_x_rate + 0*bar_mass"
    rise = np.sqrt(2**2 + 0.6**2 - 1.8**2)
    assert_within(
        at_start(model, *(f"position(stage{i}_bar, stage{i}_top).y" for i in (1, 3)), x=-0.2), [rise, 3 * rise], 1e-9
    )


def test_a_part_is_placed_twice_with_its_own_arguments_and_parameters():
    model = model_of("""
    [parts.bob]
    arguments = { on = "ground", length = 1 }
    parameters.m = "2 kg"
    inputs.N = "N m"
    bodies.ball = { mass = "m", centre = [0, "-length"] }
    joints.swing = { type = "revolute", bodies = ["on", "ball"], at = [0, 0], drive = "N + 0 N m" }
    start.swing = 0.5
    [instances]
    short = { part = "bob" }
    long = { part = "bob", arguments = { length = "1 + 3" }, frame = { at = [5, 0] } }""")
    assert list(model.parameters) == ["short_m", "long_m"] and model.inputs["long_N"].unit == "N m"
    assert_within(at_start(model, "short_swing_accel", "long_swing_accel"), -10 * np.sin(0.5) / np.array([1, 4]), 1e-12)


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (TURNED, 'parent = "base"', 'parent = "bas"', "bodies.arm.frame: unknown frame.*did you mean 'base'"),
        (TURNED, "at = [1, 2, 3]", 'parent = "arm"', "frames.base: .*(circle|itself)"),
        (TURNED, "angle =", "angel =", "bodies.arm.frame: unknown key 'angel'"),
        (TURNED, '"10 cm"', '"10 kg"', "points.tip.at: wrong unit"),
        (TURNED, 'angle = "40 deg"', 'axes = ["x", "-x"]', "bodies.arm.frame: its 'axes' are parallel"),
        (TURNED, 'at = "tip"', 'at = "tip + [1, 0]"', "forces.push.at: a list within an expression"),
        (SCISSORS, "count = 3", 'part = "stag"', "instances.stage: unknown part 'stag'"),
        (SCISSORS, "count = 3", "arguments.n = 1", "instances.stage: unknown argument 'n'"),
        (SCISSORS, "count = 3", "count = 3\neach.m = [1]", "one value for each copy"),
        (SCISSORS, ', bar = "shoe"', "", "the first copy has no previous_bar"),
        (SCISSORS, "start.x = 0", "outputs.stage2_height = 0", "makes outputs.stage2_height, but that name is taken"),
        (SCISSORS, "points.top", "point.top", "parts.stage: unknown table 'point'"),
    ],
    ids=lambda value: value[:12],
)
def test_mistakes_name_their_place(text, old, new, message):
    with pytest.raises(kinobs.KinobsError, match=f"m.toml: .*{message}"):
        model_of(text.replace(old, new))
