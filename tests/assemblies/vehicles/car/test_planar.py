"""The planar car with a driver and a road, against geometry and statics, and its observer there."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kinobs
from car_trials import WHEELS, planar_with, rms
from faults import afresh, misleading, with_fault
from kinobs.loading.settings import read_mapping
from kinobs.simulation import true_motion
from sketches import as_released, samples_of

CIRCLING = {"manoeuvre": "step_steer", "rolling_start": True, "speed": 12, "steer": "80 deg"}


def test_slope_and_bank_turn_into_each_other_as_the_car_circles_on_a_plane():
    table = as_released("race_car_planar")
    signals = {"steer": 0.05, "thrust": 0.3}
    model = table.but(
        start={"chassis_x_speed": 10, "slope": 0.02, "bank": -0.01}, simulation=table.simulation.but(signals=signals)
    )
    values = true_motion(model, duration=10).values
    expected = (0.02 - 0.01j) * np.exp(-1j * values["yaw"] - 0.05 * np.arange(1001) * 0.01)
    assert values["yaw"][-1] > 1.5 and values["slope"] + 1j * values["bank"] == pytest.approx(expected, abs=1e-6)


def test_the_observer_follows_a_car_that_circles_on_a_hillside():
    signals = {"nose_rise": 0}
    motion = true_motion(
        planar_with(driver=CIRCLING, road={"slope": 0.1, "bank": 0.08}, simulation={"signals": signals}), duration=25
    )
    found, true = afresh(kinobs.build("car_basic"), motion.samples()), motion.values
    assert true["yaw"][-1] > 2 * np.pi and (true["slope"][0], true["bank"][0]) == pytest.approx((0.1, 0.08), rel=0.01)
    assert np.degrees(rms(found["sideslip"] - true["sideslip"])) < 0.5
    assert not misleading(found, {name: true[name] for name in ("speed", "sideslip", "slope", "bank")}).any()


def test_the_driver_changes_lane_and_comes_back():
    driver = {"manoeuvre": "lane_change", "rolling_start": True, "speed": 15, "at": 0.2, "length": 30, "offset": 3}
    values = true_motion(planar_with(driver=driver, road={}), duration=5.6).values
    between = np.interp(3 + 30 * 1.25, values["chassis_x"], values["chassis_y"])
    assert (between, values["chassis_y"][-1]) == pytest.approx((3, 0), abs=0.3)


def test_the_driver_brakes_as_hard_as_the_friction_of_each_place_allows_and_holds_the_car():
    driver = {"manoeuvre": "start_stop", "rolling_start": True, "speed": 15, "deceleration": 4}
    values = true_motion(planar_with(driver=driver, road={"friction": "where(x > 15, 0.2, 1)"}), duration=10).values
    on_ice = (values["chassis_x"] > 17) & (values["speed"] > 1)
    used = np.max([-values[f"{wheel}_fx"] / values[f"{wheel}_fz"] for wheel in WHEELS], axis=0)
    assert values["thrust"][31:][values["chassis_x"][31:] < 13] == pytest.approx(-4)
    assert used[on_ice] == pytest.approx(0.9 * 0.2) and values["road_friction"][on_ice] == pytest.approx(0.2)
    assert abs(values["speed"][-1]) < 1e-3


@pytest.mark.parametrize(
    ("road", "message"),
    [
        ({"roughness": "B"}, r"car\.road: a planar car needs a plane"),
        ({"friction": "1 - z"}, r"road\.friction: unknown name 'z'"),
        ({"friction": 0}, r"road\.friction: must be above zero"),
    ],
)
def test_a_road_that_cannot_work_is_refused(road, message):
    with pytest.raises(kinobs.KinobsError, match=message):
        planar_with(driver=CIRCLING, road=road)


def test_locked_wheels_do_not_take_the_speed_with_them():
    driver = {"manoeuvre": "start_stop", "rolling_start": True, "speed": 25, "at": 3, "deceleration": 6}
    motion = true_motion(planar_with(driver=driver, road={}), duration=6)
    samples = motion.samples()
    sensors = samples.sensors.copy()
    sensors[:, 4:] *= np.interp(samples.time, [3.3, 3.45, 4.8, 4.9], [1, 0, 0, 1])[:, None]
    found = afresh(kinobs.build("car_basic"), replace(samples, sensors=sensors))
    assert np.abs(found["speed"] - motion.values["speed"])[100:].max() < 1 and found["speed_valid"][100:].mean() > 0.9


def abrupt_stop(deceleration):
    """From 8 m/s, with a deceleration that ends as the wheels stop. Gives the speed and the specific force."""
    time = np.arange(1200) / 100
    speed = np.maximum(8 - deceleration * np.cumsum(np.clip((time - 2.8) / 0.2, 0, 1)) / 100, 0)
    return speed, np.gradient(speed, time) * (speed > 0)


@pytest.mark.parametrize(("deceleration", "is_locked"), [(2, False), (8, False), (8, True)])
def test_an_abrupt_stop_is_no_fault_of_the_accelerometer_but_an_offset_is(deceleration, is_locked):
    (speed, force), observer = abrupt_stop(deceleration), kinobs.build("car_basic")
    tread = speed * np.interp(np.arange(1200), [305, 320], [1, not is_locked])
    readings = np.column_stack([force, *np.zeros((3, 1200)), *[tread] * 4])
    noise = np.random.default_rng(0).normal(0, [0.1, 0.1, 0.003, 0.003, *[0.04] * 4], readings.shape)
    found = afresh(observer, samples := samples_of(0.01, readings + noise, np.zeros(1200)))
    assert not found.faults.any() and np.abs(found["speed"] - speed)[50:].max() < 0.5
    assert afresh(observer, with_fault(observer, samples, "imu_ax", "offset", slice(900, 1000)))["imu_ax_fault"][950]


def test_a_planar_car_lets_its_own_accelerometers_feel_an_abrupt_stop():
    car = {"type": "planar_car", "mass": 1500, "yaw_inertia": 2500, "wheelbase": 2.6, "centre": [1.2, 0.5]}
    car |= {"track": 1.5, "steering": 0, "unknowns": []} | {
        key: {"cornering_stiffness": 1e5} for key in ("front", "rear")
    }
    sensors = {
        "surge": {"type": "accelerometer", "body": "chassis", "at": "centre", "axis": "x", "noise": 0.1},
        "odometer": {"type": "expression", "value": "speed", "noise": 0.1},
    }
    model = kinobs.assemble(
        {"assemblies": {"car": car}, "sensors": sensors, "observer": {"step": 0.01, "integrator": "rk4"}}
    )
    readings = np.column_stack(abrupt_stop(3)[::-1]) + np.random.default_rng(0).normal(0, 0.1, (1200, 2))
    assert not kinobs.build(model).replay(samples_of(0.01, readings)).faults.any()


def test_a_sudden_loss_of_grip_in_a_bend_is_no_fault_of_the_accelerometer():
    road = {"friction": "where(t < 4, 1, 0.25)"}
    motion = true_motion(planar_with(driver=CIRCLING | {"steer": "110 deg"}, road=road), duration=6)
    samples = motion.samples()
    lateral = motion.ideal["imu_ay"]
    quiet = samples.sensors.copy()
    quiet[:, 1] = lateral + (quiet[:, 1] - lateral) / 3
    found = afresh(kinobs.build("car_basic"), replace(samples, sensors=quiet))
    assert np.diff(lateral).min() < -2 and not found.faults.any()


def test_a_load_in_the_back_does_not_mislead_in_a_tight_turn():
    """The truth has its centre of mass 0.26 m behind the observer's, which is worth 2° of sideslip here."""
    driver = CIRCLING | {"speed": 5, "steer": "360 deg", "at": 1}
    motion = true_motion(planar_with(driver=driver, road={}, parameters={"front_share": 0.47}), duration=15)
    found = afresh(kinobs.build("car_basic"), motion.samples())
    assert found["sideslip_valid"][100:].all()
    assert not misleading(found, {name: motion.values[name] for name in ("speed", "sideslip")}).any()
    assert np.abs(found["sideslip"] - motion.values["sideslip"])[-1] < 3 * found["sideslip_std"][-1]


def test_a_gear_gives_unsigned_wheel_speeds_their_direction(tmp_path):
    signals = {"thrust": "-1.5 * (t > 1) * (t < 4)", "steering": "(200 deg) * min(t / 3, 1)"}
    log = pd.DataFrame(
        kinobs.simulate(
            planar_with(driver=CIRCLING, road={}, start={"chassis_x_speed": 0}, simulation={"signals": signals}),
            duration=7,
        )
    )
    names = [f"{wheel}_speed" for wheel in WHEELS]
    log[names], log["gear"] = log[names].abs(), -1
    rules = [f'{name} = "{name} * where(gear < 0, -1, 1)"' for name in names]
    (tmp_path / "map.toml").write_text("\n".join(["[signals]", *rules]))
    found = kinobs.run("car_basic", log, kinobs.Options(mapping=read_mapping(tmp_path / "map.toml")))
    assert log.ref_speed.iloc[-1] < -3 and np.abs(found["speed"] - log.ref_speed)[200:].max() < 0.3
    assert np.degrees(rms((found["sideslip"] - log.ref_sideslip)[300:])) < 0.5
