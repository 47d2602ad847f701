"""The reduced model in numbers, for the decisions that are taken before any C exists."""

from collections.abc import Callable
from functools import cached_property

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from kinobs_codegen.mechanics.implicit import Smooth
from kinobs_codegen.mechanics.memory import Slot
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.physics.system import symbols_of, values_of
from kinobs_codegen.symbolic.vectors import Floats, stack


class Evaluator:
    """The context is the tunable parameters, the inputs and the time. It starts as their defaults, at time zero."""

    def __init__(self, reduced: Reduced) -> None:
        self._reduced, system = reduced, reduced.system
        self.context = np.array([*values_of(system.parameters), *values_of(system.inputs), 0.0])
        self.drawn_memory = np.array([slot.drawn for slot in reduced.memory], float)
        self.following = stack(slot.following for slot in reduced.memory)
        """The memory after an evaluation."""
        self.context_symbols = stack([symbols_of(system.parameters), symbols_of(system.inputs), system.time])
        self._arguments = [stack(slot.symbol for slot in reduced.memory), reduced.state, self.context_symbols]

    def function(self, *results: ca.SX) -> ca.Function:
        """Of the memory, the state and the context."""
        return ca.Function("evaluate", self._arguments, [ca.densify(result) for result in results], {"cse": True})

    def values(self, expression: ca.SX) -> Callable[[ArrayLike, Floats], Floats]:
        """A function of the state and the memory."""
        function = self.function(expression)
        return lambda state, memory: function(memory, state, self.context).full().ravel()

    def jacobian(self, smooth: Smooth) -> Callable[..., Floats]:
        """A function of the state, the memory and perhaps a context. Going by columns is quicker than forming it."""
        size = smooth.direction.numel()
        columns = ca.Function("change", [*self._arguments, smooth.direction], [smooth.change]).map(size)
        return lambda state, memory, context=self.context: columns(memory, state, context, np.eye(size)).full()

    def memory_with(self, count: Slot, value: float) -> Floats:
        """As drawn, but for one count."""
        return np.where([slot is count for slot in self._reduced.memory], value, self.drawn_memory)

    def close_loops(
        self, drawn: ArrayLike, state: ArrayLike, strides: int = 32, context: Floats | None = None
    ) -> tuple[Floats, bool]:
        """The memory at a state, and whether the loops close there.

        By continuation from the drawn state, so that each loop stays on the branch on which it was drawn.
        """
        memory, context = self.drawn_memory, self.context if context is None else context
        for fraction in np.linspace(0, 1, strides + 1):
            memory, margins = self._close(memory, drawn + fraction * np.subtract(state, drawn), context)
        return np.asarray(memory).ravel(), bool(np.all(margins.full() >= 0))

    @cached_property
    def _close(self) -> ca.Function:
        return self.function(self.following, self._reduced.loop_margins)


def jacobian_at(reduced: Reduced, drawn: Floats, state: Floats, smooth: Smooth | None = None) -> tuple[Floats, bool]:
    """A, or another function's Jacobian, at a state reached from the drawn pose; and whether the loops close there."""
    evaluator = Evaluator(reduced)
    memory, closes = evaluator.close_loops(drawn, state)
    return evaluator.jacobian(smooth or reduced.rate)(state, memory), closes
