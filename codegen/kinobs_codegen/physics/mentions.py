"""Finds which parts of a mechanism the model's forces, sensors and outputs refer to."""

from contextlib import suppress
from dataclasses import dataclass, field

import casadi as ca

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.physics.motion import Frame, Motion, Travel, Wrench, ground_frame
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.graphs import uses
from kinobs_codegen.symbolic.vectors import stack


@dataclass(frozen=True)
class Mentions:
    bodies: set[str] = field(default_factory=set)
    coordinates: set[str] = field(default_factory=set)
    """Those that are read, or have an effort or a range."""
    reactions: set[str] = field(default_factory=set)


def mentions(system: System) -> Mentions:
    """A law may be any Python function, so the laws are evaluated in a motion made of symbols."""
    found, mechanism = Mentions(), system.mechanism

    def reaction(joint: str) -> Wrench:
        found.reactions.add(joint)
        return Wrench(*(ca.SX.sym("reaction", 3) for _ in Wrench._fields))

    frames = {name: _any_frame() for name in mechanism.bodies}
    travels = {name: Travel(*ca.SX.sym(name, 3).nonzeros()) for name in mechanism.coordinates}
    scene = Scene(system, Motion(frames | {GROUND: ground_frame()}, travels, reaction))
    loads = scene.loads()
    efforts = [(name, effort) for name, effort in loads.efforts if not effort.is_zero()]
    results = [scene.state_rates(), scene.measurements(), scene.outputs(), *(effort for _, effort in efforts)]
    results += [part for _, wrench in loads.wrenches for part in wrench]
    results += [scene.lookup(name) for name in system.model.variables]
    with suppress(KinobsError):  # the signals may use names that only the simulation defines
        results.append(scene.signals())
    read = stack(map(ca.vec, results))
    found.bodies.update(name for name, _ in loads.wrenches)
    found.bodies.update(name for name, frame in frames.items() if any(uses(read, _symbols(frame))))
    found.coordinates.update(name for name, _ in efforts)
    found.coordinates.update(name for name, travel in travels.items() if any(uses(read, travel)))
    found.coordinates.update(name for name, coordinate in mechanism.coordinates.items() if coordinate.range)
    return found


def _any_frame() -> Frame:
    origin = Travel(*(ca.SX.sym("origin", 3) for _ in Travel._fields))
    return Frame(ca.SX.sym("rotation", 3, 3), ca.SX.zeros(3), origin, ca.SX.sym("spin", 3), ca.SX.sym("change", 3))


def _symbols(frame: Frame) -> list[ca.SX]:
    return stack([ca.vec(frame.rotation), *frame.origin, frame.angular_velocity, frame.angular_acceleration]).nonzeros()
