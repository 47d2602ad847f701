"""The tree's pose in symbols: a variable for each coordinate, and a cosine and a sine for each angle."""

from collections.abc import Mapping

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.axes import Axes
from kinobs_codegen.mechanics.tree import Node, Tree
from kinobs_codegen.symbolic.vectors import Expression, Floats, attitude_matrix, stack, tidy, zeros


class Pose:
    """Variables go by the name of their coordinate, but may be sums of angles: see `Axes`."""

    def __init__(self, tree: Tree, axes: Axes) -> None:
        self.tree, self.axes = tree, axes
        self.nodes = {coordinate.name: node for node in tree.nodes for coordinate in node.coordinates}
        self.names = list(self.nodes)
        self.value = {name: ca.SX.sym(name) for name in self.names}
        self.cos = {name: ca.SX.sym(f"cos_{name}") for name, node in self.nodes.items() if node.kind == "rotation"}
        self.sin = {name: ca.SX.sym(f"sin_{name}") for name in self.cos}
        self.symbols = stack([*self.value.values(), *self.cos.values(), *self.sin.values()])
        self.circles = [(self.cos[name], self.sin[name]) for name in self.cos]
        self._rotations: dict[tuple[Node, Node], ca.SX] = {}

    def symbols_of(self, name: str) -> list[ca.SX]:
        return [self.value[name], *([self.cos[name], self.sin[name]] if name in self.cos else [])]

    def values_of(self, name: str, value: Expression, direction: ca.SX | None = None) -> ca.SX:
        """What `symbols_of` stand for. An angle's cosine and sine may be known already."""
        if name not in self.cos:
            return ca.SX(value)
        return stack([value, stack([ca.cos(value), ca.sin(value)]) if direction is None else direction])

    def at(self, values: Mapping[str, Expression]) -> ca.SX:
        """`symbols`, for these values of the variables."""
        trig = [function(values[name]) for function in (ca.cos, ca.sin) for name in self.cos]
        return stack([*(values[name] for name in self.names), *trig])

    def change(self, rates: Mapping[str, Expression]) -> ca.SX:
        """The rates of `symbols`, for these rates of the variables."""
        cos_rates = [-self.sin[name] * rates[name] for name in self.cos]
        sin_rates = [self.cos[name] * rates[name] for name in self.cos]
        return stack([*(rates[name] for name in self.names), *cos_rates, *sin_rates])

    def derivative(self, expression: ca.SX, rates: Mapping[str, Expression]) -> ca.SX:
        return ca.densify(ca.jtimes(expression, self.symbols, self.change(rates)))

    def variable(
        self, name: str, coordinate: Expression, known: Mapping[str, Expression], order: int = 0
    ) -> Expression:
        """A variable, or its derivative of some `order`, from its joint's coordinate and the variables before it."""
        if not (turn := self.axes.turns.get(self.nodes[name])):
            return coordinate
        before = known[turn.previous.coordinates[0].name] if turn.previous else 0
        return before + turn.sign * coordinate + (0 if order else turn.offset)

    def variables(self, coordinates: Mapping[str, Expression], order: int = 0) -> dict[str, Expression]:
        found: dict[str, Expression] = {}
        for name in self.names:
            if name in coordinates:
                found[name] = self.variable(name, coordinates[name], found, order)
        return found

    def coordinate(self, name: str, variables: Mapping[str, Expression], order: int = 0) -> Expression:
        """The inverse of `variable`."""
        turn = self.axes.turns.get(self.nodes[name])
        return turn.sign * (variables[name] - self.variable(name, 0, variables, order)) if turn else variables[name]

    def local(self, node: Node, drawn: Expression, scale: float = 0.0) -> ca.SX:
        """A vector as drawn, in the node's axes."""
        return tidy(ca.SX(ca.DM(self.axes.of[node].T)) @ ca.SX(drawn), scale)

    def rotation(self, node: Node, root: Node) -> ca.SX:
        """From the node's axes to those of `root`, which is above it and inside no sum of angles on the way."""
        node, root = node.turning, root.turning
        if (node, root) not in self._rotations:
            self._rotations[node, root] = ca.densify(self._compose(node, root) if node is not root else ca.SX.eye(3))
        return self._rotations[node, root]

    def attitude(self, node: Node) -> ca.SX:
        return node.sign * stack(self.value[coordinate.name] for coordinate in node.coordinates)

    def slide_axis(self, node: Node) -> ca.SX:
        return self.local(node, node.sign * node.coordinates[0].axis)

    def arm(self, node: Node) -> ca.SX:
        """From the parent's anchor to the node's, in the parent's axes."""
        assert node.parent
        arm = self.local(node.parent, node.anchor - node.parent.anchor, scale=1.0)
        if node.kind == "translation":
            arm += self.slide_axis(node) * (self.value[node.coordinates[0].name] - node.coordinates[0].drawn)
        return arm

    def reach(self, node: Node, point: ca.SX, ancestor: Node, root: Node) -> ca.SX:
        """From the anchor of `ancestor` to a point that `node` carries, in the axes of `root`."""
        total = self.rotation(node, root) @ self.local(node, point - node.anchor, scale=1.0)
        while node is not ancestor and node.parent:
            total += self.rotation(node.parent, root) @ self.arm(node)
            node = node.parent
        return total

    def _compose(self, node: Node, root: Node) -> ca.SX:
        assert node.parent
        if node.kind == "attitude":
            return self._carried(node.parent, np.eye(3), root) @ attitude_matrix(self.attitude(node))
        turn, name = self.axes.turns[node], node.coordinates[0].name
        about_z = zeros(3, 3)
        about_z[:2, :2] = ca.blockcat([[self.cos[name], -self.sin[name]], [self.sin[name], self.cos[name]]])
        about_z[2, 2] = 1
        return self._carried(turn.base, turn.plane, root) @ about_z

    def _carried(self, node: Node, drawn: Floats, root: Node) -> ca.SX:
        return self.rotation(node, root) @ self.local(node, drawn)
