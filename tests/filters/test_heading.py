"""A boat with an IMU and a receiver but no compass, against a motion that is integrated here."""

import tomllib
from functools import cache

import casadi as ca
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

import kinobs
from kinobs import Options, Status
from kinobs.support.samples import Samples
from kinobs_codegen.filters.alignment import angle_kernels
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.physics.mechanism import Coordinate

BOAT = """
name = "boat"
gravity = [0, 0, -9.81]
inputs = { thrust = "N", moment = "N m" }
bodies.hull = { mass = 30, centre = [0, 0, 0], inertia = [2, 6, 7] }
joints.p = { type = "planar", bodies = ["ground", "hull"], at = [0, 0, 0] }
variables.v = "local(hull, velocity(hull, [0, 0, 0]))"
observer = { step = 0.02, exact_model = true, process_noise = 0.1 }
[forces.water]
type = "load"
body = "hull"
axes = "hull"
force = ["thrust - 15 * v.x", "-60 * v.y", 0]
torque = [0, 0, "moment - 12 * p_angle_rate"]
[sensors.imu]
type = "imu"
body = "hull"
at = [0, 0, 0]
channels = ["ax", "ay", "gz"]
accelerometer_noise = 0.05
accelerometer_bias = 0.05
gyro_noise = 0.003
[sensors.gps]
type = "gnss"
body = "hull"
at = [-0.4, 0, 0]
channels = ["east", "north", "v_east", "v_north"]
noise = 0.8
velocity_noise = 0.08
rate = 1
"""
THRUST, MOMENT, STEP = 36, 3.5, 0.02
FREE = (
    BOAT.replace('"planar",', '"free", angles = "zyx",')
    .replace("p_angle_rate", "p_rz_rate")
    .replace(", 0]\nt", ", 294.3]\nt")
)


def model(text=BOAT):
    return kinobs.assemble(tomllib.loads(text))


@cache
def built():
    return kinobs.build(model())


def voyage(heading, first_fix, seed=0):
    """The samples, and the true x, y and heading."""

    def forces(state):
        along, across, _ = Rotation.from_euler("z", -state[2]).apply([*state[3:5], 0])
        return np.array([THRUST - 15 * along, -60 * across, 0]) / 30

    def rate(_, state):
        return [*state[3:], *Rotation.from_euler("z", state[2]).apply(forces(state))[:2], (MOMENT - 12 * state[5]) / 7]

    steps = np.arange(1000)
    states = solve_ivp(rate, (0, 20), [12, -7, heading, 0, 0, 0], t_eval=steps * STEP, rtol=1e-6).y
    x, y, angle, vx, vy, turning = states
    cos, sin = np.cos(angle), np.sin(angle)
    truth = {
        "imu_ax": ((THRUST - 15 * (cos * vx + sin * vy)) / 30 + 0.04, 0.05),
        "imu_ay": (-2 * (cos * vy - sin * vx) - 0.03, 0.05),
        "imu_gz": (turning, 0.003),
        "gps_east": (x - 0.4 * cos, 0.8),
        "gps_north": (y - 0.4 * sin, 0.8),
        "gps_v_east": (vx + 0.4 * sin * turning, 0.08),
        "gps_v_north": (vy - 0.4 * cos * turning, 0.08),
    }
    names, random = [each.name for each in built().interface.sensors], np.random.default_rng(seed)
    sensors = np.column_stack([random.normal(*truth[name]) for name in names])
    has_fix = (steps % 50 == 0) & (steps * STEP >= first_fix)
    fresh = np.column_stack([has_fix | name.startswith("imu") for name in names])
    return Samples(steps * STEP, np.tile([THRUST, MOMENT], (len(steps), 1)).astype(float), sensors, fresh), states[:3]


@pytest.mark.parametrize("first_fix", [0, 5])
@pytest.mark.parametrize("heading", [0, 0.7, 2.2, np.pi, -1.5])
def test_it_finds_its_pose_and_is_never_valid_while_far_off(heading, first_fix):
    samples, truth = voyage(heading, first_fix)
    built().reset()
    found = built().replay(samples)
    errors = found.values[:, :3] - truth.T
    errors[:, 2] = (errors[:, 2] + np.pi) % (2 * np.pi) - np.pi
    assert not (found.valid[:, :3] & (np.abs(errors) > 5 * found.stds[:, :3])).any()
    assert not found.valid[samples.time < first_fix, :3].any()
    assert found.valid[-100:].all() and abs(errors[-1, 2]) < 0.1


def test_a_given_heading_is_valid_at_once_but_a_position_waits_for_its_sensor():
    observer = kinobs.build(model(), Options(values={"p_angle_initial": 2.2}))
    found = observer.replay(voyage(2.2, 5)[0])
    assert found.status[50] == Status.UNBOUNDED
    assert found["p_angle_valid"][50] and not found["p_x_valid"][:250].any()


@pytest.mark.parametrize(
    ("text", "is_aligned"),
    [
        (FREE, True),
        (BOAT.replace("[0, 0, -9.81]", "[0, -9.81, 0]"), False),
        (BOAT + '[sensors.compass]\ntype = "magnetometer"\nbody = "hull"\nfield = [0, 2e-5, 0]\nnoise = 1e-6', False),
    ],
    ids=["free joint with angles", "upright plane", "compass"],
)
def test_only_a_level_vehicle_whose_heading_no_sensor_reads_is_aligned(text, is_aligned):
    assert (design(model(text), Options()).initialisation.alignment is not None) == is_aligned


@pytest.mark.parametrize("order", ["xyz", "xzy", "yxz", "yzx", "zxy", "zyx"])
def test_an_alignment_converts_angles_in_any_order(order):
    axes = [Coordinate(name, "p", "rotation", np.eye(3)["xyz".index(name)], 0.1) for name in order]
    forth, back = (
        ca.Function("f", [stage.inputs[0].value], [stage.outputs[0].value])
        for (stage,) in (kernel.stages for kernel in angle_kernels(axes))
    )
    angles = np.array([2.5, -0.9, 0.6])
    quaternion = np.roll(Rotation.from_euler(order.upper(), angles - 0.1).as_quat(), 1)
    assert abs(float(ca.dot(forth(angles), ca.DM(quaternion)))) == pytest.approx(1)
    assert back(quaternion).full().ravel() == pytest.approx(angles)


def test_it_passes_verify():
    assert [check for check in kinobs.verify(model()).checks if not check.passed] == []
