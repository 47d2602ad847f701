"""Assembles poses by walking from the last one, so that the mechanism stays on its branch."""

import math

import casadi as ca
import numpy as np

from kinobs.reference.algebra import LeastSquares
from kinobs.reference.kernel import Kernel
from kinobs.reference.matrix_r import MatrixR
from kinobs_codegen.physics.system import symbols_of
from kinobs_codegen.symbolic.vectors import Floats, stack

MAX_TURN = 0.6
"""Radians by which anything may turn in one stride."""
CAUTION = 0.25
"""Times the root of the regularity, how far a loop may turn in one stride: less than the way to a singular pose."""
LEAP = 2e-3
"""The stride that crosses a singular pose. A loop that misses one by less than this is taken to pass through it."""
MAX_BEND = 0.35
"""How much the path's tangent may change over a stride. More suggests a jump to another branch."""
SAFE_STRIDE = 0.1
"""Away from singular poses, a stride this short cannot reach another branch."""
MAX_ITERATIONS = 8
MAX_STRIDES = 50_000
MIN_STRIDE = 1e-10
CONVERGED = 2e-8
"""A Newton step this small leaves an error of its square."""
CLOSED = 1e-6
ROUNDING = 1e-13
"""Near a singular pose a gap this small still makes large steps, which are only noise."""
NO_TANGENT = 1e-8
"""The regularity under which a pose is too near to singular to go on from."""


class Continuation:
    """A pose depends on its targets: the positions, the prescribed coordinates and the variables of the geometry."""

    def __init__(self, form: MatrixR) -> None:
        equations, natural, system = form.equations, form.natural, form.equations.system
        variables = stack([symbols_of(system.parameters), equations.states])
        shaping = stack(item for item in variables.nonzeros() if ca.depends_on(equations.joint_gaps, item))
        prescribed = ca.SX.sym("prescribed", equations.prescribed.value.numel())
        gaps = stack([equations.joint_gaps, equations.prescribed_coordinates - prescribed, form.position_errors])
        self._newton = _newton_step(form, gaps, stack([form.positions, prescribed, shaping, form.origins]))
        asked = stack([form.positions, equations.prescribed.value, shaping, form.origins])
        met = stack([form.position_values, equations.prescribed_coordinates, shaping, form.origins])
        self._asked, self._met = Kernel([form.arguments], [asked]), Kernel([natural.pose, form.arguments], [met])
        self._has_loops = len(system.mechanism.joints) + len(system.mechanism.links) > len(system.mechanism.bodies)
        self._usual_regularity = 0.0
        self.regularity = 1.0
        """Of the last pose, relative to the first. It falls with the square of the distance to a singular pose."""

    def start(self, pose: Floats, arguments: Floats) -> None:
        """Go on from an assembled pose. The arguments give its geometry."""
        self._pose, self._targets = pose, self._met(pose, arguments)[0].copy()
        self._usual_regularity = self._usual_regularity or self._newton(pose, self._targets)[2][3]
        self._pose_regularity = 1.0
        self._last: tuple[bytes, Floats | None] = b"", None

    def solve_pose(self, arguments: Floats) -> Floats | None:
        """None where the mechanism cannot get there."""
        targets = self._asked(arguments)[0]
        if (key := targets.tobytes()) != self._last[0]:
            before = self._pose, self._targets, self._pose_regularity
            self._last = key, self._walk(targets.copy())
            if self._last[1] is None:
                self._pose, self._targets, self._pose_regularity = before
        return self._last[1]

    def _walk(self, targets: Floats) -> Floats | None:
        pose, origin, done, stride = self._stride(targets), self._targets, 0.0, 0.5
        if pose is not None or not np.isfinite(targets).all():
            return pose
        for _ in range(MAX_STRIDES):
            reach = min(done + stride, 1.0)
            pose = self._stride(targets if reach == 1 else origin + reach * (targets - origin))
            if pose is None:
                stride = (reach - done) / 2
                if stride < MIN_STRIDE:
                    break
            elif reach == 1:
                return pose
            else:
                done, stride = reach, stride * 1.3
        return None

    def _stride(self, targets: Floats) -> Floats | None:
        """Newton's first step follows the tangent; the others must shrink fast, and end on the same branch."""
        pose, step, sizes = self._newton(self._pose, targets)
        tangent, length, turn = step.copy(), sizes[0], sizes[1]
        found = self._converge(pose, targets, sizes) if turn <= self._max_turn(self._pose_regularity) else None
        if found is None:
            return None
        pose, self.regularity = found[0], found[1] / self._usual_regularity if self._has_loops else 1.0
        if turn > self._max_turn(self.regularity):
            return None
        if self.regularity > NO_TANGENT:
            is_safe = not self._has_loops or length < CONVERGED or length < SAFE_STRIDE * min(self.regularity, 1)
            if not is_safe and self._bends(pose, tangent):
                return None
            self._pose, self._targets, self._pose_regularity = pose, targets, self.regularity
        return pose

    def _max_turn(self, regularity: float) -> float:
        return min(max(CAUTION * math.sqrt(max(regularity, 0)), LEAP), MAX_TURN) if self._has_loops else MAX_TURN

    def _converge(self, pose: Floats, targets: Floats, sizes: Floats) -> tuple[Floats, float] | None:
        """The assembled pose and its regularity, from the result of Newton's first step."""
        for _ in range(MAX_ITERATIONS):
            if (length := sizes[0]) < CONVERGED or (sizes[2] < ROUNDING and math.isfinite(length)):
                return (pose.copy(), sizes[3]) if sizes[2] < CLOSED else None
            pose, _, sizes = self._newton(pose, targets)
            if not sizes[0] <= max(length / 2, CONVERGED) and sizes[2] > ROUNDING:
                break
        return None

    def _bends(self, pose: Floats, tangent: Floats) -> bool:
        back = self._newton(pose, self._targets)[1]
        return bool(np.abs(back + tangent).max() > MAX_BEND * np.abs(tangent).max())


def _newton_step(form: MatrixR, gaps: ca.SX, targets: ca.SX) -> Kernel:
    """Gives the next pose, the step, and four sizes: its length, its largest turn, the gap and the regularity."""
    natural = form.natural
    solver = LeastSquares(natural.jacobian(gaps))
    step = solver.roughly(-gaps)
    scaled = step * np.where(natural.is_angle, 1, 1 / form.equations.size)
    sizes = stack(
        [ca.norm_2(scaled), ca.norm_inf(step * natural.is_angle.astype(float)), ca.norm_inf(gaps), solver.regularity]
    )
    return Kernel([natural.pose, targets], [ca.substitute(natural.moved, natural.velocity, step), scaled, sizes])
