"""What the tyre laws that take a slip ratio, a slip angle and camber have in common."""

from typing import NamedTuple, Protocol

import casadi as ca

from kinobs_codegen.symbolic.vectors import Expression

TINY = 1e-9
"""Keeps a quotient, or the slope of a square root, finite at zero load or slip."""


class Slip(NamedTuple):
    """In the contact's axes: x forward, y left and z up. Numbers or expressions."""

    load: Expression
    ratio: Expression
    """Positive when driving."""
    angle: Expression
    """Positive when the contact slides to the left."""
    camber: Expression
    """Positive when the wheel leans to the right."""
    speed: Expression = 0.0


class Grip(NamedTuple):
    """What the road exerts at the contact, beside the load. `my` is the rolling resistance when rolling forward."""

    fx: Expression
    fy: Expression
    mx: Expression
    my: Expression
    mz: Expression


class SlipLaw(Protocol):
    def grip(self, slip: Slip) -> Grip: ...

    def relaxation_lengths(self, slip: Slip) -> tuple[Expression, Expression]:
        """Of the slip ratio and the slip angle. Zero stands for no lag."""


def phase(stiffness: Expression, shape: Expression, curvature: Expression, x: Expression) -> Expression:
    """The Magic Formula's angle: its sine gives a force, and its cosine a weight or a trail."""
    scaled = stiffness * x
    return shape * ca.atan(scaled - curvature * (scaled - ca.atan(scaled)))


def cos_atan(x: Expression) -> Expression:
    return 1 / ca.sqrt(1 + x**2)
