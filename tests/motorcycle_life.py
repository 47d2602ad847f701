"""Rides of ordinary life on a class B road, with what the observer is not told."""

import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import kinobs
from kinobs.simulation import true_motion
from motorcycle_draws import winding_path
from motorcycles import machine

SPEED, LATERAL, SECONDS = 20.0, 6.0, 16


def rough(seed, **road):
    return machine(road={"roughness": "B", "seed": seed, **road})


def bends(seed):
    return winding_path(np.random.default_rng(seed), SPEED, LATERAL, SECONDS)


def ridden(tables, seed, **style):
    done = kinobs.ride(tables, bends(seed), kinobs.Style(speed=SPEED, lateral=LATERAL, **style))
    assert not done.fall, done.fall
    return done.truth


@cache
def plain(seed):
    return ridden(rough(seed)[0], seed)


def worn(seed, ends=("front", "rear")):
    """By 2 % of the radius."""
    tables, own = rough(seed)
    for end in ends:
        wear = 0.02 * own[end]["wheel"]["axle"][2]
        own[end]["wheel"]["axle"][2] -= wear
        for law in ("magic", "simple"):
            tables["assemblies"][f"{end}_{law}"]["radius"] -= wear
    return ridden(tables, seed)


def askew(seed, axis):
    """The IMU is turned by 2°, one way in even seeds and the other way in odd ones."""
    truth, turn = plain(seed), Rotation.from_euler(axis, 2 * (-1) ** seed, degrees=True)
    ideal = dict(truth.ideal)
    for names in (["imu_ax", "imu_ay", "imu_az"], ["imu_gx", "imu_gy", "imu_gz"]):
        ideal |= zip(names, turn.apply(np.column_stack([ideal[name] for name in names])).T, strict=True)
    return replace(truth, ideal=ideal)


def with_pillion(seed):
    """Of 75 kg, who sits over the rear axle and holds still."""
    tables, own = rough(seed)
    tables["parameters"]["torso_x"], own["torso"]["body"]["centre"][0] = 0.415, "torso_x"
    tables["simulation"]["parameters"] = {"torso_mass": 33.68 + 75, "torso_x": 0.16}
    return ridden(tables, seed, torso=None)


def over_hills(seed):
    """They are 250 m apart, and 12 % steep."""
    low, high = bends(seed).min(axis=0) - 15, bends(seed).max(axis=0) + 15
    x, y = (each.ravel() for each in np.meshgrid(np.arange(low[0], high[0], 2), np.arange(low[1], high[1] + 10, 10)))
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(file := Path(folder, "hills.csv"), np.c_[x, y, 4.8 * np.cos(x * 2 * np.pi / 250)], delimiter=",")
        return ridden(rough(seed, points=str(file))[0], seed)


def slipping(seed, speed, friction, **torques):
    """The `torques` act from 8 to 10 s, while a slalom pauses."""
    tables, own = rough(seed, friction=f"1 - {1 - friction} * (t > 7.5) * (t < 10.5)")
    tables["parameters"]["start_speed"] = speed
    own["estimated"] = ["drive_torque", "front_brake", "rear_brake"]
    for end in ("front", "rear"):
        own[end]["wheel"]["tyre"] = f"{end}_magic"
    lean = "0.4 * sin(pi * t / 3) * ((t < 6) + (t > 12))"
    signals = dict.fromkeys(own["estimated"], 0) | {"drive_torque": "0.06 * ground_speed^2"}
    signals |= {name: f"{signals[name]} + ({torque}) * (t > 8) * (t < 10)" for name, torque in torques.items()}
    tables["simulation"] |= {"duration": SECONDS, "signals": signals}
    tables["simulation"]["variables"] = {"steer_torque": f"80 * ({lean} - vertical_lean) - 10 * lean_rate"}
    return true_motion(kinobs.assemble(tables))


def modulated(end, torque, most_slip):
    """The torque fades over the last 10 % before that slip, which is below zero for a brake."""
    slip = f"{end}_spin_rate * {end}_axle.z / ground_speed - 1"
    return f"{torque} * min(max(10 * abs({most_slip}) * (1 - ({slip}) / ({most_slip})), 0), 1)"


def with_anti_lock(seed):
    """On a damp road in even seeds and a wet one in odd ones. The slips swing up to about 25 % and 15 %, at 4 Hz."""
    front = modulated("front", 600, "-0.2 - 0.1 * sin(25 * t)")
    rear = modulated("rear", 300, "-0.12 - 0.06 * sin(22 * t)")
    return slipping(seed, 30, 0.55 if seed % 2 else 0.7, front_brake=front, rear_brake=rear)


def with_wheelie(seed):
    """To about 12° of pitch."""
    return slipping(seed, 18, 1, drive_torque="min(max(1900 + 6000 * pitch + 1500 * pitch_rate, 0), 1050)")


def with_wheelspin(seed):
    """On a slippery patch, with a slip of about 50 %."""
    return slipping(seed, 14, 0.35, drive_torque=modulated("rear", 500, 0.53))


RIDES = {
    "worn tyres": worn,
    "worn rear tyre": partial(worn, ends=("rear",)),
    **{f"IMU askew about {axis}": partial(askew, axis=axis) for axis in "xyz"},
    "pillion": with_pillion,
    "hills": over_hills,
    "anti-lock stop": with_anti_lock,
    "wheelspin": with_wheelspin,
    "wheelie": with_wheelie,
}
