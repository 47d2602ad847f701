"""Two formulations that need no independent coordinates, as checks on matrix R. Both use the trapezoidal rule."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import casadi as ca
import numpy as np

from kinobs.reference.kernel import Kernel
from kinobs.reference.reduced import Reduced
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.symbolic.vectors import Floats, stack

MAX_ITERATIONS = 30
MAX_UPDATES = 5
"""Of the multipliers. In a singular pose they never settle, and the penalty alone carries the motion through."""
CONVERGED = 1e-11
"""The change of the pose under which iterations end."""


class Instant(NamedTuple):
    pose: Floats
    velocity: Floats
    acceleration: Floats
    multipliers: Floats
    states: Floats
    state_rates: Floats


class Formulation(ABC):
    """Solves M w' − Q + Aᵀλ = 0 at the end of each step, where λ grows with the violation of the constraints.

    Inputs follow their signals continuously, and are not held over the observer's step.
    """

    def __init__(self, reduced: Reduced, substeps: int) -> None:
        self._reduced, self._substeps, self.step = reduced, substeps, reduced.system.step / substeps
        self.equations = equations = reduced.equations
        natural = equations.natural
        self._state_rates = ca.SX.sym("state_rate", equations.states.numel())
        motion = [natural.pose, natural.velocity, natural.acceleration]
        self._symbols = [*motion, equations.multipliers, equations.states, self._state_rates]
        self.rate_errors = equations.matrix @ natural.velocity - equations.imposed_rates
        self.acceleration_errors = equations.matrix @ natural.acceleration + equations.drift
        self.heaviest = ca.mmax(ca.diag(equations.mass) * np.where(natural.is_angle, 1, equations.size) ** 2)
        """The scale of the penalty factors."""
        self._moved = Kernel([natural.pose, natural.velocity], [natural.moved])
        self._newton = self._newton_system(*self.multipliers())

    @abstractmethod
    def multipliers(self) -> tuple[ca.SX, ca.SX]:
        """λ, and the factor by which it grows with A w'."""

    def finish(self, instant: Instant, t: float) -> Instant:
        return instant

    def play(self, x: Floats, recorded: ca.SX, count: int) -> Floats:
        """The values of `recorded` at `count` of the observer's steps, from x at t = 0."""
        record, instant, rows = self.kernel([recorded]), self._first(x), np.empty((count, recorded.numel()))
        for index in range(count):
            rows[index] = record(*instant, index * self._substeps * self.step)[0]
            for substep in range(1, self._substeps + 1):
                instant = self._advance(instant, (index * self._substeps + substep) * self.step)
        return rows

    def kernel(self, outputs: list[ca.SX]) -> Kernel:
        """A function of an instant's fields and the time."""
        return Kernel([*self._symbols, self.equations.system.time], [self._driven(output) for output in outputs])

    def _driven(self, expression: ca.SX) -> ca.SX:
        system = self.equations.system
        values = stack([self.equations.scene.signals(), *values_of(system.parameters)])
        return ca.substitute(expression, self.equations.givens[:-1, 0], values)

    def _first(self, x: Floats) -> Instant:
        reduced, system = self._reduced, self._reduced.system
        u, p = np.array(values_of(system.inputs)), values_of(system.parameters)
        u = reduced.quantity(self.equations.scene.signals())(x, u, p, 0.0)
        values = reduced.quantity(stack([*self._symbols[:-1], self.equations.state_rates]))(x, u, p, 0.0)
        return Instant(*np.split(values, np.cumsum([symbols.numel() for symbols in self._symbols[:-1]])))

    def _newton_system(self, multipliers: ca.SX, gain: ca.SX) -> Kernel:
        """The residual, its tangent by the accelerations and the states' rates, and λ. The tangent takes A as fixed."""
        equations, natural, half = self.equations, self.equations.natural, self.step / 2
        free = self._driven(stack([equations.imbalance, self._state_rates - equations.state_rates]))
        by_velocity = ca.jacobian(free, natural.velocity) + half * natural.jacobian(free)
        tangent = ca.horzcat(
            ca.jacobian(free, natural.acceleration) + half * by_velocity,
            ca.jacobian(free, self._state_rates) + half * ca.jacobian(free, equations.states),
        )
        matrix = ca.horzcat(equations.matrix, ca.SX(equations.matrix.size1(), equations.states.numel()))
        return self.kernel([free + matrix.T @ multipliers, tangent + gain * (matrix.T @ matrix), multipliers])

    def _advance(self, start: Instant, t: float) -> Instant:
        rates, multipliers = np.concatenate([start.acceleration, start.state_rates]), start.multipliers
        for iteration in range(MAX_ITERATIONS):
            residual, tangent, _ = self._newton(*self._end(start, rates, multipliers), t)
            change = np.linalg.solve(tangent.reshape(len(rates), -1), -residual)
            rates = rates + change
            if iteration < MAX_UPDATES:
                multipliers = self._newton(*self._end(start, rates, multipliers), t)[2].copy()
            if np.abs(change[: len(start.velocity)]).max() * self.step**2 / 4 < CONVERGED:
                return self.finish(self._end(start, rates, multipliers), t)
        raise KinobsError(f"the trapezoidal rule does not converge at t = {t:.6g} s; it needs a shorter step")

    def _end(self, start: Instant, rates: Floats, multipliers: Floats) -> Instant:
        half, acceleration, state_rates = self.step / 2, rates[: len(start.velocity)], rates[len(start.velocity) :]
        velocity = start.velocity + half * (start.acceleration + acceleration)
        pose = self._moved(start.pose, half * (start.velocity + velocity))[0].copy()
        states = start.states + half * (start.state_rates + state_rates)
        return Instant(pose, velocity, acceleration, multipliers, states, state_rates)


