"""Rear suspensions, and the drive that acts through them."""

from functools import partial
from typing import Annotated, Literal

import casadi as ca
from pydantic import Field

from kinobs.assemblies.base import Parts, merged
from kinobs.assemblies.vehicles.motorcycle.components import MASSLESS, Arm, Strut, Wheel, hinge
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import FOLD_CASE, Part, Value, Vector
from kinobs_codegen.model.forces import Actuator, Load
from kinobs_codegen.model.geometry import Body
from kinobs_codegen.model.joints import Distance
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import stack


class Rocker(Part):
    """It pivots on the frame and works the shock. `rod` runs from the arm to the rocker."""

    pivot: Vector
    rod: tuple[Vector, Vector]
    body: Body = MASSLESS

    def parts(self) -> Parts:
        joints = {
            "rocker_angle": hinge("frame", "rocker", self.pivot),
            "pull_rod": Distance(bodies=("rear_arm", "rocker"), points=self.rod),
        }
        return {"bodies": {"rocker": self.body}, "joints": joints}


class Chain(Part):
    """`radii` are those of the gearbox's sprocket and the wheel's."""

    sprocket: Vector
    radii: tuple[Value, Value]

    def parts(self, scope: Scope, carrier: str) -> Parts:
        for radius in self.radii:
            scope.positive(radius, "m", place="chain.radii")
        pull = partial(self.pull, carrier)
        torque = (0.0, "drive_torque", 0.0)
        load = Load(body="rear_wheel", at="rear_axle", force=pull, torque=torque, axes="frame", against="frame")
        return {"forces": {"chain": load}}

    def pull(self, carrier: str, scene: Scene) -> ca.SX:
        """Along the taut run, which is the upper one when driving, in the frame's axes."""
        small, large = map(scene.scalar, self.radii)
        sprocket, axle = scene.point("frame", self.sprocket), scene.point(carrier, "rear_axle")
        span = scene.frame("frame").local(sprocket.value - axle.value)
        x, z, step = span[0], span[2], small - large
        square = x**2 + z**2
        tension = scene.drive_torque / large * (1 / square)
        along, across = ca.fabs(tension) * ca.sqrt(square - step**2), tension * step
        return stack([along * x - across * z, 0, along * z + across * x])


class RearEnd(Part):
    """Without a `chain` a shaft drives the wheel, and the body that holds the axle takes the reaction."""

    wheel: Wheel
    arm: Arm
    shock: Strut
    rocker: Rocker | None = None
    chain: Chain | None = None

    @property
    def carrier(self) -> str:
        return "rear_arm"

    def parts(self, scope: Scope) -> Parts:
        if scope.nominal_of(scope.vector(self.arm.tip) - scope.vector(self.arm.pivot))[0] >= 0:
            raise KinobsError("its 'tip' must lie behind its 'pivot'; x points forward", "arm")
        shaft = {"forces": {"shaft": Actuator(joint="rear_spin", value="drive_torque")}}
        return merged(
            self.arm.parts("rear", scope),
            self.rocker.parts() if self.rocker else {},
            self.shock.between("rear", "rocker" if self.rocker else "rear_arm"),
            self.wheel.parts("rear", self.carrier),
            self.chain.parts(scope, self.carrier) if self.chain else shaft,
        )


class SwingingArm(RearEnd):
    type: Literal["swinging_arm"] = "swinging_arm"


class Paralever(RearEnd):
    """The drive's housing pivots at the arm's tip. `torque_link` runs from the frame to the housing."""

    type: Literal["paralever"] = "paralever"
    housing: Body
    torque_link: tuple[Vector, Vector]

    @property
    def carrier(self) -> str:
        return "housing"

    def parts(self, scope: Scope) -> Parts:
        joints = {
            "housing_angle": hinge("rear_arm", "housing", self.arm.tip),
            "torque_link": Distance(bodies=("frame", "housing"), points=self.torque_link),
        }
        return merged(super().parts(scope), {"bodies": {"housing": self.housing}, "joints": joints})


AnyRearEnd = Annotated[SwingingArm | Paralever, Field(discriminator="type"), FOLD_CASE]
