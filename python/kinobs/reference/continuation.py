"""Assembles poses by walking from the last one, so that the mechanism stays on its branch."""

import casadi as ca
import numpy as np

from kinobs.reference.algebra import Kernel, LeastSquares
from kinobs.reference.matrix_r import MatrixR
from kinobs_codegen.physics.system import symbols_of
from kinobs_codegen.vectors import Floats, stack

MAX_TURN = 0.6
"""Radians by which anything may turn in one stride."""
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
SINGULAR = 1e-5
"""The fraction of the drawn pose's regularity under which a pose counts as singular: a few milliradians from it."""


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
        self.is_singular = False
        """Of the pose that `assemble` gave last."""

    def start(self, pose: Floats, arguments: Floats) -> None:
        """Go on from an assembled pose. The arguments give its geometry."""
        self._pose, self._targets = pose, self._met(pose, arguments)[0].copy()
        self._usual_regularity = self._usual_regularity or self._newton(pose, self._targets)[2][3]
        self._last: tuple[bytes, Floats | None] = b"", None

    def assemble(self, arguments: Floats) -> Floats | None:
        """None where the mechanism cannot get there."""
        targets = self._asked(arguments)[0]
        if (key := targets.tobytes()) != self._last[0]:
            before = self._pose, self._targets
            self._last = key, self._walk(targets.copy())
            if self._last[1] is None:
                self._pose, self._targets = before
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
        found = self._converge(pose, targets, sizes) if turn <= MAX_TURN else None
        if found is None:
            return None
        pose, regularity = found[0], found[1] / self._usual_regularity
        self.is_singular = self._has_loops and regularity < SINGULAR
        if regularity > SINGULAR**2:  # closer than that, a pose has no tangent to go by
            is_safe = not self._has_loops or length < CONVERGED or length < SAFE_STRIDE * min(regularity, 1)
            if not is_safe and self._bends(pose, tangent):
                return None
            self._pose, self._targets = pose, targets
        return pose

    def _converge(self, pose: Floats, targets: Floats, sizes: Floats) -> tuple[Floats, float] | None:
        """The assembled pose and its regularity, from the result of Newton's first step."""
        for _ in range(MAX_ITERATIONS):
            if (length := sizes[0]) < CONVERGED:
                return (pose.copy(), sizes[3]) if sizes[2] < CLOSED else None
            pose, _, sizes = self._newton(pose, targets)
            if not sizes[0] <= max(length / 2, CONVERGED):
                break
        return None

    def _bends(self, pose: Floats, tangent: Floats) -> bool:
        back = self._newton(pose, self._targets)[1]
        return bool(np.abs(back + tangent).max() > MAX_BEND * np.abs(tangent).max())


def _newton_step(form: MatrixR, gaps: ca.SX, targets: ca.SX) -> Kernel:
    """Gives the next pose, the step, and four sizes: its length, its largest turn, the gap and the regularity."""
    natural = form.natural
    solver = LeastSquares(natural.slopes(gaps))
    step = solver.roughly(-gaps)
    scaled = step * np.where(natural.is_angle, 1, 1 / form.equations.size)
    sizes = stack(
        [ca.norm_2(scaled), ca.norm_inf(step * natural.is_angle.astype(float)), ca.norm_inf(gaps), solver.regularity]
    )
    return Kernel([natural.pose, targets], [ca.substitute(natural.moved, natural.velocity, step), scaled, sizes])
