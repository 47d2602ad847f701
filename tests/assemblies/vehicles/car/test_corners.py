"""Corner kinematics against Chrono's tables and against geometry, and the errors of a corner that cannot work."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import kinobs
from car_trials import car_with, example_table
from kinobs.assemblies.vehicles.car.axle import Axle
from kinobs.assemblies.vehicles.car.rig import corner_rig
from kinobs.reference.reduced import Reduced
from kinobs_codegen.mechanics.choice import choose_freedoms
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.scope import Scope
from support import shared_file

CHRONO = {
    "hmmwv front": ("chrono-hmmwv", "hmmwv/suspension/HMMWV_DoubleWishboneFront.json", "kinematics_front_left.csv"),
    "hmmwv rear": ("chrono-hmmwv", "hmmwv/suspension/HMMWV_DoubleWishboneRear.json", "kinematics_rear_left.csv"),
    "sedan": ("chrono-sedan", "sedan/suspension/Sedan_DoubleWishbone.json", "kinematics_left.csv"),
}
COLUMNS = {"dx": "wheel_dx_m", "dy": "wheel_dy_m", "spring": "spring_length_m", "damper": "damper_length_m"}
ANGLES = {"heading": "steer_deg", "camber": "camber_deg"}
FRONT = example_table()["assemblies"]["car"]["front"]
LOWER_ARM = {key: FRONT["points"][key] for key in ("wheel_centre", "lower_front", "lower_rear", "lower_ball")}
TIE_ROD = {key: FRONT["points"][key] for key in ("tie_inner", "tie_outer")}
STRUT = {"strut_bottom": [0.0, 0.64, 0.05], "strut_top": [-0.03, 0.57, 0.5]}
SINGLE_ARM = {"wheel_centre": [0, 0.75, 0], "pivot_1": [0.4, 0.6, 0.02], "pivot_2": [0.3, 0.25, 0.0]}


def rig_of(**keys):
    return corner_rig(Axle(**FRONT | keys), Scope(kinobs.load("pendulum"), {}, {}))


def chrono_corner(name):
    folder, geometry, table = CHRONO[name]
    data = json.loads(shared_file(f"data/models/{folder}/{geometry}").read_text())
    points = {"wheel_centre": data["Spindle"]["COM"]}
    points |= {"tie_inner": data["Tierod"]["Location Chassis"], "tie_outer": data["Tierod"]["Location Upright"]}
    for arm in ("Lower", "Upper"):
        for ours, theirs in {"front": "Chassis Front", "rear": "Chassis Back", "ball": "Upright"}.items():
            points[f"{arm.lower()}_{ours}"] = data[f"{arm} Control Arm"][f"Location {theirs}"]
    elements = {
        ours: {"on": "lower_arm", "points": [data[theirs]["Location Chassis"], data[theirs]["Location Arm"]]}
        for ours, theirs in {"spring": "Spring", "damper": "Shock"}.items()
    }
    rig = rig_of(points=points, rack_travel=0.045, travel=[-0.09, 0.09], **elements)
    return rig, np.genfromtxt(shared_file(f"data/models/{folder}/{table}"), delimiter=",", names=True)


def in_reference(rig, poses):
    system = resolve(rig)
    reduced = Reduced(system, choose_freedoms(system))
    states = np.zeros((len(poses), len(reduced.names)))
    states[:, : np.shape(poses)[1]] = poses
    return reduced, states, dict(zip(rig.outputs, reduced.outputs(states, [], [], 0.0).T, strict=True))


def worst_errors(found, table):
    lengths = max(np.abs(found[f"corner_{ours}"] - table[theirs]).max() for ours, theirs in COLUMNS.items())
    angles = max(np.abs(np.degrees(found[f"corner_{ours}"]) - table[theirs]).max() for ours, theirs in ANGLES.items())
    print(f"{lengths:.2g} m, {angles:.2g} deg")
    return lengths, angles


@pytest.mark.parametrize("name", CHRONO)
def test_the_reference_matches_chrono_s_tables(name):
    rig, table = chrono_corner(name)
    lengths, angles = worst_errors(in_reference(rig, table[["wheel_dz_m", "rack_y_m"]].tolist())[2], table)
    assert lengths < 1e-6 and angles < 1e-4


@pytest.mark.parametrize("name", ["sedan", *(pytest.param(name, marks=pytest.mark.slow) for name in list(CHRONO)[:2])])
def test_the_bundle_matches_chrono_s_tables(name):
    rig, table = chrono_corner(name)
    observer = kinobs.build(rig)
    rows = [observer.probe([*pose, 0, 0], [])["outputs"] for pose in table[["wheel_dz_m", "rack_y_m"]].tolist()]
    lengths, angles = worst_errors(dict(zip(rig.outputs, np.transpose(rows), strict=True)), table)
    assert lengths < 0.05e-3 and angles < 0.01


def test_a_single_arm_turns_about_its_pivot():
    centre, first, second = map(np.array, SINGLE_ARM.values())
    turn = Rotation.from_rotvec(-0.15 * (second - first) / np.linalg.norm(second - first))
    move, axle = first + turn.apply(centre - first) - centre, turn.apply([0, 1, 0])
    found = in_reference(rig_of(type="single_arm", points=SINGLE_ARM, rack_travel=None), [[move[2]]])[2]
    expected = {"dx": move[0], "dy": move[1], "camber": -np.arcsin(axle[2]), "heading": np.arctan2(-axle[0], axle[1])}
    assert {key: found[f"corner_{key}"][0] for key in expected} == pytest.approx(expected, abs=1e-9)


def test_a_strut_keeps_pointing_at_its_top_mount():
    rig = rig_of(type="macpherson", points=LOWER_ARM | TIE_ROD | STRUT)
    reduced, states, _ = in_reference(rig, [[0.06, 0.03]])
    at = {name: values[0] for name, values in reduced.coordinates(states[0], [], [], 0.0).items()}
    turn = Rotation.from_euler("ZXY", [at[f"corner_{key}"] for key in ("steer", "lean", "tilt")])
    centre, (bottom, top) = np.array(LOWER_ARM["wheel_centre"]), map(np.array, STRUT.values())
    moved = centre + [at[f"corner_{key}"] for key in ("dx", "dy", "travel")] + turn.apply(bottom - centre)
    assert np.cross(top - moved, turn.apply(top - bottom)) == pytest.approx([0, 0, 0], abs=1e-9)
    assert abs(at["corner_steer"]) > 0.1


def test_toe_in_and_negative_camber_have_their_usual_signs():
    found = in_reference(rig_of(toe="0.5 deg", camber="-1 deg"), [[0.0, 0.0]])[2]
    assert np.degrees([found["corner_heading"][0], found["corner_camber"][0]]) == pytest.approx([-0.5, -1])


@pytest.mark.parametrize(
    ("front", "message"),
    [
        ({"points": {"upper_ball": [-0.025, -0.68, 0.162]}}, "points.upper_ball: has y = -0.68 m, so it is mirrored"),
        ({"points": {"upper_ball": [-0.025, 0.68, -0.162]}}, "points.upper_ball: must be above lower_ball"),
        ({"points": {"uper_ball": [0, 0.68, 0.16]}}, "points: unknown point .* did you mean 'upper_ball'"),
        ({"travel": [-0.08, 0.4]}, r"travel: the corner locks before a travel of \d+ mm"),
        ({"rack_travel": 0.2}, r"rack_travel: the corner locks before a travel of \d+ mm with the rack at"),
        ({"spring": {"points": [[0, 0.6, -0.4], [0, 0.6, 0]]}}, "spring.points: it must shorten as the wheel rises"),
        ({"tyre": "tire"}, "tyre: unknown .* 'tire'; did you mean 'tyre'"),
    ],
)
def test_a_corner_that_cannot_work_is_refused(front, message):
    with pytest.raises(kinobs.KinobsError, match=f"car.toml: assemblies.car.front.{message}"):
        car_with(car={"front": front})


TWIST_BEAM = {"wheel_centre": [0, 0.75, 0], "bush": [0.45, 0.6, 0], "beam": [0.3, 0, 0]}
FOUR_LINKS = {"wheel_centre": [0, 0.75, 0], "lower_inner": [0.6, 0.5, -0.1], "lower_outer": [0, 0.5, -0.1]}
FOUR_LINKS |= {"upper_inner": [0.3, 0.4, 0.12], "upper_outer": [0, 0.1, 0.12]}
PANHARD = FOUR_LINKS | {"upper_inner": [0.6, 0, 0.12], "upper_outer": [0, 0, 0.12]}
PANHARD |= {"panhard_inner": [0, -0.5, 0], "panhard_outer": [0, 0.5, 0]}


def test_a_twist_beam_swings_about_its_bushes_in_bump_and_about_the_line_to_its_shear_centre_in_roll():
    found = in_reference(rig_of(type="twist_beam", points=TWIST_BEAM, rack_travel=None), [[0.06, 0.06], [1e-4, -1e-4]])[
        2
    ]
    assert (found["corner_dx"][0], found["corner_camber"][0]) == pytest.approx((0.45 - np.sqrt(0.45**2 - 0.06**2), 0))
    centre, bush, beam = map(np.array, TWIST_BEAM.values())
    turn = (bush - beam) * 1e-4 / np.cross(bush - beam, centre - bush)[2]
    assert found["corner_camber"][1] == pytest.approx(-turn[0], rel=1e-3)


@pytest.mark.parametrize("points", [FOUR_LINKS, PANHARD], ids=["four links", "Panhard rod"])
def test_a_live_axle_keeps_its_wheels_square_to_the_line_between_them(points):
    found = in_reference(rig_of(type="live_axle", points=points, rack_travel=None), [[0.07, -0.03]])[2]
    assert found["corner_camber"][0] == pytest.approx(-np.arcsin(0.1 / 1.5))


def test_a_panhard_rod_pulls_its_axle_aside_in_bump():
    found = in_reference(rig_of(type="live_axle", points=PANHARD, rack_travel=None), [[0.08, 0.08]])[2]
    assert found["corner_dy"][0] == pytest.approx(np.sqrt(1 - 0.08**2) - 1, rel=0.02)


def test_a_dependent_axle_cannot_steer():
    rear = {"type": "twist_beam", "points": TWIST_BEAM, "rack_travel": 0.05}
    table = example_table()
    table["assemblies"]["car"]["front"] |= rear
    with pytest.raises(kinobs.KinobsError, match=r"front\.rack_travel: a twist beam cannot steer"):
        kinobs.assemble(table)
