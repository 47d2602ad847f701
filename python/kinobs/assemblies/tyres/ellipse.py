"""A tyre that is linear at small slip and camber, and whose force never leaves the friction ellipse."""

from dataclasses import dataclass

import casadi as ca

from kinobs.assemblies.tyres.slip_law import Grip, Slip
from kinobs_codegen.symbolic.vectors import Expression


@dataclass(frozen=True)
class FrictionEllipse:
    """Stiffnesses are per unit of load. `twist` and `rolling_resistance` are arms: moments per unit of load."""

    friction: tuple[Expression, Expression]
    slip_stiffness: Expression
    cornering_stiffness: Expression
    camber_stiffness: Expression
    trail: Expression = 0.0
    twist: Expression = 0.0
    rolling_resistance: Expression = 0.0
    relaxation: tuple[Expression, Expression] = (0.0, 0.0)

    def grip(self, slip: Slip) -> Grip:
        along, sliding = self.slip_stiffness * slip.ratio, -self.cornering_stiffness * slip.angle
        across = sliding - self.camber_stiffness * slip.camber
        demand = (along * (1 / self.friction[0])) ** 2 + (across * (1 / self.friction[1])) ** 2
        # The fourth power keeps the tyre linear to 2 % up to half its grip.
        share = 1 / ca.sqrt(ca.sqrt(1 + demand**2))
        load = share * slip.load
        aligning = -load * (self.trail * share * sliding + self.twist * slip.camber)
        return Grip(load * along, load * across, 0.0, -self.rolling_resistance * slip.load, aligning)

    def relaxation_lengths(self, slip: Slip) -> tuple[Expression, Expression]:
        return self.relaxation
