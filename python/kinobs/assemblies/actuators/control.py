"""Proportional-integral control that does not wind up."""

from typing import Literal

from kinobs.assemblies.actuators.base import Device, law
from kinobs.assemblies.base import Parts, Site, merged
from kinobs_codegen.model.base import Value


class PiLoop(Device):
    """Gives NAME_output, which drives `feedback` to `command`."""

    type: Literal["pi_loop"] = "pi_loop"
    command: Value
    feedback: Value
    gain: Value
    reset_time: Value
    limit: Value
    unit: str = ""
    """Of the output."""

    def parts(self, site: Site) -> Parts:
        self.positive(site, "reset_time", "s")
        keys = "command", "feedback", "gain", "reset_time", "limit"
        own = {"variables": self.variables(site, *keys, error="$command - $feedback")}
        return merged(own, pi_parts(site, "output", "$limit", self.unit, self.positive(site, "limit", self.unit) / 10))


def pi_parts(site: Site, output: str, limit: str, unit: str, std: float) -> Parts:
    """From NAME_error, NAME_gain and NAME_reset_time. The integral follows the limited output, so it stays in range."""
    integral = {
        "rate": law(site, f"(${output} - $integral) / $reset_time"),
        "unit": unit,
        "std": std,
        "noise": std / 10,
    }
    return {
        "variables": {f"{site.name}_{output}": law(site, f"clip($gain * $error + $integral, -{limit}, {limit})")},
        "states": {f"{site.name}_integral": integral},
    }
