"""How a car's observer allows for a wrong law of its tyres, and for a change of friction.

The IMU carries the sideslip through a few seconds, and the tyres' law keeps it from drifting. That law is trusted
less as the tyres use more of their grip, and less again once it has proved wrong.
"""

from dataclasses import dataclass

import casadi as ca

from kinobs.assemblies.base import Parts, merged
from kinobs.assemblies.vehicles.car.unknowns import CORNERING, process_noise
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.model import State
from kinobs_codegen.physics.scope import Scope

SLIP_ERROR = 0.0014
"""In radians: the first deviation of the error in an axle's slip angle."""
ICE_MEMORY = 4.0
"""In seconds: how long a fall of friction is remembered while nothing confirms it."""
FRICTION_RANGE, RETURN_TIME = (-2.3, 0.7), 0.05
"""Of `friction_error`: from a tenth of `friction` to twice as much. It returns from below within these seconds."""
_SLIP_ERRORS = "min(hypot(front_slip_error, rear_slip_error), 0.02)"
"""Limited, since an error that nothing observes would otherwise feed its own noise without end."""


@dataclass(frozen=True)
class SlipNoise:
    """Toe, compliance, wear and the shape of the law all show as a wrong slip angle."""

    noise: float
    """In rad/√s, on a straight."""
    time: float
    """The seconds for which such an error lasts."""
    at_limit: float
    """The share of that noise that it gains when all the grip is used."""
    growth: float
    """The share that it gains for each milliradian by which the slip angles have proved wrong."""

    def parts(self) -> Parts:
        usage = f"min({CORNERING} / max(car_friction, 0.1), 1)"
        factor = f"1 + {self.at_limit} * {usage}^2 + 1000 * {self.growth} * {_SLIP_ERRORS}"
        states = {
            name: State(rate=f"-{name} / {self.time}", std=SLIP_ERROR, noise=self.noise, unit="rad")
            for name in ("front_slip_error", "rear_slip_error")
        }
        return {"states": states, **process_noise({}, dict.fromkeys(states, factor))}


@dataclass(frozen=True)
class FrictionNoise:
    """The friction's logarithm is bistable: a small error fades at once, and a fall beyond `fall` stays.

    A filter that pulled a true fall back would make up for that with a drift of the sideslip.
    """

    noise: float
    """Per √s, in a bend. The others are shares of it."""
    idle: float
    """On a straight."""
    growth: float
    """What it gains once the friction has fallen by a factor of e."""
    time: float
    """The seconds in which a small error fades."""
    fall: float
    in_a_skid: float
    """What it gains while the car slides sideways."""

    def parts(self, sliding: str, pull: Value, *, has_slip_errors: bool) -> Parts:
        """`sliding` is above zero while wheels lock or spin, and `pull` is what they add to the error's rate."""

        def rate(scope: Scope) -> ca.SX:
            error, time, fall = scope.friction_error, scope.scalar(self.time), scope.scalar(self.fall)
            fading = error / time / (1 + (ca.fmin(error, 0) / fall) ** 4) + error / ICE_MEMORY
            beyond = ca.fmin(error - FRICTION_RANGE[0], 0)  # where no sensor would bring it back
            return scope.scalar(pull) - fading - beyond / RETURN_TIME

        # Near the limit, a small error of friction is a large one of force, so less noise is enough there.
        usage = f"({CORNERING} / max(car_lasting_friction, 0.1))"
        doubt = f"0.35 * abs(friction_error) + min(friction_error, 0)^2 + {sliding}"
        doubt += f" + {_SLIP_ERRORS} / 0.03" * has_slip_errors
        factor = f"{self.idle} + min({usage} / 0.25, 1) / (1 + 3 * {usage}^2) + {self.growth} * min({doubt}, 4)"
        # At rest nothing tells the friction, and a filter that let it fall would seem to slide on.
        factor = f"({factor}) * (clip(abs(chassis_x_speed) / 2 + {sliding}, 0.05, 1) + {self.in_a_skid} * car_skids)"
        state = State(rate=rate, std=0.1, noise=self.noise)
        return merged({"states": {"friction_error": state}}, process_noise({}, {"friction_error": factor}))
