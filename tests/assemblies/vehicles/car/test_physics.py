"""The simulated car against statics, the conservation of energy, and what its driver is asked to do."""

import numpy as np
import pytest

import kinobs
from car_trials import WHEELS, car_with, example_table
from kinobs.assemblies.base import merged
from kinobs.reference.playback import play
from kinobs.simulation import true_motion
from kinobs.simulation.plant import plant_of
from kinobs_codegen.symbolic.vectors import stack

WEIGHT = 1500 * 9.81


def test_every_type_of_corner_carries_its_static_load_as_drawn():
    table = example_table()
    car = table["assemblies"]["car"]
    points = {key: point for key, point in car["front"]["points"].items() if not key.startswith("upper")}
    points |= {"strut_bottom": [0.0, 0.64, 0.05], "strut_top": [-0.03, 0.57, 0.5]}
    coil = {"rate": 9e4, "on": "lower_arm", "points": [[0, 0.5, 0.3], [0, 0.55, -0.12]]}
    car["front"] |= {"type": "macpherson", "points": points, "spring": coil, "rack_travel": 0.05}
    arm = {"wheel_centre": [0, 0.75, 0], "pivot_1": [0.4, 0.6, 0.02], "pivot_2": [0.3, 0.25, 0.0]}
    car["rear"] |= {
        "type": "single_arm",
        "points": arm,
        "spring": {"rate": 9e4, "points": [[0.1, 0.5, 0.3], [0.1, 0.5, 0]]},
    }
    car |= {"centre": [0.99, 0.43], "road": ""}
    del table["assemblies"]["driver"]
    values = true_motion(kinobs.assemble(table), duration=0.3).values
    loads = [values[f"{wheel}_fz"][-1] for wheel in WHEELS]
    assert loads == pytest.approx(np.array([0.3, 0.3, 0.2, 0.2]) * WEIGHT, rel=1e-6)
    assert max(np.abs(values[f"{wheel}_travel"]).max() for wheel in WHEELS) < 1e-7


def test_a_braked_car_holds_on_a_steep_slope():
    model = car_with(road={"slope": 0.2}, simulation={"signals": {"brake_pressure": "40 bar"}})
    values = true_motion(model, duration=4).values
    creep = abs(values["chassis_x"][-1] - values["chassis_x"][-1001])
    print(f"{creep * 1e3:.3f} mm/s")
    assert creep < 0.2e-3
    totals = [sum(values[f"{wheel}_f{axis}"][-1] for wheel in WHEELS) for axis in "xz"]
    assert totals == pytest.approx(WEIGHT * np.array([0.2, 1]) / np.hypot(0.2, 1), rel=1e-3)
    assert values["slope"][-1] == pytest.approx(0.2)


def test_without_losses_it_keeps_its_energy():
    """It rolls and bounces with no dampers and no drag. The tyres' slip is a loss, so they have next to no grip."""
    axle = {"damper": {"curve": None}, "stops": None}
    grip = {"slope": [1e-4, 2e-4], "peak_force": [1e-6, 2e-6], "sliding_force": [1e-6, 2e-6]}
    tyre = {"damping": [2000, 1750, 0], "rolling_resistance": 0, "driving": grip, "lateral": grip}
    start = {
        "chassis_z_rate": 0.1,
        "chassis_roll_rate": 0.1,
        "chassis_pitch_rate": 0.05,
        "yaw_rate": 0.1,
        "fl_spin_rate": 3,
    }
    plant = plant_of(car_with(car={"drag_area": 0, "front": axle, "rear": axle}, tyre=tyre, start=start))
    equations, time = plant.reduced.equations, np.arange(1501) * 1e-3
    names = [f"{wheel}_{key}" for key in ("travel", "fz") for wheel in WHEELS]
    energy, *columns = play(
        plant.reduced, plant.start, stack([equations.energy, *map(equations.scene.lookup, names)]), time
    ).T
    travels, loads = np.split(np.array(columns), 2)
    springs = (WEIGHT / 4 - 40 * 9.81) * travels + np.array([[72.6e3], [72.6e3], [62.5e3], [62.5e3]]) * travels**2 / 2
    bars = 22.7e3 * (travels[0] - travels[1]) ** 2 / 2 + 6.9e3 * (travels[2] - travels[3]) ** 2 / 2
    stored = springs.sum(axis=0) + bars + (loads**2).sum(axis=0) / (2 * 200e3)
    print(f"{np.ptp(energy + stored):.2g} J, while {np.ptp(stored):.3g} J go in and out of the springs")
    assert np.ptp(stored) > 100 and np.ptp(energy + stored) < 0.01


