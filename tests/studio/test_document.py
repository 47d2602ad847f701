"""Editing and saving, without a browser."""

import re
import shutil

import pytest

import kinobs
from kinobs.studio.document import Document
from kinobs.studio.edits import as_text, designs_for, fitting, from_text, parts_of, setting

MASS = ("bodies", "crank", "mass")


@pytest.fixture
def file(tmp_path):
    return shutil.copy(kinobs.example_path("four_bar"), tmp_path / "linkage.toml")


def test_saving_changes_the_value_and_no_other_byte(file):
    before = file.read_bytes().replace(b"\n", b"\r\n")
    file.write_bytes(before)
    document = Document(file)
    document.change(setting(("parameters", "start_error"), "5 deg"))
    assert file.read_bytes() == before
    document.save("linkage.toml")
    assert file.read_bytes() == before.replace(b'"0 deg"', b'"5 deg"')


def test_an_impossible_edit_changes_nothing(file):
    document = Document(file)
    with pytest.raises(kinobs.KinobsError, match=r"points\.C"):
        document.change(setting(("points", "D"), "[100, 0]"))
    assert document.is_saved and not document.can_undo


@pytest.mark.parametrize("name", ["other.toml", "../away.toml", "notes.txt"])
def test_no_other_file_is_written(file, name):
    (other := file.with_name("other.toml")).write_text("mine")
    with pytest.raises(kinobs.KinobsError):
        Document(file).save(name)
    assert other.read_text() == "mine" and len(list(file.parent.iterdir())) == 2


def test_an_example_is_saved_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Document("four_bar").save("four_bar.toml") == tmp_path / "four_bar.toml"


def test_another_programs_edit_is_followed_and_loses_none_of_ours(file):
    document = Document(file)
    document.change(setting(MASS, "3 kg"))
    file.write_text(file.read_text(encoding="utf-8").replace('"8 kg"', '"9 kg"'), encoding="utf-8")
    assert document.follow_file() and '"9 kg"' in document.text and not document.follow_file()
    document.undo()
    assert '"3 kg"' in document.text


def test_a_file_broken_elsewhere_is_explained_and_not_written_over(file):
    document = Document(file)
    file.write_text("half = [")
    with pytest.raises(kinobs.KinobsError, match="not valid TOML"):
        document.follow_file()
    with pytest.raises(kinobs.KinobsError, match="another program"):
        document.save("linkage.toml")
    assert file.read_text() == "half = ["


def test_every_examples_values_come_back_from_their_fields():
    for name in kinobs.example_names():
        for part in parts_of(kinobs.example_path(name).read_text(encoding="utf-8")).values():
            assert all(from_text(as_text(value)) == value for value in part.values())


@pytest.mark.parametrize("end", ["front", "rear"])
def test_every_end_fits_the_motorcycle_and_comment_lines_stay(end):
    document = Document("motorcycle")
    comments, vehicle = re.findall(r"(?m)^#.*\n.", document.text), document.draft.vehicle()
    for kind in reversed(designs_for(vehicle, end)):
        document.change(fitting(vehicle, end, kind))
        assert getattr(document.draft.vehicle().assembly, end).type == kind
        assert re.findall(r"(?m)^#.*\n.", document.text) == comments


def test_other_corners_fit_the_car():
    document = Document("car")
    vehicle = document.draft.vehicle()
    document.change(fitting(vehicle, "front", "macpherson"), fitting(vehicle, "rear", "single_arm"))
    assert "strut_top" in document.text and "pivot_1" in document.text and "link1_inner" not in document.text
