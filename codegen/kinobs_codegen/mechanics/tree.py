"""The spanning tree: one node for each elementary move, and the joints that it cuts."""

import heapq
from collections.abc import Collection
from dataclasses import dataclass, field

import casadi as ca

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.physics.mechanism import Chain, Coordinate, Mechanism
from kinobs_codegen.symbolic.vectors import zeros


@dataclass(frozen=True, eq=False)
class Quasi(Coordinate):
    """An attitude coordinate whose rate is a quasi-velocity: that part of the angular velocity, in the parent's axes.

    Derivatives by it need no derivative of the attitude's parameters. Only loops may determine it.
    """


@dataclass(frozen=True, eq=False)
class Node:
    """A frame that moves relative to its parent by one coordinate, or by the three of an attitude."""

    parent: "Node | None"
    anchor: ca.SX
    coordinates: tuple[Coordinate, ...] = ()
    sign: int = 1
    """-1 where the tree runs through the joint from its second body to its first."""

    @property
    def kind(self) -> str:
        return self.coordinates[0].kind if self.coordinates else "ground"

    @property
    def turning(self) -> "Node":
        """The nearest node, this one or above, that sets its orientation."""
        node = self
        while node.kind == "translation" and node.parent:
            node = node.parent
        return node

    def lineage(self) -> list["Node"]:
        """This node and those above it, up to the ground."""
        nodes = [self]
        while nodes[-1].parent:
            nodes.append(nodes[-1].parent)
        return nodes


@dataclass(frozen=True, eq=False)
class Cut:
    """A joint that closes a loop. Its moves are nodes too, and `end`, the last, must lie on its second body.

    A ball needs no nodes: only the point is held.
    """

    name: str
    joint: Chain
    end: Node
    is_ball: bool

    @property
    def end_name(self) -> str:
        """Under this name, which no body can have, `end` is a carrier like any other."""
        return f"<{self.name}>"


@dataclass(eq=False)
class Tree:
    ground: Node
    nodes: list[Node] = field(default_factory=list)
    """Parents before children, without the ground."""
    carriers: dict[str, Node] = field(default_factory=dict)
    """The node that each body is fixed to."""
    inboard: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each body, the joint and the body that it hangs from."""
    cuts: list[Cut] = field(default_factory=list)

    def next_of(self, node: Node) -> Node | None:
        """Its only child, if it carries nothing else."""
        children = [child for child in self.nodes if child.parent is node]
        return children[0] if len(children) == 1 and node not in self.carriers.values() else None

    def grow(self, start: Node, joint: Chain, moves: list[tuple[Coordinate, ...]], sign: int) -> Node:
        for coordinates in moves[::sign]:
            start = Node(start, joint.at, coordinates, sign)
            self.nodes.append(start)
        return start


def span(mechanism: Mechanism, named: Collection[str]) -> Tree:
    """Grow the shallowest tree that leaves balls, and then hinges, to close the loops: they do so most cheaply."""
    tree = Tree(Node(None, zeros()))
    tree.carriers[GROUND] = tree.ground
    order = {name: index for index, name in enumerate(mechanism.joints)}
    waiting: list[tuple[int, int, int, str]] = []

    def offer(body: str, depth: int) -> None:
        for name, joint in mechanism.joints.items():
            if body in (joint.parent, joint.child) and {joint.parent, joint.child} - tree.carriers.keys():
                heapq.heappush(waiting, (_ease_of_cutting(joint, named), depth, order[name], name))

    offer(GROUND, 0)
    while waiting:
        _, depth, _, name = heapq.heappop(waiting)
        joint = mechanism.joints[name]
        sign = 1 if joint.parent in tree.carriers else -1
        inner, outer = (joint.parent, joint.child)[::sign]
        if outer not in tree.carriers:
            tree.carriers[outer] = tree.grow(tree.carriers[inner], joint, _moves(joint), sign)
            tree.inboard[outer] = name, inner
            offer(outer, depth + 1)
    for body in mechanism.bodies:
        if body not in tree.carriers:
            raise KinobsError(
                "no chain of joints leads from the ground to it; a 'free' joint will do", f"bodies.{body}"
            )
    _cut_the_rest(tree, mechanism)
    return tree


def between(first: Node, second: Node) -> tuple[Node, list[Node]]:
    """The lowest node above both, and the nodes on the two ways down from it."""
    ups = first.lineage(), second.lineage()
    shared = set(ups[0]) & set(ups[1])
    return next(node for node in ups[0] if node in shared), [node for up in ups for node in up if node not in shared]


def _moves(joint: Chain) -> list[tuple[Coordinate, ...]]:
    attitude = tuple(coordinate for coordinate in joint.coordinates if coordinate.kind == "attitude")
    singles = [(coordinate,) for coordinate in joint.coordinates if coordinate.kind != "attitude"]
    return [*singles, attitude] if attitude else list(singles)


def _ease_of_cutting(joint: Chain, named: Collection[str]) -> int:
    kinds = [coordinate.kind for coordinate in joint.coordinates]
    if "attitude" in kinds:
        return 0 if any(coordinate.name in named for coordinate in joint.coordinates) else 2
    return int(kinds == ["rotation"])


def _cut_the_rest(tree: Tree, mechanism: Mechanism) -> None:
    in_tree = {name for name, _ in tree.inboard.values()}
    for name, joint in mechanism.joints.items():
        if name not in in_tree:
            moves = _moves(joint)
            is_ball = bool(moves) and len(moves[-1]) == 3
            end = tree.grow(tree.carriers[joint.parent], joint, moves[:-1] if is_ball else moves, 1)
            tree.cuts.append(cut := Cut(name, joint, end, is_ball))
            tree.carriers[cut.end_name] = end
