"""In a simulation gravity is fixed, and the bank, slope and bumps that an observer seeks come from the road."""

from functools import partial

import casadi as ca

from kinobs.assemblies.base import Parts
from kinobs.assemblies.vehicles.car.body import CHASSIS
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import Floats, unit

STEP = 1e-3


def true_road(up: Floats, centres: dict[str, Floats]) -> Parts:
    """`centres` are the wheels', as drawn."""
    variables = {
        "up": lambda _: up,
        "road_normal": partial(_normal, centres),
        **{f"{name}_bump_rise": partial(_rise, name, centre) for name, centre in centres.items()},
    }
    signals = {name: partial(_tilt, axis) for axis, name in enumerate(("slope", "bank"))}
    return {"simulation": {"step": STEP, "variables": variables, "signals": signals}}


def _normal(centres: dict[str, Floats], scene: Scene) -> ca.SX:
    """Of the plane that fits the four points under the wheels."""
    feet = {}
    for name, drawn in centres.items():
        centre, plane = scene.position(f"{name}_upright", ca.SX(drawn)), scene.lookup(f"{name}_plane")
        feet[name] = centre - (ca.dot(plane[:3], centre) - plane[3]) * plane[:3]
    return unit(ca.cross(feet["fr"] - feet["rl"], feet["fl"] - feet["rr"]))


def _tilt(axis: int, scene: Scene) -> ca.SX:
    normal = scene.road_normal
    left = unit(ca.cross(normal, scene.direction(CHASSIS, ca.SX([1, 0, 0]))))
    return ca.dot(scene.up, (ca.cross(left, normal), left)[axis]) / ca.dot(scene.up, normal)


def _rise(name: str, centre: Floats, scene: Scene) -> ca.SX:
    """How fast the road under one wheel climbs out of that plane."""
    return ca.dot(
        scene.road_normal - scene.lookup(f"{name}_plane")[:3], scene.velocity(f"{name}_upright", ca.SX(centre))
    )
