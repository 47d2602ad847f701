"""Editing and saving, without a browser."""

import re
import shutil

import numpy as np
import pytest

import kinobs
from hatch import HATCH, hatch_file
from kinobs.studio.document import Document
from kinobs.studio.editor import Editor
from kinobs.studio.edits import as_text, from_text, parts_of, setting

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


def rewrite(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def test_another_programs_edit_is_merged_and_undo_does_not_take_it_back(file):
    document = Document(file)
    document.change(setting(MASS, "3 kg"))
    rewrite(file, '"8 kg", rod = ["B", "C"] }', '"9 kg", rod = ["B", "C"] }  # weighed')
    theirs = file.read_bytes()
    assert document.follow_file() and not document.follow_file()
    assert document.text == theirs.decode().replace('"2 kg"', '"3 kg"')
    document.undo()
    assert document.save("linkage.toml").read_bytes() == theirs and not document.can_undo


def test_where_both_changed_a_value_the_lost_one_is_shown(file):
    editor = Editor(Document(file))
    editor.enter(MASS, "3 kg")
    rewrite(file, '"2 kg"', '"4 kg"')
    editor.follow_file()
    assert editor.parts()["bodies"][MASS].text == "4 kg" and "was 3 kg" in editor.problems()[0]


@pytest.mark.parametrize(
    ("content", "cause"), [("half = [", "not valid TOML"), ("", "empty"), (None, "cannot be read")]
)
def test_a_broken_or_moved_file_is_shown_until_it_is_mended(file, content, cause):
    editor, sound = Editor(Document(file)), file.read_bytes()
    file.unlink() if content is None else file.write_text(content)
    editor.follow_file()
    editor.enter(MASS, "3 kg")
    assert cause in editor.problems()[0] and not editor.document.is_saved
    if content is not None:
        with pytest.raises(kinobs.KinobsError, match="another program"):
            editor.save("linkage.toml")
        assert file.read_text() == content
    file.write_bytes(sound)
    editor.follow_file()
    assert not editor.problems() and '"3 kg"' in editor.document.text


def test_a_typo_from_an_editor_is_shown_and_mended_at_its_field(tmp_path):
    file, key = hatch_file(tmp_path), ("forces", "gas", "bodies")
    editor = Editor(Document(file))
    editor.enter(("parameters", "L"), "800 mm")
    rewrite(file, '"lid"], points', '"li"], points')
    editor.follow_file()
    assert [at for at, field in editor.parts()["forces"].items() if "did you mean 'lid'" in field.note] == [key]
    with pytest.raises(kinobs.KinobsError, match="'li'"):
        editor.save(file.name)
    editor.enter(key, '["ground", "lid"]')
    assert editor.save(file.name).read_text() == HATCH.replace("900 mm", "800 mm")


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("forces.gas.bodies", '["ground", "li"]'),
        ("forces.gas.stiffness", "banana"),
        ("forces.gas.stiffness", "1e12 N/m"),
        ("joints.hinge.damping", "2134 N"),
        ("sensors.gyro.body", "door"),
        ("sensors.gyro.noise", "3 kg"),
        ("simulation.signals.volts", "3 * sine(t)"),
        ("simulation.duration", "-1"),
    ],
)
def test_what_check_refuses_is_refused_at_the_field(tmp_path, key, text):
    editor, key = Editor(Document(hatch_file(tmp_path))), tuple(key.split("."))
    editor.enter(key, text)
    field = editor.parts()[key[0]][key]
    assert field.text == text and field.note.startswith("Not applied") and "unexpected" not in field.note
    assert editor.document.text == HATCH


def test_a_bore_below_its_rod_waits_for_a_thinner_rod(tmp_path):
    ram = 'type = "cylinder", bore = "40 mm", rod = "20 mm", pressures = [1e5, 0]'
    editor = Editor(Document(hatch_file(tmp_path, 'type = "spring"', ram, ', stiffness = "k", preload = "250 N"', "")))
    editor.enter(("forces", "gas", "bore"), "15 mm")
    assert "thinner" in editor.refused["forces", "gas", "bore"].note
    editor.enter(("forces", "gas", "rod"), "10 mm")
    assert 'bore = "15 mm", rod = "10 mm"' in editor.document.text and not editor.refused


def test_a_model_that_has_no_sensor_yet_can_be_edited_and_saved(tmp_path):
    editor = Editor(Document(hatch_file(tmp_path, "gyro = {", "# gyro = {")))
    editor.enter(("parameters", "m"), "13 kg")
    assert "13 kg" in editor.save("hatch.toml").read_text()


def test_an_example_takes_a_new_name_and_undo_goes_back_to_the_edits(file):
    editor = Editor(Document(mine := file.rename(file.with_name("pendulum.toml"))))
    editor.enter(MASS, "3 kg")
    editor.start_from("pendulum")
    with pytest.raises(kinobs.KinobsError, match="exists already"):
        editor.save("pendulum.toml")
    assert editor.save(editor.document.file_name) == mine.with_name("pendulum_2.toml")
    editor.undo()
    assert '"3 kg"' in editor.document.text and editor.document.path == mine


