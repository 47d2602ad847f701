"""Makes of tyre whose forces follow from a slip ratio, a slip angle and camber. Both slips may lag."""

from collections.abc import Sequence
from typing import Literal, Self

import casadi as ca
from pydantic import Field, PrivateAttr

from kinobs.assemblies.base import Site
from kinobs.assemblies.tyres.contact import Contact
from kinobs.assemblies.tyres.ellipse import FrictionEllipse
from kinobs.assemblies.tyres.law import Response, TyreLaw
from kinobs.assemblies.tyres.magic_formula import MagicFormula
from kinobs.assemblies.tyres.motorcycle_formula import PUBLISHED, MotorcycleFormula
from kinobs.assemblies.tyres.slip_law import Slip, SlipLaw
from kinobs.assemblies.tyres.tir import TyreFile, read_tir
from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.model import State
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Expression, stack

LEAST_LENGTH, LEAST_LAG = 0.05, 0.002
"""In metres and seconds. A relaxation length shrinks with the load, which would make a lifting wheel stiff."""
CARCASS_DAMPING = 0.005
"""Over the carcass's stiffness, in seconds. It calms a tyre at rest, and fades once rolling does that."""
WALKING_SPEED = 1.0


class SlipTyre(TyreLaw):
    """A slip without `lag` has no state, and below `low_speed` makes a damper, which creeps under a steady force."""

    radius: Value
    crown: Value = 0.0
    stiffness: Value
    damping: Value = 0.0
    lag: bool | Literal["lateral"] = True
    low_speed: Value = 5.0

    def law(self, scope: Scope) -> SlipLaw:
        raise NotImplementedError

    def check(self, scope: Scope) -> None:
        for key, unit in {"radius": "m", "stiffness": "N/m", "low_speed": "m/s"}.items():
            scope.positive(getattr(self, key), unit, place=key)
        scope.positive(self.damping, "N s/m", place="damping", or_zero=True)
        scope.positive(self.crown, "m", place="crown", or_zero=True)
        if not scope.is_below(self.crown, self.radius, or_equal=True):
            raise KinobsError("is larger than the tyre's radius", "crown")

    def radii(self, scope: Scope) -> tuple[Expression, Expression]:
        return scope.scalar(self.radius), scope.scalar(self.crown)

    def static_deflection(self, scope: Scope, load: float) -> float:
        return load / scope.number(self.stiffness)

    def states(self) -> dict[str, State]:
        lagging = {"ratio_lag": State(std=0.02, noise=0.1), "angle_lag": State(unit="rad", std=0.02, noise=0.05)}
        return dict(list(lagging.items())[self._prompt :])

    @property
    def _prompt(self) -> int:
        """How many slips have no lag, counted from the slip ratio."""
        return {True: 0, "lateral": 1, False: 2}[self.lag]

    def respond(self, scope: Scope, contact: Contact, states: Sequence[ca.SX], friction: Expression) -> Response:
        law, sliding = self.law(scope), self.sliding(scope, contact)
        rolling = Slip(self._load(scope, contact), 0.0, 0.0, ca.asin(contact.sin_camber), contact.vx)
        speed, prompt = ca.fabs(contact.vx), self._prompt
        lengths = law.relaxation_lengths(rolling)[prompt:] if self.lag else ()
        lagged, rates = _lagging(states, sliding[prompt:], lengths, speed)
        slips = [part * (1 / ca.fmax(speed, scope.scalar(self.low_speed))) for part in sliding[:prompt]] + lagged
        # Less friction gives the same curve, shrunk in force and in slip.
        grip = law.grip(rolling._replace(ratio=slips[0] / friction, angle=self._angle(slips[1]) / friction))
        way = ca.fmin(ca.fmax(contact.vx * (1 / WALKING_SPEED), -1), 1)
        force = stack([friction * grip.fx, friction * grip.fy, rolling.load])
        return Response(force, stack([grip.mx, way * grip.my, way * friction * grip.mz]), rates)

    def _angle(self, tangent: Expression) -> Expression:
        return ca.atan(tangent)

    def _load(self, scope: Scope, contact: Contact) -> ca.SX:
        """The damper's force is limited to the spring's, so that a wheel lands and lifts without a jump."""
        elastic = scope.scalar(self.stiffness) * ca.fmax(contact.deflection, 0)
        damper = scope.scalar(self.damping) * contact.deflection_rate
        return elastic if damper.is_zero() else elastic + ca.fmin(ca.fmax(damper, -elastic), elastic)


