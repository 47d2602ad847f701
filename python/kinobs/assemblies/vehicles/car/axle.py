"""The keys of an axle, and the checks of its hard points."""

from typing import Annotated, Literal

import numpy as np

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model.base import LOWER, Curve, Part, Value, Vector
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Floats

Suspension = Literal["double_wishbone", "macpherson", "five_link", "single_arm", "twist_beam", "live_axle"]
_LOWER_ARM = [("lower_front", "lower_ball"), ("lower_rear", "lower_ball")]
_TIE_ROD = [("tie_inner", "tie_outer")]
LINKS = {
    "double_wishbone": [*_LOWER_ARM, ("upper_front", "upper_ball"), ("upper_rear", "upper_ball"), *_TIE_ROD],
    "macpherson": [*_LOWER_ARM, *_TIE_ROD],
    "five_link": [*((f"link{number}_inner", f"link{number}_outer") for number in range(1, 5)), *_TIE_ROD],
    "single_arm": [],
    "twist_beam": [],
    "live_axle": [("lower_inner", "lower_outer"), ("upper_inner", "upper_outer")],
}
"""The rods of each type of corner, each from its point on the chassis to that on the upright."""
PANHARD = ("panhard_inner", "panhard_outer")
_AXES = {
    "macpherson": ("strut_bottom", "strut_top"),
    "single_arm": ("pivot_1", "pivot_2"),
    "twist_beam": ("bush", "beam"),
}
_OUTBOARD = [*_LOWER_ARM, ("upper_front", "upper_ball"), ("upper_rear", "upper_ball"), *_TIE_ROD]
_ABOVE = [("lower_ball", "upper_ball"), ("strut_bottom", "strut_top")]


class Element(Part):
    """It acts between `points`, on the chassis and on the part `on`; without them, on the wheel's travel."""

    rate: Value = 0.0
    curve: Curve | None = None
    points: tuple[Vector, Vector] | None = None
    on: Annotated[Literal["upright", "lower_arm"], LOWER] = "upright"


class Coil(Element):
    """Without `free_length` and `preload`, it is preloaded to carry the car as drawn."""

    free_length: Value | None = None
    preload: Value | None = None


class Axle(Part):
    """Its points are those of the left side, with y from the car's middle, and x and z from anywhere."""

    type: Annotated[Suspension, LOWER]
    points: dict[str, Vector]
    tyre: str
    rolling_factor: Value = 1.0
    toe: Value = 0.0
    camber: Value = 0.0
    upright_mass: Value
    upright_inertia: Value = 0.0
    wheel_mass: Value
    wheel_inertia: tuple[Value, Value]
    """About the axle, and across it."""
    spring: Coil
    damper: Element
    anti_roll: Value = 0.0
    travel: tuple[Value, Value] = (-0.1, 0.1)
    stops: tuple[Value, Value] | None = None
    stop_stiffness: Value = 2e5
    rack_travel: Value | None = None
    """To each side. An axle without it is not steered."""
    drive_share: Value = 0.0
    brake: Value = 0.0

    @property
    def has_arm(self) -> bool:
        """Whether the lower arm must be a body, to carry an element. Two rods do for it otherwise."""
        return any(element.points and element.on == "lower_arm" for element in (self.spring, self.damper))

    @property
    def is_dependent(self) -> bool:
        """Whether one wheel's travel moves the other wheel."""
        return self.type in ("twist_beam", "live_axle")

    def check(self, scope: Scope) -> None:
        units = {"upright_mass": "kg", "upright_inertia": "kg m^2", "wheel_mass": "kg", "anti_roll": "N/m"}
        for key, unit in (units | {"stop_stiffness": "N/m", "drive_share": "", "brake": "N m/Pa"}).items():
            scope.positive(getattr(self, key), unit, place=key, or_zero=key != "wheel_mass")
        scope.positive(self.rolling_factor, place="rolling_factor")
        for value in self.wheel_inertia:
            scope.positive(value, "kg m^2", place="wheel_inertia")
        scope.positive(self.spring.rate, "N/m", place="spring.rate", or_zero=self.spring.curve is not None)
        scope.positive(self.damper.rate, "N s/m", place="damper.rate", or_zero=True)
        for key in ("travel", "stops"):
            ends = [scope.number(end, "m", place=key) for end in getattr(self, key) or (-1.0, 1.0)]
            if not ends[0] < 0 < ends[1]:
                raise KinobsError("must be [rebound, bump], the first below zero and the second above", key)
        if self.has_arm and _LOWER_ARM[0] not in LINKS[self.type]:
            raise KinobsError(f"a {self.type} corner has no lower arm; let its spring and damper act on the upright")
        if self.rack_travel is not None and _TIE_ROD[0] not in LINKS[self.type]:
            raise KinobsError(f"a {self.type.replace('_', ' ')} cannot steer", "rack_travel")

    def hard_points(self, scope: Scope) -> dict[str, Floats]:
        """With those of the spring and the damper."""
        needed = ["wheel_centre", *(name for link in LINKS[self.type] for name in link), *_AXES.get(self.type, ())]
        if self.type == "live_axle" and self.points.keys() & PANHARD:
            needed += PANHARD
        for name in sorted(self.points.keys() - needed):
            raise unknown(f"point of a {self.type} corner", name, needed, "points")
        for name in (name for name in needed if name not in self.points):
            raise KinobsError("this is needed, but missing", f"points.{name}")
        central = ("beam", *PANHARD, *(("upper_inner", "upper_outer") if PANHARD[0] in needed else ()))
        found = {
            name: (_point if name in central else _left_point)(scope, point, f"points.{name}")
            for name, point in self.points.items()
        }
        for key in ("spring", "damper"):
            for end, point in zip(("top", "bottom"), getattr(self, key).points or (), strict=False):
                found[f"{key}_{end}"] = _left_point(scope, point, f"{key}.points")
        _require_order(found, _OUTBOARD, 1, "outboard of")
        _require_order(found, _ABOVE, 2, "above")
        return found


def _point(scope: Scope, point: Vector, place: str) -> Floats:
    return scope.nominal_of(scope.vector(point, "m", place=place))


def _left_point(scope: Scope, point: Vector, place: str) -> Floats:
    found = _point(scope, point, place)
    if found[1] <= 0:
        raise KinobsError(f"has y = {found[1]:g} m, so it is mirrored: give the left side's, with y above zero", place)
    return np.array(found)


def _require_order(points: dict[str, Floats], pairs: list[tuple[str, str]], axis: int, relation: str) -> None:
    for first, second in pairs:
        if first in points and second in points and points[second][axis] <= points[first][axis]:
            cause = f"must be {relation} {first}, with y to the left and z up; is one of them mirrored?"
            raise KinobsError(cause, f"points.{second}")
