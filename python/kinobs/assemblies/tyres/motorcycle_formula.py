"""The Magic Formula for motorcycles, in which camber has a term of its own inside the sine.

Equations and coefficients are those of Sharp, Evangelou and Limebeer, Advances in the Modelling of Motorcycle Dynamics
(2004). Their sideslip and camber have the opposite signs to `Slip`'s.
"""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import NamedTuple

import casadi as ca

from kinobs.assemblies.tyres.slip_law import TINY, Grip, Slip, cos_atan, phase
from kinobs_codegen.symbolic.vectors import Expression

_BOTH = {
    **{"Cx": 1.6064, "pEx1": 0.0263, "pEx2": 0.27056, "pEx3": -0.0769, "pEx4": 1.1268},
    **{"pKx1": 25.94, "pKx2": -4.233, "pKx3": 0.3369, "rBx1": 13.476, "rBx2": 11.354, "Cxal": 1.1231},
    **{"pDy1": 1.3, "pDy2": 0.0, "pDy3": 0.0, "rBy1": 7.7856, "rBy2": 8.1697, "rBy3": -0.05914, "Cyka": 1.0533},
}
_FRONT_AND_REAR = {
    **{"Fz0": (1100.0, 1600.0), "R0": (0.06, 0.095), "pDx1": (1.381, 1.355), "pDx2": (-0.04143, -0.0603)},
    **{"Cy": (0.8327, 0.9), "pEy1": (-1.2556, -2.2227), "pEy2": (-3.2068, -1.669), "pEy4": (-3.998, -4.288)},
    **{"pKy1": (22.841, 15.791), "pKy2": (2.1578, 1.6935), "pKy3": (2.5058, 1.4604), "pKy4": (-0.08088, 0.669)},
    **{"pKy5": (-0.22882, 0.18708), "pKy6": (0.69677, 0.45512), "pKy7": (-0.03077, 0.013293)},
    **{"Cga": (0.86765, 0.61397), "Ega": (-15.815, -19.99), "Ct": (1.0917, 1.3153)},
    **{"qBz1": (10.486, 10.041), "qBz2": (-0.001154, -1.61e-8), "qBz5": (-0.68973, -0.76784)},
    **{"qBz6": (1.0411, 0.73422), "qBz9": (27.445, 16.39), "qBz10": (-1.0792, -0.35549)},
    **{"qDz1": (0.19796, 0.26331), "qDz2": (0.06563, 0.030987), "qDz3": (0.2199, -0.62013)},
    **{"qDz4": (0.21866, 0.98524), "qDz8": (0.3682, 0.50453), "qDz9": (0.1218, 0.36312)},
    **{"qDz10": (0.25439, -0.19168), "qDz11": (-0.17873, -0.40709), "qEz1": (-0.91586, -0.19924)},
    **{"qEz2": (0.11625, -0.017638), "qEz5": (1.4387, 3.6511), "qHz3": (-0.003789, -0.028448)},
    **{"qHz4": (-0.01557, -0.009862), "c1": (8.633e-6, 9.694e-6), "c2": (3.725e-8, -1.333e-8)},
    "c3": (8.398e-10, 1.898e-9),
}
PUBLISHED = {
    size: _BOTH | {key: pair[index] for key, pair in _FRONT_AND_REAR.items()}
    for index, size in enumerate(("120/70", "180/55"))
}
"""The paper's front and rear tyre."""


class _Lateral(NamedTuple):
    force: Expression
    peak: Expression
    stiffness: Expression


