"""In a simulation gravity is fixed, and the bank, slope and bumps that an observer seeks come from the road."""

from functools import partial

import casadi as ca
import numpy as np

from kinobs.assemblies.base import Parts
from kinobs.assemblies.roads.road import LaidRoad
from kinobs.assemblies.vehicles.car.body import CHASSIS
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import Floats, stack, unit

STEP = 1e-3
_LOCAL = ("chassis_z", "chassis_pitch", "chassis_roll", "chassis_x_speed", "chassis_y_speed", "chassis_z_rate")


def true_road(road: LaidRoad | None, centres: dict[str, Floats], *, has_bumps: bool) -> Parts:
    """`centres` are the wheels', as drawn."""
    up = road.up if road else np.array([0.0, 0.0, 1.0])
    variables = {
        "up": lambda _: up,
        "road_plane": partial(_plane, centres, has_bumps),
        "road_normal": lambda scene: scene.road_plane[:3],
        **{f"{name}_bump_rise": partial(_rise, name, centre) for name, centre in centres.items()},
    }
    signals = {name: partial(_tilt, axis) for axis, name in enumerate(("slope", "bank"))}
    is_uneven = road is not None and not road.is_plane
    truths = {f"{name}_local": partial(_local, name) for name in _LOCAL if is_uneven}
    return {"simulation": {"step": STEP, "variables": variables, "signals": signals, "truths": truths}}


def _plane(centres: dict[str, Floats], has_bumps: bool, scene: Scene) -> ca.SX:
    """The unit normal and the offset of the plane that fits the points under the wheels, less their bumps."""
    feet = {}
    for name, drawn in centres.items():
        centre, plane = scene.position(f"{name}_upright", ca.SX(drawn)), scene.lookup(f"{name}_plane")
        bump = scene.lookup(f"{name}_bump") if has_bumps else 0
        feet[name] = centre - (ca.dot(plane[:3], centre) - plane[3] + bump) * plane[:3]
    normal = unit(ca.cross(feet["fr"] - feet["rl"], feet["fl"] - feet["rr"]))
    return stack([normal, ca.dot(normal, sum(feet.values())) / len(feet)])


def _local(name: str, scene: Scene) -> ca.SX:
    """An observer's coordinates are taken from the road's plane under the car, and not from the world's origin."""
    normal, at = scene.road_normal, ca.SX(scene.system.mechanism.joints[CHASSIS].at)
    ahead, side, top = (scene.direction(CHASSIS, ca.SX(axis)) for axis in np.eye(3))
    left, velocity = unit(ca.cross(normal, ahead)), scene.velocity(CHASSIS, at)
    values = (
        ca.dot(normal, scene.position(CHASSIS, at)) - scene.road_plane[3] - at[2],
        -ca.asin(ca.dot(normal, ahead)),
        ca.atan2(ca.dot(normal, side), ca.dot(normal, top)),
        *(ca.dot(axis, velocity) for axis in (ca.cross(left, normal), left, normal)),
    )
    return values[_LOCAL.index(name)]


def _tilt(axis: int, scene: Scene) -> ca.SX:
    normal = scene.road_normal
    left = unit(ca.cross(normal, scene.direction(CHASSIS, ca.SX([1, 0, 0]))))
    return ca.dot(scene.up, (ca.cross(left, normal), left)[axis]) / ca.dot(scene.up, normal)


def _rise(name: str, centre: Floats, scene: Scene) -> ca.SX:
    """How fast the road under one wheel climbs out of that plane."""
    return ca.dot(
        scene.road_normal - scene.lookup(f"{name}_plane")[:3], scene.velocity(f"{name}_upright", ca.SX(centre))
    )