def test_one_number_of_a_commented_array_changes_alone(tmp_path):
    file = hatch_file(tmp_path, "[0.05, -0.3]", "[\n  5e-2,  # ahead\n  # measured:\n  -0.3,  # below\n]")
    file.write_bytes(before := b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    editor = Editor(Document(file))
    editor.enter(("points", "foot"), "[0.05, -0.25]")
    assert editor.save(file.name).read_bytes() == before.replace(b"-0.3,", b"-0.25,")


def test_a_tolerance_is_edited_with_its_value_and_outlives_other_edits(tmp_path):
    editor = Editor(Document(hatch_file(tmp_path, "12 kg", "12 kg ± 10 %")))
    assert editor.parts()["parameters"]["parameters", "m"].text == "12 kg ± 10 %"
    editor.enter(("joints", "hinge", "damping"), "0.5 +- 0.1")
    editor.enter(("points", "foot"), '["50 mm ± 2 mm", -0.3]')
    editor.enter(("parameters", "L"), "900 mm ± 2 kg")
    assert list(editor.refused) == [("parameters", "L")]
    text = editor.save("hatch.toml").read_text(encoding="utf-8")
    assert all(each in text for each in ('"12 kg ± 10 %"', '"0.5 +- 0.1"', '["50 mm ± 2 mm", -0.3]', '"900 mm"'))


def test_a_value_from_the_command_line_is_drawn_and_not_saved(tmp_path):
    editor = Editor(Document(hatch_file(tmp_path), kinobs.Options(values={"L": 2.0})))
    assert np.linalg.norm(editor.document.poser.sketch.rods["lid"][1].at) == pytest.approx(2)
    assert "2.0" in editor.parts()["parameters"]["parameters", "L"].note
    assert editor.save("hatch.toml").read_text() == HATCH


def test_a_value_from_the_command_line_does_not_hide_a_bad_edit(tmp_path):
    editor = Editor(Document(hatch_file(tmp_path), kinobs.Options(values={"m": 10.0})))
    editor.enter(("parameters", "m"), "-12 kg")
    assert editor.parts()["parameters"]["parameters", "m"].is_wrong
    assert editor.save("hatch.toml").read_text() == HATCH


def test_gravity_and_frames_have_fields(tmp_path):
    editor = Editor(Document(hatch_file(tmp_path, "[points]", "[frames]\nroof = { angle = 0.1 }\n[points]")))
    editor.enter(("gravity",), "[0, -1.62]")
    editor.enter(("frames", "roof", "angle"), "0.2")
    assert all(each in editor.document.text for each in ("gravity = [0, -1.62]", "angle = 0.2"))


def test_every_examples_values_come_back_from_their_fields():
    for name in kinobs.example_names():
        for part in parts_of(kinobs.example_path(name).read_text(encoding="utf-8")).values():
            assert all(from_text(as_text(value)) == value for value in part.values())


@pytest.mark.parametrize("end", ["front", "rear"])
def test_every_end_fits_the_motorcycle_and_comment_lines_stay(end):
    editor = Editor(Document("motorcycle"))
    document, text = editor.document, editor.document.text
    first = getattr(document.draft.vehicle().assembly, end).type
    for kind in [*reversed(editor.kinds(end)), first]:
        editor.fit(end, kind)
        assert getattr(document.draft.vehicle().assembly, end).type == kind
        assert re.findall(r"(?m)^#.*\n.", document.text) == re.findall(r"(?m)^#.*\n.", text)
    assert sorted(document.text.splitlines()) == sorted(text.splitlines())


def test_a_corner_gets_no_refused_point_and_the_old_one_comes_back_whole(tmp_path):
    text = kinobs.example_path("car").read_text(encoding="utf-8").replace("0.68, 0.162]", "0.68, 0.17]  # mine")
    (file := tmp_path / "car.toml").write_bytes(text.replace("\n", "\r\n").encode())
    editor, front = Editor(Document(file)), ("assemblies", "car", "front")
    editor.enter((*front, "points", "lower_ball"), "[0.013, 0.737]")
    assert editor.refused
    editor.fit("front", "macpherson")
    editor.enter((*front, "upright_mass"), "21")
    assert editor.parts()["car.front"][*front, "points", "lower_ball"] == ("[0.013, 0.72, -0.13]", "", False)
    editor.fit("front", "double_wishbone")
    expected = text.replace("upright_mass = 20", "upright_mass = 21", 1)
    assert sorted(editor.document.text.split("\r\n")) == sorted(expected.split("\n"))
    editor.fit("rear", "single_arm")
    assert "pivot_1" in editor.document.text and "link1_inner" not in editor.document.text
