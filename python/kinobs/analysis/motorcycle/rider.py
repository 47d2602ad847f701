"""A virtual rider, who looks at the path and sets the controls once in each step."""

import math
from dataclasses import dataclass, fields

import numpy as np

from kinobs.analysis.motorcycle.gains import TORSO_GAINS, Gains
from kinobs.analysis.motorcycle.senses import Felt, require_upright
from kinobs.assemblies.roads.path import SPACING, Line
from kinobs.assemblies.vehicles.car.following import speed_limits
from kinobs.assemblies.vehicles.motorcycle.machine import CONTROLS, GRAVITY
from kinobs.reference.lookups import Halt
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

TRACKED = {"distance": "m", "offset": "m", "relative_heading": "rad", "curvature": "1/m", "target_speed": "m/s"}
RESULTS = (*CONTROLS, *TRACKED)
SPEED_GAINS = (1.5, 0.3, 0.02)
"""Acceleration for the speed's error, its integral and its rate. The machine's mass and wheels make that a torque."""
WRIST_LAG = 0.25
"""In seconds. A hand does not answer every bump."""
FEET_SPEEDS = (2.5, 4.0)
"""Between these, in m/s, the rider goes over from standing to steering."""
FEET_ARM, FEET_DAMPING, CENTRING = 2.0, 0.15, 100.0
"""The legs' stiffness over the weight, in m/rad; their damping over that, in s; and the arms' stiffness, in N m/rad."""
LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class Style:
    """How to ride, in SI units."""

    speed: float = 12.0
    """The most; bends may allow less."""
    lateral: float = 6.0
    acceleration: float = 2.5
    braking: float = 3.5
    front_share: float = 0.75
    """Of the braking torque."""
    standing: float = 0.0
    """Seconds at rest before setting off. With none, the ride starts at speed."""
    look_ahead: tuple[float, float, float, float, float] = (0.5, 0.7, 0.002, 5.0, 20.0)
    """a0, a1, a2, b1 and b2 of the distance (a0 + a1 u + a2 u²)/(1 + b1 |κ| + b2 κ²) at which the speed is chosen."""
    torso: tuple[float, float] | None = (0.25, 0.1)
    """The torso's lean for the roll that a bend needs, and for that roll's rate. None locks it."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None and not np.isfinite(value).all():
                raise KinobsError("must be finite", field.name)
            if field.name in ("speed", "lateral", "acceleration", "braking") and value <= 0:
                raise KinobsError(f"must be above zero, but is {value:g}", field.name)
        if self.speed < FEET_SPEEDS[1]:
            raise KinobsError(f"the rider needs {FEET_SPEEDS[1]:g} m/s or more to steer", "speed")
        if not 0 <= self.front_share <= 1 or self.standing < 0 or min(self.look_ahead) < 0:
            raise KinobsError("'front_share' lies between 0 and 1, and 'standing' and 'look_ahead' are not negative")

    def speeds(self, line: Line) -> Floats:
        """At each point of the line. The rider plans to use only part of the brakes."""
        return speed_limits(line, self.speed, self.lateral, 0.8 * self.braking)


class Rider:
    def __init__(self, line: Line, style: Style, gains: dict[float, Gains], mass: float, radius: float) -> None:
        self._line, self._style, self._speeds, self._mass, self._radius = line, style, style.speeds(line), mass, radius
        self._gain_speeds, self._gains = np.array(list(gains)), np.array(list(gains.values()))
        self._index = self._passed = 0
        self.time = self._offset_integral = self._speed_integral = self._last_speed = self._beyond = self._demand = 0.0
        self.has_finished = False

    def act(self, sensed: Floats, time: float) -> list[float]:
        """The values of `RESULTS`."""
        felt, step, self.time = Felt(*sensed.tolist()), time - self.time, time
        offset, heading = self._track(felt)
        require_upright(felt, offset)
        curvature = float(self._line.curvatures[self._index])
        target = self._target_speed(felt.speed, curvature) if time >= self._style.standing else 0.0
        steering, leaning, support = self._balance(felt, offset, heading, step)
        controls = [steering, *self._pedals(felt.speed, target, step), leaning, support]
        return [*controls, self._passed * SPACING + self._beyond, offset, heading, curvature, target]

    def _track(self, felt: Felt) -> tuple[float, float]:
        count = len(self._line.points)
        index, offset, heading = self._line.locate(felt.x, felt.y, self._index)
        self._passed += round(math.remainder(index - self._index, count))
        self._index, self.has_finished = index, self._passed >= count - 1
        if self.has_finished:
            raise Halt
        self._beyond = float(([felt.x, felt.y] - self._line.points[index]) @ [math.cos(heading), math.sin(heading)])
        return offset, math.remainder(felt.heading - heading, math.tau)

    def _target_speed(self, speed: float, curvature: float) -> float:
        a0, a1, a2, b1, b2 = self._style.look_ahead
        distance = (a0 + a1 * speed + a2 * speed**2) / (1 + b1 * abs(curvature) + b2 * curvature**2)
        return float(min(self._speeds[self._index], self._speeds[self._line.ahead(self._index, distance)]))

    def _pedals(self, speed: float, target: float, step: float) -> tuple[float, float, float]:
        """The drive torque and the two brakes'."""
        style, error, rate = self._style, target - speed, (speed - self._last_speed) / step if step else 0.0
        wanted = SPEED_GAINS[0] * error + SPEED_GAINS[1] * self._speed_integral - SPEED_GAINS[2] * rate
        limited = min(max(wanted, -style.braking), style.acceleration) if target else -style.braking / 2
        self._last_speed, self._speed_integral = speed, self._speed_integral + step * error * (limited == wanted)
        self._demand += (limited - self._demand) * min(step / WRIST_LAG, 1)
        torque = self._mass * self._radius * self._demand
        return max(torque, 0), style.front_share * max(-torque, 0), (1 - style.front_share) * max(-torque, 0)

    def _balance(self, felt: Felt, offset: float, heading: float, step: float) -> tuple[float, float, float]:
        """The torques on the handlebar, on the torso and from the feet."""
        gains = self._gains_at(felt.speed)
        riding = min(max((felt.speed - FEET_SPEEDS[0]) / (FEET_SPEEDS[1] - FEET_SPEEDS[0]), 0), 1)
        roll, rate = self._planned_roll(felt.speed, gains)
        torso = self._style.torso[0] * roll + self._style.torso[1] * rate if self._style.torso else 0.0
        self._offset_integral += step * offset * riding
        drift = felt.speed * math.sin(heading) + felt.side_speed * math.cos(heading)
        # Leant over, the same roll buys more lateral acceleration.
        path = gains.offset * offset + gains.offset_integral * self._offset_integral + gains.offset_rate * drift
        # What the tyres' width and the steering torque add in a gentle bend levels off in a hard one.
        steering = gains.roll * (
            roll + (gains.roll_scale - 1) * math.sin(2 * roll) / 2 - gains.torso_share * torso - felt.roll
        )
        steering -= gains.roll_rate * felt.roll_rate + path * math.cos(roll) ** 2
        steering = riding * steering - (1 - riding) * CENTRING * felt.steer - gains.steer_rate * felt.steer_rate
        support = -(1 - riding) * self._mass * GRAVITY * FEET_ARM * (felt.roll + FEET_DAMPING * felt.roll_rate)
        return steering, TORSO_GAINS[0] * (torso - felt.torso) - TORSO_GAINS[1] * felt.torso_rate, support

    def _planned_roll(self, speed: float, gains: Gains) -> tuple[float, float]:
        """And its rate."""
        spread = max(gains.spread, LEAST_SPREAD)
        early, middle, late = (self._needed_roll(speed, gains.preview + side * spread) for side in (-1, 0, 1))
        return (early + 2 * middle + late) / 4, (late - early) / (2 * spread)

    def _needed_roll(self, speed: float, ahead: float) -> float:
        """So many seconds from now. A bend to the left needs a roll below zero."""
        points, share = divmod((self._beyond + speed * ahead) / SPACING, 1)
        before, after = (self._line.ahead(self._index, SPACING * (points + more)) for more in (0, 1))
        curvature = (1 - share) * self._line.curvatures[before] + share * self._line.curvatures[after]
        return -math.atan(speed**2 * curvature / GRAVITY)

    def _gains_at(self, speed: float) -> Gains:
        place = float(np.interp(speed, self._gain_speeds, range(len(self._gains))))
        below = min(int(place), len(self._gains) - 2)
        return Gains(*(self._gains[below] + (place - below) * (self._gains[below + 1] - self._gains[below])).tolist())
