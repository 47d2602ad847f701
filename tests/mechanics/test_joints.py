"""Each kind of joint and constraint, generated in double precision and held to the reference."""

import numpy as np
import pytest

from kinobs import Options, Status, build
from kinobs.simulation import true_motion
from random_models import random_tree
from sketches import assert_verified, samples_of, sketch
from support import ROOT

ARM = """
bodies.arm = { mass = 2, centre = [0.4, 0.1], inertia = 0.05 }
sensors.tilt = { type = "accelerometer", body = "arm", at = [0.5, 0], axis = "y", noise = 0.05 }
simulation.duration = 2
"""
HINGE = 'joints.hinge = { type = "revolute", bodies = ["ground", "arm"], at = [0, 0] }\n'
CARRIED = """
bodies.cart = { mass = 5, centre = [0, 0] }
joints.hinge = { type = "revolute", bodies = ["cart", "arm"], at = [0, 0] }
outputs.push = "reaction_force(rail).x"
"""
TOP = """
gravity = [0, 0, -10]
bodies.top = { mass = 1, centre = [0.05, 0.02, 0.1], inertia = [0.02, 0.03, 0.04] }
joints.ball = { type = "spherical", bodies = ["top", "ground"], at = [0, 0, 0] }
sensors.imu = { type = "imu", body = "top", at = [0, 0, 0.1], accelerometer_noise = 0.1, gyro_noise = 0.01 }
outputs.height = "position(top, [0, 0, 0.1]).z"
start = { ball_rx_rate = 9, ball_rz_rate = 3 }
observer = { step = 0.005, integrator = "rk4", initial_std = 0.02, process_noise = 0.02 }
simulation.duration = 3
"""
MODELS = {
    "gear and rack": ARM + HINGE + """
        bodies.wheel = { mass = 1, centre = [1, 0], inertia = 0.02 }
        bodies.slide = { mass = 3, centre = [1, 1] }
        joints.shaft = { type = "revolute", bodies = ["ground", "wheel"], at = [1, 0], damping = 0.01 }
        joints.lift = { type = "prismatic", bodies = ["ground", "slide"], at = [1, 1], axis = "y", stiffness = 40 }
        joints.mesh = { type = "gear", joints = ["hinge", "shaft"], ratio = -2.5 }
        joints.teeth = { type = "rack", joints = ["shaft", "lift"], ratio = 0.1 }
        outputs.bearing = "reaction_torque(shaft).z"
        """,
    "motion by formula": ARM + CARRIED + """
        [joints.rail]
        type = "prismatic"
        bodies = ["ground", "cart"]
        at = [0, 0]
        axis = "x"
        motion = "0.2*sin(3*t)"
        """,
    "sampled motion": ARM + CARRIED + """
        simulation.signals.place = "0.2*sin(3*t)"
        [joints.rail]
        type = "prismatic"
        bodies = ["ground", "cart"]
        at = [0, 0]
        axis = "x"
        motion = { signal = "place", noise = 1e-3, jerk = 5 }
        """,
    "two hinges on one axis": ARM + HINGE + """
        joints.second = { type = "revolute", bodies = ["ground", "arm"], at = [0, 0, 0.3], damping = 0.1 }
        """,
    "slider and crank on a turntable": ARM + """
        parameters.reach = { value = 1.5, tunable = true }
        bodies.table = { mass = 4, centre = [0.1, 0], inertia = 1 }
        bodies.rod = { mass = 1, rod = [[0.3, 0.3], ["reach", 0]] }
        bodies.piston = { mass = 1, centre = ["reach", 0] }
        joints.turn = { type = "revolute", bodies = ["ground", "table"], at = [0, 0], stiffness = 100 }
        joints.hinge = { type = "revolute", bodies = ["table", "arm"], at = [0, 0] }
        joints.pin = { type = "revolute", bodies = ["arm", "rod"], at = [0.3, 0.3], friction = 0.1, friction_speed = 1 }
        joints.wrist = { type = "revolute", bodies = ["rod", "piston"], at = ["reach", 0], stiffness = 1 }
        joints.bore = { type = "prismatic", bodies = ["table", "piston"], at = ["reach", 0], axis = "x" }
        outputs = { side = "reaction_force(bore).y", pull = "reaction_force(wrist).x", m = "reaction_torque(turn).z" }
        observer.coordinates = ["turn", "hinge"]
        """,
    "oil in a cylinder": ARM + HINGE + """
        inputs.flow = "m^3/s"
        simulation.signals.flow = "2e-5*sin(4*t)"
        sensors.gauge = { type = "pressure", cylinder = "ram", chamber = "head", noise = 1e4 }
        observer = { step = 0.002, integrator = "rosenbrock", initial_std = { hinge = 0.01 } }
        [forces.ram]
        type = "cylinder"
        bodies = ["ground", "arm"]
        points = [[0.2, -0.4], [0.3, 0]]
        bore = 0.02
        rod = 0.01
        pressures = [3e6, 4e6]
        flows = ["flow", "-0.75*flow"]
        volumes = [1e-4, 1e-4]
        damping = 500
        """,
    "a tumbling top": TOP,
}  # fmt: skip


