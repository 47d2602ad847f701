"""Data that a simulation reads as it goes, and holds like inputs."""

import math

from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import Floats, stack


class Halt(Exception):
    """A lookup raises this to end the simulation early. What has been recorded is kept."""


class Lookups:
    def __init__(self, scene: Scene) -> None:
        lookups, inputs = scene.model.simulation.lookups.values(), list(scene.system.inputs)
        arguments = [scene.value(lookup.argument) for lookup in lookups]
        self.arguments, self._readers, start = stack(arguments), [], 0
        for lookup, argument in zip(lookups, arguments, strict=True):
            first = inputs.index(next(iter(lookup.results)))
            self._readers.append(
                (lookup.read, slice(start, start + argument.numel()), slice(first, first + len(lookup.results)))
            )
            start += argument.numel()

    def read(self, arguments: Floats, t: float, u: Floats) -> None:
        """Put the results for these values of `arguments` into the inputs."""
        if math.isfinite(sum(arguments.tolist())):  # a motion that has run away is reported by its integrator
            for read, asked, answered in self._readers:
                u[answered] = read(arguments[asked], t)
