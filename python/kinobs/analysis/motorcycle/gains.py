"""The rider's gains for one machine, from its linear model in straight running at each speed."""

from typing import NamedTuple

import numpy as np

from kinobs.analysis.motorcycle.feedback import Regulation
from kinobs.analysis.motorcycle.linear import StateSpace, jacobians
from kinobs.assemblies.vehicles.motorcycle.machine import ENDS, GRAVITY
from kinobs.simulation.plant import Plant
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

SPEEDS = (3.0, 4.5, 6.5, 9.0, 13.0, 18.0, 25.0, 34.0, 45.0, 60.0, 80.0, 105.0)
TORSO_GAINS = (600.0, 40.0)
"""Of the muscles that hold the torso at its target, in N m/rad and N m s/rad."""
PACES = np.array([0.1, 1.5])
"""In rad/s: the rider's anticipation is made right for a steady bend, and for a brisk change of direction."""
_LATERAL = (
    "y",
    "yaw",
    "lean",
    "steer",
    "torso_lean",
    "y_speed",
    "yaw_rate",
    "lean_rate",
    "steer_rate",
    "torso_lean_rate",
)
# The errors that the rider minds as much as one of `TORQUE`, and the upsets that they expect.
TORQUE = 12.0
_MINDED = {"y": 0.25, "y_integral": 0.25, "lean_rate": 0.5, "steer_rate": 0.5}
_UPSETS = {"y": 0.2, "y_integral": 0.1, "lean": 0.05, "lean_rate": 0.2, "steer_rate": 1.0, "yaw_rate": 0.1}


class Gains(NamedTuple):
    """The first six give the steering torque, each from the error of its name."""

    roll: float
    roll_rate: float
    offset: float
    offset_integral: float
    offset_rate: float
    steer_rate: float
    roll_scale: float
    """What to ask of the roll loop for each radian of atan(u² κ / g). It covers the tyres' width and the torque."""
    torso_share: float
    """The roll that one radian of the torso's lean saves."""
    preview: float
    """The roll loop's delay, in seconds, by which the rider reads the curvature ahead."""
    spread: float
    """The curvature is a mean over this many seconds to either side, since rolling itself swings the wheels out."""


def find_gains(plant: Plant, top_speed: float) -> dict[float, Gains]:
    """By speed. The plant has the rider's controls as inputs."""
    names = plant.reduced.names
    states = [name for name in names if name in _LATERAL or name.endswith(("_angle_lag", "_deflection_y"))]
    found, guess = {}, np.zeros(6)
    for speed in reversed(SPEEDS[: max(int(np.searchsorted(SPEEDS, top_speed)) + 1, 2)]):
        model = _straight_running(plant, states, speed)
        scaled = StateSpace(model.a, TORQUE * model.b[:, :1], model.c[:-1], model.d)
        weights = np.array([_MINDED.get(name, np.inf) ** -2 for name in (*states, "y_integral")])
        upsets = np.array([_UPSETS.get(name, 0.002) ** 2 for name in (*states, "y_integral")])
        if (best := Regulation(scaled, weights, upsets).optimal_gains(guess)) is None:
            raise KinobsError(f"the rider finds no gains that balance this machine at {speed:g} m/s")
        guess, gains = best, TORQUE * best
        found[speed] = Gains._make([*gains.tolist(), *_anticipation(model, gains)])
    return dict(sorted(found.items()))


def _straight_running(plant: Plant, states: list[str], speed: float) -> StateSpace:
    """Along the x axis, from the steering torque and the torso's target to what `Gains` names, and the offset again."""
    names, x = plant.reduced.names, plant.start.copy()
    x[names.index("x_speed")] = speed
    for end in ENDS:
        height = plant.system.scope.nominal_of(plant.system.scope.lookup_point(f"{end}_axle"))[2]
        x[names.index(f"{end}_spin_rate")] = speed / height
    rows = [names.index(name) for name in states]
    a, b = (part[rows] for part in jacobians(plant, plant.reduced.rate, x, states, ["steer_torque", "lean_torque"]))
    pick = dict(zip([*states, "y_integral"], np.eye(len(states) + 1), strict=True))
    a, b = np.vstack([np.pad(a, [(0, 0), (0, 1)]), pick["y"]]), np.pad(b, [(0, 1), (0, 0)])
    if "torso_lean" in pick:
        a -= np.outer(b[:, 1], TORSO_GAINS[0] * pick["torso_lean"] + TORSO_GAINS[1] * pick["torso_lean_rate"])
    c = [pick["lean"], pick["lean_rate"], pick["y"], pick["y_integral"], pick["y"] @ a, pick["steer_rate"], pick["y"]]
    return StateSpace(a, b * [1, TORSO_GAINS[0]], np.array(c), np.zeros((1, 1)))


def _anticipation(model: StateSpace, gains: Floats) -> tuple[float, float, float, float]:
    """From how the lateral acceleration follows slow changes of the targets, with only the roll loop closed."""
    inner = (gains * [1, 1, 0, 0, 0, 1]) @ model.c[:-1]
    rolling = StateSpace(model.a - np.outer(model.b[:, 0], inner), model.b * [gains[0], 1], model.c[-1:], model.d)
    (steady, brisk), (by_torso, _) = rolling.response(PACES)[:, 0].T * PACES**2 / GRAVITY
    # A mean of three readings, `spread` apart and the middle one counted twice, scales a wave by cos²(pace spread / 2).
    spread = 2 * np.arccos(np.sqrt(min(abs(steady / brisk), 1))) / PACES[1]
    preview = max(-np.angle(brisk) / PACES[1], 0)
    return float(1 / abs(steady)), float((by_torso / steady).real), float(preview), float(spread)
