"""No principal moment of a real body is above the sum of the other two."""

import json

import pytest

import kinobs
from command_line import command
from kinobs_codegen.physics.inertias import impossible_inertias
from kinobs_codegen.physics.resolution import resolve

ARM = """
gravity = [0, 0, -9.81]
bodies.arm = { mass = 1.5, centre = [0.2, 0, 0], inertia = INERTIA }
joints.hinge = { type = "revolute", bodies = ["ground", "arm"], at = [0, 0, 0], axis = "y" }
sensors.encoder = { type = "encoder", joint = "hinge", noise = 0.001 }
observer.step = "5 ms"
simulation.duration = 0.1
"""


def arm(folder, inertia):
    (path := folder / "arm.toml").write_text(ARM.replace("INERTIA", inertia))
    return path


@pytest.mark.parametrize(
    ("inertia", "is_possible"),
    [
        ("0.09", True),
        ("[0, 0.09, 0]", True),
        ("[0, 0.09, 0.09]", True),
        ("[0.0333, 0.0667, 0.0333]", True),
        ("0.08, inertia_about = [0, 0, 0]", True),
        ("[0, 0.08, 0], inertia_about = [0, 0, 0]", True),
        ("[0, 0.05, 0], inertia_about = [0, 0, 0]", False),
        ("{ axis = [1, 1, 0], along = 2, across = 1 }", True),
        ("{ axis = [1, 1, 0], along = 2.2, across = 1 }", False),
        ("[[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]", False),
    ],
)
def test_only_an_impossible_inertia_is_named(tmp_path, inertia, is_possible):
    assert len(list(impossible_inertias(resolve(kinobs.load(arm(tmp_path, inertia)))))) == (not is_possible)


def test_check_and_generate_name_the_place(tmp_path, capsys):
    path = arm(tmp_path, "[0.002, 0.09, 0.003]")
    (warning,) = json.loads(command(capsys, "check", path, "--json").out)["warnings"]
    assert all(part in warning for part in ("bodies.arm.inertia", "0.09 kg", "0.005 kg"))
    generated = command(capsys, "generate", path, "--out", tmp_path / "c", "--no-self-test", "--json")
    assert generated.code == 0
    assert warning in generated.err
    assert json.loads(generated.out)["warnings"] == [warning]
