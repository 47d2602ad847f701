"""The Magic Formula, versions 5.2 and 6.1, with combined slip and without turn slip.

The symbols are those of Pacejka, Tire and Vehicle Dynamics. Slip angle and camber enter as plain angles.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca

from kinobs.assemblies.tyres.slip_law import TINY, Grip, Slip, cos_atan, phase
from kinobs.assemblies.tyres.tir import TyreFile
from kinobs_codegen.symbolic.vectors import Expression

LEAST_CARCASS = 0.1
"""Of the carcass's nominal stiffness. Its parabola in the load would pass through zero far outside the fitted loads."""


@dataclass(frozen=True)
class MagicFormula:
    file: TyreFile

    def grip(self, slip: Slip) -> Grip:
        tyre = _Evaluation(self.file, slip)
        lateral = tyre.pure_lateral(tyre.camber("LGAY"))
        combine = tyre.by_ellipse if self.file.uses_ellipse else tyre.by_weights
        fx, fy, mz = combine(tyre.pure_longitudinal(), lateral)
        return Grip(fx, fy, tyre.overturning(fy), tyre.rolling_resistance(fx), mz)

    def rolling_radius(self, radius: Expression, stiffness: Expression, load: Expression, spin: Expression) -> ca.SX:
        """The tread grows with speed, and follows little of the deflection beyond the first."""
        p, share = self.file, load / self.file.FNOMIN
        free = radius * (p.QRE0 + p.QV1 * (spin * radius / p.LONGVL) ** 2)
        lost = p.DREFF * ca.atan(p.BREFF * share) + p.FREFF * share
        return free - lost * p.FNOMIN / (stiffness * (1 + p.PFZ1 * _overpressure(p)))

    def relaxation_lengths(self, slip: Slip) -> tuple[Expression, Expression]:
        """From the carcass's stiffnesses where the file has them, and else from PTX and PTY."""
        p, tyre = self.file, _Evaluation(self.file, slip)
        if p.LONGITUDINAL_STIFFNESS > 0 and p.LATERAL_STIFFNESS > 0:
            cornering = ca.fabs(tyre.cornering_stiffness(slip.camber))
            along = p.LONGITUDINAL_STIFFNESS * tyre.carcass_factor(p.PCFX1, p.PCFX2, p.PCFX3)
            across = p.LATERAL_STIFFNESS * tyre.carcass_factor(p.PCFY1, p.PCFY2, p.PCFY3)
            return tyre.slip_stiffness() / along, cornering / across
        d, share = tyre.d, slip.load / tyre.nominal_load
        along = share * (p.PTX1 + p.PTX2 * d) * ca.exp(-p.PTX3 * d) * p.LSGKP
        across = p.PTY1 * ca.sin(2 * ca.atan(share / (p.PTY2 or 1))) * (1 - p.PKY3 * ca.fabs(slip.camber)) * p.LSGAL
        return p.UNLOADED_RADIUS * along, p.UNLOADED_RADIUS * p.LFZO * across


class _Pure(NamedTuple):
    """A force in pure slip, and the parts of its curve that other formulas use."""

    force: Expression
    peak: Expression
    stiffness: Expression
    slip_shift: Expression
    force_shift: Expression

    def shifted(self, slip: Expression) -> Expression:
        """The slip, counted from that at which the force is zero."""
        return slip + self.slip_shift + self.force_shift / self.stiffness

    def within_ellipse(self, slip: Expression, other_slip: Expression, other_peak: Expression) -> Expression:
        own, other = slip**2 + TINY**2, (other_slip * (self.force - self.force_shift) / other_peak) ** 2
        return self.force / ca.sqrt(1 + other / own)


