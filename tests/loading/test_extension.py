"""Model files that extend others."""

import tomllib
from pathlib import Path

import pytest

import kinobs
from command_line import exit_code
from kinobs import KinobsError
from kinobs.loading.modelfile import MAX_BASES, needs_others, read_tables
from kinobs.studio.document import Document

BASE = """
description = "The base."
gravity = [0, -10]
parameters.mass = { value = 2, tunable = true }
bodies.bob = { mass = "mass", centre = [0, -1] }
joints.angle = { type = "revolute", bodies = ["ground", "bob"], at = [0, 0], damping = 0.5 }
observer = { step = 0.01, exact_model = true }
[sensors]
first = { type = "encoder", joint = "angle", noise = 0.01 }
second = { type = "gyro", body = "bob", noise = 0.02 }
third = { type = "gyro", body = "bob", noise = 0.03 }
"""
CHILD = """
Extends = "common/base.toml"
without = ["sensors.third", "joints.angle.damping"]
GRAVITY = [0, -1.6]
parameters.mass.value = 3
[sensors.second]
type = "tachometer"
joint = "angle"
noise = 0.5
[observer.initial]
angle = 0.1
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models/common").mkdir(parents=True)
    write("common/base", BASE), write("child", CHILD)


def write(name, text):
    (path := Path(f"models/{name}.toml")).write_text(text, encoding="utf-8")
    return path


def test_tables_merge_and_all_else_is_replaced():
    wanted = tomllib.loads(BASE) | {"name": "child", "gravity": [0, -1.6]}
    del wanted["description"], wanted["sensors"]["third"], wanted["joints"]["angle"]["damping"]
    wanted["parameters"]["mass"] = {"value": 3, "tunable": True}
    wanted["sensors"]["second"] = {"type": "tachometer", "joint": "angle", "noise": 0.5}
    wanted["observer"]["initial"] = {"angle": 0.1}
    assert read_tables("models/child.toml") == wanted
    assert kinobs.load("models/child.toml").model_dump() == kinobs.assemble(wanted).model_dump()


def test_a_change_in_the_lowest_file_renews_the_observer():
    path = write("grandchild", 'extends = "child.toml"')
    assert kinobs.build(path).interface.step == 0.01
    write("common/base", BASE.replace("step = 0.01", "step = 0.02"))
    assert kinobs.build(path).interface.step == 0.02


def test_a_base_s_files_are_sought_beside_it():
    Path("models/common/path.csv").write_text("x,y\n0,0\n10,0\n20,0\n30,0\n", encoding="utf-8")
    write("common/base", f'{BASE}\n[assemblies.road]\ntype = "road"\npath = "path.csv"')
    assert Path("models/common/path.csv").resolve() in kinobs.load("models/child.toml").data_files


def test_a_robot_description_can_be_extended():
    link = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'
    joint = '<joint name="turn" type="continuous"><parent link="base"/><child link="arm"/></joint>'
    robot = f'<robot name="r"><link name="base"/><link name="arm">{link}</link>{joint}</robot>'
    Path("models/common/r.urdf").write_text(robot, encoding="utf-8")
    model = kinobs.load(write("robot", 'extends = "common/r.urdf"\nobserver.step = 0.004'))
    assert (model.name, model.observer.step) == ("robot", 0.004) and "turn" in model.joints


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "fourbar"', "bad.toml: extends: unknown example 'fourbar'; did you mean 'four_bar'"),
        ('extends = "gone.toml"', "bad.toml: extends: no such model file"),
        ("extends = 3", "bad.toml: extends: needs an example or a file"),
        ('extends = "bad.toml"', "extends: goes round in a circle: bad.toml extends bad.toml"),
        ('extends = "child.toml"\nwithout = "sensors"', "bad.toml: without: needs a list"),
        ('extends = "child.toml"\nwithout = ["sensors.frist"]', "cannot remove 'sensors.frist'.*did you mean 'first'"),
        ('extends = "child.toml"\nwithout = ["gravity.x"]', "bad.toml: without: cannot remove 'gravity.x'"),
        ('extends = "child.toml"\nobserver.stepp = 1', "bad.toml: observer.*stepp"),
    ],
)
def test_a_mistake_names_its_file_and_place(text, message):
    with pytest.raises(KinobsError, match=message):
        kinobs.load(write("bad", text))


def test_an_inherited_mistake_names_the_base():
    write("common/base", BASE.replace("exact_model = true", 'filter = "best"'))
    with pytest.raises(KinobsError, match=r"child.toml: observer.filter \(from .*base.toml\)"):
        kinobs.load("models/child.toml")


def test_a_chain_has_a_limit():
    write("0", BASE)
    *_, deepest, too_deep = (write(k + 1, f'extends = "{k}.toml"') for k in range(MAX_BASES + 1))
    assert kinobs.load(deepest).observer.step == 0.01
    with pytest.raises(KinobsError, match="at most 8 others"):
        kinobs.load(too_deep)


def test_the_studio_opens_a_whole_copy():
    document = Document("models/child.toml")
    assert (document.path, document.file_name, document.mistake) == (None, "child_2.toml", None)
    assert tomllib.loads(document.text) == read_tables("models/child.toml")


@pytest.mark.parametrize("example", list(filter(needs_others, kinobs.example_names())))
def test_a_copy_of_an_example_is_self_contained(example):
    assert exit_code("new", example, "mine.toml") == 0
    assert not needs_others("mine.toml") and "\n# " in Path("mine.toml").read_text(encoding="utf-8")
    assert read_tables("mine.toml") | {"name": example} == read_tables(example)
