"""A normal form for expressions, in which equal values meet and constant factors merge.

A value is a constant factor times a node. With `defer_factors`, factors ride along through sums and products until
something needs the number itself; without, only signs do. Neither is always cheaper, so the printer tries both.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple


class Value(NamedTuple):
    factor: float
    node: int

    def times(self, factor: float) -> "Value":
        return Value(self.factor * factor, self.node) if factor and self.factor else ZERO


class Node(NamedTuple):
    op: str
    arguments: tuple[Value, ...] = ()
    detail: Any = None


ONE = 0
ZERO = Value(0.0, ONE)


def constant(number: float) -> Value:
    return Value(number, ONE)


def _rounded(number: float) -> float:
    """Factors that differ by the rounding of their derivation are the same factor."""
    return math.copysign(1.0, number) if abs(abs(number) - 1) < 1e-13 else float(f"{number:.14e}")


class Graph:
    def __init__(self, defer_factors: bool) -> None:
        self.defer_factors = defer_factors
        self.nodes = [Node("one")]
        self._numbers: dict[Node, int] = {}
        self.whole: set[int] = set()
        """Inputs that are whole numbers."""
        self._sums_of_whole: set[int] = set()

    def node(self, op: str, arguments: Iterable[Value] = (), detail: Any = None) -> Value:
        node = Node(op, tuple(Value(_rounded(factor), index) for factor, index in arguments), detail)
        if node not in self._numbers:
            self._numbers[node] = len(self.nodes)
            self.nodes.append(node)
        return Value(1.0, self._numbers[node])

    def sum(self, terms: Iterable[Value]) -> Value:
        factors: dict[int, float] = {}
        for factor, node in terms:
            total = factors.get(node, 0.0) + factor
            factors[node] = total if abs(total) > 1e-13 * abs(factor) else 0.0
        kept = [Value(factor, node) for node, factor in sorted(factors.items(), reverse=True) if factor]
        if len(kept) < 2:
            return kept[0] if kept else ZERO
        common = math.copysign(self._common_size(kept), kept[0].factor)
        result = self.node("sum", (term.times(1 / common) for term in kept))
        if any(node in self.whole or node in self._sums_of_whole for _, node in kept):
            self._sums_of_whole.add(result.node)
        return result.times(common)

    def product(self, a: Value, b: Value) -> Value:
        if a.node == ONE or b.node == ONE:
            return b.times(a.factor) if a.node == ONE else a.times(b.factor)
        (first, a), (second, b) = self._pull(a), self._pull(b)
        if self._cancels(a, b) or self._cancels(b, a):
            return constant(first * second)
        return self.node("product", sorted((a, b), key=lambda value: value[::-1])).times(first * second)

    def inverse(self, a: Value) -> Value:
        if a.node == ONE:
            return constant(1 / a.factor if a.factor else math.inf)
        factor, a = self._pull(a)
        return self.node("inverse", [a]).times(1 / factor)

    def absolute(self, a: Value) -> Value:
        factor, a = self._pull(a)
        return self.node("abs", [a]).times(abs(factor))

    def root(self, a: Value) -> Value:
        factor, a = self._pull(a)
        return self.node("sqrt", [a.times(math.copysign(1, factor))]).times(math.sqrt(abs(factor)))

    def sine_and_cosine(self, angle: Value) -> tuple[Value, Value]:
        angle = self.without_periods(angle, math.tau)
        if angle.node == ONE:
            return constant(math.sin(angle.factor)), constant(math.cos(angle.factor))
        sign = math.copysign(1, angle.factor)
        pair = self.node("sincos", [angle.times(sign)])
        return self.node("result", [pair], 0).times(sign), self.node("result", [pair], 1)

    def without_periods(self, value: Value, period: float) -> Value:
        """Drops whole periods from a sum. An angle then keeps its precision after any number of turns."""
        if value.node in self.whole and abs(math.remainder(value.factor / period, 1)) < 1e-9:
            return ZERO
        if value.node not in self._sums_of_whole:
            return value
        terms = self.nodes[value.node].arguments
        return self.sum(self.without_periods(term.times(value.factor), period) for term in terms)

    def live(self, outputs: Iterable[Value]) -> Counter[int]:
        """How often each node that the outputs need is read."""
        reads = Counter(node for _, node in outputs)
        for index in range(len(self.nodes) - 1, 0, -1):
            if reads[index]:
                reads.update(node for _, node in self.nodes[index].arguments)
        return reads

    def flattened(self, outputs: list[Value]) -> tuple["Graph", list[Value]]:
        """A copy in which a sum that only another sum reads is part of it, so that it can be one chain of FMAs."""
        reads, copy, moved = self.live(outputs), Graph(self.defer_factors), {ONE: constant(1.0)}
        for index, (op, arguments, detail) in enumerate(self.nodes):
            if index == ONE or not reads[index]:
                continue
            values = [moved[node].times(factor) for factor, node in arguments]
            if op == "sum":
                absorbed = (self.nodes[node].op == "sum" and reads[node] == 1 for _, node in arguments)
                moved[index] = copy.sum(
                    term for pair in zip(values, absorbed, strict=True) for term in copy._terms(*pair)
                )
            elif op == "product":
                moved[index] = copy.product(*values)
            else:
                moved[index] = copy.node(op, values, detail)
        return copy, [moved[node].times(factor) for factor, node in outputs]

    def _terms(self, value: Value, opened: bool) -> list[Value]:
        node = self.nodes[value.node]
        return [term.times(value.factor) for term in node.arguments] if opened and node.op == "sum" else [value]

    def _pull(self, value: Value) -> tuple[float, Value]:
        factor = value.factor if self.defer_factors else math.copysign(1, value.factor)
        return factor, Value(value.factor / factor, value.node)

    def _cancels(self, a: Value, b: Value) -> bool:
        return b.factor == 1 and self.nodes[b.node][:2] == ("inverse", (a,))

    def _common_size(self, terms: list[Value]) -> float:
        if not self.defer_factors:
            return 1.0
        sizes = Counter(_rounded(abs(factor)) for factor, node in terms if node != ONE)
        return max(sizes, key=lambda size: (sizes[size], size))
