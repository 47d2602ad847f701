import json
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from kinobs import KinobsError, Options
from kinobs.analysis.motorcycle.courses import course, figure_of_eight
from kinobs.analysis.motorcycle.ride import ride
from kinobs.analysis.motorcycle.rider import Style
from kinobs.cli import main
from motorcycles import FRONTS, REARS, machine
from support import shared_file

COARSE = Options(step=0.004)
GSXR = ("fork", "swinging_arm", "magic")
QUICK = [GSXR, ("tesi", "paralever", "simple")]
COMBINATIONS = [
    pytest.param(*each, marks=() if each in QUICK else pytest.mark.slow)
    for each in product(FRONTS, REARS, ("magic", "simple"))
]


@cache
def eight(front, rear, tyres, torso=Style.torso):
    return ride(machine(front, rear, tyres)[0], "eight", Style(torso=torso), COARSE)


def offsets(values, points):
    """To the left of the polygon through the points, and the nearest point: by other means than the rider's."""
    places = np.column_stack([values["road_x"], values["road_y"]])
    nearest = KDTree(points[:-1]).query(places)[1]
    (dx, dy), (x, y) = (points[nearest + 1] - points[nearest]).T, (places - points[nearest]).T
    return (dx * y - dy * x) / np.hypot(dx, dy), nearest


@pytest.mark.parametrize(("front", "rear", "tyres"), COMBINATIONS)
def test_every_machine_rides_a_figure_of_eight(front, rear, tyres):
    done = eight(front, rear, tyres)
    values = done.truth.values
    worst = max(np.abs(values["offset"]).max(), np.abs(offsets(values, figure_of_eight(25))[0]).max())
    entry = slice(np.argmax(values["roll"] < -0.05))  # until it leans into the first bend, which is to the left
    counter = np.degrees(values["steer"][entry].min())
    print(f"{front} {rear} {tyres}: within {worst:.2f} m, counter-steer {counter:.2f} deg")
    assert not done.fall
    assert worst < 0.5
    assert values["yaw"].max() > 1.2 * np.pi and abs(values["yaw"][-1]) < 0.05
    assert values["steer"][entry].min() < -0.001 and values["steer_torque"][entry].min() < -1
    assert values["steer"][np.abs(values["distance"] - 110) < 20].min() > 0.01


def test_a_ride_shows_itself_in_a_notebook():
    page = eight(*GSXR)._repr_html_()
    assert "Reached the end of the path" in page and "roll, rad" in page


def test_a_torso_that_leans_in_saves_roll():
    rolls = {}
    for name, done in {"active": eight(*GSXR), "locked": eight(*GSXR, None)}.items():
        values, summary = done.truth.values, done.to_dict()
        bend = np.abs(values["distance"] - 130) < 20
        rolls[name] = -values["roll"][bend].mean()
        torques = values["steer_torque"][bend].mean(), summary["rms_steer_torque_Nm"], summary["max_steer_torque_Nm"]
        print(f"{name}: roll {np.degrees(rolls[name]):.1f} deg; steady, RMS and peak torque", np.round(torques, 2))
    assert np.arctan(12**2 / 25 / 9.81) < rolls["active"] < rolls["locked"] - 0.005


@pytest.mark.slow
def test_the_gsxr_laps_hockenheim_inside_the_edges():
    file = shared_file("data/roads_tracks/Hockenheim.csv")
    done, track = ride("motorcycle", file, Style(speed=50), COARSE), np.loadtxt(file, delimiter=",")
    left, nearest = offsets(done.truth.values, np.vstack([track[:, :2], track[0, :2]]))
    room = np.minimum(track[nearest, 3] - left, track[nearest, 2] + left).min()
    print(
        f"{room:.2f} m from the edge at least;", {key: value for key, value in done.to_dict().items() if key != "gains"}
    )
    assert not done.fall
    assert len(np.unique(nearest)) == len(track)
    assert room > 0


def test_a_motorcycle_rides_on_the_tyres_of_a_tir_file():
    tables, _ = machine()
    for end in ("front", "rear"):
        sizes = {key: tables["assemblies"][f"{end}_magic"][key] for key in ("radius", "crown", "stiffness")}
        file = shared_file("data/models/tir-externdata/sample.tir")
        tables["assemblies"][f"{end}_magic"] = {"type": "tir", "file": str(file), **sizes}
    along = np.arange(0, 70.0, 2)
    done = ride(tables, np.column_stack([along, 1 - np.cos(along * np.pi / 35) * 1.0]), Style(), COARSE)
    assert not done.fall
    assert np.abs(done.truth.values["offset"]).max() < 0.5


def test_a_fall_ends_the_ride_and_keeps_the_log(tmp_path, capsys):
    out, too_fast = tmp_path / "log.csv", ["--speed", "22", "--lateral", "20", "--step", "4ms"]
    with pytest.raises(SystemExit) as exit:
        main(["ride", "motorcycle", "--out", str(out), "--json", *too_fast])
    result, log = json.loads(capsys.readouterr().out), pd.read_csv(out)
    assert exit.value.code == 1
    assert "left" in result["fall"]
    assert 1 < result["time_s"] == log["t_s"].iloc[-1] < 5
    assert log["ref_roll"].iloc[-1] < -0.8 and np.isfinite(log.to_numpy()).all()


@pytest.mark.parametrize(
    ("style", "friction", "roughness", "cause"),
    [
        (Style(speed=30, standing=0.1, acceleration=16), 3, None, "flipped over its rear wheel"),
        (Style(speed=30, standing=0.1, acceleration=16), 0.5, None, "cannot be followed"),  # the wheel spins up
        (Style(speed=40), 1, "G", "suspension went far beyond its range"),
    ],
)
def test_other_ways_to_fall_are_named(style, friction, roughness, cause):
    tables, own = machine()
    own["friction"] = friction
    done = ride(tables, "straight", style, COARSE, roughness=roughness)
    assert cause in done.fall
    assert np.isfinite(done.truth.values["pitch"]).all()


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("eight:2", r"eight:2: path: bends with a radius of 2 m after \d+ m"),
        ("eight:wide", "needs a size in metres"),
        ("oval.csv", "oval.csv: path: is neither a file"),
        ("0,0\n", "two or more different points"),
        ("x,y\n0,0\n10,0\n20,zero\n", "line 4 of path.csv needs numbers"),
        ("0,0\n50,0\n100,0\n60,0\n", r"bends with a radius of .* at x = 10\d\.\d m"),
        ("0,0\n1,0\n", "is shorter than 3 m"),
        ("0,0\n1e9,0\n", "is it in metres"),
    ],
)
def test_an_impossible_path_is_refused(tmp_path, path, message):
    if "\n" in path:
        (tmp_path / "path.csv").write_text(path)
        path = tmp_path / "path.csv"
    with pytest.raises(KinobsError, match=message):
        course(path)


def test_a_ride_needs_a_motorcycle_and_a_speed():
    with pytest.raises(KinobsError, match='an assembly of type "motorcycle"'):
        ride("four_bar")
    with pytest.raises(KinobsError, match="speed: the rider needs 4 m/s"):
        Style(speed=1)
