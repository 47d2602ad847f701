"""Rill's TMeasy tyre, with combined slip and a carcass that deflects along and across."""

from collections.abc import Sequence
from typing import Literal

import casadi as ca

from kinobs.assemblies.tyres.characteristic import Characteristic, Combined, combine
from kinobs.assemblies.tyres.contact import Contact
from kinobs.assemblies.tyres.law import Response, TyreLaw
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.model.base import Part, Value
from kinobs_codegen.model.model import State
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Expression, stack

Pair = tuple[Value, Value]
"""At the nominal load, and at twice that."""
LEAST_FACTOR = 0.05
"""An estimated friction or stiffness may stray below zero; the law does not follow it there."""
ROLLING_SPEED = 1.0
"""In m/s. Rolling resistance fades in over it."""


def _linear(scope: Scope, pair: Pair, load: Expression) -> ca.SX:
    first, second = map(scope.scalar, pair)
    return (2 * first - second) + (second - first) * load


def _per_load(scope: Scope, pair: Pair, load: Expression) -> ca.SX:
    """A parabola through zero, divided by the load, so that the curve keeps its shape when the wheel lifts."""
    first, second = map(scope.scalar, pair)
    return (2 * first - second / 2) - (first - second / 2) * load


class ForceCurve(Part):
    slope: Pair
    peak_slip: Pair
    peak_force: Pair
    sliding_slip: Pair
    sliding_force: Pair

    def per_load(self, scope: Scope, load: Expression) -> Characteristic:
        """`load` is a multiple of the nominal one, and forces are per that multiple."""
        return Characteristic(
            *((_linear if key.endswith("slip") else _per_load)(scope, pair, load) for key, pair in self)
        )

    def check(self, scope: Scope, place: str, most_load: float) -> None:
        for index in range(2):
            at = {
                key: scope.positive(pair[index], "" if key.endswith("slip") else "N", place=f"{place}.{key}")
                for key, pair in self
            }
            if not scope.is_below(self.sliding_force[index], self.peak_force[index], or_equal=True):
                raise KinobsError(f"is above the peak force, {at['peak_force']:g} N", f"{place}.sliding_force")
            if not scope.is_below(self.peak_slip[index], self.sliding_slip[index]):
                raise KinobsError(f"must be above the peak slip, {at['peak_slip']:g}", f"{place}.sliding_slip")
        for load in (0.0, most_load):
            for key, value in self.per_load(scope, load)._asdict().items():
                if float(value) <= 0:
                    cause = "its two values are too far apart: it would pass through zero at a load below 'max_load'"
                    raise KinobsError(cause, f"{place}.{key}")


class Trail(Part):
    """The pneumatic trail over the patch's length at small slip, and the slips at which it changes sign and ends."""

    initial: Pair
    zero_slip: Pair
    end_slip: Pair

    def share(self, scope: Scope, load: Expression, slip: Expression) -> ca.SX:
        initial, zero, end = (_linear(scope, pair, load) for _, pair in self)
        along, ratio = ca.fmin(ca.fabs(slip) / end, 1), end / zero
        return initial * (1 - along) ** 2 * (1 - along * ratio) * (1 + along * (2 + ratio))


