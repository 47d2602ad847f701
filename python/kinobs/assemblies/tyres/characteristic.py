"""TMeasy's curve of force against slip, after Rill, and its form for combined slip."""

from typing import NamedTuple

import casadi as ca

from kinobs_codegen.symbolic.vectors import Expression

NO_SLIP = 1e-5
"""Below this, slip has no direction, and the curves along and across count alike."""


class Characteristic(NamedTuple):
    slope: Expression
    peak_slip: Expression
    peak_force: Expression
    sliding_slip: Expression
    sliding_force: Expression

    def force_per_slip(self, slip: Expression) -> ca.SX:
        """For slip of zero or more. It is finite at zero, where it is the slope."""
        slope = ca.fmax(self.slope, 2 * self.peak_force / self.peak_slip)  # less would put a bend in the rise
        share = slip / self.peak_slip
        rising = slope / (1 + share * (share + slope * self.peak_slip / self.peak_force - 2))
        if ca.is_equal(ca.SX(self.sliding_force), ca.SX(self.peak_force), 16):
            falling = self.peak_force
        else:
            falling = self._falling(slope, slip)
        return ca.if_else(share < 1, rising, falling / ca.fmax(slip, self.peak_slip))

    def _falling(self, slope: Expression, slip: Expression) -> ca.SX:
        """Two parabolas, the first with the peak's curvature; or one cubic where they would not fit."""
        span = ca.fmax(self.sliding_slip - self.peak_slip, NO_SLIP)
        drop = ca.fmax(self.peak_force - self.sliding_force, 0)
        along = ca.fmin(ca.fmax((slip - self.peak_slip) / span, 0), 1)
        bend = (self.peak_force * span / self.peak_slip) ** 2 / (slope * self.peak_slip)
        joint = drop / bend
        second = drop - drop * (1 - along) ** 2 / ca.fmax(1 - joint, NO_SLIP)
        parabolas = ca.if_else(along < joint, bend * along**2, second)
        return self.peak_force - ca.if_else(joint < 1, parabolas, drop * along**2 * (3 - 2 * along))


class Combined(NamedTuple):
    """The force along each direction is `per_slip` times that slip over its `scale`."""

    per_slip: ca.SX
    scale_x: ca.SX
    scale_y: ca.SX
    lateral_share: ca.SX
    """The square of the sine of the slip's direction."""


def combine(x: Characteristic, y: Characteristic, sx: Expression, sy: Expression, friction: Expression) -> Combined:
    linear_x, linear_y = x.peak_force * y.slope, y.peak_force * x.slope  # peak force over slope, times both slopes
    hx = x.peak_slip / (x.peak_slip + y.peak_slip) + linear_x / (linear_x + linear_y)
    hy = 2 - hx
    per_hx, per_hy = 1 / hx, 1 / hy
    along, across = (sx * per_hx) ** 2 + NO_SLIP**2, (sy * per_hy) ** 2 + NO_SLIP**2
    share = across / (along + across)

    def blend(first: Expression, second: Expression) -> ca.SX:
        return ca.sqrt(first**2 + (second**2 - first**2) * share)

    curve = Characteristic(
        blend(x.slope * hx, y.slope * hy),
        blend(x.peak_slip * per_hx, y.peak_slip * per_hy),
        blend(x.peak_force, y.peak_force),
        blend(x.sliding_slip * per_hx, y.sliding_slip * per_hy),
        blend(x.sliding_force, y.sliding_force),
    )
    # Less friction gives the same curve, shrunk in force and in slip.
    return Combined(curve.force_per_slip(ca.sqrt(along + across) / friction), hx, hy, share)
