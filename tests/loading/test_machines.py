"""The examples of machines, on logs of machines that differ from them and that other programs simulate."""

from functools import cache

import mujoco
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eigh
from scipy.signal import lsim

import kinobs
from command_line import exit_code
from flights import ALIGNED, flight
from kinobs.host.recordings import read_recording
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


@cache
def quadrotor():
    return kinobs.build("quadrotor")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "latitude", "inclination"),
    [(100, 89.99, 90), (101, -89.99, -90), (102, 0, 0), *((seed, None, None) for seed in range(103, 110))],
)
def test_quadrotor_aligns_from_any_attitude_and_holds_its_tilt_through_a_flip(seed, latitude, inclination):
    flown, observer = flight(seed, latitude, inclination), quadrotor()
    observer.set(flown.field)
    observer.reset()
    found = observer.replay(read_recording(flown.log, observer.interface).samples)
    assert flown.turns[ALIGNED:, 2, 2].min() < -0.9
    assert_within(flown.errors(found)[0, ALIGNED:], 0, 1)
    assert found["up_north_valid"][ALIGNED:].all()
    assert_honest(pd.DataFrame(found.columns()), "up_north", flown.turns[:, 1, 2])


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_quadrotor_passes_verify(seed):
    assert [check for check in kinobs.verify("quadrotor", seed=seed).checks if not check.passed] == []
