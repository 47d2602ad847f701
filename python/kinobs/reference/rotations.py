"""Rotation matrices, and unit quaternions with the scalar first."""

import casadi as ca
import numpy as np

from kinobs_codegen.symbolic.vectors import Floats, stack

NO_TURN = np.array([1.0, 0.0, 0.0, 0.0])


def about(axis: Floats, cos: ca.SX, sin: ca.SX) -> ca.SX:
    cross = np.cross(np.eye(3), axis)
    return ca.SX(np.outer(axis, axis)) + cos * ca.SX(-cross @ cross) + sin * ca.SX(cross)


def small_angles(rotation: ca.SX) -> ca.SX:
    """The sine of the angle, along the axis."""
    return stack(rotation[j, i] - rotation[i, j] for i, j in ((1, 2), (2, 0), (0, 1))) / 2


def product(first: ca.SX, second: ca.SX) -> ca.SX:
    vector = first[0] * second[1:] + second[0] * first[1:] + ca.cross(first[1:], second[1:])
    return stack([first[0] * second[0] - ca.dot(first[1:], second[1:]), vector])


def inverse(quaternion: ca.SX) -> ca.SX:
    return stack([quaternion[0], -quaternion[1:]])


def turn_by(vector: ca.SX) -> ca.SX:
    angle = ca.sqrt(ca.sumsqr(vector) + 1e-40)
    return stack([ca.cos(angle / 2), vector * (ca.sin(angle / 2) / angle)])


def matrix_of(quaternion: ca.SX) -> ca.SX:
    cross = ca.skew(quaternion[1:])
    return ca.SX.eye(3) + 2 * (quaternion[0] * cross + cross @ cross)


def attitude_of(quaternion: ca.SX) -> ca.SX:
    """4 tan(θ/4) n: the three coordinates of a joint's attitude."""
    return 4 * quaternion[1:] / (1 + quaternion[0])
