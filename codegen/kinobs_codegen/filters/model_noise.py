"""The noise that a model adds to its sensors' own, for the part of a reading that it cannot predict."""

import math
from dataclasses import replace

from kinobs_codegen.errors import located, unknown
from kinobs_codegen.physics.system import System
from kinobs_codegen.tolerances.budget import Budget


def with_given_noise(budget: Budget, system: System) -> Budget:
    """`observer.model_noise` replaces what the tolerances give."""
    return replace(budget, model_noise=budget.model_noise | given_noise(system))


def given_noise(system: System) -> dict[str, float]:
    """For one sample. The model gives a density, so a slow sensor gets less."""
    channels = {channel.name: channel for channel in (*system.channels, *system.unused_channels)}
    found = {}
    for name, given in system.model.observer.model_noise.items():
        with located(f"observer.model_noise.{name}"):
            if name not in channels:
                raise unknown("sensor", name, channels)
            density = system.scope.positive(given, or_zero=True)
        if any(channel.name == name for channel in system.channels):
            found[name] = density / math.sqrt(2 * max(channels[name].interval, 1) * system.step)
    return found
