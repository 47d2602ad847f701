"""One step of the model from any state, with its linearisation."""

from dataclasses import dataclass
from functools import cached_property, reduce

import casadi as ca

from kinobs_codegen.filters.integrators import INTEGRATORS, NEED_JACOBIAN, Problem
from kinobs_codegen.mechanics.memory import Slot
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.symbolic.graphs import reusable, uses
from kinobs_codegen.symbolic.vectors import Expression, stack, zeros

COPY_LIMIT = 3000
"""Dynamics with more operations than this become one function that every stage calls."""


@dataclass(frozen=True, eq=False)
class Step:
    change: ca.SX
    memory: ca.SX
    margins: ca.SX
    """Below zero where the pose is out of range, and where it is nearly singular."""


class Transition:
    def __init__(self, reduced: Reduced, rate: ca.SX | None = None) -> None:
        """`rate` is another form of the reduced one."""
        self.reduced, system = reduced, reduced.system
        self.integrator, self.step = system.model.observer.integrator, system.step
        self.size, self.positions = reduced.state.numel(), len(reduced.positions)
        self.slots = _needed_slots(reduced)
        self.memory = stack(slot.symbol for slot in self.slots)
        margins = [
            reduce(ca.fmin, column.nonzeros() or [ca.SX(1)]) for column in (reduced.range_margins, reduced.loop_margins)
        ]
        self._results = stack(
            [reduced.rate.value if rate is None else rate, *(slot.following for slot in self.slots), *margins]
        )
        self._place = stack([reduced.state, system.time])
        self._evaluate = reusable("rate", [reduced.state, self.memory, system.time], self._results, COPY_LIMIT)

    @cached_property
    def reads_time(self) -> bool:
        reduced = self.reduced
        return uses(stack([self._results, reduced.measurements.value, reduced.outputs.value]), [reduced.system.time])[0]

    @cached_property
    def speeds(self) -> list[int]:
        """The state that is each position's rate. It is empty unless all have one."""
        states = {symbol.element_hash(): index for index, symbol in enumerate(self.reduced.state.nonzeros())}
        rates = [rate.element_hash() for rate in self.reduced.rate.value.nonzeros()[: self.positions]]
        return [states[rate] for rate in rates] if all(rate in states for rate in rates) else []

    @cached_property
    def drift(self) -> ca.SX | None:
        """Half a step of the positions, where that only adds speeds to them.

        Being linear, it can be applied to a covariance exactly. Sigma points drawn after it share poses.
        """
        rates = [self.reduced.state[speed] for speed in self.speeds]
        return stack([*rates, zeros(self.size - self.positions)]) * (self.step / 2) if rates else None

    def advance(
        self,
        state: ca.SX,
        jacobian: ca.SX,
        *,
        forcing: Expression = 0,
        linearised_at: ca.SX | None = None,
        has_drifted: bool = False,
    ) -> Step:
        """Each evaluation closes the loops from where the one before left them.

        The first follows from the linearisation if that is `linearised_at` a nearby state.
        """
        last = [Step(zeros(self.size), self.memory, zeros(2))]
        done = self.at(self.drift, state) if has_drifted else zeros(self.size)

        def rate(change: ca.SX, fraction: float) -> ca.SX:
            time = self.reduced.system.time + fraction * self.step
            if len(last) == 1:  # written out, since the Jacobian shares most of it
                about = state if linearised_at is None else linearised_at
                results = ca.substitute(self._results, self._place, stack([about, time]))
            else:
                memory = self.memory if self.integrator == "leapfrog" else last[-1].memory  # its one pose is found once
                results = self._evaluate(state + (change - done), memory, time)
            parts = ca.vertsplit(results, [0, self.size, results.numel() - 2, results.numel()])
            last.append(Step(*(stack([part]) for part in parts)))
            return last[-1].change + forcing

        shift = None if linearised_at is None else state - linearised_at
        change = INTEGRATORS[self.integrator](Problem(rate, self.step, self.size, self.positions, jacobian, shift))
        return Step(stack([change - done]), last[-1].memory, last[-1].margins)

    def at(self, expression: ca.SX, state: ca.SX) -> ca.SX:
        return ca.substitute(expression, self.reduced.state, state)

    def implicit_jacobian(self, state: ca.SX) -> ca.SX:
        """A, if the integrator needs it."""
        return self.at(self.reduced.rate.jacobian, state) if self.integrator in NEED_JACOBIAN else ca.SX()

    def halfway(self, expression: ca.SX, state: ca.SX) -> ca.SX:
        """In the pose and at the time in which leapfrog evaluates the dynamics."""
        time = self.reduced.system.time
        drift = (self.step / 2 * self.at(self.reduced.rate.value, state)).nonzeros()[: self.positions]
        moved = stack([state + stack([*drift, zeros(self.size - self.positions)]), time + self.step / 2])
        return ca.substitute(expression, self._place, moved)

    def kick(self, drifted: ca.SX) -> ca.SX:
        """The middle of a split step, from a state that has had its `drift`: Euler's step of all but the positions."""
        place = stack([drifted, self.reduced.system.time + self.step / 2])
        rates = ca.substitute(self.reduced.rate.value, self._place, place)
        return stack([zeros(self.positions), self.step * rates[self.positions :]])


def _needed_slots(reduced: Reduced) -> list[Slot]:
    """The state's counts, and the other memory that something reads."""
    read = stack(
        [
            reduced.rate.value,
            reduced.measurements.value,
            reduced.outputs.value,
            reduced.range_margins,
            reduced.loop_margins,
        ]
    )
    read = stack([read, *(slot.total for slot, _ in reduced.counts.values())])
    needed: list[Slot] = []
    while True:
        flags = uses(stack([read, *(slot.following for slot in needed)]), [slot.symbol for slot in reduced.memory])
        if sum(flags) == len(needed):
            return needed
        needed = [slot for slot, flag in zip(reduced.memory, flags, strict=True) if flag]
