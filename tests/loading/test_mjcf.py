"""MJCF files, against MuJoCo's accelerations and sensors."""

import tomllib

import mujoco
import numpy as np
import pytest

import kinobs
from kinobs.loading.importers.conversion import convert
from mujoco_twins import differences
from sketches import assert_within, at_start

SHAPE = '<geom type="box" size=".2 .05 .08" pos=".2 .02 0" euler="10 20 30"/>'
TREE = f"""<default><joint damping=".3"/><default class="geared"><joint armature=".2" stiffness="4" springref="20"/>
</default></default>
<worldbody><site name="post" pos="0 1 1"/>
<body name="a" pos=".1 .2 1" euler="30 40 50">{SHAPE}<site name="sa" pos=".1 .1 0" euler="5 60 15"/>
  <joint name="rail" type="slide" axis="1 1 0" range=".2 1"/><joint name="hip" class="geared" ref="15" pos="0 .1 0"
  actuatorfrcrange="-2 2"/>
  <body name="b" pos=".4 0 0" euler="0 70 10" gravcomp=".6">{SHAPE}<joint name="ball" type="ball" stiffness="3"/>
    <body name="c" pos=".4 0 .1">{SHAPE}<site name="sc" pos=".1 .2 .3" euler="40 0 25"/></body></body></body>
<body name="d" pos="1 0 2" euler="20 -30 80">{SHAPE}<joint name="float" type="free"/><site name="sd" pos=".1 0 .2"/>
</body></worldbody>"""
TENDONS = """<tendon><fixed name="belt" stiffness="30" damping="2" springlength="-.01 .01">
<joint joint="rail" coef="2"/><joint joint="hip" coef="-.5"/></fixed>
<spatial name="rope" stiffness="50" damping="1"><site site="post"/><site site="sc"/><pulley divisor="2"/>
<site site="sa"/><site site="sd"/></spatial></tendon>"""
ACTUATORS = """<actuator><motor name="hip" joint="hip" gear="-3" ctrlrange="-.2 .2" armature=".01" damping=".1"/>
<position name="servo" joint="rail" kp="40" kv="3" gear="2" forcerange="-90 90" timeconst=".05"/>
<intvelocity joint="hip" kp="2" actrange="-1 1"/><damper tendon="belt" kv="2" ctrlrange="0 2"/>
<motor tendon="rope" gear="5"/><motor site="sd" gear="0 1 2 .1 0 .3"/><motor joint="ball" gear="1 2 3"/></actuator>"""
FRAMES = "".join(
    f'<frame{kind} objtype="site" objname="sc" {reference}/>'
    for kind in ("pos", "linvel", "angvel", "yaxis")
    for reference in ("", 'reftype="site" refname="sd"')
)
SENSORS = f"""<sensor><jointpos joint="hip" noise=".02"/><jointvel joint="rail"/>
<tendonpos tendon="rope"/><tendonvel tendon="belt"/><actuatorpos actuator="servo"/><actuatorvel actuator="servo"/>
<actuatorfrc actuator="servo"/><accelerometer site="sc"/><gyro site="sc"/><velocimeter site="sc"/>
<magnetometer site="sc"/><ballangvel joint="ball"/><subtreecom body="a"/><subtreelinvel body="b"/>
<framelinacc objtype="body" objname="c"/><frameangacc objtype="xbody" objname="c"/>{FRAMES}</sensor>"""
LOOP = f"""<worldbody><site name="foot" pos=".75 0 .05"/>
<body name="a" euler="0 -70 0">{SHAPE}<joint name="crank" axis="0 1 0"/>
<body name="b" pos=".3 0 0" euler="0 60 0">{SHAPE}<joint axis="0 1 0"/>
<body name="c" pos=".6 0 0" euler="0 90 0">{SHAPE}<joint axis="0 1 0"/><site name="toe" pos=".4 0 0"/>
</body></body></body><body name="d" pos="2 0 0">{SHAPE}<joint name="follower" ref="10"/></body></worldbody>"""
CELLS = '<force site="sc"/><torque site="sc"/><force site="sa"/><torque site="sa"/>'
MODELS = {
    "passive": TREE,
    "load cells": TREE.replace('gravcomp=".6"', "") + f"<sensor>{CELLS}</sensor>",
    "fluid": f'<option density="900" viscosity="2" wind="1 -2 .5"/>{TREE}',
    "driven": TREE + TENDONS + ACTUATORS + SENSORS,
    "limited": f"""{TREE}<actuator><motor joint="hip" gear="90"/></actuator>
    <sensor><jointactuatorfrc joint="hip"/></sensor>""",
    "connect": f'{LOOP}<equality><connect body1="c" anchor=".4 0 0"/></equality>',
    "open sites": f'{LOOP}<equality><connect site1="toe" site2="foot"/></equality>',
    "weld": f'{TREE}<equality><weld body1="c" body2="d"/></equality>',
    "gear": f'{LOOP}<equality><joint joint1="follower" joint2="crank" polycoef=".3 -2 0 0 0"/></equality>',
    "belt": f'{TREE}{TENDONS}<equality><tendon tendon1="belt" polycoef=".1 0 0 0 0"/></equality>',
}


