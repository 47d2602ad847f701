"""A mechanism on a floating base has the same equations in the base's axes as in the world's."""

import pytest

from kinobs_codegen.mechanics import reduction
from kinobs_codegen.mechanics.equations import derive
from kinobs_codegen.mechanics.frames import floating_base
from sketches import assert_verified, sketch

CRAFT = """
gravity = [0, 1, -10]
parameters.reach = { value = 0.5, tunable = true }
bodies.hull = { mass = 8, centre = [0.02, 0.03, 0], inertia = [0.5, 0.6, 0.7] }
bodies.wheel = { mass = 1, centre = [-0.3, 0, 0], inertia = [0.02, 0.03, 0.02] }
bodies.crank = { mass = 1, centre = [0.2, 0, 0.1], inertia = 0.01 }
bodies.rocker = { mass = 1, centre = [0.5, 0.05, 0.1], inertia = [0.01, 0.02, 0.015] }
joints.axle = { type = "revolute", bodies = ["hull", "wheel"], at = [-0.3, 0, 0], axis = "y", drive = 0.1 }
joints.near = { type = "revolute", bodies = ["hull", "crank"], at = [0.2, 0, 0], axis = "y", stiffness = 20 }
joints.far = { type = "revolute", bodies = ["hull", "rocker"], at = [0.5, 0, 0], axis = [0.2, 1, 0] }
joints.rod = { type = "distance", bodies = ["crank", "rocker"], points = [[0.2, 0, 0.2], ["reach", 0, 0.25]] }
forces.tether = { type = "spring", bodies = ["ground", "hull"], points = [[0, 0, 1], [0, 0, 0.2]], stiffness = 900 }
forces.wind = { type = "load", body = "rocker", force = [1, 2, 0], torque = [0, 0.1, 0.2] }
sensors.imu = { type = "imu", body = "rocker", at = [0.5, 0, 0.2], accelerometer_noise = 0.1, gyro_noise = 0.01 }
sensors.place = { type = "position", body = "crank", at = [0.2, 0, 0.2], axis = "x", noise = 0.01 }
outputs.height = "position(rocker, [0.5, 0, 0.2]).z"
outputs.drift = "local(wheel, velocity(hull, [0, 0, 0])).y"
outputs.jolt = "acceleration(crank, [0.2, 0, 0.2]).x + angular_acceleration(wheel).z"
outputs.facing = "direction(crank, [1, 0, 0]).y + angular_velocity(rocker).x"
outputs.pull = "reaction_force(rod).x + reaction_torque(axle).z"
start.axle_rate = 20
observer = { step = 0.002, initial_std = 0.02, process_noise = 0.02 }
simulation.duration = 0.5
[joints.float]
type = "free"
bodies = ["ground", "hull"]
at = [0, 0, 0]
"""


@pytest.mark.parametrize("angles", ["", 'angles = "zyx"', 'angles = "zxy"'], ids=["attitude", "zyx", "as the axle"])
def test_the_axes_of_the_base_give_the_motion_of_the_reference(monkeypatch, angles):
    monkeypatch.setattr(reduction, "derive", lambda kinematics, _: derive(kinematics, floating_base(kinematics.pose)))
    assert_verified(sketch(CRAFT + angles), precision="double")
