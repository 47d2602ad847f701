"""One step of each integrator, as the change of the state: a small change keeps digits that the state itself cannot."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import casadi as ca

from kinobs_codegen.symbolic.lu import LU
from kinobs_codegen.symbolic.vectors import stack, zeros

TRAPEZOIDAL_ITERATIONS = 2
ROSENBROCK_GAMMA = 1 - 1 / math.sqrt(2)


@dataclass(frozen=True, eq=False)
class Problem:
    rate: Callable[[ca.SX, float], ca.SX]
    """At the state plus a change, and a fraction of the way through the step."""
    step: float
    size: int
    positions: int
    jacobian: ca.SX
    """Of the rate. The implicit methods keep their order with any approximation of it."""
    shift: ca.SX | None = None
    """If the first evaluation is made at a nearby state: the way from there to the start."""

    def start(self) -> ca.SX:
        first = self.rate(zeros(self.size), 0.0)
        return first if self.shift is None else first + self.jacobian @ self.shift


def euler(problem: Problem) -> ca.SX:
    return problem.step * problem.start()


def taylor(problem: Problem) -> ca.SX:
    """The midpoint rule in the linearised model: second order from one evaluation."""
    rate = problem.rate(zeros(problem.size), 0.5)
    way = problem.step / 2 * rate + (0 if problem.shift is None else problem.shift)
    return problem.step * stack([rate + problem.jacobian @ way])


def heun(problem: Problem) -> ca.SX:
    first = problem.start()
    return problem.step / 2 * (first + problem.rate(problem.step * first, 1.0))


def leapfrog(problem: Problem) -> ca.SX:
    """The midpoint rule, with both evaluations in the pose halfway through the step, which is then found only once."""
    half, split = problem.step / 2, problem.positions
    drift = (half * problem.start()).nonzeros()[:split]
    kick = half * problem.rate(stack([*drift, zeros(problem.size - split)]), 0.5)
    return problem.step * problem.rate(stack([*drift, *kick.nonzeros()[split:]]), 0.5)


def rk4(problem: Problem) -> ca.SX:
    rates = [problem.start()]
    for fraction in (0.5, 0.5, 1.0):
        rates.append(problem.rate(fraction * problem.step * rates[-1], fraction))
    return problem.step / 6 * (rates[0] + 2 * (rates[1] + rates[2]) + rates[3])


def trapezoidal(problem: Problem) -> ca.SX:
    """A fixed number of Newton iterations with one matrix."""
    solve, first = _shifted_solver(problem.jacobian, problem.step / 2), problem.start()
    change = solve(problem.step * first)
    for _ in range(TRAPEZOIDAL_ITERATIONS):
        change += solve(problem.step / 2 * (first + problem.rate(change, 1.0)) - change)
    return change


def rosenbrock(problem: Problem) -> ca.SX:
    """Wolfbrandt's linearly implicit method: second order, and it damps any mode however stiff."""
    solve = _shifted_solver(problem.jacobian, ROSENBROCK_GAMMA * problem.step)
    first = solve(problem.start())
    return problem.step * (solve(problem.rate(problem.step / 2 * first, 0.5) - first) + first)


INTEGRATORS = {each.__name__: each for each in (euler, taylor, heun, leapfrog, rk4, trapezoidal, rosenbrock)}
IMPLICIT = ("trapezoidal", "rosenbrock")
NEED_JACOBIAN = ("taylor", *IMPLICIT)


def linear_step(integrator: str, jacobian: ca.SX, vector: ca.SX, step: float, positions: int) -> ca.SX:
    """F × vector: where the integrator takes `vector` in the linearised model."""
    problem = Problem(
        lambda change, _: stack([jacobian @ (vector + change)]), step, vector.numel(), positions, jacobian
    )
    if integrator == "trapezoidal":  # its first iteration is exact
        return vector + _shifted_solver(jacobian, step / 2)(step * problem.start())
    return vector + INTEGRATORS[integrator](problem)


def _shifted_solver(jacobian: ca.SX, shift: float) -> Callable[[ca.SX], ca.SX]:
    """Solves (I - shift × jacobian) x = b by sparse LU. With positions first, the pivots are 1 or more for springs."""
    return LU(ca.SX.eye(jacobian.size1()) - shift * jacobian).solve
