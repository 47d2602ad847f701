"""The parts that guide one upright, and the spring and damper that carry it."""

import math
from dataclasses import dataclass

import numpy as np

from kinobs.assemblies.base import Parts, merged
from kinobs.assemblies.vehicles.car.axle import LINKS, PANHARD, Axle, Element
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.forces import Spring
from kinobs_codegen.model.geometry import Body
from kinobs_codegen.model.joints import Cylindrical, Distance, Fixed, Free, Revolute, Spherical, Universal
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Floats, triad


@dataclass(frozen=True, eq=False)
class Linkage:
    name: str
    axle: Axle
    points: dict[str, Floats]
    """Where they are in the model."""
    spin_axis: Floats
    chassis: str
    rack: str
    """The body that holds the tie rod."""

    @property
    def upright(self) -> str:
        return f"{self.name}_upright"

    @property
    def travel(self) -> str:
        return f"{self.name}_travel"

    def parts(self) -> Parts:
        """The upright floats on six coordinates, of which the links leave only the travel free."""
        name, centre = self.name, self.points["wheel_centre"]
        names = [f"{name}_{end}" for end in ("dx", "dy", "travel", "steer", "lean", "tilt")]
        pair, ranges = (self.chassis, self.upright), {self.travel: self.axle.travel}
        floating = {
            "bodies": {
                self.upright: Body(mass=self.axle.upright_mass, centre=centre, inertia=self.axle.upright_inertia)
            },
            "joints": {self.upright: Free(bodies=pair, at=centre, angles="zxy", names=names, ranges=ranges)},
        }
        further = {"macpherson": self._strut, "single_arm": self._pivot, "twist_beam": self._bush}.get(
            self.axle.type, dict
        )
        return merged(floating, self._rods(), self._arm() if self.axle.has_arm else {}, further())

    def joined_to(self, right: "Linkage") -> Parts:
        """A twist beam is a hinge along its shear centre. It also slides there, for the give of its bushes."""
        pair = self.upright, right.upright
        if self.axle.type == "twist_beam":
            return {"joints": {f"{self.name}_beam": Cylindrical(bodies=pair, at=self.points["beam"], axis="y")}}
        return {"joints": {f"{self.name}_beam": Fixed(bodies=pair)}} if self.axle.type == "live_axle" else {}

    def element(self, key: str, **values: Value | None) -> Spring:
        """Travel is compression, so an element that acts on it sees its curve and preload turned about."""
        element: Element = getattr(self.axle, key)
        rate, curve = ("stiffness", "spring_curve") if key == "spring" else ("damping", "damper_curve")
        if element.points:
            ends = self.points[f"{key}_top"], self.points[f"{key}_bottom"]
            bodies = self.chassis, f"{self.name}_{element.on}"
            return Spring(bodies=bodies, points=ends, **{rate: element.rate, curve: element.curve}, **values)
        rows = element.curve and [(_negated(x), _negated(y)) for x, y in reversed(element.curve)]
        turned = {key: _negated(value) for key, value in values.items() if value is not None}
        return Spring(joint=self.travel, **{rate: element.rate, curve: rows}, **turned)

    def _rods(self) -> Parts:
        rods, links = {}, LINKS[self.axle.type]
        if PANHARD[0] in self.points:  # it takes the place of the upper link on the right
            links = [*links, PANHARD] if self.points["wheel_centre"][1] > 0 else links[:1]
        for inner, outer in links:
            if not (self.axle.has_arm and outer == "lower_ball"):
                bodies = self.rack if inner == "tie_inner" else self.chassis, self.upright
                ends = self.points[inner], self.points[outer]
                rods[f"{self.name}_{inner.removesuffix('_inner')}"] = Distance(bodies=bodies, points=ends)
        return {"joints": rods}

    def _arm(self) -> Parts:
        arm, front, rear = f"{self.name}_lower_arm", self.points["lower_front"], self.points["lower_rear"]
        joints = {
            arm: Revolute(bodies=(self.chassis, arm), at=front, axis=front - rear),
            f"{self.name}_lower_ball": Spherical(bodies=(arm, self.upright), at=self.points["lower_ball"]),
        }
        return {"bodies": {arm: Body(mass=0.0)}, "joints": joints}

    def _strut(self) -> Parts:
        rod, top = f"{self.name}_strut", self.points["strut_top"]
        axis = top - self.points["strut_bottom"]
        first, second, _ = triad(axis / np.linalg.norm(axis)).T
        joints = {
            f"{rod}_mount": Universal(bodies=(self.chassis, rod), at=top, axes=(first, second)),
            rod: Cylindrical(bodies=(rod, self.upright), at=top, axis=axis),
        }
        return {"bodies": {rod: Body(mass=0.0)}, "joints": joints}

    def _bush(self) -> Parts:
        return {"joints": {f"{self.name}_bush": Spherical(bodies=(self.chassis, self.upright), at=self.points["bush"])}}

    def _pivot(self) -> Parts:
        first, second = self.points["pivot_1"], self.points["pivot_2"]
        hinge = Revolute(bodies=(self.chassis, self.upright), at=first, axis=second - first)
        return {"joints": {f"{self.name}_pivot": hinge}}


def placed(
    name: str, axle: Axle, scope: Scope, side: int, at: tuple[float, float], holders: tuple[str, str]
) -> Linkage:
    """With its wheel's centre at this x and z, on the left for a `side` of 1 and on the right for -1."""
    given = axle.hard_points(scope)
    centre = given["wheel_centre"] * [1, 0, 1]
    points = {key: (point - centre) * [1, side, 1] + [at[0], 0, at[1]] for key, point in given.items()}
    toe, camber = (scope.number(getattr(axle, key), "rad", place=key) for key in ("toe", "camber"))
    axis = [side * math.sin(toe) * math.cos(camber), math.cos(toe) * math.cos(camber), -side * math.sin(camber)]
    return Linkage(name, axle, points, np.array(axis), *holders)


def _negated(value: Value) -> Value:
    if callable(value):
        return lambda scene: -value(scene)
    return f"-({value})" if isinstance(value, str) else -value
