"""Gimbal lock: three successive rotations about one point lose a degree of freedom where their axes share a plane."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from kinobs_codegen.mechanics.tree import Node, Tree
from kinobs_codegen.model.joints import OneAxis
from kinobs_codegen.physics.mechanism import Coordinate
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Expression, Floats, stack, tidy

NEAR_LOCK = math.radians(10)
"""So near to the lock, the outer angles turn six times as fast as the body does."""


class Gimbal(NamedTuple):
    middle: Coordinate
    lock: float
    """The middle angle at which the other two axes line up. They do so again every half turn."""

    def margin(self, cos: Expression, sin: Expression) -> ca.SX:
        """Below zero near a lock. It takes the middle angle's cosine and sine."""
        weights = tidy(ca.DM([math.cos(self.lock), math.sin(self.lock)]))
        return ca.fabs(sin * weights[0] - cos * weights[1]) - math.sin(NEAR_LOCK)

    def is_near(self, angle: Floats | float) -> NDArray[np.bool_]:
        return np.abs(np.sin(angle - self.lock)) < math.sin(NEAR_LOCK)

    def describe(self, angle: float) -> str:
        """The lock that is nearest to this angle, and its remedy."""
        lock = math.degrees(angle - math.remainder(angle - self.lock, math.pi))
        return (
            f"gimbal lock, at {self.middle.name} = {lock:.4g} deg; a spherical or free joint without 'angles' has "
            "none, and another order of 'angles' has it elsewhere"
        )

    def locks(self) -> list[float]:
        """The nearest on each side of the drawn pose, unless the joint's range keeps well away from it."""
        above = self.middle.drawn + (self.lock - self.middle.drawn) % math.pi
        low, high = self.middle.range or (-math.inf, math.inf)
        return [lock for lock in (above - math.pi, above) if low - NEAR_LOCK < lock < high + NEAR_LOCK]


def gimbals(system: System, tree: Tree) -> Iterator[Gimbal]:
    """A joint with `angles`, or three hinges at right angles with nothing of weight between them."""
    for last in tree.nodes:
        nodes = last.lineage()[2::-1]
        if len(nodes) == 3 and all(node.kind == "rotation" for node in nodes) and _is_bare(system, tree, nodes):
            first, middle, third = (node.coordinates[0].axis for node in nodes)
            if abs(first @ middle) + abs(third @ middle) < 1e-9:
                turn, coordinate = math.atan2(middle @ np.cross(third, first), third @ first), nodes[1].coordinates[0]
                if (found := Gimbal(coordinate, coordinate.drawn + nodes[1].sign * turn)).locks():
                    yield found


def _is_bare(system: System, tree: Tree, nodes: list[Node]) -> bool:
    """Whether the outer two rotations, once in line, can cancel one another without moving any inertia."""
    inner, outer = nodes[:2], [node.coordinates[0] for node in nodes[::2]]
    if any(each.prescribed for each in outer) or sum(node.parent in inner for node in tree.nodes) > 2:
        return False
    rings = [body for name, body in system.mechanism.bodies.items() if tree.carriers[name] in inner]
    joints = [system.model.joints[each.joint] for each in outer]
    amounts = [
        *(part for body in rings for part in (body.mass, ca.vec(body.inertia))),
        *(system.scope.scalar(joint.inertia) for joint in joints if isinstance(joint, OneAxis)),
        *(node.anchor - nodes[1].anchor for node in nodes),
    ]
    return not system.scope.nominal_of(stack(amounts)).any()