class Penalty(Formulation):
    """Each constraint is a very heavy, critically damped oscillator: λ = α (Φ'' + 2ωΦ' + ω²Φ)."""

    ALPHA = 1e4

    def multipliers(self) -> tuple[ca.SX, ca.SX]:
        gaps, alpha = self.equations.gaps, self.ALPHA * self.heaviest
        omega = 2 / self.step  # the fastest at which the trapezoidal rule does not ring
        slips = self.rate_errors[gaps.numel() :, 0]  # having no gap, they get its share of the gain
        violation = self.acceleration_errors + 2 * omega * self.rate_errors + stack([omega**2 * gaps, omega * slips])
        return alpha * violation, 4 * alpha


class AugmentedLagrangian(Formulation):
    """Index 3: λ gains αΦ in each iteration. Velocities and accelerations are then projected, with M as the metric."""

    ALPHA, PROJECTION_ALPHA = 1e4, 1e7

    def __init__(self, reduced: Reduced, substeps: int) -> None:
        super().__init__(reduced, substeps)
        matrix, alpha = self.equations.matrix, self.PROJECTION_ALPHA * self.heaviest
        pulls = [alpha * (matrix.T @ errors) for errors in (self.rate_errors, self.acceleration_errors)]
        self._projection = self.kernel([self.equations.mass + alpha * (matrix.T @ matrix), *pulls])

    def multipliers(self) -> tuple[ca.SX, ca.SX]:
        gaps, half, alpha = self.equations.gaps, self.step / 2, self.ALPHA * self.heaviest
        violation = stack([gaps / half**2, self.rate_errors[gaps.numel() :, 0] / half])
        return self.equations.multipliers + alpha * violation, alpha

    def finish(self, instant: Instant, t: float) -> Instant:
        flat, pull, _ = self._projection(*instant, t)
        matrix = flat.reshape(len(pull), -1).copy()
        instant = instant._replace(velocity=instant.velocity - np.linalg.solve(matrix, pull))
        pull = self._projection(*instant, t)[2]
        return instant._replace(acceleration=instant.acceleration - np.linalg.solve(matrix, pull))
