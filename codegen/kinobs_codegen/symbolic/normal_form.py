"""A normal form for expressions, in which equal values meet and constant factors merge.

A value is a constant factor times a node. With `defer_factors`, factors ride along through sums and products until
something needs the number itself; without, only signs do. Neither is always cheaper, so the printer tries both.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np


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
COUNTS = "counts"
"""The detail of a sum of counts alone. It is exact, so it is formed before anything else is added."""


def constant(number: float) -> Value:
    return Value(number, ONE)


def _rounded(number: float) -> float:
    """Factors that differ by the rounding of their derivation are the same factor."""
    return math.copysign(1.0, number) if abs(abs(number) - 1) < 1e-13 else float(f"{number:.14e}")


def _merged(terms: Iterable[Value]) -> list[Value]:
    factors: dict[int, float] = {}
    for factor, node in terms:
        total = factors.get(node, 0.0) + factor
        factors[node] = total if abs(total) > 1e-13 * abs(factor) else 0.0
    return [Value(factor, node) for node, factor in sorted(factors.items(), reverse=True) if factor]


class Graph:
    def __init__(self, defer_factors: bool) -> None:
        self.defer_factors = defer_factors
        self.nodes = [Node("one")]
        self._numbers: dict[Node, int] = {}
        self.whole: set[int] = set()
        """Inputs that are whole numbers."""
        self.clock: list[int] = []
        """Those of them that are the digits of the number of steps, lowest first."""
        self._offset: set[int] = set()
        """Sums of constant multiples of whole numbers, and of anything else."""
        self._linear: set[int] = set()
        """Those, and sums and products in which the multiples may vary."""
        self._parts: dict[int, tuple[Value, dict[int, Value]]] = {}

    def node(self, op: str, arguments: Iterable[Value] = (), detail: Any = None) -> Value:
        node = Node(op, tuple(Value(_rounded(factor), index) for factor, index in arguments), detail)
        if node not in self._numbers:
            self._numbers[node] = len(self.nodes)
            self.nodes.append(node)
        return Value(1.0, self._numbers[node])

    def sum(self, terms: Iterable[Value]) -> Value:
        """Counts meet each other first, so that two bodies far from the origin keep a precise distance."""
        kept = _merged(terms)
        counted = [term for term in kept if term.node in self.whole or term.node in self._offset]
        if len(counted) < 2 or any(node in self._linear and node not in self._offset for _, node in kept):
            return self._plain_sum(kept)
        parts = [self.apart(term) for term in kept]
        counts = _merged(Value(multiple.factor, node) for _, own in parts for node, multiple in own.items())
        if len(counts) > 1:
            unit = min((factor for factor, _ in counts), key=abs)
            counts = [self.node("sum", (count.times(1 / unit) for count in counts), COUNTS).times(unit)]
            self._offset.add(counts[0].node)
            self._linear.add(counts[0].node)
        return self._plain_sum(_merged([*(rest for rest, _ in parts), *counts]))

    def _plain_sum(self, kept: list[Value]) -> Value:
        if len(kept) < 2:
            return kept[0] if kept else ZERO
        common = math.copysign(self._common_size(kept), kept[0].factor)
        result = self.node("sum", (term.times(1 / common) for term in kept))
        if counted := [node for _, node in kept if self._is_counted(node)]:
            self._linear.add(result.node)
            if all(node in self.whole or node in self._offset for node in counted):
                self._offset.add(result.node)
        return result.times(common)

    def product(self, a: Value, b: Value) -> Value:
        if a.node == ONE or b.node == ONE:
            return b.times(a.factor) if a.node == ONE else a.times(b.factor)
        (first, a), (second, b) = self._pull(a), self._pull(b)
        if self._cancels(a, b) or self._cancels(b, a):
            return constant(first * second)
        result = self.node("product", sorted((a, b), key=lambda value: value[::-1]))
        if self._is_counted(a.node) != self._is_counted(b.node):
            self._linear.add(result.node)
        return result.times(first * second)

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
        rest, multiples = self.apart(value)
        phases = (self._fraction(count, multiple.times(1 / period)) for count, multiple in multiples.items())
        return self.sum([rest, *(phase.times(period) for phase in phases)])

    def apart(self, value: Value) -> tuple[Value, dict[int, Value]]:
        """The value if all counts were zero, and the multiple of each that it adds to that."""
        factor, node = value
        if node in self.whole:
            return ZERO, {node: constant(factor)}
        if node not in self._linear:
            return value, {}
        if node not in self._parts:
            self._parts[node] = self._take_apart(self.nodes[node])
        rest, multiples = self._parts[node]
        return rest.times(factor), {count: multiple.times(factor) for count, multiple in multiples.items()}

    def seconds_per_step(self, value: Value) -> float:
        """For a value that is the time, scaled or shifted; zero for any other."""
        multiples = self.apart(value)[1] if value.node in self._offset else {}
        return _rounded(multiples[self.clock[0]].factor) if sorted(multiples) == self.clock else 0.0

    def _take_apart(self, node: Node) -> tuple[Value, dict[int, Value]]:
        if node.op == "product":
            other, counted = sorted(node.arguments, key=lambda value: self._is_counted(value.node))
            rest, multiples = self.apart(counted)
            return self.product(rest, other), {count: self.product(each, other) for count, each in multiples.items()}
        parts = [self.apart(term) for term in node.arguments]
        counts = sorted({count for _, own in parts for count in own})
        multiples = {count: self.sum(own.get(count, ZERO) for _, own in parts) for count in counts}
        return self.sum(rest for rest, _ in parts), multiples

    def _is_counted(self, node: int) -> bool:
        return node in self.whole or node in self._linear

    def _fraction(self, count: int, multiple: Value) -> Value:
        """What count × multiple has over a whole number. The constant factor is given as the sum of two floats."""
        factor, node = multiple
        if node == ONE and abs(factor := math.remainder(factor, 1)) <= min(1e-9 * abs(multiple.factor), 1e-6):
            return ZERO
        head = float(np.float32(factor))
        return self.node("fraction", [Value(1.0, count), Value(1.0, node), constant(head), constant(factor - head)])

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
            if op == "sum" and detail != COUNTS:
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
        opened = opened and node.op == "sum" and node.detail != COUNTS
        return [term.times(value.factor) for term in node.arguments] if opened else [value]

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
