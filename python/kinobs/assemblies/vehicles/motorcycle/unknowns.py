"""What an observer of a motorcycle measures or estimates beside its motion: torques, the road and its own errors."""

from collections.abc import Collection
from functools import partial
from typing import Literal

import casadi as ca

from kinobs.assemblies.base import Parts, Site
from kinobs.assemblies.vehicles.motorcycle.machine import CONTROLS, Control
from kinobs.assemblies.vehicles.sensors import inertial_sensors, misalignment
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.forces import Actuator, Load
from kinobs_codegen.model.joints import Revolute
from kinobs_codegen.model.model import Input, State

Tilt = Literal["slope", "bank", "lift"]
TILTS: tuple[Tilt, ...] = ("slope", "bank", "lift")
"""Rises per metre, ahead and to the left, and the upward acceleration that a change of slope brings."""
Error = Literal["friction_error", "traction_error", "rear_radius_error", "imu_pitch"]
"""Of the model. The first is the logarithm of a factor, and the third a share."""
Unknown = Control | Tilt | Error | Literal["wheel_torque", "bumps"]
"""`wheel_torque` is the sum at both wheels, for a rider who either drives or brakes. That ties the wheels' slips."""

SLOPE_FADING = 0.05
"""Per second, since no hill lasts."""

_STATES = {
    "steer_torque": State(rate="-steer_torque", unit="N m", std=10.0, noise=20.0),
    "wheel_torque": State(rate="-0.2 * wheel_torque", unit="N m", std=200.0, noise=300.0),
    "drive_torque": State(rate="-0.2 * drive_torque", unit="N m", std=200.0, noise=300.0),
    "front_brake": State(rate="-0.5 * front_brake", unit="N m", std=50.0, noise=300.0),
    "rear_brake": State(rate="-0.5 * rear_brake", unit="N m", std=50.0, noise=100.0),
    "lean_torque": State(rate="-lean_torque", unit="N m", std=50.0, noise=100.0),
    "support_torque": State(rate="-0.5 * support_torque", unit="N m", std=50.0, noise=1500.0),
    "slope": State(
        rate=f"yaw_rate * bank + lift / max(ground_speed, 5) - {SLOPE_FADING} * slope", std=0.05, noise=0.01
    ),
    "bank": State(rate="-yaw_rate * slope - 0.05 * bank", std=0.08, noise=0.02),
    "lift": State(rate="-0.5 * lift", unit="m/s^2", std=0.1, noise=0.2),
    "friction_error": State(rate="-4 * friction_error", std=0.01, noise=0.02),
    "traction_error": State(rate="-42 * traction_error", unit="N", std=100.0, noise=1600.0),
    "rear_radius_error": State(rate="-rear_radius_error / 3000", std=0.01, noise=2e-4),
    "imu_pitch": State(rate="-imu_pitch / 3000", unit="rad", std=0.01, noise=5e-4),
}
_BUMPS = {
    "front_bump": State(rate="-front_bump", unit="m", std=0.005, noise=0.0065),
    "rear_bump": State(rate="12 * (front_bump - rear_bump)", unit="m", std=0.005, noise=0.0065),
}
"""The road's height under each tyre. The rear one follows with a fixed lag: one that went with the speed would let the
bumps pass for a measurement of it."""

ARMS = 0.024
"""In m/rad: the stiffness of the rider's arms over the machine's weight, a little more than that of the wheel flop."""
ARMS_SPEED = 4.0
"""In m/s. There it has fallen to half."""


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


def traction_error() -> Parts:
    """What the tyres' law has wrong of their lengthwise forces. The accelerometer can then carry the speed."""
    on_the_road = Load(body="frame", at=(0.0, 0.0, 0.0), force=("traction_error", 0.0, 0.0), axes="frame")
    return {"forces": {"traction": on_the_road}}


def pitched_imu(site: Site) -> Parts:
    """The frame's inertial sensors are turned together by `imu_pitch`. A load that changes the trim reads alike."""
    sensors, own = inertial_sensors(site, "frame"), site.declared("sensor_errors")
    pitched = partial(misalignment, axis="y", angle="imu_pitch")
    return {"sensor_errors": {name: partial(pitched, sensor=each) for name, each in sensors.items() if name not in own}}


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
    states |= _BUMPS if "bumps" in estimated else {}
    return {"inputs": dict.fromkeys(measured, Input(unit="N m")), "states": states, "variables": variables}
