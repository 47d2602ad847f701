"""What a model's sensors would read if it were driven by given inputs."""

from collections.abc import Sequence

import numpy as np

from kinobs.reference.playback import play
from kinobs.simulation.plant import Plant, plant_of
from kinobs.support.progress import Progress
from kinobs.support.samples import Floats
from kinobs_codegen.model.model import Model
from kinobs_codegen.symbolic.vectors import entries, stack


def nominal_plant(model: Model) -> Plant:
    """With the observer's parameters, which are what is on trial, and not those that a simulation takes as true."""
    return plant_of(model.but(simulation=model.simulation.but(parameters={})))


def response(plant: Plant, inputs: dict[str, Floats], sensors: Sequence[str], steps: int, progress: Progress) -> Floats:
    """A line for each sensor: without noise, but with its delay."""
    system = plant.system
    channels = dict(zip(system.channels, entries(plant.reduced.equations.measurements), strict=True))
    chosen = [next(channel for channel in channels if channel.name == name) for name in sensors]
    imposed = np.full((steps, len(system.inputs)), np.nan)
    for name, values in inputs.items():
        imposed[:, list(system.inputs).index(name)] = values
    recorded, index = stack(channels[channel] for channel in chosen), np.arange(steps)
    lines = play(plant.reduced, plant.start, recorded, index.astype(float) * system.step, progress, imposed).T
    return np.array([line[np.maximum(index - channel.delay, 0)] for line, channel in zip(lines, chosen, strict=True)])
