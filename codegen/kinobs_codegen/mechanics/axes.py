"""Gives each node the local axes and the angle in which its kinematics cost least.

Hinges in a row with parallel axes all turn from one base frame, each by the sum of the angles so far. That sum, not the
joint's own angle, is the node's variable: a planar mechanism then never multiplies rotations together.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from kinobs_codegen.mechanics.tree import Node, Tree, between
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats, triad

PARALLEL = 1e-12
SOLVED = "<solved>"


@dataclass(frozen=True, eq=False)
class Turn:
    """A rotation about the z axis of `plane`, from the frame of `base`, by previous + sign × coordinate + offset."""

    base: Node
    plane: Floats
    previous: Node | None
    sign: int
    offset: float
    drawn: float


class Axes:
    """`of[node]` has the node's local axes as columns, in the world's axes as drawn."""

    def __init__(self, system: System, tree: Tree, sources: Mapping[str, str] | None = None) -> None:
        """`sources` says what determines each coordinate that is not free. Angles of different sources do not add."""
        self.system, self._tree, self._sources = system, tree, sources or {}
        self._clusters = _clusters(system, tree)
        self.of: dict[Node, Floats] = {tree.ground: np.eye(3)}
        self.turns: dict[Node, Turn] = {}
        for node in tree.nodes:
            assert node.parent
            if node.kind == "rotation":
                turn = self.turns[node] = self._turn(node, node.parent.turning)
                cos, sin = math.cos(turn.drawn), math.sin(turn.drawn)
                self.of[node] = turn.plane @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
            else:
                self.of[node] = self.of[node.parent] if node.kind == "translation" else np.eye(3)

    def _turn(self, node: Node, above: Node) -> Turn:
        coordinate = node.coordinates[0]
        if self._continues(node, above):
            before = self.turns[above]
            base, plane, previous, start = before.base, before.plane, above, before.drawn
        else:
            base, plane, previous, start = above, _plane(coordinate.axis, self.of[above]), None, 0.0
        sign = node.sign * round(float(coordinate.axis @ plane[:, 2]))
        natural = start + sign * coordinate.drawn
        x, y, _ = plane.T @ self._main_arm(node, plane[:, 2])
        offset = math.remainder(math.atan2(y, x) - natural, math.pi / 2) if x or y else 0.0
        offset = offset if abs(offset) > PARALLEL else 0.0
        return Turn(base, plane, previous, sign, offset, natural + offset)

    def _continues(self, node: Node, above: Node) -> bool:
        if above.kind != "rotation" or not _parallel(node.coordinates[0].axis, above.coordinates[0].axis):
            return False
        in_loops = [self._clusters.subset_size(each) > 1 for each in (node, above)]
        if any(in_loops) and not self._clusters.connected(node, above):
            return False
        own, before = (self._sources.get(each.coordinates[0].name) for each in (node, above))
        return own == before or (before is None and own == SOLVED)

    def _main_arm(self, node: Node, axis: Floats) -> Floats:
        """The arm that is best laid along a local axis: to the next joint, or else to a centre of mass."""
        tree, mechanism = self._tree, self.system.mechanism
        points = [child.anchor for child in tree.nodes if child.parent is node]
        points += [cut.joint.at for cut in tree.cuts if node in (cut.end, tree.carriers[cut.joint.child])]
        points += [body.centre for name, body in mechanism.bodies.items() if tree.carriers[name] is node]
        arms = (self.system.scope.nominal_of(point - node.anchor) for point in points)
        return next((arm for arm in arms if np.linalg.norm(np.cross(arm, axis)) > 1e-9), np.zeros(3))


def _parallel(first: Floats, second: Floats) -> bool:
    return bool(np.abs(np.cross(first, second)).max() < PARALLEL)


def _plane(axis: Floats, base_axes: Floats) -> Floats:
    for index in range(3):
        if _parallel(axis, base_axes[:, index]):
            return np.roll(base_axes, 2 - index, axis=1)
    return triad(axis * np.sign(axis[np.argmax(np.abs(axis))]))


def _clusters(system: System, tree: Tree) -> DisjointSet:
    """Nodes that constraints tie together. Angles add up only inside a cluster, so its loops ignore what carries it."""
    mechanism, carriers = system.mechanism, tree.carriers
    ends = [(cut.end, carriers[cut.joint.child]) for cut in tree.cuts]
    ends += [(carriers[link.bodies[0]], carriers[link.bodies[1]]) for link in mechanism.links.values()]
    ends += [(carriers[roller.on], carriers[roller.body]) for roller in mechanism.rollers.values()]
    groups = [between(*pair)[1] for pair in ends]
    owner = {coordinate.name: node for node in tree.nodes for coordinate in node.coordinates}
    groups += [[owner[coupling.driver], owner[coupling.driven]] for coupling in mechanism.couplings.values()]
    clusters = DisjointSet([tree.ground, *tree.nodes])
    for group in groups:
        for node in group[1:]:
            clusters.merge(group[0], node)
    return clusters
