"""State-dependent noise: `observer.noise_factors`, which multiply a state's process noise or a sensor's model noise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import casadi as ca

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.physics.system import System, symbols_of
from kinobs_codegen.symbolic.vectors import Floats, stack, zeros


class _FilterScope(Scope):
    """Parameters, inputs and the filter's states, and the variables that are made of those alone."""

    def __init__(self, system: System, values: Mapping[str, ca.SX]) -> None:
        super().__init__(system.model, {**system.scope.symbols, **values}, system.scope.nominal)
        for name, value in system.model.variables.items():
            self._definitions[name] = partial(self.value, value, place=f"variables.{name}")


@dataclass(frozen=True, eq=False)
class NoiseFactors:
    """They are found at the prior. A multirate filter takes that of the first step of its covariance step.

    An EKF that predicts in place has only the prediction left when it adds the process noise, and takes that.
    """

    transition: Transition
    is_multirate: bool

    @cached_property
    def _arrays(self) -> dict[str, ca.SX]:
        transition = self.transition
        sizes = {"x": transition.size, "input": len(transition.reduced.system.inputs), "memory": len(transition.slots)}
        return {name: stack(ca.SX.sym(name) for _ in range(size)) for name, size in sizes.items()}

    @property
    def places(self) -> dict[str, ca.SX]:
        """The symbols that the factors have beside the tunable parameters, by their place in the observer's core."""
        if not self.transition.reduced.system.model.observer.noise_factors:
            return {}
        members = (
            [f"multirate.{name}" for name in self._arrays] if self.is_multirate else ["belief.x", "input", "memory"]
        )
        arrays = zip(members, self._arrays.values(), strict=True)
        return {f"{member}[{i}]": symbol for member, array in arrays for i, symbol in enumerate(array.nonzeros())}

    @property
    def squares(self) -> ca.SX:
        """For each state, the factor on the variance of its process noise."""
        return stack(self._given[0].values()) ** 2

    @property
    def of_sensors(self) -> ca.SX:
        """For each sensor, the factor on its model noise."""
        return stack(self._given[1][channel.name] for channel in self.transition.reduced.system.channels)

    @cached_property
    def _given(self) -> tuple[dict[str, ca.SX], dict[str, ca.SX]]:
        """The factors by state, and those by sensor."""
        reduced, (x, inputs, memory) = self.transition.reduced, self._arrays.values()
        whole, names = x.nonzeros(), reduced.names
        for index, (slot, size) in reduced.counts.items():
            whole[index] += size * ca.substitute(slot.total, self.transition.memory, memory)
        values = dict(zip([*names, *reduced.system.inputs], [*whole, *inputs.nonzeros()], strict=True))
        scope, noisy = _FilterScope(reduced.system, values), names[self.transition.positions :]
        system, states = reduced.system, dict.fromkeys(names, ca.SX(1))
        sensors = {channel.name: ca.SX(1) for channel in (*system.channels, *system.unused_channels)}
        for name, factor in system.model.observer.noise_factors.items():
            place = f"observer.noise_factors.{name}"
            state = next((each for each in noisy if each in (name, f"{name}_rate", f"{name}_speed")), None)
            if state is None and name not in sensors:
                raise unknown("coordinate, speed, state or sensor", name, [*noisy, *sensors], "observer.noise_factors")
            if state is None and name not in system.model.observer.model_noise:
                raise KinobsError("a sensor's factor multiplies its entry in observer.model_noise, so give that", place)
            (states if state else sensors)[state or name] = scope.scalar(factor, place=place)
        return states, sensors

    def evaluator(self, factors: ca.SX, values: Mapping[str, float]) -> Callable[[Floats, Floats], Floats]:
        """`squares` or `of_sensors` from a whole state and the inputs, with these values of the tunable parameters."""
        parameters, (x, inputs, memory) = self.transition.reduced.system.parameters, self._arrays.values()
        known = stack([*(values[name] for name in parameters), zeros(memory.numel())])
        found = ca.substitute(factors, stack([symbols_of(parameters), memory]), known)
        function = ca.Function("noise_factors", [x, inputs], [found])
        return lambda state, given: function(state, given).full().ravel()
