"""What a rider feels of the machine, and when that amounts to a fall."""

import math
from typing import NamedTuple

import casadi as ca

from kinobs.assemblies.vehicles.motorcycle.machine import ENDS, suspension_coordinate
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import stack

MOST_PITCH, MOST_OVERTRAVEL = math.radians(45), 0.25
MOST_ROLL, MOST_STEER, MOST_OFFSET = math.radians(65), math.radians(33), 10.0


class Felt(NamedTuple):
    x: float
    y: float
    heading: float
    speed: float
    side_speed: float
    roll: float
    roll_rate: float
    steer: float
    steer_rate: float
    torso: float
    torso_rate: float
    pitch: float
    front_overtravel: float
    rear_overtravel: float
    """How far each suspension is beyond its range, as a share of that."""


def senses(scene: Scene) -> ca.SX:
    """What is `Felt`."""
    is_free = "torso_lean" in scene.system.mechanism.coordinates
    torso = (scene.torso_lean, scene.torso_lean_rate) if is_free else (0, 0)
    side_speed = ca.cos(scene.yaw) * scene.y_rate - ca.sin(scene.yaw) * scene.x_rate
    limits = [scene.pitch, *(_overtravel(scene, end) for end in ENDS)]
    pose = [scene.place[:2], ca.atan2(scene.course[1], scene.course[0]), scene.ground_speed, side_speed]
    return stack([*pose, scene.vertical_lean, scene.lean_rate, scene.steer, scene.steer_rate, *torso, *limits])


def _overtravel(scene: Scene, end: str) -> ca.SX:
    name = suspension_coordinate(end, scene.system.mechanism.coordinates)
    low, high = scene.system.mechanism.coordinates[name].range or (-math.inf, math.inf)
    return ca.fmax(low - scene.lookup(name), scene.lookup(name) - high) / (high - low)


class Fall(KinobsError):
    """The machine is down, or lost to its rider."""


def require_upright(felt: Felt, offset: float) -> None:
    side = "right" if felt.roll > 0 else "left"
    if abs(felt.pitch) > MOST_PITCH:
        raise Fall(f"the machine flipped over its {'front' if felt.pitch > 0 else 'rear'} wheel")
    for end, overtravel in zip(ENDS, (felt.front_overtravel, felt.rear_overtravel), strict=True):
        if overtravel > MOST_OVERTRAVEL:
            raise Fall(f"the {end} suspension went far beyond its range; its shock's 'lengths' would stop it")
    if abs(felt.side_speed) > max(0.6 * felt.speed, 2.0):
        raise Fall(f"the rear tyre slid away, at {abs(math.degrees(felt.roll)):.0f}° of roll to the {side}")
    if abs(felt.roll) > MOST_ROLL:
        raise Fall(f"the machine fell to the {side}: its roll passed {math.degrees(MOST_ROLL):.0f}°")
    if abs(felt.steer) > MOST_STEER:
        raise Fall(f"the front wheel tucked under: the steer angle passed {math.degrees(MOST_STEER):.0f}°")
    if abs(offset) > MOST_OFFSET:
        raise Fall(f"the machine ran {MOST_OFFSET:g} m off the path")