@pytest.mark.parametrize("name", MODELS)
def test_it_matches_the_reference(name):
    assert_verified(sketch(MODELS[name]), precision="double")


@pytest.mark.parametrize("seed", [2, 3, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 1, 4, 5))])
def test_random_trees(seed):
    assert_verified(random_tree(seed, bodies=2), precision="double", sensors=["b1_imu_ax", "b1_imu_gz"])


def test_a_rolling_bicycle_keeps_only_its_named_coordinates_and_three_speeds():
    verification = assert_verified(ROOT / "tests/reference/models/whipple.toml", precision="double")
    names = ["lean", "steer", "rear"]
    assert [state.name for state in verification.interface.states] == names + [f"{name}_rate" for name in names]


def test_a_body_can_tumble_for_ever():
    model = sketch(TOP)
    truth = true_motion(model, duration=20)
    estimates = build(model).replay(truth.samples())
    assert not estimates.status[400:].any()
    assert np.abs(np.diff(estimates["ball_rx"])).max() > 4
    assert np.abs(estimates["height"] - truth.values["height"])[400:].max() < 1e-3


def test_a_vehicles_place_and_heading_stay_out_of_the_state():
    sledge = sketch("""
        gravity = [0, 0, -10]
        bodies.sledge = { mass = 2, centre = [0.1, 0], inertia = 0.5 }
        joints.ice = { type = "planar", bodies = ["ground", "sledge"], at = [0, 0], heading_speeds = true }
        variables.slip = "local(sledge, velocity(sledge, [-1, 0])).y"
        forces.runner = { type = "load", body = "sledge", at = [-1, 0], force = [1, "-3*slip"], axes = "sledge" }
        sensors.speed = { type = "velocity", body = "sledge", at = [0, 0], axis = "x", axes = "sledge", noise = 0.1 }
        sensors.yaw = { type = "gyro", body = "sledge", noise = 0.01 }
        start = { ice_x_speed = 3, ice_angle_rate = 2 }
        simulation.duration = 2
    """)
    states = assert_verified(sledge, precision="double").interface.states
    assert [state.name for state in states] == ["ice_x_speed", "ice_y_speed", "ice_angle_rate"]


def test_a_position_that_matters_only_far_away_stays_in_the_state():
    wall = sketch("""
        bodies.cart = { mass = 1, centre = [0, 0] }
        joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", range = [-200, 200] }
        forces.bump = { type = "actuator", joint = "x", value = "where(abs(x - 100) < 1, -5, 0)" }
        sensors.speed = { type = "tachometer", joint = "x", noise = 0.1 }
    """)
    observer = build(wall, Options())
    observer.reset({"x": 300.0})
    assert observer.step([0.0]).status & Status.OUT_OF_RANGE
    assert observer.probe([100, 0], [])["change"][1] == pytest.approx(-5 * 0.01)


@pytest.mark.parametrize(("place", "is_out"), [(0.0, False), (-0.003, True)])
def test_noise_does_not_take_a_joint_that_rests_on_its_limit_out_of_range(place, is_out):
    finger = sketch("""
        bodies.finger = { mass = 1, centre = [0, 0] }
        joints.x = { type = "prismatic", bodies = ["ground", "finger"], at = [0, 0], axis = "x", range = [0, 0.04] }
        sensors.gap = { type = "encoder", joint = "x", noise = 5e-5 }
        observer.process_noise = 0.01
    """)
    readings = place + 5e-5 * np.random.default_rng(0).standard_normal(500)
    flags = build(finger, Options()).replay(samples_of(0.01, readings)).status[10:] & Status.OUT_OF_RANGE
    assert (flags != 0).mean() == is_out
