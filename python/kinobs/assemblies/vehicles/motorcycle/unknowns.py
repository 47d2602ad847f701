"""What an observer of a motorcycle measures or estimates beside its motion: the rider's torques and the road's tilt."""

from collections.abc import Collection, Iterator
from typing import Literal

import casadi as ca

from kinobs.assemblies.base import Parts, entry_keys
from kinobs.assemblies.vehicles.motorcycle.machine import CONTROLS, Control
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.forces import Actuator
from kinobs_codegen.model.joints import Revolute
from kinobs_codegen.model.model import Input, State
from kinobs_codegen.model.sensors import Imu

Tilt = Literal["slope", "bank", "lift"]
TILTS: tuple[Tilt, ...] = ("slope", "bank", "lift")
"""Rises per metre, ahead and to the left, and the upward acceleration that a change of slope brings."""
Unknown = Control | Tilt | Literal["wheel_torque"]
"""`wheel_torque` is the sum at both wheels, for a rider who either drives or brakes. That ties the wheels' slips."""

_STATES = {
    "steer_torque": State(rate="-steer_torque", unit="N m", std=10.0, noise=20.0),
    "wheel_torque": State(rate="-0.2 * wheel_torque", unit="N m", std=200.0, noise=300.0),
    "drive_torque": State(rate="-0.2 * drive_torque", unit="N m", std=200.0, noise=300.0),
    "front_brake": State(rate="-0.5 * front_brake", unit="N m", std=50.0, noise=300.0),
    "rear_brake": State(rate="-0.5 * rear_brake", unit="N m", std=50.0, noise=100.0),
    "lean_torque": State(rate="-lean_torque", unit="N m", std=50.0, noise=100.0),
    "support_torque": State(rate="-0.5 * support_torque", unit="N m", std=50.0, noise=1500.0),
    "slope": State(rate="yaw_rate * bank + lift / max(ground_speed, 5) - 0.05 * slope", std=0.05, noise=0.01),
    "bank": State(rate="-yaw_rate * slope - 0.05 * bank", std=0.08, noise=0.02),
    "lift": State(rate="-0.5 * lift", unit="m/s^2", std=0.1, noise=0.2),
}

# Of each coordinate: its spread at the start, that of its rate, and the rate's noise. That of x and y is small, since
# an accelerometer would not feel it. That of heave, pitch and the suspension stands for the bumps of a class B road.
_FRAME = {
    "x": (None, 1.0, 0.02),
    "y": (None, 0.3, 0.008),
    "yaw": (None, 0.5, 0.045),
    "heave": (0.005, 0.1, 0.33),
    "lean": (0.4, 0.5, 0.045),
    "pitch": (0.005, 0.2, 0.14),
    "front_spin": (None, 1.0, 2.2),
    "rear_spin": (None, 1.0, 2.2),
}
_OTHERS = {
    "steer": (0.02, 0.5, 3.0),
    "fork_length": (0.01, 0.1, 2.0),
    "front_arm_angle": (0.02, 0.2, 3.0),
    "rear_arm_angle": (0.02, 0.2, 3.0),
    "torso_lean": (0.1, 0.2, 0.5),
}
# Per √Hz, on top of the sensors' own. The model knows neither the bumps nor the tyres' lag, so a filter that trusted
# the fast part of these readings would take it for news of the roll. A real frame also shakes with its engine.
_MODEL_NOISE = {"accelerometer": 0.08, "gyro": 0.0018, "tachometer": 0.08}
_IMU_CHANNELS, _SPINS = Imu.model_fields["channels"].default, ("front_spin", "rear_spin")
SOFT_START = 1.6
ARMS = 0.024
"""In m/rad: the stiffness of the rider's arms over the machine's weight, a little more than that of the wheel flop."""
ARMS_SPEED = 4.0
"""In m/s. There it has fallen to half."""


def observer_defaults(coordinates: Collection[str], sensors: Parts) -> Parts:
    """For an IMU on the frame and wheel speeds, with these coordinates beside the frame's."""
    rows = _FRAME | {name: _OTHERS[name] for name in coordinates}
    stds = {name: row[0] for name, row in rows.items() if row[0]}
    stds |= {name + ("_speed" if name in ("x", "y") else "_rate"): row[1] for name, row in rows.items()}
    noises = {name: row[2] for name, row in rows.items()}
    added = {name: _MODEL_NOISE[kind] for name, kind in _channels(sensors)}
    return {"observer": {"initial_std": stds, "process_noise": noises, "model_noise": added, "soft_start": SOFT_START}}


def _channels(sensors: Parts) -> Iterator[tuple[str, str]]:
    """The names and kinds of the inertial ones and the wheel speeds. The model's validation comes later."""
    for name, entry in sensors.items():
        keys = entry_keys(entry)
        kind, given = keys.get("type", ""), keys.get("channels", _IMU_CHANNELS)
        if kind == "imu" and isinstance(given, list | tuple):
            own = (each for each in _IMU_CHANNELS if each in given)
            yield from ((f"{name}_{each}", "gyro" if each[0] == "g" else "accelerometer") for each in own)
        elif kind in ("accelerometer", "gyro") or (kind == "tachometer" and keys.get("joint") in _SPINS):
            yield name, kind


def held_handlebar(weight: float) -> Parts:
    """At walking pace the observer's rider holds it, or it would fall to its lock and seem to forbid going straight."""
    torque = f"-{ARMS * weight:.1f} * steer / (1 + (ground_speed / {ARMS_SPEED})^2)"
    return {"variables": {"steer_torque": torque}, "simulation": {"variables": {"steer_torque": 0.0}}}


def without_sticking(spin: Revolute) -> Parts:
    """To the observer, the front brake's share of `wheel_torque` is a plain torque. In a simulation it is friction.

    A brake that held the wheel would hide the torque's size, and a filter at rest could then not set off.
    """
    return {
        "variables": {"front_brake_holds": 0.0},
        "joints": {"front_spin": spin.but(friction="front_brake_holds * front_brake")},
        "forces": {"front_braking": Actuator(joint="front_spin", value="(front_brake_holds - 1) * front_brake")},
        "simulation": {"variables": {"front_brake_holds": 1.0}},
    }


def unknowns(measured: Collection[Control], estimated: Collection[Unknown], front_share: Value) -> Parts:
    """Inputs and states, and zeros for the rest."""
    for name in sorted({*measured} & {*estimated}):
        raise KinobsError(f"'{name}' is measured too", "estimated")
    given = {*measured, *estimated}
    variables: dict[str, Value] = {name: 0.0 for name in (*CONTROLS, *TILTS) if name not in given}
    if "wheel_torque" in given:
        if given & {"drive_torque", "front_brake", "rear_brake"}:
            raise KinobsError("'wheel_torque' stands for the drive and both brakes, so list it or them", "estimated")
        variables["front_brake"] = lambda scene: scene.scalar(front_share) * ca.fmax(-scene.wheel_torque, 0)
        variables["drive_torque"] = "wheel_torque + front_brake"
    states = {name: state for name, state in _STATES.items() if name in estimated}
    return {"inputs": dict.fromkeys(measured, Input(unit="N m")), "states": states, "variables": variables}
