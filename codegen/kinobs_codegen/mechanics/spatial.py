"""Spatial vectors, inertias and changes of frame, after Featherstone, written so that their zeros cost nothing."""

from dataclasses import dataclass, field

import casadi as ca

from kinobs_codegen.symbolic.vectors import Expression, tidy, zeros


@dataclass(frozen=True, eq=False)
class Spatial:
    """A motion, or a moment and a force, at a frame's origin and in its axes."""

    angular: ca.SX = field(default_factory=zeros)
    linear: ca.SX = field(default_factory=zeros)

    def __add__(self, other: "Spatial") -> "Spatial":
        return Spatial(self.angular + other.angular, self.linear + other.linear)

    def times(self, factor: Expression) -> "Spatial":
        return Spatial(factor * self.angular, factor * self.linear)

    def dot(self, other: "Spatial") -> ca.SX:
        return ca.dot(self.angular, other.angular) + ca.dot(self.linear, other.linear)

    def cross_motion(self, motion: "Spatial") -> "Spatial":
        linear = ca.cross(self.angular, motion.linear) + ca.cross(self.linear, motion.angular)
        return Spatial(ca.cross(self.angular, motion.angular), linear)

    def cross_force(self, force: "Spatial") -> "Spatial":
        angular = ca.cross(self.angular, force.angular) + ca.cross(self.linear, force.linear)
        return Spatial(angular, ca.cross(self.angular, force.linear))


@dataclass(frozen=True, eq=False)
class Inertia:
    """About a frame's origin."""

    mass: ca.SX = field(default_factory=lambda: ca.SX(0))
    first_moment: ca.SX = field(default_factory=zeros)
    tensor: ca.SX = field(default_factory=lambda: zeros(3, 3))

    def __add__(self, other: "Inertia") -> "Inertia":
        return Inertia(self.mass + other.mass, self.first_moment + other.first_moment, self.tensor + other.tensor)

    def __matmul__(self, motion: Spatial) -> Spatial:
        angular = self.tensor @ motion.angular + ca.cross(self.first_moment, motion.linear)
        return Spatial(angular, self.mass * motion.linear + ca.cross(motion.angular, self.first_moment))

    def tidied(self) -> "Inertia":
        return Inertia(self.mass, tidy(self.first_moment), _symmetric(tidy(self.tensor)))

    def shifted(self, arm: ca.SX) -> "Inertia":
        """About the point from which `arm` leads to the origin."""
        product = ca.skew(arm) @ ca.skew(self.first_moment + self.mass / 2 * arm)
        return Inertia(self.mass, self.first_moment + self.mass * arm, _symmetric(self.tensor - (product + product.T)))

    def coriolis(self, velocity: Spatial) -> "Coriolis":
        momentum = self @ velocity
        half = ca.skew(velocity.angular) @ self.tensor - ca.skew(velocity.linear) @ ca.skew(self.first_moment)
        return Coriolis(_symmetric(half + half.T) - ca.skew(momentum.angular), 2 * momentum.linear)


@dataclass(frozen=True, eq=False)
class Coriolis:
    """The matrix (v ×*) I - I (v ×) + (· ×* I v). Its columns for a linear motion are zero."""

    tensor: ca.SX = field(default_factory=lambda: zeros(3, 3))
    twice_momentum: ca.SX = field(default_factory=zeros)

    def __add__(self, other: "Coriolis") -> "Coriolis":
        return Coriolis(self.tensor + other.tensor, self.twice_momentum + other.twice_momentum)

    def __matmul__(self, motion: Spatial) -> Spatial:
        return Spatial(self.tensor @ motion.angular, ca.cross(motion.angular, self.twice_momentum))

    def transposed_times(self, motion: Spatial) -> Spatial:
        return Spatial(self.tensor.T @ motion.angular + ca.cross(self.twice_momentum, motion.linear))


@dataclass(frozen=True, eq=False)
class Transform:
    """From a parent's frame to its child's: along `arm`, into the constant `axes`, then about their z."""

    arm: ca.SX
    axes: ca.SX
    cos: Expression = 1
    sin: Expression = 0

    def to_child(self, vector: ca.SX) -> ca.SX:
        return self._turned(self.axes.T @ vector, -1)

    def to_parent(self, vector: ca.SX) -> ca.SX:
        return self.axes @ self._turned(vector)

    def force_to_parent(self, force: Spatial) -> Spatial:
        linear = self.to_parent(force.linear)
        return Spatial(self.to_parent(force.angular) + ca.cross(self.arm, linear), linear)

    def inertia_to_parent(self, inertia: Inertia) -> Inertia:
        tensor = _symmetric(self._tensor_to_parent(inertia.tensor))
        return Inertia(inertia.mass, self.to_parent(inertia.first_moment), tensor).shifted(self.arm)

    def coriolis_to_parent(self, coriolis: Coriolis) -> Coriolis:
        momentum = self.to_parent(coriolis.twice_momentum)
        return Coriolis(self._tensor_to_parent(coriolis.tensor) - ca.skew(self.arm) @ ca.skew(momentum), momentum)

    def _turned(self, vector: ca.SX, way: int = 1) -> ca.SX:
        (x, y, z), sin = ca.vertsplit(vector), way * self.sin
        return ca.vertcat(self.cos * x - sin * y, sin * x + self.cos * y, z)

    def _tensor_to_parent(self, tensor: ca.SX) -> ca.SX:
        """In the plane of the turn, the trace and the skew part stay as they are."""
        uneven, shear = tensor[0, 0] - tensor[1, 1], tensor[0, 1] + tensor[1, 0]
        square, product = self.sin * self.sin, self.cos * self.sin
        along, across = square * uneven + product * shear, product * uneven - square * shear
        turned = ca.SX(tensor)
        turned[:2, :2] += ca.blockcat([[-along, across], [across, along]])
        turned[:, 2], turned[2, :] = self._turned(tensor[:, 2]), self._turned(tensor[2, :].T).T
        return self.axes @ turned @ self.axes.T


def _symmetric(matrix: ca.SX) -> ca.SX:
    """Both triangles then share their expressions."""
    return ca.densify(ca.triu2symm(ca.triu(matrix)))
