"""Plays a motion at a fixed step, in natural coordinates: much faster than to convergence, as a vehicle needs."""

import math
from contextlib import suppress

import casadi as ca
import numpy as np

from kinobs.reference import interpreter
from kinobs.reference.equations import Equations
from kinobs.reference.kernel import Kernel
from kinobs.reference.lookups import Halt, Lookups, arguments_of
from kinobs.reference.reduced import Reduced
from kinobs.support.progress import Progress
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.physics.system import symbols_of, values_of
from kinobs_codegen.symbolic.vectors import Floats, stack

PENALTY = 1e5
"""Of the heaviest mass. Each pass of the solve shrinks the constraints' error by about this factor."""
WEIGHTS = np.array([2, 3, 4]) / 9
CLOSED = 1e-7
MAX_PROJECTIONS = 30
LONGEST_MOVE = 0.2
SAMPLES_BETWEEN_REPORTS = 200


class Marcher:
    """Ralston's third-order Runge-Kutta method on the pose, velocities and states, with a projection in each step."""

    def __init__(self, equations: Equations, recorded: ca.SX) -> None:
        system, natural = equations.system, equations.natural
        self._equations, self.motion = equations, stack([natural.pose, natural.velocity, equations.states])
        arguments = [self.motion, symbols_of(system.inputs), system.time]
        weights = ca.diag(equations.mass) * np.where(natural.is_angle, 1, equations.size) ** 2
        drawn = ca.substitute(ca.mmax(weights), natural.pose, natural.drawn)
        self._penalty = PENALTY * float(system.scope.nominal_of(drawn)[0])
        self._factors = ca.ldl(equations.mass + self._penalty * (equations.matrix.T @ equations.matrix), True)
        unknowns = stack([natural.acceleration, equations.multipliers])
        rate, recorded = ca.substitute(
            [stack([natural.pose_rate, natural.acceleration, equations.state_rates]), recorded],
            [unknowns],
            [self._accelerations()],
        )

        def kernel(*outputs: ca.SX) -> Kernel:
            # Our interpreter merges repeated expressions itself, in far less time.
            return Kernel(arguments, outputs if interpreter.is_available() else ca.cse(list(outputs)))

        self.lookups = Lookups(equations.scene)
        self.questions, self.signals = kernel(arguments_of(equations.scene)), kernel(equations.scene.signals())
        self.record, self._project = kernel(rate, recorded), kernel(*self._projection())
        self._rates = np.empty((len(WEIGHTS), self.motion.numel()))

    def expect(self, samples: int, substeps: int) -> None:
        self.record.expect(samples * substeps * len(WEIGHTS))
        self._project.expect(samples * substeps)

    def close(self, motion: Floats, u: Floats, t: float) -> Floats:
        for _ in range(MAX_PROJECTIONS):
            motion, gap = self._project(motion, u, t)
            if gap[0] < CLOSED and math.isfinite(motion.dot(motion)):
                return motion.copy()
        raise KinobsError(
            f"the motion cannot be followed past t = {t:.6g} s: the mechanism locks there, or this step is too long",
            "simulation.step",
        )

    def advance(self, motion: Floats, u: Floats, t: float, step: float, first: Floats | None) -> Floats:
        """`first` is the rate at the start, if that is known."""
        rates = self._rates
        rates[0] = self.record(motion, u, t)[0] if first is None else first
        rates[1] = self.record(motion + step / 2 * rates[0], u, t + step / 2)[0]
        rates[2] = self.record(motion + 3 / 4 * step * rates[1], u, t + 3 / 4 * step)[0]
        return motion + step * WEIGHTS.dot(rates)

    def _solve(self, right: ca.SX) -> ca.SX:
        return ca.ldl_solve(ca.densify(right), *self._factors)

    def _accelerations(self) -> ca.SX:
        """And the multipliers, by two passes of the augmented Lagrangian method."""
        equations, matrix = self._equations, self._equations.matrix
        forces = -equations.without_acceleration(equations.imbalance)
        first = self._solve(forces - matrix.T @ (self._penalty * equations.drift))
        multipliers = self._penalty * (matrix @ first + equations.drift)
        change = self._solve(forces - equations.mass @ first - matrix.T @ (2 * multipliers))
        return stack([first + change, 2 * multipliers + self._penalty * (matrix @ change)])

    def _projection(self) -> tuple[ca.SX, ca.SX]:
        """The motion after one Newton step that moves the least mass, and the largest gap that is left."""
        equations, natural, matrix = self._equations, self._equations.natural, self._equations.matrix
        gaps = stack([equations.gaps, ca.SX.zeros(matrix.size1() - equations.gaps.numel())])
        move = self._solve(matrix.T @ (-self._penalty * gaps))
        move /= ca.fmax(1, ca.norm_inf(move) / LONGEST_MOVE)
        pose = ca.substitute(natural.moved, natural.velocity, move)
        errors = matrix @ natural.velocity - equations.imposed_rates
        errors, gap = ca.substitute([errors, ca.norm_inf(stack([0, equations.gaps]))], [natural.pose], [pose])
        velocity = natural.velocity - self._solve(matrix.T @ (self._penalty * errors))
        return stack([pose, velocity, equations.states]), gap


def with_imposed(inputs: Floats, imposed: Floats | None, index: int) -> Floats:
    return inputs if imposed is None else np.where(np.isnan(imposed[index]), inputs, imposed[index])


def march(
    reduced: Reduced, x: Floats, recorded: ca.SX, time: Floats, progress: Progress, imposed: Floats | None = None
) -> Floats:
    """As `playback.play`, at the longest step that divides the observer's and is within `simulation.step`."""
    system, marcher = reduced.system, Marcher(reduced.equations, recorded)
    longest = system.scope.positive(system.model.simulation.step or 0.0, "s", place="simulation.step")
    substeps = math.ceil(system.step / longest - 1e-9)
    step, u = system.step / substeps, np.array(values_of(system.inputs))
    motion, rows = reduced.quantity(marcher.motion)(x, u, [], time[0]), np.empty((len(time), recorded.numel()))
    marcher.expect(len(time), substeps)
    done = 0
    with suppress(Halt), np.errstate(all="ignore"):  # a motion that runs away is refused where it no longer closes
        for index, t in enumerate(time.tolist()):
            marcher.lookups.read(marcher.questions(motion, u, t)[0], t, u)
            u = with_imposed(marcher.signals(motion, u, t)[0].copy(), imposed, index)
            motion = marcher.close(motion, u, t)
            first, rows[index] = marcher.record(motion, u, t)
            done = index + 1
            motion = marcher.advance(motion, u, t, step, first)
            for later in (t + step * substep for substep in range(1, substeps)):
                marcher.lookups.read(marcher.questions(motion, u, later)[0], later, u)
                motion = marcher.advance(marcher.close(motion, u, later), u, later, step, None)
            if index % SAMPLES_BETWEEN_REPORTS == 0:
                progress("Simulating", index / len(time))
    return rows[:done]
