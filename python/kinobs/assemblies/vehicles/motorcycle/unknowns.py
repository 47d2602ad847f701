"""What an observer of a motorcycle measures or estimates beside its motion: the rider's torques and the road's tilt."""

from collections.abc import Collection
from typing import Literal

import casadi as ca

from kinobs.assemblies.base import Parts
from kinobs.assemblies.vehicles.motorcycle.machine import CONTROLS, Control
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.model import Input, State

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
    "support_torque": State(rate="-0.5 * support_torque", unit="N m", std=50.0, noise=1000.0),
    "slope": State(rate="yaw_rate * bank + lift / max(ground_speed, 5) - 0.05 * slope", std=0.05, noise=0.008),
    "bank": State(rate="-yaw_rate * slope - 0.05 * bank", std=0.08, noise=0.05),
    "lift": State(rate="-0.5 * lift", unit="m/s^2", std=0.1, noise=0.3),
}

# Of each coordinate: its spread at the start, that of its rate, and the rate's noise. The frame's noise is small, since
# an accelerometer would not feel it; what the model lacks there is left to the unknown torques and the suspension.
_FRAME = {
    "x": (None, 1.0, 0.02),
    "y": (None, 0.3, 0.015),
    "yaw": (None, 0.5, 0.01),
    "heave": (0.005, 0.1, 0.05),
    "lean": (0.4, 0.5, 0.01),
    "pitch": (0.005, 0.2, 0.01),
    "front_spin": (None, 1.0, 1.0),
    "rear_spin": (None, 1.0, 1.0),
}
_OTHERS = {
    "steer": (0.02, 0.5, 2.0),
    "fork_length": (0.01, 0.1, 1.5),
    "front_arm_angle": (0.02, 0.2, 3.0),
    "rear_arm_angle": (0.02, 0.2, 3.0),
    "torso_lean": (0.1, 0.2, 0.5),
}
SOFT_START = 1.6


def observer_defaults(coordinates: Collection[str]) -> Parts:
    """For an IMU on the frame and wheel speeds, with these coordinates beside the frame's."""
    rows = _FRAME | {name: _OTHERS[name] for name in coordinates}
    stds = {name: row[0] for name, row in rows.items() if row[0]}
    stds |= {name + ("_speed" if name in ("x", "y") else "_rate"): row[1] for name, row in rows.items()}
    noises = {name: row[2] for name, row in rows.items()}
    return {"observer": {"initial_std": stds, "process_noise": noises, "soft_start": SOFT_START}}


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
