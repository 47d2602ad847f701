import casadi as ca
import pytest

from kinobs.assemblies.base import constants_of
from kinobs.assemblies.tyres.contact import Contact
from kinobs.assemblies.tyres.slip_tyres import EllipseTyre


def test_with_lateral_lag_the_slip_ratio_acts_at_once_and_the_slip_angle_relaxes():
    tyre = EllipseTyre(radius=0.31, stiffness=1e5, slip_stiffness=20, cornering_stiffness=10, lag="lateral")
    contact = Contact(*map(ca.SX, (0.01, 0, 20, 0.1, 20 * 1.005 / 0.3, 0, 1, 0)))
    force, _, (rate,) = tyre.respond(constants_of({}), contact, [ca.SX(0.002)], 1.0)
    assert list(tyre.states()) == ["angle_lag"]
    # The carcass's damping adds 0.2 % to the lateral force.
    assert ca.evalf(force).full().ravel() == pytest.approx([20 * 0.005 * 1000, -10 * 0.002 * 1000, 1000], rel=3e-3)
    assert float(ca.evalf(rate)) == pytest.approx((0.1 - 20 * 0.002) / 0.2)
