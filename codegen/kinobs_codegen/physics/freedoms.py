"""Which quantities stand for a mechanism's motion. The generator chooses them; the reference is told."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import casadi as ca

from kinobs_codegen.symbolic.vectors import Expression, stack

Coordinates = Mapping[str, Expression]


@dataclass(frozen=True)
class Phase:
    """An angle that goes once around the cycle of a loop whose every joint reverses.

    It is the bearing of (x, y), where each is a weighted sum of joint coordinates less its `centre`.
    """

    weights: dict[str, tuple[float, float]]
    centre: tuple[float, float]

    def angle(self, coordinates: Coordinates) -> Expression:
        x, y = (
            sum(pair[i] * coordinates[name] for name, pair in self.weights.items()) - self.centre[i] for i in (0, 1)
        )
        return ca.atan2(y, x)

    def rate(self, coordinates: Coordinates, rates: Coordinates) -> ca.SX:
        symbols = {name: ca.SX.sym(name) for name in self.weights}
        gradient = ca.gradient(self.angle(symbols), stack(symbols.values()))
        gradient = ca.substitute(gradient, stack(symbols.values()), stack(coordinates[name] for name in symbols))
        return ca.dot(gradient, stack(rates[name] for name in symbols))


@dataclass(frozen=True)
class Freedoms:
    """`positions` fix the pose and `speeds` the velocities. Rolling contacts leave fewer speeds than positions."""

    positions: tuple[str, ...]
    """Joint coordinates and phases; never a prescribed coordinate."""
    moving: tuple[str, ...]
    """The positions that have a speed of their own."""
    phases: dict[str, Phase] = field(default_factory=dict)
    headings: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For a vehicle's yaw, its two translations. Their speeds are along and across the heading, not the world's."""

    @property
    def speeds(self) -> tuple[str, ...]:
        turned = {name for pair in self.headings.values() for name in pair}
        return tuple(f"{name}_speed" if name in turned else f"{name}_rate" for name in self.moving)

    def position_errors(self, coordinates: Coordinates, values: Expression) -> ca.SX:
        """Zero where the joint coordinates agree with these values of `positions`."""
        return stack(
            ca.remainder(self.phases[name].angle(coordinates) - values[index], math.tau)
            if name in self.phases
            else coordinates[name] - values[index]
            for index, name in enumerate(self.positions)
        )

    def speed_values(self, coordinates: Coordinates, rates: Coordinates) -> ca.SX:
        """`speeds`, from the joint coordinates and their rates. Linear in the rates."""
        found = {name: phase.rate(coordinates, rates) for name, phase in self.phases.items()}
        for yaw, (x, y) in self.headings.items():
            found[x], found[y] = along_heading(coordinates[yaw], rates[x], rates[y])
        return stack(found[name] if name in found else rates[name] for name in self.moving)


def along_heading(yaw: Expression, x_rate: Expression, y_rate: Expression) -> tuple[Expression, Expression]:
    cos, sin = ca.cos(yaw), ca.sin(yaw)
    return cos * x_rate + sin * y_rate, cos * y_rate - sin * x_rate
