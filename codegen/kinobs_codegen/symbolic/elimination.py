"""Jacobians by vertex elimination.

A directional derivative is a graph whose edges carry partial derivatives. Removing its inner vertices one by one, each
time joining what entered a vertex to what left it, leaves the Jacobian. Forward and reverse mode are two orders of
doing so. Removing some vertices ahead of a forward sweep shrinks a part such as a tyre to the few partials of its
forces by its slips, which the many directions that reach it then share.
"""

from copy import copy
from functools import reduce
from operator import or_
from typing import Any

import casadi as ca

from kinobs_codegen.symbolic.graphs import function_of, instructions, size
from kinobs_codegen.symbolic.vectors import stack

Edges = dict[int, Any]
ROUNDS = 6
MOST_COMPARED = 1500
OPERATION_WEIGHTS = (0.01, 1.0)
BOLDNESS = 0.5
"""One removal often pays only by making room for the next. This much loss, in edges, is accepted in that hope."""
PRODUCT_COST = 0.7
"""Of joining two edges. Some products are by one, or are found elsewhere too."""


class LinearGraph:
    """Vertices below `inputs` are the direction's entries, and those in `outputs` the derivative's."""

    def __init__(self, change: ca.SX, direction: ca.SX) -> None:
        self.inputs = direction.numel()
        self.entering: list[Edges] = [{} for _ in range(self.inputs)]
        self.outputs: dict[int, int] = {}
        masks = self._read(change, direction)
        self.leaving: list[set[int]] = [set() for _ in self.entering]
        for vertex, edges in enumerate(self.entering):
            for source in edges:
                self.leaving[source].add(vertex)
        self._shape = change.numel(), self.inputs
        for vertex, condition in masks.items():
            self._mask(vertex, condition)

    def sweep_cost(self) -> int:
        """The operations that forward mode would take."""
        reach = self._reach()
        return sum(reach[source] for edges in self.entering for source, w in edges.items() if not isinstance(w, float))

    def jacobian(self) -> ca.SX:
        """By the order of removal that takes the fewest operations. Only a small graph is worth trying several."""
        if self.sweep_cost() > MOST_COMPARED or not self.outputs:
            return self._copy()._ahead_of_a_sweep()
        greedy = (self._copy()._by_least_fill(weight) for weight in OPERATION_WEIGHTS)
        return min(self._copy()._ahead_of_a_sweep(), *greedy, key=size)

    def _copy(self) -> "LinearGraph":
        graph = copy(self)
        graph.entering, graph.leaving = [dict(edges) for edges in self.entering], [set(v) for v in self.leaving]
        return graph

    def _ahead_of_a_sweep(self) -> ca.SX:
        """First removes the vertices whose removal makes a forward sweep cheaper, then sweeps."""
        reach = self._reach()
        for _ in range(ROUNDS):
            for vertex in self._inner():
                if self._loss(vertex, reach) <= BOLDNESS * reach[vertex]:
                    self._eliminate(vertex)
        for vertex in self._inner():
            self._eliminate(vertex)
        return self._matrix()

    def _by_least_fill(self, weight: float) -> ca.SX:
        """Always removes the vertex that leaves the fewest edges, as a sparse factorisation does."""
        fills = {vertex: self._fill(vertex, weight) for vertex in self._inner()}
        while fills:
            vertex = min(fills, key=fills.__getitem__)
            sources = list(self.entering[vertex])
            near = {*sources, *self.leaving[vertex]}
            del fills[vertex]
            self._eliminate(vertex)
            near.update(*(self.leaving[source] for source in sources))
            fills |= {each: self._fill(each, weight) for each in near & fills.keys()}
        return self._matrix()

    def _fill(self, vertex: int, weight: float) -> float:
        """The edges that its removal adds, plus `weight` times the operations that it takes."""
        sources, targets = self.entering[vertex], [self.entering[target] for target in self.leaving[vertex]]
        added = sum(source not in edges for edges in targets for source in sources)
        operations = sum(
            source in edges or not (isinstance(partial, float) or isinstance(edges[vertex], float))
            for edges in targets
            for source, partial in sources.items()
        )
        return added - len(sources) - len(targets) + weight * operations

    def _matrix(self) -> ca.SX:
        """Once no inner vertex is left."""
        found = [
            (column, row, weight) for v, row in self.outputs.items() for column, weight in self.entering[v].items()
        ]
        found = sorted((entry for entry in found if not ca.SX(entry[2]).is_zero()), key=lambda entry: entry[:2])
        pattern = ca.Sparsity.triplet(*self._shape, [row for _, row, _ in found], [column for column, _, _ in found])
        return ca.SX(pattern, stack(weight for _, _, weight in found))

    def _read(self, change: ca.SX, direction: ca.SX) -> dict[int, ca.SX]:
        function, symbols = function_of(change)
        seeds = {symbol.element_hash(): index for index, symbol in enumerate(direction.nonzeros())}
        inputs = [seeds.get(symbol.element_hash(), symbol) for symbol in symbols.nonzeros()]
        made: list[Any] = []  # a vertex's number, or an expression that does not change with the direction
        masks = {}
        for (op, arguments, detail), node in zip(
            instructions(function), function.instructions_sx().nonzeros(), strict=True
        ):
            operands = [made[argument] for argument in arguments]
            if op == ca.OP_OUTPUT:
                if isinstance(operands[0], int):
                    self.outputs[self._vertex({operands[0]: 1.0})] = detail[1]
            elif op == ca.OP_INPUT:
                made.append(inputs[detail[1]])
            elif any(isinstance(operand, int) for operand in operands):
                made.append(self._vertex(_partials(op, *operands)))
                if op == ca.OP_IF_ELSE_ZERO:
                    masks[made[-1]] = operands[0]
            else:
                made.append(detail if op == ca.OP_CONST else node)
        return masks

    def _vertex(self, edges: Edges) -> int:
        self.entering.append(edges)
        return len(self.entering) - 1

    def _mask(self, vertex: int, condition: ca.SX) -> None:
        """The branch not taken may have partials that are not finite. Gather its own, so that the choice drops them."""
        while own := [v for v in self.entering[vertex] if v >= self.inputs and self.leaving[v] == {vertex}]:
            self._eliminate(own[0])
        self.entering[vertex] = {v: ca.if_else(condition, weight, 0) for v, weight in self.entering[vertex].items()}

    def _eliminate(self, vertex: int) -> None:
        sources = self.entering[vertex]
        for target in sorted(self.leaving[vertex]):
            edges = self.entering[target]
            outer = edges.pop(vertex)
            for source, inner in sources.items():
                edges[source] = edges[source] + outer * inner if source in edges else outer * inner
        for source in sources:
            self.leaving[source].discard(vertex)
            self.leaving[source] |= self.leaving[vertex]
        self.entering[vertex], self.leaving[vertex] = {}, set()

    def _inner(self) -> list[int]:
        return [vertex for vertex in range(self.inputs, len(self.entering)) if self.leaving[vertex]]

    def _reach(self) -> list[int]:
        """How many inputs lead to each vertex: what a forward sweep pays for each edge that leaves it."""
        sets = [1 << index for index in range(self.inputs)]
        for edges in self.entering[self.inputs :]:
            sets.append(reduce(or_, (sets[source] for source in edges), 0))
        return [bits.bit_count() for bits in sets]

    def _loss(self, vertex: int, reach: list[int]) -> float:
        sources, targets = self.entering[vertex], self.leaving[vertex]
        free = max((reach[source] for source, weight in sources.items() if isinstance(weight, float)), default=0)
        before = sum(reach[source] for source in sources) - free + len(targets) * reach[vertex]
        after = sum(reach[source] for target in targets for source in sources if source not in self.entering[target])
        return after + PRODUCT_COST * len(sources) * len(targets) - before


def _partials(op: int, a: Any, b: Any = None) -> Edges:
    if op in (ca.OP_ADD, ca.OP_SUB):
        sign = 1.0 if op == ca.OP_ADD else -1.0
        return {a: 1.0 + sign} if a == b else {a: 1.0, b: sign}
    if op == ca.OP_MUL:
        return {a: b} if isinstance(a, int) else {b: a}
    if op == ca.OP_DIV:
        return {a: 1 / b}
    return {b: 1.0} if op == ca.OP_IF_ELSE_ZERO else {a: {ca.OP_NEG: -1.0, ca.OP_TWICE: 2.0}[op]}
