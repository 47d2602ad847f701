"""The reference dynamics, seen through a filter's state."""

from collections.abc import Callable
from functools import cached_property

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from kinobs.reference.continuation import Continuation
from kinobs.reference.equations import Equations, equations_of
from kinobs.reference.kernel import Kernel
from kinobs.reference.matrix_r import MatrixR
from kinobs.reference.rotations import NO_TURN
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.physics.freedoms import Freedoms
from kinobs_codegen.physics.system import System, values_of
from kinobs_codegen.symbolic.vectors import Floats, stack

Evaluate = Callable[[Floats, Floats], Floats]
"""From an assembled pose and the arguments."""

SINGULAR, NEARLY_SINGULAR = 1e-6, 1e-3
NOISE = 1e-12
"""Divided by the square of the regularity, a bound on the relative error that rounding causes."""
# The polynomial through six poses around a singular one: their offsets, and their weights at its centre.
NEIGHBOURS = {0.02: 0.75, 0.04: -0.3, 0.06: 0.05, -0.02: 0.75, -0.04: -0.3, -0.06: 0.05}


class Reduced:
    """x is the positions, the speeds and the system's states; u its inputs and p its tunable parameters.

    Each pose is reached from the one before, at first the drawn one. Values also take one x in each row.
    """

    def __init__(self, system: System, freedoms: Freedoms, equations: Equations | None = None) -> None:
        self.system, self.freedoms = system, freedoms
        self.equations = equations or equations_of(system)
        self.form = MatrixR(self.equations, freedoms)
        self.names = (*freedoms.positions, *freedoms.speeds, *system.states)
        sizes = [max(state.std, abs(state.value)) for state in system.states.values()]
        self.scales = np.concatenate([self.equations.scales([*freedoms.positions, *freedoms.moving]), sizes])
        """A typical size for each entry of x."""
        self._continuation = Continuation(self.form)
        natural, states = self.equations.natural, values_of(system.states)
        self._origins = np.tile(NO_TURN, len(natural.quaternions))
        pose, still = system.scope.nominal_of(natural.drawn), np.zeros(natural.velocity.numel())
        self.drawn = self.place(pose, still, states, values_of(system.parameters))
        """x in the drawn pose, at rest."""

    @property
    def regularity(self) -> float:
        """Of the last pose, relative to the first."""
        return self._continuation.regularity

    def rate(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        return self._rate(x, u, p, t)

    def measure(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        return self._measure(x, u, p, t)

    def outputs(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        return self._outputs(x, u, p, t)

    def pose(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        """In natural coordinates."""
        return self.evaluate(lambda pose, _: pose, x, u, p, t)

    def coordinates(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> dict[str, tuple[float, ...]]:
        """Every joint coordinate's value, rate and acceleration."""
        rows = self._coordinates(x, u, p, t).reshape(-1, 3).tolist()
        return {name: tuple(row) for name, row in zip(self.system.mechanism.coordinates, rows, strict=True)}

    def rate_jacobian(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        return self._rate.jacobian(x, u, p, t)

    def measure_jacobian(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        return self._measure.jacobian(x, u, p, t)

    def output_jacobian(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        return self._outputs.jacobian(x, u, p, t)

    def quantity(self, expression: ca.SX) -> "Quantity":
        """Any column of expressions from `equations` or their scene, as a function of (x, u, p, t)."""
        return Quantity(self, self.form.solved(expression))

    def require_mass(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> None:
        """Refuse a motion that moves no mass."""
        if scales := list(self.equations.scales(self.freedoms.moving)):
            matrices = Kernel(
                [self.form.natural.pose, self.form.arguments], [self.form.velocity_matrix, self.equations.mass]
            )
            count = self.form.natural.velocity.numel()

            def reduced_mass(pose: Floats, arguments: Floats) -> Floats:
                """In numbers, since R as an expression is the largest that there is."""
                matrix, mass = (each.reshape(-1, count) for each in matrices(pose, arguments))
                r = np.linalg.lstsq(matrix, np.eye(len(matrix))[:, -len(scales) :])[0]
                return r.T @ mass @ r

            sizes, motions = np.linalg.eigh(self.evaluate(reduced_mass, x, u, p, t) * np.outer(scales, scales))
            if not sizes[0] > 1e-13 * sizes[-1]:
                name = self.freedoms.moving[np.abs(motions[:, 0]).argmax()]
                place = f"joints.{self.system.mechanism.coordinates[name].joint}"
                raise KinobsError(f"'{name}' can move without moving any mass; give a body some mass or inertia", place)

    def place(
        self, pose: Floats, velocity: Floats, states: ArrayLike, p: ArrayLike, origins: Floats | None = None
    ) -> Floats:
        """Go on from this motion in natural coordinates, and give its x. Attitudes in x then count from `origins`."""
        if origins is not None:
            self._origins = origins
        x = np.concatenate([np.zeros(len(self.names) - len(self.system.states)), states])
        arguments = self._arguments(x, np.zeros(len(self.system.inputs)), p, 0.0)
        self._continuation.start(pose, arguments)
        return self._x_of(pose, velocity, arguments)[0].copy()

    def evaluate(self, function: Evaluate, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        arguments = self._arguments(x, u, p, t)
        pose = self._continuation.solve_pose(arguments)
        if pose is None:
            where = ", ".join(f"{name} = {arguments[i]:.6g}" for i, name in enumerate(self.freedoms.positions))
            raise KinobsError(f"the mechanism cannot be assembled at {where or f't = {t:.6g} s'}")
        direct, regularity = function(pose, arguments), self._continuation.regularity
        if regularity < NEARLY_SINGULAR and (bridged := self._bridge(function, arguments, regularity)) is not None:
            # A loop that only comes close to singular really does move abruptly there.
            noise = NOISE * (1 + np.abs(bridged).max(initial=0))
            if regularity < SINGULAR or np.abs(direct - bridged).max(initial=0) * regularity**2 < noise:
                return bridged
        return direct

    def _bridge(self, function: Evaluate, arguments: Floats, regularity: float) -> Floats | None:
        """Where branches cross, the equations lose their digits but the motion is smooth: interpolate across."""
        direction, total = np.zeros_like(arguments), np.zeros(1)
        scales = self.scales[: len(self.freedoms.positions)]
        direction[: len(scales)] = scales / np.sqrt(1 + np.arange(len(scales)))
        for offset, weight in NEIGHBOURS.items():
            pose = self._continuation.solve_pose(nearby := arguments + offset * direction)
            if pose is None or self._continuation.regularity <= regularity:
                return None
            total = total + weight * function(pose, nearby)
        return total

    def _arguments(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        return np.concatenate((x, u, p, (t,), self._origins))

    @cached_property
    def _x_of(self) -> Kernel:
        form = self.form
        x = stack([form.position_values, form.speed_values, self.equations.states])
        return Kernel([form.natural.pose, form.natural.velocity, form.arguments], [x])

    @cached_property
    def _rate(self) -> "Quantity":
        return self.quantity(self.form.rate())

    @cached_property
    def _measure(self) -> "Quantity":
        return self.quantity(self.equations.measurements)

    @cached_property
    def _outputs(self) -> "Quantity":
        return self.quantity(self.equations.outputs)

    @cached_property
    def _coordinates(self) -> "Quantity":
        return self.quantity(stack(map(stack, self.equations.scene.motion.coordinates.values())))


class Quantity:
    """A function of (x, u, p, t), and its total derivative with respect to x."""

    def __init__(self, reduced: Reduced, solved: ca.SX) -> None:
        self._reduced, self._form, self._solved = reduced, reduced.form, solved

    def __call__(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        x = np.asarray(x)
        if x.ndim == 2:
            return np.array([self._reduced.evaluate(self._value, point, u, p, t) for point in x])
        return self._reduced.evaluate(self._value, x, u, p, t)

    def jacobian(self, x: ArrayLike, u: ArrayLike, p: ArrayLike, t: float) -> Floats:
        return self._reduced.evaluate(self._columns, x, u, p, t)

    def _value(self, pose: Floats, arguments: Floats) -> Floats:
        return self._value_kernel(pose, arguments)[0].copy()

    def _columns(self, pose: Floats, arguments: Floats) -> Floats:
        """One direction at a time keeps the expression small, however many states there are."""
        jacobian = np.empty((self._solved.numel(), len(self._reduced.names)))
        for index, direction in enumerate(np.eye(len(self._reduced.names))):
            jacobian[:, index] = self._derivative_kernel(pose, arguments, direction)[0]
        return jacobian

    @cached_property
    def _value_kernel(self) -> Kernel:
        return Kernel([self._form.natural.pose, self._form.arguments], [self._solved])

    @cached_property
    def _derivative_kernel(self) -> Kernel:
        form, direction = self._form, ca.SX.sym("direction", self._form.x.numel())
        return Kernel([form.natural.pose, form.arguments, direction], [form.derivative(self._solved, direction)])
