"""A model's bodies, joints and sensors as plain points, in world axes with the mechanism as drawn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kinobs.loading.modelfile import ModelSource, load
from kinobs_codegen.errors import located, unknown
from kinobs_codegen.model.base import GROUND, Vector
from kinobs_codegen.model.forces import Load, Strut
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats


class Spot(NamedTuple):
    """A point that a body carries."""

    body: str
    at: Floats


class Joint(NamedTuple):
    parent: str
    spot: Spot
    """On the second body."""
    axis: Floats | None
    """Of a joint with one coordinate."""


class WheelOutline(NamedTuple):
    centre: Spot
    axis: Floats
    radius: float


@dataclass(frozen=True, eq=False)
class Sketch:
    """Everything is by name."""

    system: System
    centres: dict[str, Spot]
    rods: dict[str, list[Spot]]
    """The two ends of each body that is given as a rod."""
    joints: dict[str, Joint]
    """Without those that let a body float."""
    links: dict[str, list[Spot]]
    struts: dict[str, list[Spot]]
    """Springs, stops, actuators and cylinders."""
    sensors: dict[str, Spot]
    wheels: dict[str, WheelOutline]
    """By tyre or rolling contact."""
    up: Floats

    def attachments(self, body: str) -> list[Floats]:
        """The points at which something holds or loads a body."""
        found = [joint.spot.at for joint in self.joints.values() if body in (joint.parent, joint.spot.body)]
        fixed = [chain for chain in self.system.mechanism.joints.values() if not chain.coordinates]
        found += [self.centres[chain.child].at for chain in fixed if chain.parent == body and chain.child != GROUND]
        pairs = [*self.rods.values(), *self.links.values(), *self.struts.values(), list(self.sensors.values())]
        return found + [spot.at for pair in pairs for spot in pair if spot.body == body]

    def extremities(self) -> list[Spot]:
        """Points that together span the whole."""
        spots = [Spot(body, at) for body in (GROUND, *self.centres) for at in self.attachments(body)]
        for centre, _, radius in self.wheels.values():
            spots += [Spot(centre.body, centre.at + side * radius * self.up) for side in (-1, 1)]
        return [*spots, *self.centres.values()]

    def bounds(self) -> tuple[Floats, float]:
        return bounds_of([spot.at for spot in self.extremities()])


def bounds_of(points: list[Floats]) -> tuple[Floats, float]:
    """The middle, and the length of the diagonal."""
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    return (low + high) / 2, float(np.linalg.norm(high - low)) or 1.0


def sketch(model: ModelSource) -> Sketch:
    model = load(model)
    with located(file=model.file):
        system = resolve(model)
        mechanism, number = system.mechanism, system.scope.nominal_of
        centres = {name: Spot(name, number(body.centre)) for name, body in mechanism.bodies.items()}
        rods = {name: [_spot(system, name, end) for end in body.rod] for name, body in model.bodies.items() if body.rod}
        links = {
            name: [Spot(body, number(at)) for body, at in zip(link.bodies, link.points, strict=True)]
            for name, link in mechanism.links.items()
        }
        struts = {
            name: [_spot(system, body, at) for body, at in zip(force.bodies, force.points, strict=True)]
            for name, force in model.forces.items()
            if isinstance(force, Strut) and force.bodies and force.points
        }
        sensors, wheels = dict(_sensors(system, centres)), dict(_wheels(system))
        return Sketch(system, centres, rods, dict(_joints(system)), links, struts, sensors, wheels, _up(system))


def _spot(system: System, body: str, point: Vector) -> Spot:
    if body != GROUND and body not in system.mechanism.bodies:
        raise unknown("body", body, [GROUND, *system.mechanism.bodies])
    return Spot(body, system.scope.nominal_of(system.scope.vector(point, "m")))


def _joints(system: System) -> Iterator[tuple[str, Joint]]:
    for name, chain in system.mechanism.joints.items():
        if chain.coordinates and sum(each.kind == "translation" for each in chain.coordinates) < 2:
            axis = chain.coordinates[0].axis if len(chain.coordinates) == 1 else None
            yield name, Joint(chain.parent, Spot(chain.child, system.scope.nominal_of(chain.at)), axis)


def _sensors(system: System, centres: dict[str, Spot]) -> Iterator[tuple[str, Spot]]:
    """Those in use that have a place. A formula has none."""
    mechanism = system.mechanism
    for channel in system.channels:
        body, at, joint = (getattr(channel.sensor, key, None) for key in ("body", "at", "joint"))
        whole = system.model.sensors.get(channel.owner)
        if body and (at := getattr(whole, "at", at)) is not None:
            yield channel.owner, _spot(system, body, at)
        elif body in centres:
            yield channel.owner, centres[body]
        elif joint in mechanism.coordinates:
            chain = mechanism.joints[mechanism.coordinates[joint].joint]
            yield channel.owner, Spot(chain.child, system.scope.nominal_of(chain.at))


def _wheels(system: System) -> Iterator[tuple[str, WheelOutline]]:
    number = system.scope.nominal_of
    for name, roller in system.mechanism.rollers.items():
        yield name, WheelOutline(Spot(roller.body, number(roller.centre)), roller.axis, float(number(roller.radius)[0]))
    for name, force in system.model.forces.items():
        if isinstance(force, Load) and force.at is not None and f"{name}_response" in system.model.variables:
            centre = _spot(system, force.body, force.at)  # vehicles are drawn standing on z = 0
            yield name, WheelOutline(centre, np.array([0.0, 1.0, 0.0]), float(centre.at[2]))


def _up(system: System) -> Floats:
    """Against gravity where that is plainly given. Vehicles, whose gravity may tilt, have z up."""
    given = system.model.gravity
    if isinstance(given, tuple):
        gravity = system.scope.nominal_of(system.scope.vector(given))
        if gravity.any():
            return -gravity / np.linalg.norm(gravity)
    return np.array([0.0, 0.0, 1.0])
