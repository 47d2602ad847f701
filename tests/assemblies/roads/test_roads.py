"""Roads against their spectrum, their files and plain geometry."""

import time

import numpy as np
import pytest
from scipy.signal import welch

import kinobs
from car_trials import car_with
from kinobs.assemblies.roads.mesh import Mesh
from kinobs.assemblies.roads.opencrg import OpenCrg
from kinobs.assemblies.roads.roughness import Roughness
from kinobs.simulation import true_motion
from support import shared_file


@pytest.mark.parametrize("heading", [0.0, 2.0])
def test_roughness_has_its_class_s_spectrum_in_any_direction(heading):
    road, along = Roughness("C", seed=1), np.arange(0, 1000, 0.1)
    heights = [road.at(s * np.cos(heading), s * np.sin(heading))[0] for s in along]
    wavenumbers, density = welch(np.array(heights), fs=10, nperseg=2048)
    band = (wavenumbers > 0.05) & (wavenumbers < 1)
    assert np.mean(density[band] * (wavenumbers[band] / 0.1) ** 2) == pytest.approx(256e-6, rel=0.2)


def test_a_binary_opencrg_file_ends_where_its_header_says():
    road = OpenCrg(shared_file("data/roads_opencrg/belgian_block.crg"))
    assert road.line[-1] == pytest.approx([226.19866629, 83.89790302], abs=1e-4)
    heights = [road.height(x, y) for x, y in road.line[5:-5:10]]
    assert min(heights) > 2.035 and max(heights) < 2.183 and np.ptp(heights) > 0.02
    assert np.isnan(road.height(*road.line[500] + [3, 3]))


def test_a_text_opencrg_file_climbs_and_banks():
    road = OpenCrg(shared_file("data/roads_opencrg/handmade_curved_banked_sloped.crg"))
    heading, climb = 0.033, 0.011 + 0.022 + 0.033  # in the file's fifth row
    left = road.line[4] + np.array([-np.sin(heading), np.cos(heading)])
    assert road.height(*road.line[4]) == pytest.approx(climb + 0.0111111, abs=1e-6)
    assert road.height(*left) == pytest.approx(climb + 0.033 + 0.0111111, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("curved_minimalist", [(5.23968, 1.22494, 0.001333), (21.55389, 1.00866, 0.003556)]),
        ("sloped_opts", [(5.3, 1.1, 0.127833), (21.6, -0.2, 1.213556), (24.0, 2.0, 1.21)]),
    ],
)
def test_an_opencrg_file_with_few_keys_or_with_options_has_the_heights_of_asam_s_reader(name, rows):
    road = OpenCrg(shared_file(f"data/roads_opencrg/handmade_{name}.crg"))
    assert [road.height(x, y) for x, y, _ in rows] == pytest.approx([z for *_, z in rows], abs=1e-4)


def test_long_sections_without_places_lie_about_the_reference_line():
    road = OpenCrg(shared_file("data/roads_opencrg/handmade_straight_minimalist.crg"))
    assert (road.height(19, 0), road.height(14, -1.5)) == pytest.approx((0.0333333, 0.0111111))
    assert road.line[-1] == pytest.approx([22, 0]) and np.isnan(road.height(5, 1.6))


def test_a_cut_opencrg_file_is_refused(tmp_path):
    (tmp_path / "cut.crg").write_bytes(shared_file("data/roads_opencrg/belgian_block.crg").read_bytes()[:100_000])
    with pytest.raises(kinobs.KinobsError, match=r"assemblies\.road\.opencrg: cut\.crg .* its header promises"):
        car_with(road={"opencrg": str(tmp_path / "cut.crg")})


def test_the_alpha_shape_of_a_ring_leaves_its_middle_out():
    random = np.random.default_rng(0)
    radii, angles = np.sqrt(random.uniform(20**2, 30**2, 5000)), random.uniform(0, 2 * np.pi, 5000)
    mesh = Mesh(np.column_stack([radii * np.cos(angles), radii * np.sin(angles), 0 * radii]), None)
    edges = mesh.triangles[:, 1:] - mesh.triangles[:, :1]
    # The outermost points lie up to half their spacing inside each of the ring's two edges.
    area, ring = np.cross(edges[:, 0], edges[:, 1])[:, 2].sum() / 2, np.pi * (30**2 - 20**2)
    assert ring - np.sqrt(ring / 5000) / 2 * 2 * np.pi * (30 + 20) < area < ring
    assert mesh.contact(np.array([0, 0, 0.3]), 0.3) is None


@pytest.mark.parametrize(
    ("centre", "normal", "distance"),
    [((1, 0.3, 0.2), (0.6, 0, 0.8), 0.76), ((0.05, 0.3, 0.3), (0.05, 0, 0.3), np.hypot(0.05, 0.3))],
    ids=["on a face", "on the ridge"],
)
def test_a_sphere_touches_a_roof_at_its_nearest_point(centre, normal, distance):
    mesh = Mesh(np.array([(x, y, -0.75 * abs(x)) for x in range(-3, 4) for y in range(-3, 4)], dtype=float), None)
    found, point = mesh.contact(np.array(centre), 0.8)
    assert found == pytest.approx(normal / np.linalg.norm(normal))
    assert np.linalg.norm(centre - point) == pytest.approx(distance)


def test_a_wheel_that_leaves_the_road_ends_the_run(tmp_path):
    np.savetxt(tmp_path / "yard.csv", [(x, y, 0) for x in range(-3, 4) for y in range(-3, 4)], delimiter=",")
    model = car_with(road={"points": str(tmp_path / "yard.csv")}, driver={"manoeuvre": "j_turn", "rolling_start": True})
    with pytest.raises(kinobs.KinobsError, match=r"a wheel leaves the road at t = 0\.09\d* s"):
        true_motion(model, duration=1)


def mount_panorama(folder):
    """100,000 points scattered between the track's edges, and the line down its middle."""
    bounds = np.loadtxt(shared_file("data/roads_tracks/mount_panorama_bounds_3d.csv"), delimiter=",", skiprows=1)
    random = np.random.default_rng(0)
    along, across = random.uniform(0, len(bounds) - 1, 100_000), random.uniform(0, 1, (100_000, 1))
    edges = np.column_stack([np.interp(along, np.arange(len(bounds)), column) for column in bounds.T])
    middle = (bounds[:, :3] + bounds[:, 3:]) / 2
    np.savetxt(folder / "points.csv", edges[:, :3] + across * (edges[:, 3:] - edges[:, :3]), "%.4f", ",")
    np.savetxt(folder / "path.csv", middle[::5, :2], "%.3f", ",")
    return {"points": str(folder / "points.csv"), "path": str(folder / "path.csv")}


@pytest.mark.parametrize("duration", [3, pytest.param(40, marks=pytest.mark.slow)])
def test_the_car_drives_on_a_surveyed_track(tmp_path, duration):
    road = mount_panorama(tmp_path)
    started = time.process_time()
    model = car_with(road=road, driver={"manoeuvre": "lap", "speed": 20, "rolling_start": True})
    marks = []
    values = true_motion(model, duration=duration, progress=lambda *_: marks.append(time.process_time())).values
    print(
        f"{duration} s took {marks[-1] - marks[0]:.1f} s of processor time, after {marks[0] - started:.1f} s to set up"
    )
    loads = sum(values[f"{wheel}_fz"] for wheel in ("fl", "fr", "rl", "rr"))
    assert loads.mean() == pytest.approx(1500 * 9.81, rel=0.02)
    assert values["speed"].mean() > 15 and np.ptp(values["slope"]) > 0
