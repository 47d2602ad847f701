"""One corner on a test stand: its kinematics, and the check that it moves freely."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from kinobs.assemblies.base import Parts, merged
from kinobs.assemblies.vehicles.car.axle import Axle
from kinobs.assemblies.vehicles.car.linkage import Linkage, placed
from kinobs.reference.reduced import Reduced
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mechanics.choice import choose_freedoms
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.model.geometry import Body
from kinobs_codegen.model.joints import Prismatic
from kinobs_codegen.model.model import Model, Output
from kinobs_codegen.model.sensors import Encoder
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.scope import Scope

STATIONS = 6
"""Of the check, from the middle to each end of the travel and of the rack."""


class Ratios(NamedTuple):
    """As drawn."""

    compression: float
    """Of the spring, for each metre of travel."""
    steer: float
    """For each metre of the rack's move to the left."""


def corner_rig(axle: Axle, scope: Scope) -> Model:
    """The left corner with the chassis held. Its degrees of freedom are `corner_travel`, and `rack` if it is steered.

    A dependent axle has its right corner too, with `opposite_travel`.

    Its outputs are corner_NAME: the wheel's `heading`, `camber`, `dx` and `dy`, and the `spring` and `damper` lengths.
    """
    is_steered = axle.rack_travel is not None
    linkage = placed("corner", axle, scope, 1, (0.0, 0.0), (GROUND, "rack" if is_steered else GROUND))
    stand = {
        "name": "corner",
        "gravity": (0.0, 0.0, 0.0),
        **{key: getattr(scope.model, key) for key in ("parameters", "points", "tables")},
        "bodies": {linkage.upright: Body(mass=1.0, centre=linkage.points["wheel_centre"], inertia=1.0)},
        "sensors": {"travel": Encoder(joint=linkage.travel, noise=1e-3)},
        "outputs": _outputs(linkage),
        "observer": {"step": 1e-3, "coordinates": (linkage.travel,)},
    }
    stand["parameters"] = {
        name: each.but(tunable=False, estimate=False) for name, each in scope.model.parameters.items()
    }
    second: Parts = {}
    if axle.is_dependent:
        right = placed("opposite", axle, scope, -1, (0.0, 0.0), (GROUND, GROUND))
        second = merged(right.parts(), linkage.joined_to(right), {"observer": {"coordinates": (right.travel,)}})
    if axle.rack_travel is not None:
        reach = scope.positive(axle.rack_travel, "m", place="rack_travel")
        joint = Prismatic(bodies=(GROUND, "rack"), at=(0, 0, 0), axis="y", range=(-reach, reach))
        second = {"bodies": {"rack": Body(mass=0.0)}, "joints": {"rack": joint}, "observer": {"coordinates": ("rack",)}}
    return Model.from_table(merged(linkage.parts(), stand, second))


def examine(axle: Axle, scope: Scope) -> Ratios:
    """Refuses a corner that locks anywhere in its travel and steering."""
    rig = corner_rig(axle, scope)
    try:
        system = resolve(rig.but(outputs={name: rig.outputs[f"corner_{name}"] for name in ("spring", "heading")}))
        reduced = Reduced(system, choose_freedoms(system))
    except KinobsError as error:
        if error.place.startswith(("joints", "observer")):
            raise KinobsError(f"the wheel cannot travel as drawn: {error.cause}", "points") from None
        raise
    ranges = [system.mechanism.coordinates[name].range or (0.0, 0.0) for name in reduced.freedoms.positions]

    def outputs(*pose: float) -> np.ndarray:
        x = np.zeros(len(reduced.names))
        x[: len(ranges)] = pose[: len(ranges)]
        try:
            return reduced.outputs(x, [], [], 0.0)
        except KinobsError:
            rack = f" with the {'other wheel' if axle.is_dependent else 'rack'} at {pose[1] * 1e3:.0f} mm" * bool(
                pose[1]
            )
            cause = (
                f"the corner locks before a travel of {pose[0] * 1e3:.0f} mm{rack}; check its points, or ask for less"
            )
            raise KinobsError(cause, "rack_travel" if pose[1] and not axle.is_dependent else "travel") from None

    for rack in (0.0, *(ranges[1] if len(ranges) > 1 else ())):
        for share in np.linspace(0, 1, STATIONS) if rack else [0.0]:
            outputs(0.0, rack * share)
        for travel in np.outer(ranges[0], np.linspace(0, 1, STATIONS)).ravel():
            outputs(travel, rack)
    nudge = 1e-5
    other = nudge * axle.is_dependent  # both wheels rise together
    shortening, steering = outputs(-nudge, -other) - outputs(nudge, other), outputs(0, nudge) - outputs(0, -nudge)
    return Ratios(shortening[0] / (2 * nudge), steering[1] / (2 * nudge))


def _outputs(linkage: Linkage) -> dict[str, Output]:
    def axle(scene: Scene) -> ca.SX:
        return scene.direction(linkage.upright, ca.SX(linkage.spin_axis))

    def length(key: str) -> Output:
        element = linkage.element(key)
        if not element.bodies or not element.points:
            return Output(value=f"-{linkage.travel}", unit="m")
        ends = list(zip(element.bodies, element.points, strict=True))
        return Output(value=lambda scene: ca.norm_2(scene.position(*ends[0]) - scene.position(*ends[1])), unit="m")

    return {
        "corner_heading": Output(value=lambda scene: ca.atan2(-axle(scene)[0], axle(scene)[1]), unit="rad"),
        "corner_camber": Output(value=lambda scene: -ca.asin(axle(scene)[2]), unit="rad"),
        **{f"corner_{key}": length(key) for key in ("spring", "damper")},
        **{f"corner_{key}": Output(value=f"corner_{key}", unit="m") for key in ("dx", "dy")},
    }
