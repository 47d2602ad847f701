"""The mechanism of assemblies, with two small ones made for the test."""

from pathlib import Path
from typing import Literal

import pytest

import kinobs
from kinobs.assemblies import expansion
from kinobs.assemblies.base import Assembly, Parts, Site
from kinobs_codegen.model.base import Value


class Bob(Assembly):
    """A pendulum whose length is in a file."""

    type: Literal["bob"] = "bob"
    mass: Value
    file: str

    def parts(self, site: Site) -> Parts:
        site.scope.positive(self.mass, "kg", place="mass")
        length = float(site.file(self.file, "file").read_text())
        return {
            "bodies": {site.name: {"mass": self.mass, "centre": [0, -length]}},
            "assemblies": {f"{site.name}_pivot": Pivot(body=site.name)},
            "outputs": {"length": length},
            "observer": {"step": 1.0, "gate": 9.0},
        }


class Pivot(Assembly):
    body: str

    def parts(self, site: Site) -> Parts:
        return {"joints": {site.name: {"type": "revolute", "bodies": ["ground", self.body], "at": [0, 0]}}}


TEXT = """
gravity = [0, -9.81]
parameters = { heavy = "2 kg" }
assemblies.arm = { type = "bob", mass = "heavy", file = "length.txt" }
sensors.angle = { type = "encoder", joint = "arm_pivot", noise = 0.01 }
observer = { step = 0.01 }
"""


@pytest.fixture
def file(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setitem(expansion.TYPES, "bob", f"{__name__}:Bob")
    (tmp_path / "length.txt").write_text("0.5")
    (tmp_path / "model.toml").write_text(TEXT)
    return tmp_path / "model.toml"


def test_nested_assemblies_become_parts_and_the_model_s_own_settings_win(file: Path) -> None:
    model = kinobs.load(file)
    assert list(model.bodies) == ["arm"] and list(model.joints) == ["arm_pivot"]
    assert (model.observer.step, model.observer.gate) == (0.01, 9.0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"bob"', '"bobb"', "assemblies.arm: unknown type 'bobb'; did you mean 'bob'"),
        ("mass =", "mas =", "assemblies.arm: unknown key 'mas'"),
        ('mass = "heavy",', "", "assemblies.arm.mass: this is needed"),
        ('"2 kg"', '"2 m"', "assemblies.arm.mass: wrong unit"),
        ("length.txt", "other.txt", "assemblies.arm.file: no such file"),
        ("observer =", "outputs.length = 1\nobserver =", "assemblies.arm: makes outputs.length, but that name"),
    ],
)
def test_mistakes_name_file_place_and_cause(file: Path, old: str, new: str, message: str) -> None:
    file.write_text(TEXT.replace(old, new))
    with pytest.raises(kinobs.KinobsError, match=f"model.toml: {message}"):
        kinobs.load(file)


def test_a_changed_data_file_renews_the_cached_build(file: Path) -> None:
    first = kinobs.build(file).library
    assert kinobs.build(file).library == first
    file.with_name("length.txt").write_text("0.7")
    assert kinobs.build(file).library != first