def _lagging(
    states: Sequence[ca.SX], sliding: Sequence[Expression], lengths: Sequence[Expression], speed: Expression
) -> tuple[list[ca.SX], list[ca.SX]]:
    """The slips that make the force, and the states' rates. At rest each state is the stretch of a spring."""
    least = ca.fmax(LEAST_LAG * speed, LEAST_LENGTH)
    rates = [(v - speed * x) / ca.fmax(length, least) for x, v, length in zip(states, sliding, lengths, strict=True)]
    lead = CARCASS_DAMPING / (1 + (speed / WALKING_SPEED) ** 2)
    return [x + lead * rate for x, rate in zip(states, rates, strict=True)], rates


class EllipseTyre(SlipTyre):
    type: Literal["ellipse_tyre"] = "ellipse_tyre"
    friction: tuple[Value, Value] = (1.2, 1.2)
    slip_stiffness: Value
    cornering_stiffness: Value
    camber_stiffness: Value = 0.0
    trail: Value = 0.0
    twist: Value = 0.0
    rolling_resistance: Value = 0.0
    relaxation: tuple[Value, Value] = (0.1, 0.2)

    def check(self, scope: Scope) -> None:
        super().check(scope)
        for index in range(2):
            scope.positive(self.friction[index], place="friction")
            scope.positive(self.relaxation[index], "m", place="relaxation")
        for key in ("slip_stiffness", "cornering_stiffness"):
            if scope.positive(getattr(self, key), place=key) > 500:
                raise KinobsError("is per newton of load, so it lies near 15", key)
        for key, unit in {"camber_stiffness": "", "trail": "m", "twist": "m", "rolling_resistance": ""}.items():
            scope.positive(getattr(self, key), unit, place=key, or_zero=True)

    def law(self, scope: Scope) -> SlipLaw:
        value = scope.scalar
        return FrictionEllipse(
            (value(self.friction[0]), value(self.friction[1])),
            value(self.slip_stiffness),
            value(self.cornering_stiffness),
            value(self.camber_stiffness),
            value(self.trail),
            value(self.twist),
            value(self.rolling_resistance) * value(self.radius),
            (value(self.relaxation[0]), value(self.relaxation[1])),
        )

    def _angle(self, tangent: Expression) -> Expression:
        """With the tangent, the force of a sliding tyre opposes the sliding."""
        return tangent


class MotorcycleTyre(SlipTyre):
    """One of the published sets of coefficients, with any of them replaced."""

    type: Literal["motorcycle_tyre"] = "motorcycle_tyre"
    size: Literal["120/70", "180/55"]
    coefficients: dict[str, Value] = Field(default_factory=dict)

    def check(self, scope: Scope) -> None:
        super().check(scope)
        for key, value in self.coefficients.items():
            if key not in PUBLISHED[self.size]:
                raise unknown("coefficient", key, PUBLISHED[self.size], "coefficients")
            scope.number(value, place=f"coefficients.{key}")

    def law(self, scope: Scope) -> SlipLaw:
        changed = {key: scope.scalar(value) for key, value in self.coefficients.items()}
        return MotorcycleFormula(PUBLISHED[self.size] | changed)


class TirTyre(SlipTyre):
    """The radius, stiffness and damping are the file's, unless they are given."""

    type: Literal["tir"] = "tir"
    file: str
    radius: Value = 0.0
    stiffness: Value = 0.0

    _coefficients: TyreFile = PrivateAttr()

    def loaded(self, site: Site) -> Self:
        found = read_tir(site.file(self.file, "file"))
        own = {
            "radius": found.UNLOADED_RADIUS,
            "stiffness": found.VERTICAL_STIFFNESS,
            "damping": found.VERTICAL_DAMPING,
        }
        tyre = self.but(**{key: value for key, value in own.items() if key not in self.model_fields_set})
        tyre._coefficients = found
        return tyre

    def check(self, scope: Scope) -> None:
        """A coefficient is checked when it is read, so each formula is evaluated once."""
        super().check(scope)
        law, slip = self.law(scope), Slip(self._coefficients.FNOMIN, 0.0, 0.0, 0.0)
        law.grip(slip)
        law.relaxation_lengths(slip)
        self.rolling_deflection(scope, 0.0, 0.0)

    def law(self, scope: Scope) -> SlipLaw:
        return MagicFormula(self._coefficients)

    def rolling_deflection(self, scope: Scope, deflection: Expression, spin: Expression) -> Expression:
        radius, stiffness = scope.scalar(self.radius), scope.scalar(self.stiffness)
        load = stiffness * ca.fmax(deflection, 0)
        return radius - MagicFormula(self._coefficients).rolling_radius(radius, stiffness, load, spin)
