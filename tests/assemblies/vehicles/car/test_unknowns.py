"""What a car's assembly estimates by default, and how a model changes that."""

import pytest

import kinobs
from car_trials import car_with, example_table
from kinobs.assemblies.base import merged
from kinobs.simulation import true_motion
from sketches import as_released


def basic_with(**sections):
    return kinobs.assemble(merged(example_table("car_basic"), sections))


@pytest.mark.parametrize("example", ["car", "car_basic"])
def test_a_model_that_is_tuned_by_hand_gets_no_unknowns(example):
    model = as_released(example)
    assert not model.states.keys() & {"friction_error", "rear_slip_error", "radius_error", "load_y"}
    assert not model.sensor_errors and not model.observer.noise_factors


def test_a_car_with_a_plain_mass_gets_a_payload():
    assert car_with(car={"mass": 1500}).parameters["payload"].estimate and "payload" not in car_with().parameters


def test_a_model_chooses_its_unknowns():
    states = basic_with(assemblies={"car": {"unknowns": ["road", "friction"]}}).states
    assert "friction_error" in states and not states.keys() & {"rear_slip_error", "fl_slip_error"}


@pytest.mark.parametrize("key", ["chassis_y", "chassis_y_speed"])
def test_a_model_s_own_noise_replaces_the_car_s(key):
    bundle = kinobs.generate(
        kinobs.assemble(merged(example_table("race_car_planar"), {"observer": {"process_noise": {key: 0.4}}}))
    )
    assert {each.name: each.value for each in bundle.interface.parameters}["chassis_y_process_noise"] == 0.4


def test_a_rolled_imu_reads_a_share_of_gravity_and_of_the_yaw_rate():
    level, rolled = (
        true_motion(car_with(start={"imu_roll": angle, "yaw_rate": 0.5}), duration=0.002).ideal for angle in (0, 0.01)
    )
    leaks = [rolled[name][0] - level[name][0] for name in ("imu_ay", "imu_gy")]
    assert leaks == pytest.approx([0.0981, 0.005], rel=0.02)


def test_the_true_height_on_a_rough_road_is_also_given_from_the_road():
    driver = {"manoeuvre": "j_turn", "rolling_start": True}
    log = kinobs.simulate(car_with(driver=driver, road={"roughness": "C", "seed": 3}), duration=2)
    assert abs(log["ref_chassis_z"]).max() > 2 * abs(log["ref_chassis_z_local"]).max() > 0
