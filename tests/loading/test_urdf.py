"""URDF and xacro files, against MuJoCo's reading of them and against closed forms."""

import tomllib

import numpy as np
import pytest

import kinobs
from command_line import command
from kinobs.loading.importers.conversion import convert
from kinobs.loading.modelfile import read_tables
from mujoco_twins import differences, urdf_twin
from sketches import assert_within, at_start, reduced_of


def link(name, mass=1.5, inner=""):
    return f"""<link name="{name}"><inertial><origin xyz="0.1 -0.05 0.2" rpy="0.3 -0.7 1.1"/><mass value="{mass}"/>
    <inertia ixx="0.04" iyy="0.05" izz="0.03" ixy="0.004" ixz="-0.002" iyz="0.006"/></inertial>{inner}</link>\n"""


def joint(name, kind, parent, child, inner='<axis xyz="0 3 4"/>', origin='xyz="0.2 0.1 0.3" rpy="0.4 0.9 -1.3"'):
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
    <origin {origin}/>{inner}</joint>\n"""


def robot(*parts):
    return f'<robot name="r">\n{"".join(parts)}</robot>'


ARM = robot(
    *map(link, ("base", "upper", "fore", "rod", "tool")),
    '<link name="flange"/>',
    joint("shoulder-pan", "continuous", "base", "upper", '<axis xyz="0 0 1"/><dynamics damping="0.7"/>'),
    joint("elbow", "revolute", "upper", "fore", '<limit lower="-3" upper="-0.5" effort="9" velocity="1"/>'),
    joint("reach", "prismatic", "fore", "rod", '<axis xyz="0 3 4"/><limit lower="0.1" upper="1"/>'),
    joint("mount", "fixed", "rod", "flange"),
    joint("wrist", "continuous", "flange", "tool"),
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="robot.urdf"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize("floating", [False, True])
def test_the_written_file_has_mujoco_s_accelerations(saved, capsys, floating):
    file = saved(ARM).with_name("arm.toml")
    done = command(capsys, "new", saved(ARM), file, *["--floating"] * floating)
    assert "Limits of effort and velocity".lower() in done.out and "'shoulder-pan' is shoulder_pan" in done.out
    assert_within(differences(kinobs.load(file), urdf_twin(ARM, floating)), 0, 1e-9)


def test_a_fixed_link_s_impossible_inertia_still_counts(saved):
    text = ARM.replace('<link name="flange"/>', link("flange").replace('ixy="0.004"', 'ixy="0.05"'))
    assert_within(differences(kinobs.load(saved(text)), urdf_twin(text)), 0, 1e-9)


def test_it_starts_at_zero_even_outside_its_limits_with_an_input_and_an_encoder_a_joint(saved, caplog):
    model = kinobs.load(saved(ARM))
    names = ["shoulder_pan", "elbow", "reach", "wrist"]
    assert list(model.inputs) == [f"{name}_effort" for name in names]
    assert_within(at_start(model, *(f"{name}_encoder" for name in names)), 0, 1e-12)
    assert model.joints["elbow"].range == (-3, -0.5) and model.joints["wrist"].range is None
    assert "robot.urdf: Left out: limits of effort" in caplog.text
    assert kinobs.assemble(read_tables(saved(ARM))).joints == model.joints


def test_a_mimic_joint_and_a_rotor_add_their_inertia(saved):
    def slide(name, inner):
        return link(name, 2) + joint(name, "prismatic", "world", name, f'<axis xyz="0 0 1"/>{inner}', "")

    rotor = """<transmission><joint name="a"/>
    <actuator><drake:gear_ratio value="10"/><drake:rotor_inertia value="0.05"/></actuator></transmission>"""
    mimic = '<mimic joint="a" multiplier="-3" offset="0.2"/>'
    model = kinobs.load(saved(robot('<link name="world"/>', slide("a", ""), slide("b", mimic), rotor)))
    assert list(model.inputs) == ["a_effort"]
    found = at_start(model, "position(b, [0, 0, 0.2]).z", "a_accel", a=0.1)
    assert_within(found, [-0.1, -9.81 * (2 - 3 * 2) / (2 + 9 * 2 + 5)], 1e-12)


def test_gazebo_s_sensors_read_in_their_link_s_axes(saved):
    sensors = """<gazebo reference="a"><sensor name="imu" type="imu"/><sensor name="eye" type="camera"/></gazebo>
    <gazebo reference="j"><sensor name="cell" type="force_torque"/></gazebo>"""
    turned = joint("j", "continuous", "world", "a", '<axis xyz="1 0 0"/>', 'rpy="0 1.5707963267949 0"')
    imported = convert(saved(robot('<link name="world"/>', link("a", 2), turned, sensors)))
    reduced = reduced_of(imported.model)
    found = dict(zip((c.name for c in reduced.system.channels), reduced.measure([0, 0], [0], [], 0), strict=True))
    assert_within([found[name] for name in ("imu_ax", "imu_az", "cell_fx")], [-9.81, 0, 2 * 9.81], 1e-9)
    assert "Left out: sensors of the type camera: eye." in imported.machine.remarks()


def test_a_light_link_with_friction_gets_an_implicit_integrator(saved):
    sticky = ARM.replace('damping="0.7"', 'friction="500"')
    assert [kinobs.load(saved(text)).observer.integrator for text in (ARM, sticky)] == ["heun", "rosenbrock"]


def test_meshes_are_named_from_the_new_file_and_none_is_fetched(saved, tmp_path):
    saved("solid", "ws/parts/meshes/a.stl")
    uris = "package://parts/meshes/a.stl", "https://example.invalid/b.stl"
    shapes = "".join(f'<visual><geometry><mesh filename="{u}" scale="2 2 2"/></geometry></visual>' for u in uris)
    text = robot('<link name="world"/>', link("a", inner=shapes), joint("j", "continuous", "world", "a"))
    imported = convert(saved(text, "ws/robot/urdf/r.urdf"))
    (mesh,) = tomllib.loads(imported.text(tmp_path))["assemblies"].values()
    assert (mesh["file"], mesh["at"], mesh["scale"]) == ("ws/parts/meshes/a.stl", [0.2, 0.1, 0.3], [2, 2, 2])
    assert_within(mesh["axes"][0], [np.cos(0.9) * np.cos(1.3), -np.cos(0.9) * np.sin(1.3), -np.sin(0.9)], 1e-11)
    assert uris[1] in imported.machine.remarks()[0]


def test_any_name_stays_text(saved):
    names = ["t", "a&#10;[bodies]&quot;*/", "3", "q", "q_rate", "x" * 70, "x" * 71]
    parts = [link(name) + joint(name, "continuous", "ground_plate", name) for name in names]
    imported = convert(saved(robot(link("ground_plate"), *parts)))
    model = kinobs.load(saved(imported.text(imported.machine.source.parent), "robot.toml"))
    assert len(model.inputs) == len(names) and model.joints == imported.model.joints


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</robot>", "", "is not valid XML"),
        ('<robot name="r">', '<!DOCTYPE r [<!ENTITY a "b">]><robot>', "line 1: declares the XML entity 'a'"),
        ('<parent link="fore"', '<parent link="for"', "line 16: unknown link 'for'; did you mean 'fore'"),
        ('<child link="tool"', '<child link="rod"', "'rod' is the child of two joints"),
        ('<parent link="base"', '<parent link="tool"', "is in a loop of joints"),
        ('"1.5"', '"1,5"', "line 2: <mass> needs a finite number as value, but has '1,5'"),
        ('ixy="0.004"', 'ixy="4"', "negative principal moment"),
        ('"0 0 1"', '"0 0 0"', "an axis cannot have zero length"),
        ("<dynamics", '<mimic joint="shoulder-pan"/><dynamics', "mimics itself"),
        ('"prismatic"', '"screw"', "unknown type of joint 'screw'"),
        ("robot", "sdf", "starts with <sdf>"),
    ],
)
def test_a_refusal_gives_the_cause_and_writes_nothing(saved, capsys, old, new, message):
    source = saved(ARM.replace(old, new))
    done = command(capsys, "new", source, source.with_name("arm.toml"))
    assert done.code and "robot.urdf: " in done.err and message in done.err
    assert list(source.parent.iterdir()) == [source]


XACRO = f"""<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:arg name="mass" default="2"/><xacro:include filename="$(find parts)/link.xacro"/>
<link name="world"/><xacro:heavy mass="${{2 * $(arg mass)}}"/>{joint("j", "continuous", "world", "a")}</robot>"""
MACRO = f"""<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
<xacro:macro name="heavy" params="mass">{link("a", "${mass}")}</xacro:macro></robot>"""


def test_xacro_finds_its_packages_and_takes_arguments(saved, capsys):
    included, source = saved(MACRO, "parts/link.xacro"), saved(XACRO, "robot/r.urdf.xacro")
    model = kinobs.load(source)
    assert (model.name, model.bodies["a"].mass, model.data_files) == ("r", 4, (included,))
    command(capsys, "new", source, source.with_name("r.toml"), "--arg", "mass:=5")
    assert kinobs.load(source.with_name("r.toml")).bodies["a"].mass == 10


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("${(lambda: 1)()}", "not define functions"),
        ("${[x.__class__ for x in [1]]}", "private attributes"),
        ("${python.vars(python)}", "vars"),
        ("$(eval 1 + 1)", "would run Python"),
        ("$(find absent)", "the package 'absent' is not above or beside"),
    ],
)
def test_xacro_runs_no_code(saved, expression, message):
    saved(MACRO, "parts/link.xacro")
    with pytest.raises(kinobs.KinobsError, match=message):
        kinobs.load(saved(XACRO.replace("${2 * $(arg mass)}", expression), "r.xacro"))


def test_limits_of_more_than_a_turn_are_not_taken_for_degrees(saved):
    wide = joint("q", "revolute", "world", "arm", '<limit lower="-10" upper="1"/>')
    model = kinobs.load(saved(robot('<link name="world"/>', link("arm"), wide)))
    assert model.joints["q"].range == ("-10.0 rad", 1)
