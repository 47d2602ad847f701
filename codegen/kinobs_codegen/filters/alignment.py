"""Chooses the sensors from which `ko_alignment.h` finds the attitude of a free body, or a vehicle's heading."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.pose_fit import tells_position
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.model import joints, sensors
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.physics.mechanism import Coordinate
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.graphs import uses
from kinobs_codegen.symbolic.vectors import Floats, stack

WINDOW, LEAST_VELOCITIES = 5.0, 4.5
"""A window lasts so many seconds, and so many intervals of the velocity at least."""
LEVEL_ERROR = 0.03
"""In m/s², of a level accelerometer beside its bias."""


class Triad(NamedTuple):
    """Three sensors at right angles. Where fewer are needed, the first fills up, with an axis of zeros."""

    channels: list[int]
    axes: list[list[float]]


class Heading(NamedTuple):
    """Of a body whose rotations are angles."""

    state: int
    is_known: bool
    """From the start: the model gives it, or sensors read it."""
    dependent: list[int]
    """The states of the body's motion that mean nothing without it."""


class Plane(NamedTuple):
    """`ko_aligned_body` in the runtime says what each means."""

    drawn: float
    speeds_turn: bool
    lever: list[float]
    bias: float


@dataclass(frozen=True, eq=False)
class Alignment:
    transition: Transition
    states: list[int]
    """The body's position and attitude, then their rates."""
    gyros: Triad
    accelerometers: Triad
    velocities: Triad
    gravity: list[float]
    heading: Heading | None = None
    plane: Plane | None = None
    """If only the heading is aligned. Vectors then have the plane as their x and y."""
    angles: Sequence[Coordinate] = ()
    """If the whole attitude is aligned, and these make it up."""

    @property
    def window(self) -> float:
        channel = self.transition.reduced.system.channels[self.velocities.channels[0]]
        return max(WINDOW, LEAST_VELOCITIES * channel.interval * self.transition.step)

    @property
    def age(self) -> float:
        """The usual one of a velocity, in seconds."""
        channel = self.transition.reduced.system.channels[self.velocities.channels[0]]
        return (channel.delay + (channel.max_age or 0) / 2) * self.transition.step

    @property
    def bearings(self) -> list[int]:
        """The channels that read the attitude and no other motion, as a magnetometer's do."""
        if self.plane:
            return []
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
        found = angle_kernels(self.angles) if self.angles else []
        if not self.bearings:
            return found
        x = ca.SX.sym("x", self.transition.size)
        readings = Argument(
            "bearings", self.transition.at(self.transition.reduced.measurements.value[self.bearings], x)
        )
        purpose = "What the sensors of the attitude alone should read."
        return [*found, one_stage("read_bearings", purpose, [Argument("x", x)], [readings], inline=False)]


def alignment(transition: Transition, settings: Settings) -> Alignment | None:
    """For the first body with an IMU and a velocity over the ground that is free, or moves in a level plane."""
    for name, joint in transition.reduced.system.model.joints.items():
        if isinstance(joint, joints.Free | joints.Planar) and joint.bodies[0] == GROUND:
            body = _Body(
                transition, settings, joint, list(transition.reduced.system.mechanism.joints[name].coordinates)
            )
            if found := body.in_space() or body.in_plane():
                return found
    return None


