"""The studio, from the command line to the saved file."""

import re
import shutil
import tomllib
import zipfile

import numpy as np
import pytest
import tomlkit
from playwright.sync_api import expect
from scipy.ndimage import binary_dilation, label

import kinobs
from chromium import browser_page
from hatch import HATCH, hatch_file
from kinobs.studio.app import Studio
from kinobs.studio.edits import setting
from studio_page import StudioPage, studio
from support import shared_file

MARKUP = '<img src="x" id="mine">'
HOLD_FRAMES = """() => {
    const request = window.requestAnimationFrame, held = [];
    window.requestAnimationFrame = draw => held.push(draw);
    window.release = () => { window.requestAnimationFrame = request; held.forEach(draw => request(draw)); };
}"""
expect.set_options(timeout=120_000)


def build_a_telelever_and_paralever(ui):
    ui.choose("Front", "telelever")
    ui.field("upper_ball").wait_for()
    ui.choose("Rear", "paralever")
    ui.choose("Edit", "machine.rear")
    ui.enter("torque_link", MARKUP)
    ui.wait_for("Not applied")
    assert ui.field("torque_link").input_value() == MARKUP
    ui.enter("torque_link", "[[0.53, 0, 0.265], [0.08, 0, 0.17]]")
    expect(ui.page.get_by_text("Not applied")).to_have_count(0)


def save(ui, folder):
    ui.tab("File")
    ui.type("File name", "mine.toml")
    ui.press("Save")
    ui.wait_for("Saved mine.toml.")
    text = (folder / "mine.toml").read_text(encoding="utf-8")
    machine = tomllib.loads(text)["assemblies"]["machine"]
    assert (machine["front"]["type"], machine["rear"]["type"]) == ("telelever", "paralever")
    assert machine["rear"]["torque_link"][0] == [0.53, 0, 0.265] and "# Values are those of Sharp" in text
    assert [path.name for path in folder.iterdir()] == ["mine.toml"]


def play_and_scrub(ui, to):
    ui.press("Play")
    expect(ui.field("Time, s")).to_have_value(re.compile("[1-9]"))
    ui.field("Time, s").fill(to)
    expect(ui.button("Play")).to_be_visible()


def test_build_cancel_and_save(tmp_path):
    with studio(tmp_path) as ui:
        build_a_telelever_and_paralever(ui)
        ui.tab("Replay")
        ui.press("Run the manoeuvre")
        expect(ui.button("Cancel")).to_be_in_viewport()
        ui.press("Cancel")
        ui.wait_for("Cancelled.")
        save(ui, tmp_path)


def test_typing_applies_whole_values_and_a_broken_file_waits_to_be_mended(tmp_path):
    (file := hatch_file(tmp_path)).write_text("half = [")
    with studio(tmp_path, file.name) as ui:
        ui.wait_for("not valid TOML")
        file.write_text(HATCH)
        ui.type("m", "13 kg")
        ui.type("L", "850 mm\n")
        ui.press("Undo the last edit")
        expect(ui.field("L")).to_have_value("900 mm")
        ui.type("k value", "9 N/mn")
        ui.tab("File")
        ui.press("Save")
        ui.wait_for("without the refused parameters.k.value")
        assert file.read_text() == HATCH.replace("12 kg", "13 kg")


def is_in_view(picture):
    inside = picture[10:-10, 10:-10].sum()
    return inside > 2000 and inside == picture.sum()


def is_like(other):
    return lambda picture: (picture & other).sum() > 0.8 * (picture | other).sum()


def test_a_posed_linkage_stays_whole_through_an_edit(tmp_path):
    with studio(tmp_path, "four_bar", resolution=0.4) as ui:
        drawn = ui.picture_when(is_in_view)
        ui.tab("Pose")
        ui.enter("z1, deg", "180")
        posed = ui.picture_when(lambda picture: is_in_view(picture) and not is_like(drawn)(picture))
        ui.tab("Build")
        ui.choose("Edit", "points")
        ui.enter("B length", "4 m")  # now too long to reach 180 deg, so it goes back to its drawn pose
        longer = ui.picture_when(lambda picture: not is_like(posed)(picture))
        assert label(binary_dilation(longer, iterations=20))[1] == 1
        ui.press("Undo the last edit")
        ui.picture_when(is_like(posed))


