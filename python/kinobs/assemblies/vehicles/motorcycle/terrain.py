"""The ground under a motorcycle.

The observer's z is the true vertical, so that its gyros see the roll that matters, and the road tilts under the tyres.
That road is carried along at zero height: the machine's climb is added to the tyres' velocity instead, and the
rate of that climb to gravity.
"""

import math
from collections.abc import Sequence
from functools import partial

import casadi as ca
import numpy as np

from kinobs.assemblies.base import Parts, merged
from kinobs.assemblies.roads.road import LaidRoad
from kinobs.assemblies.vehicles.motorcycle.machine import GRAVITY
from kinobs.assemblies.vehicles.motorcycle.unknowns import SLOPE_FADING
from kinobs_codegen.model.base import Value
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import stack, unit

_LOCAL = ("heave", "lean", "pitch", "x_speed", "y_speed", "heave_rate", "yaw_rate", "lean_rate", "pitch_rate")


def carried_road(push: Value) -> Parts:
    """`push` is the acceleration along the road that all but gravity give.

    `place` and `course` are the machine's position and direction in the road's own coordinates.
    """
    variables = {
        "up": lambda _: stack([0, 0, 1]),
        "vertical_lean": "lean",
        "carried_plane": _plane,
        "climb": lambda scene: ca.dot(_rise(scene), scene.velocity("frame", "datum")[:2]),
        "climb_acceleration": partial(_climb_acceleration, push),
        "place": lambda scene: scene.position("frame", "datum"),
        "forward": lambda scene: stack([ca.cos(scene.yaw), ca.sin(scene.yaw), 0]),
        "course": "forward",
    }
    # With less than no weight, a machine that is upside down would explain the sensors too.
    return {"gravity": lambda scene: -ca.fmax(GRAVITY + scene.climb_acceleration, 0) * scene.up, "variables": variables}


def bumpy_plane(end: str, scene: Scene) -> ca.SX:
    return scene.carried_plane + stack([0, 0, 0, scene.lookup(f"{end}_bump")])


def true_road(road: LaidRoad, tilts: Sequence[str], radius: float) -> Parts:
    """A simulation's road is tilted as a whole, and gravity with it. `tilts` are those that the observer estimates.

    `radius` is that of the rear tyre's crown, whose centre is the datum.
    """
    variables = {
        "up": lambda _: road.up,
        "vertical_lean": lambda scene: ca.asin(ca.dot(scene.direction("frame", ca.SX([0, 1, 0])), scene.up)),
        "climb": 0.0,
        "climb_acceleration": 0.0,
        "place": lambda scene: road.origin + road.axes @ scene.position("frame", "datum"),
        "course": lambda scene: road.axes @ scene.forward,
    }
    signals = {name: partial(_true_tilt, name) for name in tilts}
    truths = {f"{name}_local": partial(_local, name) for name in _LOCAL}
    parts = {
        "start": {"lean": math.atan2(-road.up[1], road.up[2])},
        "observer": {"initial": {"lean": 0.0}},
        "simulation": {"variables": variables, "signals": signals, "truths": truths},
    }
    return merged(parts, road.beneath_roughness("terrain", lambda scene: scene.position("frame", "datum"), radius))


def _local(name: str, scene: Scene) -> ca.SX:
    """An observer's angles and speeds are taken from the true vertical, and its heave from the road under it.

    The heave's rate leaves out the climb of the hills alone: the bumps move under the tyres, and do not carry the road.
    """
    up, plane, hills, spin = scene.up, scene.rear_tyre_plane, scene.terrain_plane[:3], scene.angular_velocity("frame")
    ahead, side, top = (scene.direction("frame", ca.SX(axis)) for axis in np.eye(3))
    forward, velocity = unit(ca.cross(side, up)), scene.velocity("frame", "datum")
    left = ca.cross(up, forward)
    height = (ca.dot(plane[:3], scene.position("frame", "datum")) - plane[3]) / ca.dot(plane[:3], up)
    pitch_rate = ca.dot(spin, left) / ca.dot(side, left)
    values = {
        "heave": height - scene.vector("datum")[2],
        "lean": scene.vertical_lean,
        "pitch": ca.atan2(-ca.dot(up, ahead), ca.dot(up, top)),
        "x_speed": ca.dot(velocity, forward),
        "y_speed": ca.dot(velocity, left),
        "heave_rate": ca.dot(velocity, hills) / ca.dot(hills, up),
        "yaw_rate": ca.dot(spin - pitch_rate * side, up),
        "lean_rate": ca.dot(spin, forward),
        "pitch_rate": pitch_rate,
    }
    return values[name]


def _rise(scene: Scene) -> ca.SX:
    """Along the world's x and y."""
    cos, sin = ca.cos(scene.yaw), ca.sin(scene.yaw)
    return stack([cos * scene.slope - sin * scene.bank, sin * scene.slope + cos * scene.bank])


def _climb_acceleration(push: Value, scene: Scene) -> ca.SX:
    """The rate of the speed times the slope. A turn on a bank and a stop on a hill have one, even on a plane."""
    steepening = scene.yaw_rate * scene.bank - SLOPE_FADING * scene.slope
    return scene.lift + scene.ground_speed * steepening + scene.slope * (scene.scalar(push) - GRAVITY * scene.slope)


def _plane(scene: Scene) -> ca.SX:
    normal = stack([-_rise(scene), 1]) * (1 / ca.sqrt(1 + scene.slope**2 + scene.bank**2))
    return stack([normal, ca.dot(normal[:2], scene.position("frame", "datum")[:2])])


def _true_tilt(name: str, scene: Scene) -> ca.SX:
    if name == "lift":  # the true road needs none
        return ca.SX(0)
    normal, left = scene.lookup("rear_tyre_plane")[:3], unit(ca.cross(scene.up, scene.forward))
    return -ca.dot(normal, left if name == "bank" else ca.cross(left, scene.up)) / ca.dot(normal, scene.up)
