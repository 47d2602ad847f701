"""A motorcycle's bodies, joints and suspension, before it is put on a road or a rig."""

from collections.abc import Container
from typing import Literal, get_args

from kinobs.assemblies.base import Assembly, Parts, merged
from kinobs.assemblies.vehicles.motorcycle.components import hinge
from kinobs.assemblies.vehicles.motorcycle.front_ends import AnyFrontEnd
from kinobs.assemblies.vehicles.motorcycle.rear_ends import AnyRearEnd
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Part, Value, Vector
from kinobs_codegen.model.geometry import Body
from kinobs_codegen.model.joints import Fixed
from kinobs_codegen.model.model import Output
from kinobs_codegen.physics.scope import Scope

Control = Literal["steer_torque", "drive_torque", "front_brake", "rear_brake", "lean_torque", "support_torque"]
CONTROLS: tuple[Control, ...] = get_args(Control)
"""The torques that a rider applies. The last is that of the feet on the ground."""
ENDS = ("front", "rear")
GRAVITY = 9.81


def suspension_coordinate(end: str, names: Container[str]) -> str:
    return f"{end}_arm_angle" if f"{end}_arm_angle" in names else "fork_length"


class Torso(Part):
    """The rider's upper body. Its coordinate `torso_lean` is positive to the right."""

    body: Body
    hip: Vector
    stiffness: Value
    damping: Value
    locked: bool = False

    def parts(self) -> Parts:
        keys = {"stiffness": self.stiffness, "damping": self.damping, "drive": "lean_torque"}
        joint = Fixed(bodies=("frame", "torso")) if self.locked else hinge("frame", "torso", self.hip, "x", **keys)
        freedoms = {"coordinates": () if self.locked else ("torso_lean",)}
        return {"bodies": {"torso": self.body}, "joints": {"torso_lean": joint}, "observer": freedoms}


class Machine(Assembly):
    """Drawn upright on the plane z = 0, with x forward and y to the left."""

    frame: Body
    torso: Torso | None = None
    front: AnyFrontEnd
    rear: AnyRearEnd

    @property
    def carriers(self) -> dict[str, str]:
        """The body that holds each axle."""
        return {"front": "front_carrier", "rear": self.rear.carrier}

    def structure(self, scope: Scope) -> Parts:
        """All but what holds the frame. It needs a value for each of `CONTROLS`."""
        self._check_axles(scope)
        ends = []
        for end, suspension in zip(ENDS, (self.front, self.rear), strict=True):
            try:
                ends.append(suspension.parts(scope))
            except KinobsError as error:
                raise KinobsError(error.cause, f"{end}.{error.place}".rstrip(".")) from None
        return merged({"bodies": {"frame": self.frame}}, *ends, self.torso.parts() if self.torso else {})

    def axle_outputs(self) -> dict[str, Output]:
        """The axles' accelerations along the frame's axes, without gravity: what a rig is asked to reproduce."""
        return {
            f"{end}_axle_a{axis}": Output(value=f"local(frame, acceleration({body}, {end}_axle)).{axis}", unit="m/s^2")
            for end, body in self.carriers.items()
            for axis in "zx"
        }

    def _check_axles(self, scope: Scope) -> None:
        wheels = dict(zip(ENDS, (self.front.wheel, self.rear.wheel), strict=True))
        axles = {
            end: scope.nominal_of(scope.vector(w.axle, "m", place=f"{end}.wheel.axle")) for end, w in wheels.items()
        }
        for end, axle in axles.items():
            if axle[2] <= 0 or axle[1] != 0:
                raise KinobsError("must be [x, 0, z], with z the height above the road", f"{end}.wheel.axle")
        if axles["front"][0] <= axles["rear"][0]:
            raise KinobsError("must lie ahead of the rear axle; x points forward", "front.wheel.axle")
