"""Flights of a quadrotor in MuJoCo, from any attitude and anywhere on Earth."""

from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from kinobs.support.geodesy import as_received
from kinobs_codegen.interface import Receiver

STEP, STEPS, ALIGNED = 0.004, 2250, 1250
CORNERS = 0.22 * np.exp(1j * np.radians([45, 135, 225, 315]))
COLUMNS = [f"rotor{i}_thrust" for i in range(1, 5)] + [f"{s}{a}" for s in ("imu_a", "imu_g", "compass_") for a in "xyz"]
COLUMNS += [f"gps_{part}" for part in ("latitude", "longitude", "height", "v_east", "v_north", "v_up")]


class Flight(NamedTuple):
    log: dict[str, np.ndarray]
    field: dict[str, float]
    """The Earth's, as the example's parameters."""
    turns: np.ndarray
    """The hull's axes, as columns."""

    def errors(self, found):
        """In degrees, of the vertical in the hull's axes, and of the hull's z axis in the world's, with its heading."""
        attitudes = np.column_stack([found[f"pose_r{axis}"] for axis in "xyz"])
        errors = Rotation.from_mrp(attitudes / 4).as_matrix() - self.turns
        return np.degrees(np.linalg.norm([errors[:, 2], errors[:, :, 2]], axis=2))


def flight(seed, latitude=None, inclination=None):
    """The machine is heavier than the example and has more drag. It rights itself, and flips after 6 s."""
    random = np.random.default_rng(seed)
    drawn = np.degrees(np.arcsin(random.uniform(-1, 1))), random.uniform(-90, 90)
    latitude, inclination = (
        d if given is None else given for given, d in zip((latitude, inclination), drawn, strict=True)
    )
    turn = Rotation.from_euler("xz", [-inclination, random.uniform(-180, 180)], degrees=True)
    field = turn.apply([0, random.uniform(25e-6, 65e-6), 0])
    sensed, turns = _fly(Rotation.random(rng=random), field)
    bias = np.concatenate([random.normal(0, 0.03, 3), random.normal(0, 0.005, 3), [0] * 9])
    stds = [0.2] * 3 + [0.005] * 3 + [5e-7] * 3 + [0.5, 0.5, 1] + [0.1] * 3
    sensed[:, 4:] += bias + random.normal(0, stds, (STEPS, 15))
    origin = latitude, random.uniform(-180, 180), random.uniform(0, 3000)
    sensed = as_received([Receiver("gps", tuple(range(13, 19)), (0, 0, 0), origin)], sensed)
    sensed[:, 13:15] = sensed[:, 13:15].round(7)
    sensed[np.arange(STEPS) % 5 > 0, 10:13] = sensed[np.arange(STEPS) % 25 > 0, 13:] = np.nan
    log = {"t_s": np.arange(STEPS) * STEP, **dict(zip(COLUMNS, sensed.T, strict=True))}
    return Flight(log, dict(zip(("field_east", "field_north", "field_up"), field.tolist(), strict=True)), turns)


def _fly(attitude, field):
    sites = "".join(f'<site name="r{i}" pos="{c.real} {c.imag} 0"/>' for i, c in enumerate(CORNERS))
    motors = "".join(f'<motor site="r{i}" gear="0 0 1 0 0 {0.015 * (-1) ** i}"/>' for i in range(4))
    model = mujoco.MjModel.from_xml_string(f"""<mujoco><option timestep="{STEP / 2}" integrator="RK4"
    magnetic="{" ".join(map(str, field))}"/><worldbody><body><freejoint/><site name="imu" pos=".02 0 0"/>{sites}
    <inertial pos="0 0 0" mass="1.6" diaginertia=".0216 .019 .037"/></body></worldbody><actuator>{motors}</actuator>
    <sensor><accelerometer site="imu"/><gyro site="imu"/><magnetometer site="imu"/></sensor></mujoco>""")
    data, rows, turns, turn = mujoco.MjData(model), [], [], np.zeros((3, 3))
    data.qpos = [0, 0, 0, *attitude.as_quat(scalar_first=True)]
    mixer = np.linalg.inv([[1] * 4, CORNERS.imag, -CORNERS.real, [0.015, -0.015] * 2])
    for t in np.arange(STEPS) * STEP:
        mujoco.mju_quat2Mat(turn.ravel(), data.qpos[3:])
        wanted = (np.array([2 * np.sin(2 * t), 2 * np.cos(1.5 * t), 9.81]) - data.qvel[:3].clip(-4, 4)) @ turn
        spin = [10, 0, 0] if 6 < t < 6.6 else 6 * np.array([-wanted[1], wanted[0], 0]) / np.sqrt(wanted @ wanted)
        data.ctrl = (mixer @ [1.6 * max(wanted[2], 3), *0.4 * (spin - data.qvel[3:])]).clip(0, 10)
        data.qfrc_applied[:3] = -0.33 * data.qvel[:3]
        mujoco.mj_forward(model, data)
        rows.append([*data.ctrl * [1.02, 0.98, 1, 1.03], *data.sensordata, *data.qpos[[1, 0, 2]], *data.qvel[:3]])
        turns.append(turn.copy())
        mujoco.mj_step(model, data, 2)
    return np.array(rows), np.array(turns)
