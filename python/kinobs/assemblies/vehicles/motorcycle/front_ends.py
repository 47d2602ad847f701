"""Front suspensions. In each the wheel sits on `front_carrier`, and the rider turns `handlebar`.

The coordinate `steer` is the carrier's angle about the steering axis, positive to the left. Two ball joints on that
axis are modelled as a plane linkage with a kingpin on it: the motion is the same, and the loop has one degree
of freedom.
"""

from typing import Annotated, Literal

import casadi as ca
from pydantic import Field

from kinobs.assemblies.base import Parts, merged
from kinobs.assemblies.vehicles.motorcycle.components import MASSLESS, Arm, Shock, Strut, Wheel, hinge
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import FOLD_CASE, Part, Value, Vector
from kinobs_codegen.model.forces import Actuator, Spring
from kinobs_codegen.model.geometry import Body
from kinobs_codegen.model.joints import Distance, Gear, Prismatic
from kinobs_codegen.model.model import Output
from kinobs_codegen.physics.scope import Scope

DOWN_THE_AXIS = "-steering_axis"
LOCK_STIFFNESS = 2000.0
"""In N m/rad: soft enough for an explicit step."""


class FrontEnd(Part):
    wheel: Wheel
    carrier: Body
    handlebar: Body
    """All that steers but does not follow the wheel's travel."""
    steering_damping: Value = 0.0
    steering_lock: Value = 0.6

    def parts(self, scope: Scope) -> Parts:
        scope.positive(self.steering_lock, "rad", place="steering_lock")
        common = {
            "bodies": {"handlebar": self.handlebar, "front_carrier": self.carrier},
            "forces": {
                "steering_stops": Actuator(joint="steer", value=self._at_lock),
                "steering": Actuator(joint=self.handlebar_joint, value="steer_torque"),
                "steering_damper": Spring(joint=self.handlebar_joint, damping=self.steering_damping),
            },
            "observer": {"coordinates": ("steer",)},
        }
        return merged(common, self._linkage(scope), self.wheel.parts("front", "front_carrier"))

    @property
    def handlebar_joint(self) -> str:
        return "handlebar_angle"

    def _at_lock(self, scene: Scope) -> ca.SX:
        lock = scene.scalar(self.steering_lock)
        return LOCK_STIFFNESS * (ca.fmin(ca.fmax(scene.steer, -lock), lock) - scene.steer)

    def _linkage(self, scope: Scope) -> Parts:
        """With the points `steering_point` and `steering_axis`: a point of the axis, and its upward direction."""
        raise NotImplementedError


class Fork(FrontEnd):
    """A telescopic fork. `length` is that of its spring as drawn."""

    type: Literal["fork"] = "fork"
    head: Vector
    rake: Value
    length: Value
    range: tuple[Value, Value]
    shock: Shock

    @property
    def handlebar_joint(self) -> str:
        return "steer"

    def _linkage(self, scope: Scope) -> Parts:
        if not abs(scope.number(self.rake, "rad", place="rake")) < 1.2:
            raise KinobsError('is the angle from the vertical, such as "24 deg"', "rake")

        def axis(scene: Scope) -> ca.SX:
            return ca.vertcat(-ca.sin(scene.scalar(self.rake)), 0, ca.cos(scene.scalar(self.rake)))

        ends = ("handlebar", "front_carrier")
        slide = Prismatic(bodies=ends, at="front_axle", axis=DOWN_THE_AXIS, drawn=self.length, range=self.range)
        parts = {
            "points": {"steering_point": self.head, "steering_axis": axis},
            "joints": {"steer": hinge("frame", "handlebar", self.head, "steering_axis"), "fork_length": slide},
            "outputs": {"front_travel": Output(value=lambda s: s.scalar(self.length) - s.fork_length, unit="m")},
            "observer": {"coordinates": ("fork_length",)},
        }
        return merged(parts, self.shock.forces("front", joint="fork_length"))


