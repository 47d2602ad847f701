"""Rewrites a graph so that each region's packs are single nodes with lanes: the reverse of unrolling a loop.

The lanes of a pack may differ by constant factors, as a left and a right corner do by signs. Such a *scale* is carried
along for as long as it can be, and is applied only where the terms of a sum disagree, or a function needs the number.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import reduce
from operator import xor

from kinobs_codegen.symbolic.isomorphism import Pack, Structure
from kinobs_codegen.symbolic.lanes import Lanes
from kinobs_codegen.symbolic.normal_form import COUNTS, ONE, Graph, Node, Value, constant
from kinobs_codegen.symbolic.regions import Column, Operands, Region, nodes_of, regions, summed_packs

Scale = tuple[float, ...]
"""The factor of each lane. That of the first is one."""

SAME = 1e-12
WIDEST_SCALE = 1e3
"""Beyond it a scale is applied at once, so that no value leaves the range of single precision."""
_SCALABLE = ("sum", "product", "inverse")


def rerolled(
    graph: Graph, outputs: list[Value], stage_of_input: Callable[[int], int], stages: Collection[int]
) -> tuple[Graph, list[Value]] | None:
    """None if too little is repeated within the given stages."""
    if not (found := regions(Structure(graph, outputs, stage_of_input), stages)):
        return None
    nodes = list(graph.nodes)
    for region in found:
        _add_partial_sums(nodes, region, graph.live(outputs))
    builder = _Builder(nodes, found, graph.defer_factors)
    return builder.graph, builder.build(outputs)


def _add_partial_sums(nodes: list[Node], region: Region, reads: Counter[int]) -> None:
    """A sum over all the lanes becomes a sum of what each lane has added up."""
    pack_of = {node: pack for pack in region for node in pack}
    for index, node in enumerate(nodes[:]):
        if reads[index] and node.op == "sum" and index not in pack_of and (packs := summed_packs(node, pack_of)):
            terms = {term.node: term for term in node.arguments}
            columns = [tuple(terms.pop(each) for each in pack) for pack in packs]
            partial = tuple(range(len(nodes), len(nodes) + len(packs[0])))
            nodes += [Node("sum", own) for own in zip(*columns, strict=True)]
            nodes[index] = Node("sum", (*terms.values(), *(Value(1.0, each) for each in partial)))
            region[partial] = Operands(columns, [])


def _scale(factors: Sequence[float]) -> Scale:
    """A factor that is one but for rounding is one."""
    ratios = (factor / factors[0] for factor in factors)
    return tuple(math.copysign(1.0, ratio) if abs(abs(ratio) - 1) < SAME else ratio for ratio in ratios)


def _times(a: Iterable[float], b: Iterable[float], power: int = 1) -> list[float]:
    return [x * y**power for x, y in zip(a, b, strict=True)]


def _is_moderate(scale: Scale) -> bool:
    return all(1 / WIDEST_SCALE <= abs(factor) <= WIDEST_SCALE for factor in scale)


class _Builder:
    def __init__(self, nodes: list[Node], found: list[Region], defer_factors: bool) -> None:
        self.graph, self._nodes = Graph(defer_factors), nodes
        self._operands = {pack: operands for region in found for pack, operands in region.items()}
        self._lanes = {pack: Lanes(number, len(pack)) for number, region in enumerate(found) for pack in region}
        self._pack_of = {node: pack for pack in self._operands for node in pack}
        self._moved, self._packed = {ONE: constant(1.0)}, dict[Pack, tuple[Value, Scale]]()
        self._has_lanes: list[bool] = []
        self._flips: dict[Pack, Scale] = {}

    def build(self, outputs: list[Value]) -> list[Value]:
        order = self._order(outputs)
        self._flips = _flips(self._nodes, {pack: self._operands[pack] for pack in order if len(pack) > 1})
        for pack in order:
            if len(pack) > 1:
                self._packed[pack] = self._pack(pack)
                continue
            op, arguments, detail = self._nodes[pack[0]]
            self._moved[pack[0]] = self._node(op, list(map(self._scalar, arguments)), detail)
        return list(map(self._scalar, outputs))

    def _order(self, outputs: list[Value]) -> list[Pack]:
        """Each after what it reads. A node outside the regions is a pack of one."""
        order, seen = list[Pack](), set[Pack]([(ONE,)])
        waiting = [(node, False) for _, node in reversed(outputs)]
        while waiting:
            node, is_ready = waiting.pop()
            pack = self._pack_of.get(node, (node,))
            if is_ready:
                order.append(pack)
            elif pack not in seen:
                seen.add(pack)
                waiting.append((node, True))
                waiting += [(each, False) for own in pack for _, each in self._nodes[own].arguments]
        return order

    def _node(self, op: str, values: list[Value], detail: object) -> Value:
        if op == "sum" and detail != COUNTS:
            return self.graph.sum(values)
        return self.graph.product(*values) if op == "product" else self.graph.node(op, values, detail)

    def _scalar(self, value: Value) -> Value:
        if value.node not in self._moved:
            pack = self._pack_of[value.node]
            (own, scale), lane = self._packed[pack], pack.index(value.node)
            if self._varies(own.node):
                own = self.graph.node("extract", [Value(1.0, own.node)], lane).times(own.factor)
            self._moved[value.node] = own.times(scale[lane])
        return self._moved[value.node].times(value.factor)

    def _varies(self, index: int) -> bool:
        """A pack whose lanes differ only in their scale is one value."""
        for op, arguments, _ in self.graph.nodes[len(self._has_lanes) : index + 1]:
            self._has_lanes.append(
                op == "gather" or (op != "extract" and any(self._has_lanes[n] for _, n in arguments))
            )
        return self._has_lanes[index]

    def _gather(self, values: Sequence[Value], lanes: Lanes) -> Value:
        return values[0] if len(set(values)) == 1 else self.graph.node("gather", values, lanes)

    def _scaled(self, value: Value, scale: Sequence[float], lanes: Lanes) -> Value:
        """Signs alone make a constant that many values share. Any other takes the value's own factor in."""
        if all(abs(factor) == 1 for factor in scale) or len(set(scale)) == 1:
            signs = self._gather([constant(factor / scale[0]) for factor in scale], lanes)
            return self.graph.product(signs, value).times(scale[0])
        factors = self._gather([constant(value.factor * factor) for factor in scale], lanes)
        return self.graph.product(factors, Value(1.0, value.node))

    def _flipped(self, value: Value, key: Pack, lanes: Lanes) -> tuple[Value, Scale]:
        signs = self._flips.get(key, (1.0,) * lanes.width)
        return self._scaled(value, signs, lanes), signs

    def _column(self, column: Column, lanes: Lanes) -> tuple[Value, Scale]:
        nodes, factors = nodes_of(column), [factor for factor, _ in column]
        if ONE in nodes:
            return self._gather(list(map(self._scalar, column)), lanes), (1.0,) * lanes.width
        if self._lanes.get(nodes) == lanes:
            value, scale = self._packed[nodes]
        elif len(set(nodes)) == 1:
            value, scale = self._flipped(self._scalar(Value(1.0, nodes[0])), nodes, lanes)
        else:
            scale = self._flips.get(nodes, (1.0,) * lanes.width)
            value = self._gather([self._scalar(Value(*pair)) for pair in zip(scale, nodes, strict=True)], lanes)
        return value.times(factors[0]), _scale(_times(factors, scale))

    def _pack(self, pack: Pack) -> tuple[Value, Scale]:
        (op, _, detail), (columns, rest), lanes = self._nodes[pack[0]], self._operands[pack], self._lanes[pack]
        if op == "sum":
            return self._sum(columns, rest, lanes)
        if op == "result":
            return self._flipped(self.graph.node(op, [self._packed[nodes_of(columns[0])][0]], detail), pack, lanes)
        operands = [self._column(column, lanes) for column in columns]
        if op in _SCALABLE:
            scale = _scale(_times(operands[0][1], operands[-1][1], 1 if op == "product" else -2))
            if _is_moderate(scale):
                values = [value for value, _ in operands]
                return (self.graph.product(*values) if op == "product" else self.graph.inverse(*values)), scale
        if op == "abs":
            operands = [(value, tuple(map(abs, scale))) for value, scale in operands]
        return self._flipped(self._node(op, [self._scaled(*each, lanes) for each in operands], detail), pack, lanes)

    def _sum(self, columns: list[Column], rest: list[list[Value]], lanes: Lanes) -> tuple[Value, Scale]:
        """It takes the scale that most of its terms have."""
        groups: dict[Scale, list[Value]] = defaultdict(list)
        terms = [list(own) for own in rest] or [[] for _ in range(lanes.width)]
        for column in columns:
            if column[0].node == ONE:
                terms = [[*own, value] for own, value in zip(terms, column, strict=True)]
            else:
                value, scale = self._column(column, lanes)
                alike = (other for other in groups if _scale(_times(scale, other, -1)) == (1.0,) * lanes.width)
                groups[next(alike, scale)].append(value)

        def votes(scale: Scale) -> tuple[int, int]:
            return sum(abs(value.factor) == 1 for value in groups[scale]), len(groups[scale])

        chosen = max(filter(_is_moderate, groups), key=votes, default=(1.0,) * lanes.width)
        others = [self.graph.sum(map(self._scalar, own)).times(1 / f) for own, f in zip(terms, chosen, strict=True)]
        parts = [*groups.pop(chosen, []), self._gather(others, lanes)]
        parts += [
            self._scaled(self.graph.sum(own), _scale(_times(each, chosen, -1)), lanes) for each, own in groups.items()
        ]
        return self.graph.sum(parts), chosen