@dataclass(frozen=True, eq=False)
class _Body:
    transition: Transition
    settings: Settings
    joint: joints.Free | joints.Planar
    coordinates: list[Coordinate]

    @property
    def system(self) -> System:
        return self.transition.reduced.system

    @cached_property
    def gravity(self) -> Floats | None:
        """None if it follows the motion, as a vehicle's does."""
        try:
            return self.system.scope.nominal_of(self.system.scope.vector(self.system.model.gravity, "m/s^2"))
        except KinobsError:
            return None

    def in_space(self) -> Alignment | None:
        if not isinstance(self.joint, joints.Free) or self.gravity is None or not self.gravity.any():
            return None
        gyros, forces, velocities = (self._triad(kind, np.eye(3)) for kind in _KINDS)
        states = self._states(self.coordinates)
        if not (gyros and forces and velocities) or min(states[3:]) < 0:
            return None
        found = Alignment(self.transition, states, gyros, forces, velocities, self.gravity.tolist())
        if not self.joint.angles:
            return found
        upright = int(np.argmax([abs(each.axis @ self.gravity) for each in self.coordinates[3:]]))
        level = [i for i in range(3) if not _is_along(self.coordinates[i].axis, self.gravity)]
        turned = [3, 4, 5] if upright else [3]  # about any axis but the first, a turn changes all three angles
        dependent = [states[i] for i in [*level, *(6 + i for i in level), *turned]]
        return replace(found, heading=self._heading(states[3 + upright], dependent), angles=self.coordinates[3:])

    def in_plane(self) -> Alignment | None:
        """Its first rotation must be about the vertical."""
        slides = [each for each in self.coordinates if each.kind == "translation"]
        yaw = self.coordinates[len(slides)]
        is_level = self.joint.heading_speeds if self.gravity is None else _is_along(yaw.axis, self.gravity)
        if yaw.kind != "rotation" or not is_level:
            return None
        x, y = next((x, y) for x, y in permutations(slides, 2) if np.cross(x.axis, y.axis) @ yaw.axis > 0.5)
        axes = np.array([x.axis, y.axis, yaw.axis])
        flat, states = axes * [[1], [1], [0]], self._states([x, y, None, yaw, None, None])
        gyros, forces, velocities = map(self._triad, _KINDS, (axes - flat, flat, flat))
        if not (gyros and forces and velocities) or states[3] < 0 or self._is_read(states[3]):
            return None
        lever = flat @ (self._place(velocities) - self._place(forces))
        stds = {
            element.name: self.settings.variables[f"{element.name}_initial_std"].value
            for element in self.settings.elements
        }
        bias = max(stds.get(self.system.channels[j].bias_name, 0.0) for j in forces.channels)
        plane = Plane(yaw.drawn, self.joint.heading_speeds, lever.tolist(), math.hypot(bias, LEVEL_ERROR))
        heading = self._heading(states[3], [states[i] for i in (0, 1, 3, 6, 7)])
        return Alignment(self.transition, states, gyros, forces, velocities, [0.0] * 3, heading, plane)

    def _states(self, coordinates: Sequence[Coordinate | None]) -> list[int]:
        """Of these, then of their speeds; -1 for one that is no state."""
        places = {name: index for index, name in enumerate(self.transition.reduced.names)}
        freedoms = self.transition.reduced.parametrisation.freedoms
        speeds = dict(zip(freedoms.moving, freedoms.speeds, strict=True))
        own = [each.name if each else "" for each in coordinates]
        return [places.get(name, -1) for name in [*own, *(speeds.get(name, "") for name in own)]]

    def _heading(self, state: int, dependent: list[int]) -> Heading:
        is_given = self.transition.reduced.names[state] in self.settings.given
        return Heading(state, is_given or self._is_read(state), dependent)

    def _is_read(self, heading: int) -> bool:
        """As by a compass or two antennas. One antenna cannot tell a turn from a shift."""
        slides = [each for each in self.coordinates if each.kind == "translation"]
        shifts = [state for state in self._states(slides)[: len(slides)] if state >= 0]
        return tells_position(self.transition, self.settings, heading, shifts)

    def _place(self, triad: Triad) -> Floats:
        sensor = self.system.channels[triad.channels[0]].sensor
        assert isinstance(sensor, sensors.Accelerometer | sensors.PointSensor)
        return self.system.scope.nominal_of(self.system.scope.vector(sensor.at, "m"))

    def _triad(self, kind: str, axes: Floats) -> Triad | None:
        """The sensors that together read a vector's parts along the rows of `axes`. Rows of zeros ask for nothing."""
        channels, own = list[int](), list[Floats]()
        for j, sensor in enumerate(channel.sensor for channel in self.system.channels):
            if isinstance(sensor, sensors.Gyro | sensors.Accelerometer | sensors.PointSensor):
                is_plain = getattr(sensor, "axes", GROUND) == GROUND
                is_plain &= self.gravity is None or getattr(sensor, "gravity", None) is None
                if (sensor.type, sensor.body) == (kind, self.joint.bodies[1]) and is_plain:
                    axis = self.system.scope.axis(sensor.axis)
                    if np.abs(axes @ axis).max() > 1e-3 and all(abs(axis @ other) < 1e-3 for other in own):
                        channels.append(j)
                        own.append(axis)
        parts = np.reshape(own, (-1, 3)) @ axes.T
        if not np.allclose(parts.T @ parts, axes @ axes.T, atol=1e-2):
            return None
        spare = 3 - len(channels)
        return Triad(channels + channels[:1] * spare, np.pad(parts, ((0, spare), (0, 0))).tolist())


_KINDS = "gyro", "accelerometer", "velocity"


def _is_along(axis: Floats, vector: Floats) -> bool:
    return bool(np.linalg.norm(np.cross(axis, vector)) <= 1e-6 * np.linalg.norm(vector))


def angle_kernels(coordinates: Sequence[Coordinate]) -> list[Kernel]:
    """Between three successive rotations and a unit quaternion."""
    angles, given = ca.SX.sym("angles", 3), ca.SX.sym("quaternion", 4)
    w, v = ca.SX(1), ca.SX.zeros(3)
    for angle, each in zip(angles.nonzeros(), coordinates, strict=True):
        cos, sin = ca.cos((angle - each.drawn) / 2), ca.sin((angle - each.drawn) / 2) * ca.SX(ca.DM(each.axis))
        w, v = w * cos - ca.dot(v, sin), w * sin + cos * v + ca.cross(v, sin)
    turn = ca.SX.eye(3) + 2 * ca.skew(given[1:]) @ (given[0] * ca.SX.eye(3) + ca.skew(given[1:]))
    i, j, k = (int(np.argmax(each.axis)) for each in coordinates)
    sign = 1 if (j - i) % 3 == 1 else -1
    found = [
        ca.atan2(-sign * turn[j, k], turn[k, k]),
        ca.atan2(sign * turn[i, k], ca.sqrt(turn[i, i] ** 2 + turn[i, j] ** 2)),
        ca.atan2(-sign * turn[i, j], turn[i, i]),
    ]
    read = Argument("angles", stack(angle + each.drawn for angle, each in zip(found, coordinates, strict=True)))
    made = Argument("quaternion", ca.vertcat(w, v))
    return [
        one_stage("quaternion_of", "The free body's attitude.", [Argument("angles", angles)], [made], inline=False),
        one_stage("angles_of", "The free body's angles.", [Argument("quaternion", given)], [read], inline=False),
    ]
