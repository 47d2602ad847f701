"""One step of the model from any state, with its linearisation."""

from dataclasses import dataclass
from functools import reduce

import casadi as ca

from kinobs_codegen.filters.integrators import INTEGRATORS, Problem, linear_step
from kinobs_codegen.graphs import reusable, uses
from kinobs_codegen.mechanics.memory import Slot
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.vectors import Expression, stack, zeros

COPY_LIMIT = 3000
"""Dynamics with more operations than this become one function that every stage calls."""


@dataclass(frozen=True, eq=False)
class Step:
    change: ca.SX
    memory: ca.SX
    margins: ca.SX
    """Below zero where the pose is out of range, and where it is nearly singular."""


class Transition:
    def __init__(self, reduced: Reduced) -> None:
        self.reduced, system = reduced, reduced.system
        self.integrator, self.step = system.model.observer.integrator, system.step
        self.size, self.positions = reduced.state.numel(), len(reduced.positions)
        self.slots = _needed_slots(reduced)
        self.memory = stack(slot.symbol for slot in self.slots)
        margins = [
            reduce(ca.fmin, column.nonzeros() or [ca.SX(1)]) for column in (reduced.range_margins, reduced.loop_margins)
        ]
        results = stack([reduced.rate.value, *(slot.following for slot in self.slots), *margins])
        self._evaluate = reusable("rate", [reduced.state, self.memory, system.time], results, COPY_LIMIT)

    def advance(self, state: ca.SX, jacobian: ca.SX, forcing: Expression = 0) -> Step:
        """Each evaluation closes the loops from where the one before left them."""
        last = [Step(zeros(self.size), self.memory, zeros(2))]

        def rate(change: ca.SX, fraction: float) -> ca.SX:
            memory = self.memory if self.integrator == "leapfrog" else last[-1].memory  # its one pose is found once
            results = self._evaluate(state + change, memory, self.reduced.system.time + fraction * self.step)
            parts = ca.vertsplit(results, [0, self.size, results.numel() - 2, results.numel()])
            last.append(Step(*(stack([part]) for part in parts)))
            return last[-1].change + forcing

        change = INTEGRATORS[self.integrator](Problem(rate, self.step, self.size, self.positions, jacobian))
        return Step(stack([change]), last[-1].memory, last[-1].margins)

    def at(self, expression: ca.SX, state: ca.SX) -> ca.SX:
        return ca.substitute(expression, self.reduced.state, state)

    def rate_jacobians(self, state: ca.SX, halfway: bool) -> list[ca.SX]:
        """A at `state`, or in the pose that leapfrog evaluates; found in each way that may be the cheapest."""
        if not (halfway and self.integrator == "leapfrog"):
            return [self.at(jacobian, state) for jacobian in self.reduced.rate.jacobians]
        time = self.reduced.system.time
        drift = (self.step / 2 * self._evaluate(state, self.memory, time)).nonzeros()[: self.positions]
        moved = stack([state + stack([*drift, zeros(self.size - self.positions)]), time + self.step / 2])
        return [
            ca.substitute(jacobian, stack([self.reduced.state, time]), moved)
            for jacobian in self.reduced.rate.jacobians
        ]

    def propagations(self, jacobian: ca.SX, vector: ca.SX) -> list[ca.SX]:
        """F × vector: stage by stage, or for a small model also through F's entries."""
        staged = linear_step(self.integrator, jacobian, vector, self.step, self.positions)
        if self.size > 16:
            return [staged]
        entries = ca.SX.sym("entry", jacobian.sparsity())
        matrix = ca.jacobian(linear_step(self.integrator, entries, vector, self.step, self.positions), vector)
        return [staged, stack([ca.substitute(matrix, entries, jacobian) @ vector])]


def _needed_slots(reduced: Reduced) -> list[Slot]:
    """Turn counts, and the other memory that something reads."""
    read = stack(
        [
            reduced.rate.value,
            reduced.measurements.value,
            reduced.outputs.value,
            reduced.range_margins,
            reduced.loop_margins,
        ]
    )
    read = stack([read, *(slot.symbol for slot, _ in reduced.turns.values())])
    needed: list[Slot] = []
    while True:
        flags = uses(stack([read, *(slot.following for slot in needed)]), [slot.symbol for slot in reduced.memory])
        if sum(flags) == len(needed):
            return needed
        needed = [slot for slot, flag in zip(reduced.memory, flags, strict=True) if flag]