@pytest.mark.slow
def test_a_car_stays_in_view_through_play_close_and_an_edit(tmp_path):
    time = np.arange(0, 3, 0.01)
    path = {"ref_chassis_x": 30 * time, "ref_chassis_y": 10 * time, "ref_yaw": 0.4 * time}
    kinobs.write_log(tmp_path / "log.csv", {"t_s": 40 + time, **path})
    with studio(tmp_path, "race_car_planar", "log.csv", resolution=0.2) as ui:
        ui.wait_for("there is no column")
        drawn = ui.picture_when(is_in_view)
        ui.page.get_by_role("checkbox").locator("visible=true").uncheck()
        for ending in "close", "edit":
            ui.press("Replay the log")
            expect(ui.field("Time, s")).to_have_value(re.compile(r"^40(\.0+)?$"))
            ui.press("Play")
            expect(ui.field("Time, s")).to_have_value("42.99")
            ui.picture_when(lambda picture: is_in_view(picture) and not is_like(drawn)(picture))
            if ending == "close":
                ui.press("Close the replay")
            else:
                ui.tab("Build")
                ui.choose("Edit", "parameters")
                ui.enter("mass", "990 kg")
            ui.picture_when(is_like(drawn))


def test_a_page_that_lags_behind_two_changes_of_its_fields_logs_no_error():
    app = Studio("four_bar")
    try:
        with browser_page() as page:
            page.goto(f"{app.url}/?fixedDpr=0.1")
            StudioPage(page).field("g").wait_for()
            page.evaluate(HOLD_FRAMES)
            for value in "7.5", "8.5":
                app.document.change(setting(("parameters", "g"), value))
                app._changed()
                page.wait_for_timeout(500)
            page.evaluate("release()")
            expect(StudioPage(page).field("g")).to_have_value("8.5")
    finally:
        app.close()
        app.serve()


@pytest.mark.slow
def test_build_ride_save_and_generate(tmp_path):
    with studio(tmp_path, resolution=0.3) as ui:
        build_a_telelever_and_paralever(ui)
        ui.tab("Replay")
        ui.choose("Manoeuvre", "Figure of eight")
        ui.press("Run the manoeuvre")
        ui.button("Play").wait_for(timeout=600_000)
        ui.wait_for("orange the truth")
        assert not ui.page.get_by_text("ended early").count()
        ui.press("Play")
        expect(ui.field("Time, s")).to_have_value(re.compile(r"^[1-9]\d"))
        ui.picture_when(is_in_view)
        ui.press("Close the replay")
        ui.choose("Manoeuvre", "Sweep on the rig")
        ui.press("Run the manoeuvre")
        ui.wait_for("This is the truth")
        play_and_scrub(ui, "3")
        ui.picture_when(is_in_view)
        save(ui, tmp_path)
    assert "mine.h" in kinobs.generate(tmp_path / "mine.toml", self_test=False).files


@pytest.mark.slow
def test_replay_follow_the_file_and_download(tmp_path):
    file = shutil.copy(kinobs.example_path("four_bar"), tmp_path / "linkage.toml")
    kinobs.write_log(tmp_path / "log.csv", kinobs.simulate(file, duration=10))
    with studio(tmp_path, "linkage.toml", "log.csv") as ui:
        ui.wait_for("orange the truth")
        play_and_scrub(ui, "2")
        text = file.read_text(encoding="utf-8")
        file.write_text(f"'{MARKUP}' = 1\n{text}", encoding="utf-8")
        ui.wait_for(MARKUP)
        assert not ui.page.locator("#mine").count()
        file.write_text(text.replace("z1", "turn"), encoding="utf-8")
        ui.tab("Pose")
        expect(ui.field("turn, deg")).to_have_value(re.compile(r"^60(\.0)?$"))
        ui.tab("File")
        with ui.page.expect_download() as download:
            ui.press("Download the C bundle")
        assert "linkage/linkage.h" in zipfile.ZipFile(download.value.path()).namelist()


def car_on_mount_panorama(folder):
    """Its pit straight, from the surveyed edges."""
    edges = np.loadtxt(shared_file("data/roads_tracks/mount_panorama_bounds_3d.csv"), delimiter=",", skiprows=1)[:400]
    left, right = edges[:, :3], edges[:, 3:]
    points = np.vstack([left + share * (right - left) for share in np.linspace(-1, 2, 25)])
    np.savetxt(folder / "points.csv", points, "%.4f", ",")
    np.savetxt(folder / "path.csv", (left + right)[20::5, :2] / 2, "%.3f", ",")
    model = tomlkit.parse(kinobs.example_path("car").read_text(encoding="utf-8"))
    model["assemblies"]["road"].update(points="points.csv", path="path.csv")
    (folder / "car.toml").write_text(tomlkit.dumps(model), encoding="utf-8")


@pytest.mark.slow
def test_replay_a_j_turn_on_a_surveyed_road(tmp_path):
    car_on_mount_panorama(tmp_path)
    with studio(tmp_path, "car.toml") as ui:
        ui.tab("Replay")
        ui.choose("Manoeuvre", "J-turn")
        ui.field("Speed, m/s").fill("8")
        ui.press("Run the manoeuvre")
        ui.button("Play").wait_for(timeout=600_000)
        ui.wait_for("estimated tyre forces")
        play_and_scrub(ui, "3")
        assert not ui.page.get_by_role("alert").filter(has_text="car.toml").count()