def test_the_driver_changes_lane_and_comes_back():
    driver = {"manoeuvre": "lane_change", "rolling_start": True, "speed": 15, "at": 0.2, "length": 30, "offset": 3}
    values = true_motion(car_with(driver=driver), duration=5.6).values
    between = np.interp(3 + 30 * 1.25, values["chassis_x"], values["chassis_y"])
    assert (between, values["chassis_y"][-1]) == pytest.approx((3, 0), abs=0.25)
    assert values["speed"] == pytest.approx(15, abs=0.3)


def test_recorded_inputs_drive_it_backwards_round_the_circle_that_its_steering_sets(tmp_path):
    log = tmp_path / "inputs.csv"
    log.write_text(
        "t_s,steering [deg],drive_torque,brake_pressure\n7,72.5,-1000,0\n8,72.5,-1000,0\n8.1,72.5,0,0\n9,72.5,0,0\n"
    )
    values = true_motion(
        car_with(driver={"manoeuvre": "recorded", "file": str(log)}, simulation={"duration": 2})
    ).values
    loaded_radius, mass_with_wheels, rolling_loss = 0.3469 - WEIGHT / 4 / 200e3, 1500 + 4 * 1.2 / 0.335**2, 0.12
    assert -values["speed"][-1] == pytest.approx(
        1000 * 1.05 / loaded_radius / mass_with_wheels - rolling_loss, abs=0.05
    )
    assert values["yaw_rate"][-1] / values["speed"][-1] == pytest.approx(np.tan(np.radians(5)) / 2.475, rel=0.03)


def test_a_lap_needs_a_path():
    with pytest.raises(kinobs.KinobsError, match=r"assemblies\.driver\.manoeuvre: a lap needs the car on a road"):
        kinobs.assemble(merged(example_table(), {"assemblies": {"driver": {"manoeuvre": "lap"}}}))


LIVE_AXLE = {"wheel_centre": [0, 0.75, 0], "lower_inner": [0.6, 0.5, -0.05], "lower_outer": [0, 0.5, -0.1]}
LIVE_AXLE |= {"upper_inner": [0.3, 0.4, 0.1], "upper_outer": [0, 0.1, 0.12]}


@pytest.mark.parametrize("rear", [{}, {"type": "live_axle", "points": LIVE_AXLE}], ids=["twist beam", "live axle"])
def test_a_dependent_axle_carries_its_static_load_as_drawn(rear):
    table = example_table("saloon")
    table["assemblies"]["car"]["rear"] |= rear
    table["assemblies"]["car"]["road"] = ""
    del table["assemblies"]["driver"]
    values = true_motion(kinobs.assemble(table), duration=0.1).values
    loads = [values[f"{wheel}_fz"][-1] for wheel in WHEELS]
    assert loads == pytest.approx(np.array([0.3, 0.3, 0.2, 0.2]) * 1400 * 9.81, rel=1e-5)
    assert max(np.abs(values[f"{wheel}_travel"]).max() for wheel in WHEELS) < 1e-7


def test_on_split_friction_anti_lock_brakes_keep_the_wheels_turning_and_the_car_yaws_to_the_grippy_side():
    driver = {"manoeuvre": "start_stop", "rolling_start": True, "deceleration": 12}
    model = car_with(car={"anti_lock": True}, road={"friction": "where(y > 0, 0.3, 0.6)"}, driver=driver)
    values = true_motion(model, duration=0.9).values
    used = {wheel: np.mean(-values[f"{wheel}_fx"][200:] / values[f"{wheel}_fz"][200:]) for wheel in ("fl", "fr")}
    assert used == pytest.approx({"fl": 0.3 * 3900 / 3500, "fr": 0.6 * 3900 / 3500}, rel=0.2)
    assert np.mean(0.341 * values["fl_spin_rate"] / values["speed"]) > 0.7 and values["yaw_rate"][-1] < -0.05
