"""Natural coordinates: a point and unit vectors for each body, and beside them the coordinates of every joint."""

from dataclasses import dataclass

import casadi as ca
import numpy as np

from kinobs.reference import rotations
from kinobs.reference.algebra import along
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.physics.mechanism import Mechanism, RigidBody
from kinobs_codegen.physics.motion import Frame, Travel, ground_frame
from kinobs_codegen.symbolic.vectors import Expression, Floats, stack


@dataclass(frozen=True, eq=False)
class PoseBlock:
    """Part of the pose, with the velocities that move it."""

    pose: ca.SX
    velocity: ca.SX
    drawn: Expression
    rate: ca.SX
    moved: ca.SX
    """The pose after one second at this velocity. Unit vectors stay unit vectors, so they need no constraints."""
    is_angle: bool = True


class NaturalCoordinates:
    """With `normal`, bodies turn about that axis alone, and one unit vector in the plane orients each."""

    def __init__(self, mechanism: Mechanism, normal: Floats | None) -> None:
        self.mechanism, self._normal = mechanism, normal
        self._blocks: list[PoseBlock] = []
        self._accelerations: list[ca.SX] = []
        self.frames = {GROUND: ground_frame()} | {name: self._frame(body) for name, body in mechanism.bodies.items()}
        self.scalars = {
            name: self._add(_straight(ca.SX(coordinate.drawn), is_angle=coordinate.kind == "rotation"))
            for name, coordinate in mechanism.coordinates.items()
            if coordinate.kind != "attitude"
        }
        balls = dict.fromkeys(c.joint for c in mechanism.coordinates.values() if c.kind == "attitude")
        self.quaternions = {joint: self._add(_quaternion()).value for joint in balls}
        self.pose, self.velocity, self.drawn, self.pose_rate, self.moved = (
            stack(getattr(block, part) for block in self._blocks)
            for part in ("pose", "velocity", "drawn", "rate", "moved")
        )
        self.acceleration = stack(self._accelerations)
        self.is_angle = np.array([block.is_angle for block in self._blocks for _ in range(block.velocity.numel())])
        self._pose_by_velocity = ca.jacobian(self.pose_rate, self.velocity)

    def jacobian(self, expression: ca.SX) -> ca.SX:
        """The matrix that takes the velocities to the rate of a function of the pose."""
        return ca.jacobian(expression, self.pose) @ self._pose_by_velocity

    def rate_of(self, expression: ca.SX) -> ca.SX:
        return along(expression, stack([self.pose, self.velocity]), stack([self.pose_rate, self.acceleration]))

    def coordinates(self, origins: ca.SX | None = None) -> dict[str, Travel]:
        """Every joint coordinate. Attitudes count from `origins`, a quaternion each, or else from the drawn pose."""
        found = dict(self.scalars)
        for index, (joint, turn) in enumerate(self.quaternions.items()):
            if origins is not None:
                turn = rotations.product(rotations.inverse(origins[4 * index : 4 * index + 4]), turn)
            value = rotations.attitude_of(turn)
            rate = self.rate_of(value)
            acceleration = self.rate_of(rate)
            for axis, coordinate in enumerate(self.mechanism.joints[joint].coordinates[-3:]):
                found[coordinate.name] = Travel(value[axis], rate[axis], acceleration[axis])
        return {name: found[name] for name in self.mechanism.coordinates}

    def _add(self, block: PoseBlock) -> Travel:
        self._blocks.append(block)
        self._accelerations.append(ca.SX.sym("a", block.velocity.numel()))
        return Travel(block.pose, block.velocity, self._accelerations[-1])

    def _frame(self, body: RigidBody) -> Frame:
        centre = self._add(_straight(body.centre, is_angle=False))
        if self._normal is None:
            vectors, spin, spin_rate = self._add(_three_vectors())
            return Frame(ca.reshape(vectors, 3, 3), body.centre, centre, spin, spin_rate)
        vector, spin, spin_rate = self._add(_plane_vector())
        rotation, normal = rotations.about(self._normal, vector[0], vector[1]), ca.SX(self._normal)
        return Frame(rotation, body.centre, centre, spin * normal, spin_rate * normal)


def common_axis(mechanism: Mechanism) -> Floats | None:
    """The axis about which every joint turns, if there is one."""
    axes = [c.axis for c in mechanism.coordinates.values() if c.kind != "translation"] or [np.eye(3)[2]]
    return None if np.cross(axes, axes[0]).any() else axes[0]


def _straight(drawn: ca.SX, is_angle: bool) -> PoseBlock:
    pose, velocity = ca.SX.sym("q", drawn.numel()), ca.SX.sym("v", drawn.numel())
    return PoseBlock(pose, velocity, drawn, velocity, pose + velocity, is_angle)


def _plane_vector() -> PoseBlock:
    vector, spin = ca.SX.sym("e", 2), ca.SX.sym("w")
    across = stack([-vector[1], vector[0]])
    moved = ca.cos(spin) * vector + ca.sin(spin) * across
    return PoseBlock(vector, spin, ca.SX([1, 0]), spin * across, moved / ca.norm_2(moved))


def _three_vectors() -> PoseBlock:
    vectors, spin = ca.SX.sym("e", 3, 3), ca.SX.sym("w", 3)
    moved = rotations.matrix_of(rotations.turn_by(spin)) @ vectors
    moved = moved @ (1.5 * ca.SX.eye(3) - moved.T @ moved / 2)  # or rounding would pile up
    return PoseBlock(ca.vec(vectors), spin, ca.vec(ca.SX.eye(3)), ca.vec(ca.skew(spin) @ vectors), ca.vec(moved))


def _quaternion() -> PoseBlock:
    turn, spin = ca.SX.sym("b", 4), ca.SX.sym("w", 3)
    moved = rotations.product(rotations.turn_by(spin), turn)
    rate = rotations.product(stack([0, spin / 2]), turn)
    return PoseBlock(turn, spin, ca.SX(rotations.NO_TURN), rate, moved / ca.norm_2(moved))