class MotorcycleFormula:
    def __init__(self, coefficients: Mapping[str, Expression]) -> None:
        self._p = SimpleNamespace(**coefficients)

    def grip(self, slip: Slip) -> Grip:
        """There is no overturning moment: it comes from the contact's travel round the crown."""
        p, slip = self._p, Slip(ca.fmax(slip.load, TINY), slip.ratio, -slip.angle, -slip.camber)
        along = ca.cos(p.Cxal * ca.atan(p.rBx1 * cos_atan(p.rBx2 * slip.ratio) * slip.angle))
        across = ca.cos(p.Cyka * ca.atan(p.rBy1 * cos_atan(p.rBy2 * (slip.angle - p.rBy3)) * slip.ratio))
        fx, fy = along * self._longitudinal(slip), across * self._lateral(slip).force
        return Grip(fx, fy, 0.0, 0.0, self._aligning(slip, across))

    def relaxation_lengths(self, slip: Slip) -> tuple[Expression, Expression]:
        p = self._p
        return 0.0, self._cornering_stiffness(slip) * (p.c1 + p.c2 * ca.fabs(slip.speed) + p.c3 * slip.speed**2)

    def _excess(self, slip: Slip) -> Expression:
        return slip.load / self._p.Fz0 - 1

    def _slip_stiffness(self, slip: Slip) -> Expression:
        p, d = self._p, self._excess(slip)
        return slip.load * (p.pKx1 + p.pKx2 * d) * ca.exp(p.pKx3 * d)

    def _cornering_stiffness(self, slip: Slip) -> Expression:
        p, square = self._p, slip.camber**2
        saturation = ca.sin(p.pKy2 * ca.atan(slip.load / ((p.pKy3 + p.pKy4 * square) * p.Fz0)))
        return p.pKy1 * p.Fz0 * saturation / (1 + p.pKy5 * square)

    def _longitudinal(self, slip: Slip) -> Expression:
        p, d = self._p, self._excess(slip)
        peak = (p.pDx1 + p.pDx2 * d) * slip.load
        curvature = (p.pEx1 + p.pEx2 * d + p.pEx3 * d**2) * (1 - p.pEx4 * ca.sign(slip.ratio))
        return peak * ca.sin(phase(self._slip_stiffness(slip) / (p.Cx * peak), p.Cx, curvature, slip.ratio))

    def _lateral(self, slip: Slip) -> _Lateral:
        p, d, camber = self._p, self._excess(slip), slip.camber
        peak, stiffness = (
            slip.load * p.pDy1 * ca.exp(p.pDy2 * d) / (1 + p.pDy3 * camber**2),
            self._cornering_stiffness(slip),
        )
        curvature = p.pEy1 + p.pEy2 * camber**2 + p.pEy4 * camber * ca.sign(slip.angle)
        sliding = phase(stiffness / (p.Cy * peak), p.Cy, curvature, slip.angle)
        leaning = phase((p.pKy6 + p.pKy7 * d) * slip.load / (p.Cga * peak), p.Cga, p.Ega, camber)
        return _Lateral(peak * ca.sin(sliding + leaning), peak, stiffness)

    def _aligning(self, slip: Slip, weight: Expression) -> Expression:
        p, d, camber, upright = self._p, self._excess(slip), slip.camber, self._lateral(slip._replace(camber=0.0))
        from_ratio = (self._slip_stiffness(slip) * slip.ratio / upright.stiffness) ** 2 + TINY**2
        shifted = slip.angle + (p.qHz3 + p.qHz4 * d) * camber
        twist = slip.load * p.R0 * camber * (p.qDz8 + p.qDz9 * d + (p.qDz10 + p.qDz11 * d) * ca.fabs(camber))
        twist *= cos_atan((p.qBz9 + p.qBz10 * upright.stiffness / upright.peak) * ca.sqrt(shifted**2 + from_ratio))
        trail = self._trail(slip, ca.sqrt(slip.angle**2 + from_ratio))
        return (twist - trail * weight * upright.force) * cos_atan(slip.angle)

    def _trail(self, slip: Slip, equivalent_angle: Expression) -> Expression:
        p, d, camber = self._p, self._excess(slip), slip.camber
        stiffness = (p.qBz1 + p.qBz2 * d) * (1 + p.qBz5 * ca.fabs(camber) + p.qBz6 * camber**2)
        peak = slip.load * p.R0 / p.Fz0 * (p.qDz1 + p.qDz2 * d) * (1 + p.qDz3 * ca.fabs(camber) + p.qDz4 * camber**2)
        skew = 1 + p.qEz5 * camber * 2 / math.pi * ca.atan(stiffness * p.Ct * slip.angle)
        return peak * ca.cos(phase(stiffness, p.Ct, (p.qEz1 + p.qEz2 * d) * skew, equivalent_angle))
