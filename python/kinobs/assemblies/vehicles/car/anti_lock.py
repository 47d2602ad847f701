"""Anti-lock brakes in a simulation."""

import casadi as ca

from kinobs.assemblies.base import Parts
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.model import Lookup
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import Floats, stack

RELEASING_SLIP, REAPPLYING_SLIP = 0.2, 0.08
RELEASE_TIME = 0.03
"""The time constant, in seconds, with which the pressure falls."""
APPLY_RATE = 400e5
"""In Pa/s, once the valves have acted in this stop."""
LEAST_SPEED = 1.5
"""In m/s. Below it the wheels may lock, so that the car comes to rest."""


class Modulator:
    """One wheel's valves: they release above one slip, hold while the wheel recovers, and apply below another."""

    def __init__(self) -> None:
        self._time, self._withheld, self._pressure = 0.0, 0.0, 0.0

    def withheld(self, sensed: Floats, time: float) -> tuple[float]:
        """The pressure that the wheel does not get, from the pressure asked for, the tread's sliding and the speed."""
        asked, sliding, speed = sensed
        step, self._time = max(time - self._time, 0.0), time
        slip = -sliding / speed if abs(speed) > LEAST_SPEED else 0.0
        if slip > RELEASING_SLIP:
            self._pressure /= 1 + step / RELEASE_TIME
        elif not self._withheld or time == 0:
            self._pressure = asked
        elif slip < REAPPLYING_SLIP:
            self._pressure += APPLY_RATE * step
        self._pressure = min(self._pressure, asked)
        self._withheld = asked - self._pressure
        return (self._withheld,)


def anti_lock(wheel: str, pressure: Value) -> Parts:
    """Replaces the wheel's variable NAME_relief."""

    def sensed(scene: Scene) -> ca.SX:
        return stack([scene.scalar(pressure, "Pa"), scene.lookup(f"{wheel}_slip_speed"), scene.speed])

    valves = Lookup(argument=sensed, read=Modulator().withheld, results={f"{wheel}_withheld": 0.0})
    variables = {f"{wheel}_relief": f"{wheel}_withheld"}
    return {"simulation": {"lookups": {f"{wheel}_valves": valves}, "variables": variables}}
