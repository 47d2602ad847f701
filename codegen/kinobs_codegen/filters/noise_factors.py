"""State-dependent noise: `observer.noise_factors`, which multiply a state's process noise or a sensor's model noise."""

from typing import NamedTuple

import casadi as ca

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.filters.prior import Prior
from kinobs_codegen.symbolic.vectors import stack


class NoiseFactors(NamedTuple):
    squares: ca.SX
    """For each state, the factor on the variance of its process noise."""
    of_sensors: ca.SX
    """For each sensor, the factor on its model noise."""


def noise_factors(prior: Prior) -> NoiseFactors:
    names, system = prior.transition.reduced.names, prior.transition.reduced.system
    noisy, states = names[prior.transition.positions :], dict.fromkeys(names, ca.SX(1))
    sensors = {channel.name: ca.SX(1) for channel in (*system.channels, *system.unused_channels)}
    for name, factor in system.model.observer.noise_factors.items():
        place = f"observer.noise_factors.{name}"
        state = next((each for each in noisy if each in (name, f"{name}_rate", f"{name}_speed")), None)
        if state is None and name not in sensors:
            raise unknown("coordinate, speed, state or sensor", name, [*noisy, *sensors], "observer.noise_factors")
        if state is None and name not in system.model.observer.model_noise:
            raise KinobsError("a sensor's factor multiplies its entry in observer.model_noise, so give that", place)
        (states if state else sensors)[state or name] = prior.scope.scalar(factor, place=place)
    return NoiseFactors(stack(states.values()) ** 2, stack(sensors[channel.name] for channel in system.channels))