class TMeasy(TyreLaw):
    type: Literal["tmeasy"] = "tmeasy"
    radius: Value
    nominal_load: Value
    max_load: Value | None = None
    stiffness: tuple[Value, Value, Value]
    damping: tuple[Value, Value, Value]
    """Like `stiffness`, of the carcass along x, y and z."""
    driving: ForceCurve
    braking: ForceCurve | None = None
    lateral: ForceCurve
    slope_factor: Value = 1.0
    """It multiplies the slips, so that the curves rise faster or slower to the same peaks."""
    radius_sensitivity: Value = 1 / 3
    """How much of a change in deflection, from that at the nominal load, the rolling radius follows."""
    trail: Trail | None = None
    rolling_resistance: Value = 0.0
    creep_speed: Value = 0.01

    def check(self, scope: Scope) -> None:
        for key, unit in {"radius": "m", "nominal_load": "N", "creep_speed": "m/s"}.items():
            scope.positive(getattr(self, key), unit, place=key)
        for axis in range(3):
            scope.positive(self.stiffness[axis], "N/m", place="stiffness")
            scope.positive(self.damping[axis], "N s/m", place="damping", or_zero=axis == 2)
        scope.positive(self.rolling_resistance, place="rolling_resistance", or_zero=True)
        scope.positive(self.slope_factor, place="slope_factor")
        with located("max_load"):
            most = float(self._most_load(scope))
            if most < 1:
                raise KinobsError("is below the nominal load")
        if self.static_deflection(scope, scope.number(self.nominal_load)) > scope.number(self.radius) / 2:
            raise KinobsError("the nominal load would press the tyre flat; is it in N/m?", "stiffness")
        for key in ("driving", "braking", "lateral"):
            if curve := getattr(self, key):
                curve.check(scope, key, most)
        for key, pair in self.trail or ():
            scope.positive(pair[0], place=f"trail.{key}")
            scope.positive(pair[1], place=f"trail.{key}")

    def radii(self, scope: Scope) -> tuple[Expression, Expression]:
        return scope.scalar(self.radius), 0.0

    def static_deflection(self, scope: Scope, load: float) -> float:
        return load / scope.number(self.stiffness[2])

    def rolling_deflection(self, scope: Scope, deflection: Expression, spin: Expression) -> Expression:
        nominal = scope.scalar(self.nominal_load) / scope.scalar(self.stiffness[2])
        return nominal / 3 + scope.scalar(self.radius_sensitivity) * (ca.fmax(deflection, 0) - nominal)

    def states(self) -> dict[str, State]:
        return {f"deflection_{axis}": State(unit="m", std=0.005, noise=0.002) for axis in "xy"}

    def grip(self, scope: Scope, load: Expression, sx: Expression, sy: Expression, friction: Expression) -> Combined:
        """The steady state at a load in newtons."""
        ratio = self._load_ratio(scope, load)
        x, y = self.driving.per_load(scope, ratio), self.lateral.per_load(scope, ratio)
        if self.braking:
            braking = self.braking.per_load(scope, ratio)
            x = Characteristic(*(_either(sx < 0, *pair) for pair in zip(braking, x, strict=True)))
        factor = ca.fmax(scope.scalar(self.slope_factor), LEAST_FACTOR)
        found = combine(x, y, factor * sx, factor * sy, ca.fmax(friction, LEAST_FACTOR))
        return found._replace(per_slip=found.per_slip * factor * ratio)

    def respond(self, scope: Scope, contact: Contact, states: Sequence[ca.SX], friction: Expression) -> Response:
        radius, deflection = scope.scalar(self.radius), ca.fmax(contact.deflection, 0)
        springs, dampers = ([*map(scope.scalar, values)] for values in (self.stiffness, self.damping))
        # The damper's force is limited to the spring's, so that a wheel lands and lifts without a jump.
        elastic = springs[2] * deflection
        load = elastic + ca.fmin(ca.fmax(dampers[2] * contact.deflection_rate, -elastic), elastic)
        tread = (radius - self.rolling_deflection(scope, contact.deflection, contact.spin)) * contact.spin
        transport = ca.fabs(tread) + scope.scalar(self.creep_speed)
        length = 2 * ca.sqrt(radius * (deflection + 1e-5))
        sx, sy = (tread - contact.vx) * (1 / transport), -contact.vy * (1 / transport)
        grip = self.grip(scope, load, sx, sy, friction)
        sliding = tread - contact.vx, -contact.vy - length * contact.spin * contact.sin_camber * (1 / 6)
        rates, forces = [], []
        for axis, scale in enumerate((grip.scale_x, grip.scale_y)):
            held, flow = springs[axis] * states[axis], transport * scale
            in_series = 1 / (flow * dampers[axis] + grip.per_slip)
            rates.append((grip.per_slip * sliding[axis] - flow * held) * in_series)
            forces.append((held + dampers[axis] * sliding[axis]) * grip.per_slip * in_series)
        resistance = load * scope.scalar(self.rolling_resistance) * radius
        way = tread / (ca.fabs(tread) + ROLLING_SPEED)
        aligning = 0.0
        if self.trail:
            trail = length * self.trail.share(scope, self._load_ratio(scope, load), sy) * ca.sqrt(grip.lateral_share)
            aligning = -trail * forces[1] * way
        return Response(stack([*forces, load]), stack([0, -resistance * way, aligning]), rates)

    def _load_ratio(self, scope: Scope, load: Expression) -> ca.SX:
        return ca.fmin(load * (1 / scope.scalar(self.nominal_load)), self._most_load(scope))

    def _most_load(self, scope: Scope) -> Expression:
        return 3.5 if self.max_load is None else scope.scalar(self.max_load, "N") / scope.scalar(self.nominal_load)


def _either(condition: Expression, yes: ca.SX, no: ca.SX) -> ca.SX:
    return yes if ca.is_equal(yes, no, 4) else ca.if_else(condition, yes, no)
