"""The reference dynamics in a bundle's own state."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from kinobs.reference.reduced import Quantity, Reduced
from kinobs_codegen.physics.freedoms import Freedoms
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats, stack


class BundleDynamics:
    """Positions that are not among `names` stay as drawn, since nothing depends on them."""

    def __init__(self, system: System, freedoms: Freedoms, names: list[str], values: dict[str, float]) -> None:
        self._reduced = Reduced(system, freedoms)
        self._kept = [self._reduced.names.index(name) for name in names]
        self._parameters = np.array([values[name] for name in system.parameters])
        self.positions = sum(name in freedoms.positions for name in names)
        self.periods = np.array([channel.period for channel in system.channels])

    def rate(self, x: Floats, u: Floats, t: float) -> Floats:
        return self._call(self._reduced.rate, x, u, t)[..., self._kept]

    def measure(self, x: Floats, u: Floats, t: float) -> Floats:
        return self._call(self._reduced.measure, x, u, t)

    def rate_jacobian(self, x: Floats, u: Floats, t: float) -> Floats:
        return self._call(self._reduced.rate_jacobian, x, u, t)[np.ix_(self._kept, self._kept)]

    def measure_jacobian(self, x: Floats, u: Floats, t: float) -> Floats:
        return self._call(self._reduced.measure_jacobian, x, u, t)[:, self._kept]

    def value_reporter(self, coordinates: list[str]) -> Callable[[Floats, Floats, float], Floats]:
        """Gives the value and rate of each of these coordinates, then the model's outputs."""
        return partial(self._call, self._reported(coordinates))

    def gradient_reporter(self, coordinates: list[str]) -> Callable[[Floats, Floats, float], Floats]:
        """Gives the Jacobian of those."""
        quantity = self._reported(coordinates)
        return lambda x, u, t: self._call(quantity.jacobian, x, u, t)[:, self._kept]

    def pose(self, x: Floats, u: Floats, t: float) -> tuple[dict[str, float], float]:
        """Every joint coordinate; and the loops' regularity, which falls from 1 to 0 towards a singular pose."""
        values = self._call(self._coordinates, x, u, t).tolist()
        return dict(zip(self._reduced.system.mechanism.coordinates, values, strict=True)), self._reduced.regularity

    @cached_property
    def _coordinates(self) -> Quantity:
        travels = self._reduced.equations.scene.motion.coordinates
        return self._reduced.quantity(stack(travels[name].value for name in self._reduced.system.mechanism.coordinates))

    def _reported(self, coordinates: list[str]) -> Quantity:
        equations = self._reduced.equations
        travels = [part for name in coordinates for part in equations.scene.coordinate(name)[:2]]
        return self._reduced.quantity(stack([*travels, equations.outputs]))

    def _call(self, function: Callable[..., Floats], x: Floats, u: Floats, t: float) -> Floats:
        whole = np.tile(self._reduced.drawn, (*x.shape[:-1], 1))
        whole[..., self._kept] = x
        return function(whole, u, self._parameters, t)