class _Evaluation:
    def __init__(self, file: TyreFile, slip: Slip) -> None:
        self.p, self.slip, self.nominal_load = file, slip, file.FNOMIN * file.LFZO
        self.fz = ca.fmax(slip.load, TINY)
        self.d = self.fz / self.nominal_load - 1
        self.dp = _overpressure(file)

    def carcass_factor(self, by_load: float, by_square: float, by_pressure: float) -> Expression:
        return ca.fmax(1 + by_load * self.d + by_square * self.d**2, LEAST_CARCASS) * (1 + by_pressure * self.dp)

    def camber(self, scale: str) -> Expression:
        """Only version 5.2 scales the camber itself."""
        return self.slip.camber * (getattr(self.p, scale) if self.p.version == 52 else 1)

    def slip_stiffness(self) -> Expression:
        p, d, dp = self.p, self.d, self.dp
        return self.fz * (p.PKX1 + p.PKX2 * d) * ca.exp(p.PKX3 * d) * (1 + p.PPX1 * dp + p.PPX2 * dp**2) * p.LKX

    def cornering_stiffness(self, camber: Expression) -> Expression:
        p, dp = self.p, self.dp
        peak_load = self.nominal_load * (p.PKY2 + p.PKY5 * camber**2) * (1 + p.PPY2 * dp)
        most = p.PKY1 * self.nominal_load * (1 + p.PPY1 * dp) * (1 - p.PKY3 * ca.fabs(camber)) * p.LKY
        return most * ca.sin(p.PKY4 * ca.atan(self.fz / peak_load))

    def pure_longitudinal(self) -> _Pure:
        p, d, dp = self.p, self.d, self.dp
        slip_shift, force_shift = (p.PHX1 + p.PHX2 * d) * p.LHX, self.fz * (p.PVX1 + p.PVX2 * d) * p.LVX * p.LMUX
        ratio, shape, stiffness = self.slip.ratio + slip_shift, p.PCX1 * p.LCX, self.slip_stiffness()
        friction = (p.PDX1 + p.PDX2 * d) * (1 + p.PPX3 * dp + p.PPX4 * dp**2) * (1 - p.PDX3 * self.camber("LGAX") ** 2)
        peak = friction * p.LMUX * self.fz
        curvature = (p.PEX1 + p.PEX2 * d + p.PEX3 * d**2) * (1 - p.PEX4 * ca.sign(ratio)) * p.LEX
        force = peak * ca.sin(_phase(stiffness / (shape * peak), shape, curvature, ratio))
        return _Pure(force + force_shift, peak, stiffness, slip_shift, force_shift)

    def pure_lateral(self, camber: Expression) -> _Pure:
        p, d, dp, fz = self.p, self.d, self.dp, self.fz
        stiffness, shape = self.cornering_stiffness(camber), p.PCY1 * p.LCY
        camber_shift = fz * (p.PVY3 + p.PVY4 * d) * camber * p.LKYC * p.LMUY
        camber_thrust = fz * (p.PKY6 + p.PKY7 * d) * (1 + p.PPY5 * dp) * p.LKYC * camber
        camber_slip = p.PHY3 * camber if p.version == 52 else (camber_thrust - camber_shift) / stiffness
        slip_shift = (p.PHY1 + p.PHY2 * d) * p.LHY + camber_slip
        force_shift = fz * (p.PVY1 + p.PVY2 * d) * p.LVY * p.LMUY + camber_shift
        angle = self.slip.angle + slip_shift
        peak = (p.PDY1 + p.PDY2 * d) * (1 + p.PPY3 * dp + p.PPY4 * dp**2) * (1 - p.PDY3 * camber**2) * p.LMUY * fz
        skew = 1 + p.PEY5 * camber**2 - (p.PEY3 + p.PEY4 * camber) * ca.sign(angle)
        force = peak * ca.sin(_phase(stiffness / (shape * peak), shape, (p.PEY1 + p.PEY2 * d) * skew * p.LEY, angle))
        return _Pure(force + force_shift, peak, stiffness, slip_shift, force_shift)

    def by_weights(self, x: _Pure, y: _Pure) -> tuple[Expression, Expression, Expression]:
        """Fx, Fy and Mz in combined slip, from the file's own coefficients."""
        fx, fy = x.force * self.longitudinal_weight(), self.lateral_force(y)
        return fx, fy, self.aligning(y, fx, fy)

    def by_ellipse(self, x: _Pure, y: _Pure) -> tuple[Expression, Expression, Expression]:
        """The same from the friction ellipse of PAC2002, which turns the force against the sliding."""
        along, across = x.shifted(self.slip.ratio), ca.sin(y.shifted(self.slip.angle))
        fx, fy = x.within_ellipse(along, across, y.peak), y.within_ellipse(across, along, x.peak)
        camber = self.camber("LGAZ")
        moment = self._residual_moment(y, camber) - self._trail(y, camber) * fy
        return fx, fy, moment * ca.cos(self.slip.angle)

    def longitudinal_weight(self) -> Expression:
        p, slip = self.p, self.slip
        stiffness = (p.RBX1 + p.RBX3 * slip.camber**2) * cos_atan(p.RBX2 * slip.ratio) * p.LXAL
        return _weight(stiffness, p.RCX1, p.REX1 + p.REX2 * self.d, slip.angle, p.RHX1)

    def lateral_weight(self, camber: Expression) -> Expression:
        p, slip = self.p, self.slip
        stiffness = (p.RBY1 + p.RBY4 * camber**2) * cos_atan(p.RBY2 * (slip.angle - p.RBY3)) * p.LYKA
        return _weight(stiffness, p.RCY1, p.REY1 + p.REY2 * self.d, slip.ratio, p.RHY1 + p.RHY2 * self.d)

    def lateral_force(self, pure: _Pure) -> Expression:
        p, slip = self.p, self.slip
        induced = pure.peak * (p.RVY1 + p.RVY2 * self.d + p.RVY3 * slip.camber) * cos_atan(p.RVY4 * slip.angle)
        induced *= ca.sin(p.RVY5 * ca.atan(p.RVY6 * slip.ratio)) * p.LVYKA
        return pure.force * self.lateral_weight(slip.camber) + induced

    def aligning(self, pure: _Pure, fx: Expression, fy: Expression) -> Expression:
        p, camber = self.p, self.camber("LGAZ")
        if p.version == 52:
            trailed = pure.force * self.lateral_weight(self.slip.camber)
        else:
            trailed = self.pure_lateral(0.0).force * self.lateral_weight(0.0)
        arm = (p.SSZ1 + p.SSZ2 * fy / self.nominal_load + (p.SSZ3 + p.SSZ4 * self.d) * camber) * p.LS
        moment = self._residual_moment(pure, camber) - self._trail(pure, camber) * trailed
        return moment * ca.cos(self.slip.angle) + p.UNLOADED_RADIUS * arm * fx

    def overturning(self, fy: Expression) -> Expression:
        p, camber = self.p, self.slip.camber
        side, load = fy / p.FNOMIN, self.fz / p.FNOMIN
        arm = p.QSX1 * p.LVMX - p.QSX2 * camber * (1 + p.PPMX1 * self.dp) + p.QSX3 * side
        fading = ca.cos(p.QSX5 * ca.atan((p.QSX6 * load) ** 2))
        arm += p.QSX4 * fading * ca.sin(p.QSX7 * camber + p.QSX8 * ca.atan(p.QSX9 * side))
        arm += p.QSX10 * ca.atan(p.QSX11 * load) * camber - p.QSX12 * camber * ca.fabs(camber)
        return p.UNLOADED_RADIUS * p.LMX * (self.fz * arm + fy * (p.QSX13 + p.QSX14 * ca.fabs(camber)))

    def rolling_resistance(self, fx: Expression) -> Expression:
        p, speed, load = self.p, self.slip.speed / self.p.LONGVL, self.fz / self.p.FNOMIN
        share = p.QSY1 + p.QSY2 * fx / p.FNOMIN + p.QSY3 * ca.fabs(speed) + p.QSY4 * speed**4
        if p.version == 61:
            share += (p.QSY5 + p.QSY6 * load) * self.slip.camber**2
            load = load ** (p.QSY7 or 1) * (1 + self.dp) ** p.QSY8
        return -p.UNLOADED_RADIUS * p.FNOMIN * p.LMY * load * share

    def _trail(self, pure: _Pure, camber: Expression) -> Expression:
        p, d = self.p, self.d
        angle = self.slip.angle + p.QHZ1 + p.QHZ2 * d + (p.QHZ3 + p.QHZ4 * d) * camber
        stiffness = (p.QBZ1 + p.QBZ2 * d + p.QBZ3 * d**2) * (1 + p.QBZ4 * camber + p.QBZ5 * ca.fabs(camber))
        stiffness *= p.LKY / p.LMUY
        peak = (p.QDZ1 + p.QDZ2 * d) * (1 - p.PPZ1 * self.dp) * (1 + p.QDZ3 * camber + p.QDZ4 * camber**2) * p.LTR
        skew = 1 + (p.QEZ4 + p.QEZ5 * camber) * 2 / math.pi * ca.atan(stiffness * p.QCZ1 * angle)
        curvature = (p.QEZ1 + p.QEZ2 * d + p.QEZ3 * d**2) * skew
        fading = ca.cos(_phase(stiffness, p.QCZ1, curvature, self._equivalent(angle, pure)))
        return self.fz / self.nominal_load * p.UNLOADED_RADIUS * peak * fading

    def _residual_moment(self, pure: _Pure, camber: Expression) -> Expression:
        p, d = self.p, self.d
        angle = pure.shifted(self.slip.angle)
        stiffness = p.QBZ9 * p.LKY / p.LMUY + p.QBZ10 * pure.stiffness / pure.peak
        twist = (p.QDZ8 + p.QDZ9 * d) * (1 + p.PPZ2 * self.dp) + (p.QDZ10 + p.QDZ11 * d) * ca.fabs(camber)
        peak = self.fz * p.UNLOADED_RADIUS * ((p.QDZ6 + p.QDZ7 * d) * p.LRES + twist * camber * p.LKZC) * p.LMUY
        return peak * cos_atan(stiffness * self._equivalent(angle, pure))

    def _equivalent(self, angle: Expression, pure: _Pure) -> Expression:
        """The size of the slip angle that acts as this one and the slip ratio do together."""
        ratio = 0.0 if self.p.uses_ellipse else self.slip_stiffness() / pure.stiffness * self.slip.ratio
        return ca.atan(ca.sqrt(ca.tan(angle) ** 2 + ratio**2 + TINY**2))


def _overpressure(file: TyreFile) -> float:
    return file.INFLPRES / file.NOMPRES - 1 if file.version == 61 and file.INFLPRES and file.NOMPRES else 0.0


def _phase(stiffness: Expression, shape: Expression, curvature: Expression, x: Expression) -> Expression:
    return phase(stiffness, shape, ca.fmin(curvature, 1), x)


def _weight(stiffness: Expression, shape: float, curvature: Expression, x: Expression, shift: Expression) -> Expression:
    return ca.cos(_phase(stiffness, shape, curvature, x + shift)) / ca.cos(_phase(stiffness, shape, curvature, shift))