def _flips(nodes: Sequence[Node], packs: Region) -> dict[Pack, Scale]:
    """The signs to give the values that enter the lanes, so that the terms of each sum agree in theirs.

    In mirror images, a value such as the lateral speed must enter one lane negated. Each condition is linear over
    GF(2). Those of sums come first, and one that contradicts those before it is dropped.
    """
    unknowns: dict[Pack, int] = defaultdict(lambda: len(unknowns))
    parities: dict[Pack, int] = {}
    shift = max(map(len, packs))  # the low bits are the lanes' signs, and the others stand for unknowns

    def parity(column: Column) -> int:
        key, signs = nodes_of(column), [factor * column[0].factor < 0 for factor, _ in column]
        own = 0 if ONE in key else parities[key] if key in parities else 1 << shift + unknowns[key]
        return own ^ sum(sign << lane for lane, sign in enumerate(signs))

    def conditions() -> Iterator[int]:
        wishes = []
        for pack, (columns, _) in packs.items():
            op, varying = nodes[pack[0]].op, [column for column in columns if ONE not in nodes_of(column)]
            if op == "sum":
                even = [column for column in varying if _scale([abs(f) for f, _ in column]) == (1.0,) * len(pack)]
                first, *others = map(parity, even or varying[:1]) if varying else [0]
                parities[pack] = first
                yield from (first ^ other for other in others)
            elif op in _SCALABLE:
                parities[pack] = reduce(xor, map(parity, columns))
            else:
                parities[pack] = 1 << shift + unknowns[pack]
                wishes += [parities[pack], *map(parity, varying if op not in ("abs", "result") else ())]
        yield from wishes
        yield from (1 << shift + index for key, index in unknowns.items() if len(set(key)) == 1)

    pivots: dict[int, int] = {}
    for row in conditions():
        while row.bit_length() in pivots:
            row ^= pivots[row.bit_length()]
        if row >> shift:
            pivots[row.bit_length()] = row
    solved: list[int] = []
    for index in range(len(unknowns)):
        row, signs = pivots.get(shift + index + 1, 0) & ~(1 << shift + index), 0
        while row >> shift:
            signs ^= solved[row.bit_length() - 1 - shift]
            row ^= 1 << row.bit_length() - 1
        solved.append(signs ^ row)
    return {
        key: tuple(-1.0 if solved[index] >> lane & 1 else 1.0 for lane in range(len(key)))
        for key, index in unknowns.items()
    }
