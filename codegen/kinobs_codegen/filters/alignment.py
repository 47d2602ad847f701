"""Chooses the sensors from which `ko_alignment.h` finds the attitude of a free body while it moves."""

from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.model import joints, sensors
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.graphs import uses


class Triad(NamedTuple):
    """Three sensors at right angles."""

    channels: list[int]
    axes: list[list[float]]


@dataclass(frozen=True, eq=False)
class Alignment:
    transition: Transition
    states: list[int]
    """The body's position and attitude, then their rates."""
    gyros: Triad
    accelerometers: Triad
    velocities: Triad
    gravity: list[float]

    @property
    def age(self) -> float:
        """The usual one of a velocity, in seconds."""
        channel = self.transition.reduced.system.channels[self.velocities.channels[0]]
        return (channel.delay + (channel.max_age or 0) / 2) * self.transition.step

    @property
    def bearings(self) -> list[int]:
        """The channels that read the attitude and no other motion, as a magnetometer's do."""
        reduced = self.transition.reduced
        motion = reduced.state.nonzeros()[: self.transition.size - len(reduced.system.states)]
        readings = zip(reduced.system.channels, reduced.measurements.value.nonzeros(), strict=True)
        return [
            j
            for j, (channel, reading) in enumerate(readings)
            if isinstance(channel.sensor, sensors.Formula) and not channel.period and not channel.reads_forces
            if set() < set(np.flatnonzero(uses(reading, motion))) <= set(self.states[3:6])
        ]

    def kernels(self) -> list[Kernel]:
        if not self.bearings:
            return []
        x = ca.SX.sym("x", self.transition.size)
        readings = Argument(
            "bearings", self.transition.at(self.transition.reduced.measurements.value[self.bearings], x)
        )
        purpose = "What the sensors of the attitude alone should read."
        return [one_stage("read_bearings", purpose, [Argument("x", x)], [readings], inline=False)]


def alignment(transition: Transition) -> Alignment | None:
    """For the first free body with an IMU and a velocity over the ground, in a model with gravity."""
    system, names = transition.reduced.system, transition.reduced.names
    try:
        gravity = system.scope.nominal_of(system.scope.vector(system.model.gravity, "m/s^2"))
    except KinobsError:  # it follows the motion, as a vehicle's does
        return None
    for name, joint in system.model.joints.items():
        if isinstance(joint, joints.Free) and not joint.angles and joint.bodies[0] == GROUND and gravity.any():
            own = [coordinate.name for coordinate in system.mechanism.joints[name].coordinates]
            own += [f"{coordinate}_rate" for coordinate in own]
            gyros, forces, velocities = (_triad(system, joint.bodies[1], kind) for kind in _KINDS)
            if gyros and forces and velocities and set(own[3:]) <= set(names):
                states = [names.index(each) if each in names else -1 for each in own]
                return Alignment(transition, states, gyros, forces, velocities, gravity.tolist())
    return None


_KINDS = "gyro", "accelerometer", "velocity"


def _triad(system: System, body: str, kind: str) -> Triad | None:
    found = Triad([], [])
    for j, sensor in enumerate(channel.sensor for channel in system.channels):
        if isinstance(sensor, sensors.Gyro | sensors.Accelerometer | sensors.PointSensor):
            is_plain = getattr(sensor, "axes", GROUND) == GROUND and getattr(sensor, "gravity", None) is None
            axis = system.scope.axis(sensor.axis)
            if (
                (sensor.type, sensor.body) == (kind, body)
                and is_plain
                and all(abs(axis @ a) < 1e-3 for a in found.axes)
            ):
                found.channels.append(j)
                found.axes.append(axis.tolist())
    return found if len(found.channels) == 3 else None
