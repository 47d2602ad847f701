"""Where each body is for given coordinates, by the reference's loop closure."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import casadi as ca
import numpy as np

from kinobs.reference.reduced import Quantity, Reduced
from kinobs.studio.scene.sketch import Sketch, Spot
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mechanics.choice import choose_freedoms
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.symbolic.vectors import Floats, stack

Pose = dict[str, Floats]
"""For each body, the 4 × 4 matrix that takes it from where it is drawn to where it is."""


class Handle(NamedTuple):
    """Something that sets the pose: a degree of freedom, an input that holds a joint, or the time."""

    drawn: float
    low: float
    high: float
    unit: str


def shown_in(unit: str) -> tuple[str, float]:
    """The unit of a handle's slider, and how many of it make the SI unit."""
    return {"rad": ("deg", math.degrees(1)), "m": ("mm", 1000.0)}.get(unit, (unit, 1.0))


def placed(pose: Pose, spot: Spot) -> Floats:
    return pose[spot.body][:3] @ np.append(spot.at, 1.0)


def as_drawn(sketch: Sketch) -> Pose:
    return dict.fromkeys((GROUND, *sketch.centres), np.eye(4))


class Poser:
    """Values are by name: coordinates, speeds, states, inputs and `t`. Those left out are as drawn."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch, self._system = sketch, sketch.system
        self.freedoms = choose_freedoms(self._system)

    def handles(self) -> dict[str, Handle]:
        system, found = self._system, {}
        reaches = {"rad": math.pi, "m": self.sketch.bounds()[1] / 2}
        for name in self.freedoms.positions:
            each = system.mechanism.coordinates[name]
            low, high = each.range or (each.drawn - reaches[each.unit], each.drawn + reaches[each.unit])
            found[name] = Handle(each.drawn, min(low, each.drawn), max(high, each.drawn), each.unit)
        held = stack(each.prescribed[0] for each in system.mechanism.coordinates.values() if each.prescribed)
        for name, given in (system.inputs | system.states).items():
            if ca.depends_on(held, given.symbol):
                reach = reaches.get(given.unit, 1.0)
                found[name] = Handle(given.value, given.value - reach, given.value + reach, given.unit)
        if ca.depends_on(held, system.time):
            found["t"] = Handle(0.0, 0.0, system.scope.number(system.model.simulation.duration, "s"), "s")
        return found

    def pose(self, values: Mapping[str, float]) -> Pose:
        """A `KinobsError` says where a loop cannot be closed."""
        frames, arguments = self._frames, self._arguments(values)
        try:
            rows = frames(*arguments).reshape(-1, 4, 3)
        except KinobsError:
            shown = [(name, *shown_in(each.unit)) for name, each in self.handles().items() if name in values]
            where = ", ".join(f"{name} = {scale * values[name]:.4g} {unit}".strip() for name, unit, scale in shown)
            raise KinobsError(f"the mechanism cannot be assembled at {where or 'its drawn pose'}") from None
        moved = [np.vstack([row.T, [0, 0, 0, 1]]) for row in rows]
        return {GROUND: np.eye(4), **dict(zip(self.sketch.centres, moved, strict=True))}

    def tyre_forces(self, values: Mapping[str, float]) -> dict[str, Floats]:
        """In world axes. They need the speeds and the states too."""
        if not self._tyres:
            return {}
        return dict(zip(self._tyres, self._forces(*self._arguments(values)).reshape(-1, 3), strict=True))

    def _arguments(self, values: Mapping[str, float]) -> tuple[list[float], list[float], list[float], float]:
        reduced, system = self._reduced, self._system
        x = [values.get(name, drawn) for name, drawn in zip(reduced.names, reduced.drawn.tolist(), strict=True)]
        u = [values.get(name, given.value) for name, given in system.inputs.items()]
        return x, u, values_of(system.parameters), values.get("t", 0.0)

    @property
    def _tyres(self) -> list[str]:
        return [name for name in self.sketch.wheels if name in self._system.model.forces]

    @cached_property
    def _reduced(self) -> Reduced:
        return Reduced(self._system, self.freedoms)

    @cached_property
    def _frames(self) -> Quantity:
        frames = map(self._reduced.equations.scene.frame, self.sketch.centres)
        parts = [stack([ca.vec(each.rotation), each.origin.value - each.rotation @ each.anchor]) for each in frames]
        return self._reduced.quantity(stack(parts))

    @cached_property
    def _forces(self) -> Quantity:
        scene = self._reduced.equations.scene
        return self._reduced.quantity(stack(scene.lookup(f"{name}_response")[:3] for name in self._tyres))
