"""What the front and the rear of a motorcycle are both made of."""

from typing import Any

import casadi as ca

from kinobs.assemblies.base import Parts
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Curve, Part, Value, Vector
from kinobs_codegen.model.forces import Spring, Stop
from kinobs_codegen.model.geometry import Body
from kinobs_codegen.model.joints import Revolute
from kinobs_codegen.model.model import Output
from kinobs_codegen.physics.scope import Scope

MASSLESS = Body(mass=0.0)
BRAKE_GRIP_SPEED = 1.0
"""The wheel's speed, in rad/s, over which a brake's torque builds up."""


def hinge(first: str, second: str, at: Vector, axis: Vector = "y", **keys: Any) -> Revolute:
    return Revolute(bodies=(first, second), at=at, axis=axis, **keys)


class Wheel(Part):
    """`tyre` names the observer's tyre law, and `ridden_tyre` that of a ride, if it is another."""

    axle: Vector
    mass: Value
    inertia: tuple[Value, Value]
    """About the axle, and across it."""
    tyre: str
    ridden_tyre: str = ""

    def parts(self, end: str, carrier: str) -> Parts:
        axle, (along, across) = f"{end}_axle", self.inertia
        spin = hinge(carrier, f"{end}_wheel", axle, friction=f"{end}_brake", friction_speed=BRAKE_GRIP_SPEED)
        return {
            "points": {axle: self.axle},
            "bodies": {f"{end}_wheel": Body(mass=self.mass, centre=axle, inertia=(across, along, across))},
            "joints": {f"{end}_spin": spin},
        }


class Shock(Part):
    """A spring and a damper. The curves give tension against extension and its rate; `lengths` are the end stops.

    Without `free_length` it is preloaded to carry the machine as drawn, where its extension is then zero.
    """

    free_length: Value | None = None
    stiffness: Value = 0.0
    damping: Value = 0.0
    spring_curve: Curve | None = None
    damper_curve: Curve | None = None
    lengths: tuple[Value, Value] | None = None
    stop_stiffness: Value = 1e6

    def forces(self, end: str, **line: Any) -> Parts:
        """`line` says where it acts, in the keys of a spring."""
        keys = ("free_length", "stiffness", "damping", "spring_curve", "damper_curve")
        forces: dict[str, Part] = {f"{end}_shock": Spring(**line, **{key: getattr(self, key) for key in keys})}
        if self.lengths:
            lower, upper = self.lengths
            forces[f"{end}_stops"] = Stop(**line, lower=lower, upper=upper, stiffness=self.stop_stiffness)
        return {"forces": forces}


class Strut(Shock):
    """A shock between a point of the frame and a point of a moving part."""

    on_frame: Vector
    on_link: Vector

    def between(self, end: str, link: str) -> Parts:
        return self.forces(end, bodies=("frame", link), points=(self.on_frame, self.on_link))


class Arm(Part):
    """It swings about `pivot` on the frame, and `tip` is its other end."""

    pivot: Vector
    tip: Vector
    body: Body = MASSLESS
    range: tuple[Value, Value] = (-0.2, 0.25)

    def parts(self, end: str, scope: Scope) -> Parts:
        """Its angle is the suspension's coordinate, which rises in bump. The travel is the arc of its tip."""
        reach = scope.nominal_of(scope.vector(self.tip, "m", place="arm.tip"))
        reach -= scope.nominal_of(scope.vector(self.pivot, "m", place="arm.pivot"))
        if abs(reach[0]) <= abs(reach[2]):
            raise KinobsError("must reach further along x than along z, from 'pivot' to 'tip'", "arm")
        angle = f"{end}_arm_angle"

        def travel(scene: Scope) -> ca.SX:
            return ca.norm_2((scene.vector(self.tip) - scene.vector(self.pivot))[::2]) * scene.lookup(angle)

        return {
            "bodies": {f"{end}_arm": self.body},
            "joints": {
                angle: hinge("frame", f"{end}_arm", self.pivot, "-y" if reach[0] > 0 else "y", range=self.range)
            },
            "outputs": {f"{end}_travel": Output(value=travel, unit="m")},
            "observer": {"coordinates": (angle,)},
        }