class _Linked(FrontEnd):
    """An arm carries the kingpin and works the shock."""

    arm: Arm
    shock: Strut

    def _kingpin(self, scope: Scope, lower: Vector, upper: Vector, body: Body = MASSLESS) -> Parts:
        rise = scope.nominal_of(scope.vector(upper, "m") - scope.vector(lower, "m"))
        if rise[2] <= 0 or abs(rise[1]) > 1e-9:
            raise KinobsError("the steering axis must rise from its lower point to its upper one, in the plane y = 0")
        parts = {
            "points": {"steering_point": lower, "steering_axis": lambda s: s.vector(upper) - s.vector(lower)},
            "bodies": {"kingpin": body},
            "joints": {
                "kingpin_tilt": hinge("front_arm", "kingpin", self.arm.tip),
                "steer": hinge("kingpin", "front_carrier", lower, "steering_axis"),
            },
        }
        return merged(self.arm.parts("front", scope), parts, self.shock.between("front", "front_arm"))

    def _handlebar(self, holder: str, at: Vector) -> Parts:
        """It turns as the carrier does."""
        turning = hinge(holder, "handlebar", at, "steering_axis")
        return {
            "joints": {"handlebar_angle": turning, "steering_link": Gear(joints=("steer", "handlebar_angle"), ratio=1)}
        }


class Hossack(_Linked):
    """Also sold as Duolever. Two arms hold the carrier by balls, and a scissor link steers it."""

    type: Literal["hossack", "duolever"] = "hossack"
    upper_pivot: Vector
    upper_ball: Vector
    upper_arm: Body = MASSLESS
    handlebar_pivot: Vector

    def _linkage(self, scope: Scope) -> Parts:
        upper = {
            "bodies": {"upper_arm": self.upper_arm},
            "joints": {
                "upper_arm_angle": hinge("frame", "upper_arm", self.upper_pivot),
                "upper_ball": hinge("upper_arm", "kingpin", self.upper_ball),
            },
        }
        kingpin = self._kingpin(scope, self.arm.tip, self.upper_ball)
        return merged(kingpin, upper, self._handlebar("frame", self.handlebar_pivot))


class Telelever(_Linked):
    """One arm holds the sliders by a ball. The tubes, which only guide, hang from a ball on the frame."""

    type: Literal["telelever"] = "telelever"
    upper_ball: Vector

    def _linkage(self, scope: Scope) -> Parts:
        tubes = {
            "bodies": {"tubes": MASSLESS},
            "joints": {
                "tube_tilt": hinge("frame", "tubes", self.upper_ball),
                "tube_slide": Prismatic(bodies=("tubes", "kingpin"), at=self.arm.tip, axis=DOWN_THE_AXIS),
            },
        }
        kingpin = self._kingpin(scope, self.arm.tip, self.upper_ball)
        return merged(kingpin, tubes, self._handlebar("tubes", self.upper_ball))


class Tesi(_Linked):
    """Hub-centre steering: an arm and a torque rod hold the hub, and a drag link steers the wheel on its kingpin.

    Each rod is given from the frame's end to the wheel's. The link starts on a lever that turns with the handlebar.
    """

    type: Literal["tesi"] = "tesi"
    hub: Body = MASSLESS
    kingpin: tuple[Vector, Vector]
    torque_rod: tuple[Vector, Vector]
    drag_link: tuple[Vector, Vector]
    handlebar_pivot: Vector

    def _linkage(self, scope: Scope) -> Parts:
        rods = {
            "torque_rod": Distance(bodies=("frame", "kingpin"), points=self.torque_rod),
            "handlebar_angle": hinge("frame", "handlebar", self.handlebar_pivot, "steering_axis"),
            "drag_link": Distance(bodies=("handlebar", "front_carrier"), points=self.drag_link),
        }
        return merged(self._kingpin(scope, *self.kingpin, self.hub), {"joints": rods})


AnyFrontEnd = Annotated[Fork | Hossack | Telelever | Tesi, Field(discriminator="type"), FOLD_CASE]
