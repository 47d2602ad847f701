"""Data that a simulation reads as it goes, and holds like inputs."""

import math

import casadi as ca

from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import Floats, stack


class Halt(Exception):
    """A lookup raises this to end the simulation early. What has been recorded is kept."""


def arguments_of(scene: Scene) -> ca.SX:
    return stack(scene.value(lookup.argument) for lookup in scene.model.simulation.lookups.values())


class Lookups:
    """It holds no expressions, so that it can be sent to another process."""

    def __init__(self, scene: Scene) -> None:
        inputs, self._readers, self.argument_count = list(scene.system.inputs), [], 0
        for lookup in scene.model.simulation.lookups.values():
            start, first = self.argument_count, inputs.index(next(iter(lookup.results)))
            self.argument_count += scene.value(lookup.argument).numel()
            asked, answered = slice(start, self.argument_count), slice(first, first + len(lookup.results))
            self._readers.append((lookup.read, asked, answered))

    def read(self, arguments: Floats, t: float, u: Floats) -> None:
        """Put the results for these values of `arguments_of` into the inputs."""
        if math.isfinite(sum(arguments.tolist())):  # a motion that has run away is reported by its integrator
            for read, asked, answered in self._readers:
                u[answered] = read(arguments[asked], t)
