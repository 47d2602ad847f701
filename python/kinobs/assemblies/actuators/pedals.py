"""What stands between a command and a car's engine, brakes or steering. Each gives the state NAME."""

import math
from typing import Literal

from kinobs.assemblies.actuators.base import Device, law
from kinobs.assemblies.base import Parts, Site
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import Value

_UNSURE_SHARE = 0.1


class _Pedal(Device):
    command: Value
    gain: Value = 1.0
    """What a full command gives."""
    free_travel: Value = 0.0
    initial: Value = 0.0
    unit: str = ""

    def _parts(self, site: Site, rate: str, *times: str) -> Parts:
        lag, *_ = (self.positive(site, key, "s") for key in times)
        self.positive(site, "free_travel", or_zero=True)
        if not site.scope.is_below(self.free_travel, 1.0):
            raise KinobsError("is a share of the whole travel, so it must be below 1", "free_travel")
        std = _UNSURE_SHARE * self.positive(site, "gain", self.unit)
        shortfall = f"$gain * clip(($command - $free_travel) / (1 - $free_travel), 0, 1) - {site.name}"
        noise = std / 10 * math.sqrt(2 / lag)  # which keeps its spread at 1 % of the gain
        state = {"rate": law(site, rate), "initial": self.initial, "unit": self.unit, "std": std, "noise": noise}
        variables = self.variables(site, "command", "gain", "free_travel", *times, shortfall=shortfall)
        return {"variables": variables, "states": {site.name: state}}


class ThrottleActuator(_Pedal):
    """A position servo: it lags, and needs at least `stroke_time` for its whole travel."""

    type: Literal["throttle_actuator"] = "throttle_actuator"
    time_constant: Value
    stroke_time: Value

    def parts(self, site: Site) -> Parts:
        rate = "clip($shortfall / $time_constant, -$gain / $stroke_time, $gain / $stroke_time)"
        return self._parts(site, rate, "time_constant", "stroke_time")


class BrakeActuator(_Pedal):
    """A pressure that builds up and falls with a time constant each."""

    type: Literal["brake_actuator"] = "brake_actuator"
    apply_time: Value
    release_time: Value

    def parts(self, site: Site) -> Parts:
        rate = "max($shortfall, 0) / $apply_time + min($shortfall, 0) / $release_time"
        return self._parts(site, rate, "apply_time", "release_time")


class SteeringActuator(Device):
    """A position servo for an angle to either side: it lags, and turns no faster than `top_speed`."""

    type: Literal["steering_actuator"] = "steering_actuator"
    command: Value
    time_constant: Value
    top_speed: Value

    def parts(self, site: Site) -> Parts:
        self.positive(site, "time_constant", "s")
        speed = self.positive(site, "top_speed", "rad/s")
        rate = law(site, f"clip(($command - {site.name}) / $time_constant, -$top_speed, $top_speed)")
        state = {"rate": rate, "unit": "rad", "std": _UNSURE_SHARE, "noise": _UNSURE_SHARE**2 * speed}
        return {
            "variables": self.variables(site, "command", "time_constant", "top_speed"),
            "states": {site.name: state},
        }
