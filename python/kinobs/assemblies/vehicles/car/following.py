"""How a driver follows a line: where to steer, and how fast to go."""

import math

import numpy as np

from kinobs.assemblies.roads.path import SPACING, Line
from kinobs_codegen.symbolic.vectors import Floats

LOOK_AHEAD = (3.0, 0.45)
"""In metres, and in seconds: where the driver judges the error."""
REACTION, PEDAL_PREVIEW = 0.15, 0.5
"""How many seconds ahead the driver takes the line's curvature, and its speed limit."""
UNDERSTEER = 0.0006
"""In s²/m². The driver expects to need this much more steering, times the square of the speed."""


class Follower:
    """`origin` and `axes` place the model's world in the line's coordinates."""

    def __init__(self, line: Line, limits: Floats, origin: Floats, axes: Floats) -> None:
        self._line, self._limits, self._origin, self._axes = line, limits, origin[:2], axes[:2]
        self._index = 0

    def advise(self, pose: Floats, time: float) -> tuple[float, float]:
        """The curvature to steer for and the speed to aim at, from the car's place, forward axis and speed."""
        line, speed = self._line, pose.item(6)
        place, forward = (self._origin + self._axes.dot(pose[:3])).tolist(), self._axes.dot(pose[3:6]).tolist()
        if time == 0:
            self._index = int(((line.points - place) ** 2).sum(axis=1).argmin())
        self._index, offset, heading = line.locate(place[0], place[1], self._index)
        ahead = LOOK_AHEAD[0] + LOOK_AHEAD[1] * abs(speed)
        error = offset + ahead * math.remainder(math.atan2(forward[1], forward[0]) - heading, math.tau)
        curvature = line.curvatures[line.ahead(self._index, REACTION * speed)] - 2 * error / ahead**2
        limit = min(self._limits[self._index], self._limits[line.ahead(self._index, PEDAL_PREVIEW * speed)])
        return curvature * (1 + UNDERSTEER * speed**2), limit


def lane_change(before: float, length: float, offset: float) -> Line:
    """Straight for `before`, over by `offset` within `length`, half as far straight on, and back."""
    along = np.arange(0, before + 3 * length, 1.0)

    def over(start: float) -> Floats:
        share = np.clip((along - start) / length, 0, 1)
        return share - np.sin(math.tau * share) / math.tau

    return Line(np.column_stack([along, offset * (over(before) - over(before + 1.5 * length))]))


def speed_limits(line: Line, top: float, lateral: float, braking: float) -> Floats:
    """The highest speed at each point from which every bend ahead can still be taken."""
    squares = np.minimum(top**2, lateral / np.maximum(np.abs(line.curvatures), 1e-9))
    squares = np.tile(squares, 1 + line.is_loop)
    gained = 2 * braking * SPACING * np.arange(len(squares))
    return np.sqrt(np.minimum.accumulate((squares + gained)[::-1])[::-1] - gained)[: len(line.points)]
