"""The scope of the expressions that a filter evaluates at its prior, such as `noise_factors` and `learn_while`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import casadi as ca

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.physics.system import System, symbols_of
from kinobs_codegen.symbolic.vectors import Expression, Floats, stack, zeros


class _FilterScope(Scope):
    """Parameters, inputs and the filter's states, and the variables that are made of those alone."""

    def __init__(self, system: System, values: Mapping[str, ca.SX]) -> None:
        super().__init__(system.model, {**system.scope.symbols, **values}, system.scope.nominal)
        for name, value in system.model.variables.items():
            self._definitions[name] = partial(self.value, value, place=f"variables.{name}")

    def lookup(self, name: str) -> Expression:
        if name in self.model.outputs and not (name in self.symbols or name in self._definitions):
            allowed = "only states, inputs, parameters and variables that are made of those"
            raise KinobsError(f"'{name}' is an output, and outputs cannot be used here: {allowed}")
        return super().lookup(name)


@dataclass(frozen=True, eq=False)
class Prior:
    """A multirate filter takes that of the first step of its covariance step.

    An EKF that predicts in place has only the prediction left when it adds the process noise, and takes that.
    """

    transition: Transition
    is_multirate: bool

    @cached_property
    def arrays(self) -> dict[str, ca.SX]:
        transition = self.transition
        sizes = {"x": transition.size, "input": len(transition.reduced.system.inputs), "memory": len(transition.slots)}
        return {name: stack(ca.SX.sym(name) for _ in range(size)) for name, size in sizes.items()}

    @property
    def places(self) -> dict[str, ca.SX]:
        """The symbols that the scope has beside the tunable parameters, by their place in the observer's core."""
        members = (
            [f"multirate.{name}" for name in self.arrays] if self.is_multirate else ["belief.x", "input", "memory"]
        )
        arrays = zip(members, self.arrays.values(), strict=True)
        return {f"{member}[{i}]": symbol for member, array in arrays for i, symbol in enumerate(array.nonzeros())}

    @cached_property
    def scope(self) -> Scope:
        reduced, (x, inputs, memory) = self.transition.reduced, self.arrays.values()
        whole = x.nonzeros()
        for index, (slot, size) in reduced.counts.items():
            whole[index] += size * ca.substitute(slot.total, self.transition.memory, memory)
        values = dict(zip([*reduced.names, *reduced.system.inputs], [*whole, *inputs.nonzeros()], strict=True))
        return _FilterScope(reduced.system, values)

    def evaluator(self, expressions: ca.SX, values: Mapping[str, float]) -> Callable[[Floats, Floats], Floats]:
        """From a whole state and the inputs, with these values of the tunable parameters."""
        parameters, (x, inputs, memory) = self.transition.reduced.system.parameters, self.arrays.values()
        known = stack([*(values[name] for name in parameters), zeros(memory.numel())])
        found = ca.substitute(expressions, stack([symbols_of(parameters), memory]), known)
        function = ca.Function("at_prior", [x, inputs], [found])
        return lambda state, given: function(state, given).full().ravel()