@pytest.fixture
def saved(tmp_path):
    def save(inner, name="machine.xml"):
        (tmp_path / name).write_text(f"<mujoco>{inner}</mujoco>", encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", MODELS)
def test_the_written_file_has_mujoco_s_accelerations_and_readings(saved, tmp_path, name):
    source, file = saved(MODELS[name]), tmp_path / "machine.toml"
    file.write_text(convert(source).text(tmp_path), encoding="utf-8")
    errors = differences(kinobs.load(file), mujoco.MjModel.from_xml_path(str(source)), spread=0.2)
    assert len(errors) == {"driven": 3, "load cells": 2, "limited": 2}.get(name, 1)
    assert_within(errors, 0, 1e-8)


def test_it_starts_in_the_zero_pose_and_keeps_stated_noise(saved):
    model = kinobs.load(saved(MODELS["driven"]))
    assert_within(at_start(model, "rail", "hip", "float_z"), [0, np.radians(15), 2], 1e-11)
    assert model.sensors["sensor0"].noise == 0.02


def test_what_is_left_out_is_listed(saved):
    extras = """<actuator><muscle name="biceps" joint="crank" lengthrange="0 1"/></actuator>
    <sensor><touch name="sole" site="toe"/></sensor>
    <equality><joint name="cam" joint1="follower" joint2="crank" polycoef="0 1 1 0 0"/></equality>"""
    remarks = " ".join(convert(saved(LOOP + extras)).machine.remarks())
    assert all(word in remarks for word in ("contacts", "biceps", "sole", "cam."))


def test_floating_frees_a_base_that_is_fixed(saved):
    source = saved(f'<worldbody><body name="hull">{SHAPE}<body>{SHAPE}<joint name="j"/></body></body></worldbody>')
    assert_within(at_start(convert(source, floating=True).model, "hull_free_z_accel", "j_accel"), [-9.81, 0], 1e-9)


def test_a_mesh_lies_where_its_file_puts_it_and_included_files_are_recorded(saved, tmp_path):
    (tmp_path / "m.obj").write_text("v 1 1 1\nv 3 1 1\nv 1 2 1\nv 1 1 4\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n")
    inner = saved('<asset><mesh name="m" file="m.obj"/></asset>', "assets.xml")
    body = '<body pos="1 0 0"><joint/><geom type="mesh" mesh="m" pos="0 2 0" euler="0 0 90"/></body>'
    imported = convert(saved(f'<include file="assets.xml"/><worldbody>{body}</worldbody>'))
    (mesh,) = tomllib.loads(imported.text(tmp_path))["assemblies"].values()
    assert (mesh["file"], mesh["axes"]) == ("m.obj", ["y", "-x"])
    assert_within(mesh["at"], [1, 2, 0], 1e-9)
    assert imported.model.data_files == (inner, tmp_path / "m.obj")


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        ("<worldbody><bdy/></worldbody>", "MuJoCo cannot read it: .*bdy"),
        ('<include file="https://example.invalid/a.xml"/>', "nothing is fetched"),
        (MODELS["open sites"].replace(".75 0 .05", "9 0 0"), "the loop cannot close"),
        (f"<worldbody><body>{SHAPE}</body></worldbody>", "nothing in it moves"),
    ],
)
def test_a_refusal_gives_the_cause(saved, inner, message):
    with pytest.raises(kinobs.KinobsError, match=f"machine.xml: .*{message}"):
        kinobs.load(saved(inner))


@pytest.mark.parametrize("name", ["machine.mjcf", "MACHINE.XML"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_any_of_its_endings_will_do(saved, tmp_path, name, encoding):
    saved(f'<worldbody><body name="Träger">{SHAPE}<joint name="j"/></body></worldbody>', "part.xml")
    (tmp_path / name).write_text('<mujoco><!-- 90° --><include file="part.xml"/></mujoco>', encoding=encoding)
    assert list(kinobs.load(tmp_path / name).bodies) == ["Tr_ger"]


def test_utf_16_is_refused_by_name(tmp_path):
    (tmp_path / "machine.xml").write_text("<mujoco/>", encoding="utf-16")
    with pytest.raises(kinobs.KinobsError, match=r"machine.xml: is UTF-16 text.*save it as UTF-8"):
        kinobs.load(tmp_path / "machine.xml")
