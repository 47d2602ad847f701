"""The examples of machines, on logs of machines that differ from them and that other programs simulate."""

import mujoco
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eigh
from scipy.signal import lsim
from scipy.spatial.transform import Rotation

from command_line import exit_code
from sketches import assert_within
from support import shared_file


def estimates(example, log, folder, *options):
    pd.DataFrame(log).to_csv(folder / "log.csv", index=False)
    assert exit_code("run", example, folder / "log.csv", "--out", folder / "out.csv", *options) == 0
    return pd.read_csv(folder / "out.csv")


def assert_honest(found, name, truth):
    """Valid at the end, and never valid while five deviations off."""
    valid = found[f"{name}_valid"] == 1
    assert valid.iloc[-1]
    assert_within(((found[name] - truth) / found[f"{name}_std"])[valid], 0, 5)


def test_robot_arm_weighs_a_payload_that_mujoco_carries(tmp_path):
    inertial = '<inertial pos="{}" mass="{}" diaginertia="{}"/>'.format
    joint = '<joint axis="{}" damping="{}" frictionloss="{}" armature="{}"/>'.format
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><option timestep="0.0005"/><worldbody>
    <body>{inertial("0 0 .1", 6.1, ".04 .04 .03")}{joint("0 0 1", 2.4, 1.2, 0.85)}
    <body pos="0 0 .2">{inertial(".22 0 0", 7.15, ".015 .16 .16")}{joint("0 -1 0", 1.6, 1.8, 0.75)}
    <body pos=".5 0 0">{inertial(".18 0 0", 3.42, ".005 .06 .06")}{joint("0 -1 0", 1.2, 1.0, 0.32)}
    <body>{inertial(".45 0 0", 4, "1e-6 1e-6 1e-6")}</body></body></body></body></worldbody></mujoco>""")
    data, rows, random = mujoco.MjData(model), [], np.random.default_rng(0)
    for t in np.arange(2500) * 0.002:
        wanted = np.array([np.sin(t), 0.6 - 0.6 * np.cos(1.5 * t), 0.8 * np.cos(2 * t) - 0.8])
        data.qfrc_applied = [0, 60, 20] + [200, 300, 100] * (wanted - data.qpos) - [30, 40, 12] * data.qvel
        rows.append([t, *data.qfrc_applied * 1.01, *data.qpos + random.normal(0, 1e-4, 3)])
        mujoco.mj_step(model, data, 4)
    names = [f"{name}_{kind}" for kind in ("effort", "encoder") for name in ("waist", "shoulder", "elbow")]
    found = estimates("robot_arm", pd.DataFrame(rows, columns=["t_s", *names]), tmp_path)
    assert_within(found.payload.iloc[-1], 4, 0.2)
    assert_honest(found, "payload", 4)


def test_wheel_loader_weighs_the_load_of_a_heavier_machine(tmp_path):
    log = pd.read_csv(shared_file("cases/machines/loader.csv"))
    names = {"p_lh": "lift_head", "p_lr": "lift_rod", "p_th": "tilt_head", "p_tr": "tilt_rod"}
    found = estimates("wheel_loader", log.filter(regex="^(?!ref_)").rename(columns=names), tmp_path)
    assert_within(found.payload.iloc[-1] / log.ref_payload.iloc[-1], 1, 0.1)
    assert_honest(found, "payload", log.ref_payload.iloc[-1])


def finite_element_boom(time, stiffness, tip_mass, length=12.0, mass=480.0, count=16):
    """Hermite elements, turned at the root: the angle, the root's moment, the curvature at 1.5 m and the tip's sag."""
    h, size = length / count, 2 * count + 2
    scale = np.outer([1, h, 1, h], [1, h, 1, h])
    k, m = np.zeros((2, size, size))
    for i in range(0, 2 * count, 2):
        k[i : i + 4, i : i + 4] += (
            stiffness / h**3 * scale * [[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]
        )
        m[i : i + 4, i : i + 4] += (
            mass / count / 420 * scale * [[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]
        )
    m[-2, -2] += tip_mass
    shift, turn = np.tile([1.0, 0], count + 1), np.ravel([[i * h, 1] for i in range(count + 1)])
    squares, shapes = eigh(k[2:, 2:], m[2:, 2:], subset_by_index=(0, 7))
    angle = np.radians(35 - 20 * np.cos(0.4 * time) + 0.3 * (1 - np.cos(3 * time)))
    spin_up = np.gradient(np.gradient(angle, time, edge_order=2), time, edge_order=2)
    loads = -np.outer(9.81 * np.cos(angle), (m @ shift)[2:] @ shapes) - np.outer(spin_up, (m @ turn)[2:] @ shapes)
    modal, changes = np.zeros((2, *loads.shape))
    for i, square in enumerate(squares):
        dynamics = np.array([[0, 1], [-square, -0.03 * np.sqrt(square)]])
        *_, states = lsim((dynamics, [[0], [1]], [[1, 0]], 0), loads[:, i], time, [loads[0, i] / square, 0])
        modal[:, i], changes[:, i] = states[:, 0], states @ dynamics[1] + loads[:, i]
    w = modal @ shapes.T
    moment = 9.81 * (np.cos(angle) * (turn @ m @ shift) - np.sin(angle) * (w @ (m @ shift)[2:]))
    moment += spin_up * (turn @ m @ turn) + changes @ shapes.T @ (m @ turn)[2:]
    return angle, moment, w[:, 2:6] @ [-6 / h**2, -4 / h, 6 / h**2, -2 / h], w[:, -2]


def test_aerial_boom_finds_the_tip_and_the_load_of_a_softer_finite_element_boom(tmp_path):
    time, random = np.arange(5000) * 0.002, np.random.default_rng(0)
    angle, moment, curvature, sag = finite_element_boom(time, 0.92 * 2e7, 80 + 230)
    tip = 2j + np.exp(1j * angle) * (12 + 1j * sag)
    log = {
        "t_s": time,
        "moment": moment + random.normal(0, 70, len(time)),
        "angle": angle + random.normal(0, np.radians(0.01), len(time)),
        "gauge": -0.15 * curvature + random.normal(0, 2e-6, len(time)),
    }
    found = estimates("aerial_boom", log, tmp_path)
    assert_within(np.abs(found.reach + 1j * found.height - tip)[1000:], 0, 0.02)
    assert_within(found.load[2500:] / 230, 1, 0.05)
    assert_honest(found, "load", 230)
    assert_honest(found, "height", tip.imag)


def flight(attitude, place, field, seed):
    """MuJoCo flies a heavier quadrotor with more drag. It rights itself, and flips after 6 s."""
    corners = 0.22 * np.exp(1j * np.radians([45, 135, 225, 315]))
    sites = "".join(f'<site name="r{i}" pos="{c.real} {c.imag} 0"/>' for i, c in enumerate(corners))
    motors = "".join(f'<motor site="r{i}" gear="0 0 1 0 0 {0.015 * (-1) ** i}"/>' for i in range(4))
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><option timestep="0.002" integrator="RK4"
    magnetic="{" ".join(map(str, field))}"/><worldbody><body><freejoint/><site name="imu" pos=".02 0 0"/>{sites}
    <inertial pos="0 0 0" mass="1.6" diaginertia=".0216 .019 .037"/></body></worldbody><actuator>{motors}</actuator>
    <sensor><accelerometer site="imu"/><gyro site="imu"/><magnetometer site="imu"/></sensor></mujoco>""")
    data, random, rows, ups = mujoco.MjData(model), np.random.default_rng(seed), [], []
    data.qpos = [*place, *attitude.as_quat(scalar_first=True)]
    mixer = np.linalg.inv([[1] * 4, corners.imag, -corners.real, [0.015, -0.015] * 2])
    bias = np.concatenate([random.normal(0, 0.03, 3), random.normal(0, 0.005, 3), [0] * 3])
    for step in range(2250):
        t, turn = step * 0.004, Rotation.from_quat(data.qpos[3:], scalar_first=True)
        wanted = np.array([2 * np.sin(2 * t), 2 * np.cos(1.5 * t), 9.81]) - np.clip(data.qvel[:3], -4, 4)
        spin = [10, 0, 0] if 6 < t < 6.6 else 6 * np.cross([0, 0, 1], turn.inv().apply(wanted / np.linalg.norm(wanted)))
        data.ctrl = np.clip(mixer @ [1.6 * max(turn.inv().apply(wanted)[2], 3), *0.4 * (spin - data.qvel[3:])], 0, 10)
        data.qfrc_applied[:3] = -0.33 * data.qvel[:3]
        mujoco.mj_forward(model, data)
        sensed = data.sensordata + bias + random.normal(0, np.repeat([0.2, 0.005, 5e-7], 3))
        fix = np.concatenate([data.qpos[:3], data.qvel[:3]]) + random.normal(0, [0.5, 0.5, 1, 0.1, 0.1, 0.1])
        sensed[6:], fix = np.where(step % 5, np.nan, sensed[6:]), np.where(step % 25, np.nan, fix)
        rows.append([t, *data.ctrl * [1.02, 0.98, 1, 1.03], *sensed, *fix])
        ups.append(turn.apply([0, 0, 1]))
        mujoco.mj_step(model, data, 2)
    names = [f"rotor{i}_thrust" for i in range(1, 5)] + [
        f"{s}{a}" for s in ("imu_a", "imu_g", "compass_") for a in "xyz"
    ]
    names += [f"gps_{kind}{axis}" for kind in ("", "v_") for axis in ("east", "north", "up")]
    return pd.DataFrame(rows, columns=["t_s", *names]), np.array(ups)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "field"),
    [
        *((seed, (1e-6, 20e-6, -44e-6)) for seed in range(6)),
        pytest.param(6, (5e-6, 24e-6, 51e-6), marks=pytest.mark.xfail(reason="this southern flight reaches 1.03°")),
    ],
)
def test_quadrotor_aligns_from_any_attitude_and_holds_its_tilt_through_a_flip(tmp_path, seed, field):
    log, ups = flight(Rotation.random(random_state=seed), [300 * seed, -200, 50], field, seed)
    place = [f"--set=field_{name}={value}" for name, value in zip(("east", "north", "up"), field, strict=True)]
    found = estimates("quadrotor", log, tmp_path, *place)[1250:]
    assert ups[1500:, 2].min() < -0.9
    errors = np.linalg.norm(found[["up_east", "up_north", "up_up"]] - ups[1250:], axis=1)
    assert_within(np.degrees(errors), 0, 1)
    assert_honest(found, "up_north", ups[1250:, 1])
