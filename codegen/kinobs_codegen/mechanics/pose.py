"""The tree's pose in symbols: a variable for each coordinate, and a cosine and a sine for each angle."""

from collections.abc import Mapping

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.axes import Axes
from kinobs_codegen.mechanics.tree import Node, Quasi, Tree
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
        self.matrices = {node: ca.SX.sym("turn", 3, 3) for node in tree.nodes if isinstance(node.coordinates[0], Quasi)}
        """The rotations of the nodes that have quasi-velocities."""
        entries = map(ca.vec, self.matrices.values())
        self.symbols = stack([*self.value.values(), *self.cos.values(), *self.sin.values(), *entries])
        self.circles = [(self.cos[name], self.sin[name]) for name in self.cos]
        self._rotations: dict[tuple[Node, Node], ca.SX] = {}

    def symbols_of(self, name: str) -> list[ca.SX]:
        if (node := self.nodes[name]) in self.matrices:
            return [self.value[name], *self.matrices[node][:, _place(node, name)].nonzeros()]
        return [self.value[name], *([self.cos[name], self.sin[name]] if name in self.cos else [])]

    def values_of(self, name: str, value: Expression, direction: ca.SX | None = None) -> ca.SX:
        """What `symbols_of` stand for. An angle's cosine and sine may be known already."""
        if name not in self.cos:
            return ca.SX(value)
        return stack([value, stack([ca.cos(value), ca.sin(value)]) if direction is None else direction])

    def values_together(self, values: Mapping[str, ca.SX]) -> list[ca.SX]:
        """`values_of` each variable. An attitude with quasi-velocities needs all three of its own."""
        found = {name: self.values_of(name, value) for name, value in values.items()}
        for node in (node for node in self.matrices if node.coordinates[0].name in values):
            columns = ca.horzsplit(attitude_matrix(_of(node, values)))
            found |= {c.name: stack([values[c.name], own]) for c, own in zip(node.coordinates, columns, strict=True)}
        return list(found.values())

    def at(self, values: Mapping[str, Expression]) -> ca.SX:
        """`symbols`, for these values of the variables."""
        trig = [function(values[name]) for function in (ca.cos, ca.sin) for name in self.cos]
        matrices = (ca.vec(attitude_matrix(_of(node, values))) for node in self.matrices)
        return stack([*(values[name] for name in self.names), *trig, *matrices])

    def change(self, rates: Mapping[str, Expression]) -> ca.SX:
        """The rates of `symbols`, for these rates of the variables."""
        cos_rates = [-self.sin[name] * rates[name] for name in self.cos]
        sin_rates = [self.cos[name] * rates[name] for name in self.cos]
        turning = (ca.vec(ca.skew(_of(node, rates)) @ matrix) for node, matrix in self.matrices.items())
        return stack([self.value_rates({name: rates[name] for name in self.names}), *cos_rates, *sin_rates, *turning])

    def value_rates(self, rates: Mapping[str, Expression]) -> ca.SX:
        """How fast these variables' values change. That differs from their rates only for quasi-velocities."""
        found = dict(rates)
        for node in (node for node in self.matrices if node.coordinates[0].name in rates):
            spin, rodrigues = _of(node, rates), self.attitude(node) / 4
            bent = 2 * (ca.dot(rodrigues, spin) * rodrigues - ca.cross(rodrigues, spin))
            own = (1 - ca.sumsqr(rodrigues)) * spin + bent
            found |= zip((coordinate.name for coordinate in node.coordinates), own.nonzeros(), strict=True)
        return stack(found.values())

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
            own = self.matrices[node] if node in self.matrices else attitude_matrix(self.attitude(node))
            return self._carried(node.parent, np.eye(3), root) @ own
        turn, name = self.axes.turns[node], node.coordinates[0].name
        about_z = zeros(3, 3)
        about_z[:2, :2] = ca.blockcat([[self.cos[name], -self.sin[name]], [self.sin[name], self.cos[name]]])
        about_z[2, 2] = 1
        return self._carried(turn.base, turn.plane, root) @ about_z

    def _carried(self, node: Node, drawn: Floats, root: Node) -> ca.SX:
        return self.rotation(node, root) @ self.local(node, drawn)


def _of(node: Node, values: Mapping[str, Expression]) -> ca.SX:
    return stack(values[coordinate.name] for coordinate in node.coordinates)


def _place(node: Node, name: str) -> int:
    return [coordinate.name for coordinate in node.coordinates].index(name)
