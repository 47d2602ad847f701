"""An engine from its torque map, and an automatic gearbox behind a torque converter."""

from itertools import pairwise
from typing import Annotated, Literal

import casadi as ca
from pydantic import Field

from kinobs.assemblies.actuators.base import Device, law
from kinobs.assemblies.base import Parts, Site
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import MAX_ROWS, Curve, Value
from kinobs_codegen.physics.scope import Scope

_UNSURE_SHARE = 0.05
"""Of the map's greatest torque, over a second."""
_CRANKING = 10.0
"""In rad/s. The converter's speed ratio is taken against at least this speed."""


class Engine(Device):
    """Gives the state NAME_speed, and NAME_torque. Each row of `map` has a speed, and a torque for each throttle."""

    type: Literal["engine"] = "engine"
    throttle: Value
    throttles: Annotated[tuple[Value, ...], Field(min_length=2, max_length=MAX_ROWS)]
    map: Annotated[tuple[tuple[Value, ...], ...], Field(min_length=2, max_length=MAX_ROWS)]
    inertia: Value
    load: Value
    idle_speed: Value
    """Where it starts."""

    def parts(self, site: Site) -> Parts:
        openings = [site.scope.fixed(each, place="throttles") for each in self.throttles]
        if any(low >= high for low, high in pairwise(openings)):
            raise KinobsError("must rise", "throttles")
        if any(len(row) != len(openings) + 1 for row in self.map):
            raise KinobsError(f"each row needs a speed and {len(openings)} torques, one for each throttle", "map")
        inertia, idle = self.positive(site, "inertia", "kg m^2"), self.positive(site, "idle_speed", "rad/s")
        self._torque(site.scope, openings, ca.SX(idle), ca.SX(openings[0]))
        most = max(abs(site.scope.number(each)) for row in self.map for each in row[1:])
        state = f"{site.name}_speed"  # a function that held the site could not be sent to another process

        def torque(scene: Scope) -> ca.SX:
            return self._torque(scene, openings, scene.lookup(state), scene.scalar(self.throttle))

        speed = {"rate": law(site, "($torque - $load) / $inertia"), "initial": self.idle_speed, "unit": "rad/s"}
        return {
            "variables": self.variables(site, "throttle", "inertia", "load") | {f"{site.name}_torque": torque},
            "states": {state: speed | {"std": idle, "noise": _UNSURE_SHARE * most / inertia}},
        }

    def _torque(self, scope: Scope, openings: list[float], speed: ca.SX, throttle: ca.SX) -> ca.SX:
        """Bilinear. The throttle is limited to the map's, and the speed is not."""
        curves = [tuple((row[0], row[column]) for row in self.map) for column in range(1, len(openings) + 1)]
        torques = [scope.curve(curve, speed, "rad/s", "N m", place="map") for curve in curves]
        shares = [ca.fmin(ca.fmax((throttle - low) / (high - low), 0), 1) for low, high in pairwise(openings)]
        return torques[0] + sum(share * (b - a) for share, (a, b) in zip(shares, pairwise(torques), strict=True))


class Transmission(Device):
    """Gives NAME_torque at the driven wheels together, and NAME_load on the engine."""

    type: Literal["transmission"] = "transmission"
    engine_speed: Value
    wheel_speed: Value
    gear: Value
    ratios: Curve
    """Rows of a gear's number and its ratio."""
    final_drive: Value = 1.0
    efficiency: Value = 1.0
    pump_torque: Curve
    """Against the speed ratio, with the engine at `reference_speed`."""
    reference_speed: Value = "2000 rpm"
    torque_ratio: Curve

    def parts(self, site: Site) -> Parts:
        self.positive(site, "final_drive")
        self.positive(site, "reference_speed", "rad/s")
        self.positive(site, "efficiency")
        if not site.scope.is_below(self.efficiency, 1.0, or_equal=True):
            raise KinobsError('is at most 1; write 0.92 or "92 %"', "efficiency")
        for key in ("pump_torque", "torque_ratio"):
            site.scope.curve(getattr(self, key), ca.SX(0), "", "N m" * (key == "pump_torque"), place=key)
        gears = [[site.scope.fixed(each, place="ratios") for each in row] for row in self.ratios]
        if not gears or len({round(number) for number, _ in gears} & {number for number, _ in gears}) < len(gears):
            raise KinobsError("needs rows of [gear, ratio], each with a whole number of its own", "ratios")
        (lowest, _), *_, (highest, _) = self.pump_torque
        laws = {
            "selected": "floor($gear + 0.5)",
            "ratio": f"$final_drive * ({' + '.join(f'({ratio!r}) * ($selected == {k!r})' for k, ratio in gears)})",
            "speed_ratio": f"clip($ratio * $wheel_speed / max($engine_speed, {_CRANKING}), {lowest}, {highest})",
            "load": "($ratio != 0) * $pump_torque($speed_ratio) * (max($engine_speed, 0) / $reference_speed)^2",
            "torque": "$efficiency * $ratio * $torque_ratio($speed_ratio) * $load",
        }
        keys = "engine_speed", "wheel_speed", "gear", "final_drive", "efficiency", "reference_speed"
        tables = {f"{site.name}_{key}": getattr(self, key) for key in ("pump_torque", "torque_ratio")}
        return {"variables": self.variables(site, *keys, **laws), "tables": tables}
