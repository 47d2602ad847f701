"""Finds subgraphs that do the same operations on other values, as the corners of a car or the legs of a platform do.

The terms are those of superword-level parallelism: a *pack* has one node for each *lane*. From a seed, packs grow along
operands and users. A wrong match costs speed but never changes a result, since operands that do not line up are
gathered.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import reduce
from operator import or_

from kinobs_codegen.symbolic.normal_form import ONE, Graph, Value

Pack = tuple[int, ...]

MOST_LANES = 16
SEED_DEPTH = 8
"""Nodes that look alike to this depth may start a match, though what lies below them differs."""
_LEVELS = 7


class Structure:
    """The live nodes, with hashes of what lies below each. Those ignore constants, and which input is read."""

    def __init__(self, graph: Graph, outputs: Sequence[Value], stage_of_input: Callable[[int], int]) -> None:
        self.nodes, self.outputs, reads = graph.nodes, {node for _, node in outputs}, graph.live(outputs)
        self.live = [index for index in range(1, len(self.nodes)) if reads[index]]
        self.operands = [[node for _, node in each.arguments if node != ONE] for each in self.nodes]
        self.users: list[list[int]] = [[] for _ in self.nodes]
        self.stages, self.heights, self.inputs, kinds, whole = ([0] * len(self.nodes) for _ in range(5))
        numbers: dict[Hashable, int] = {}
        for index in self.live:
            (op, _, detail), below = self.nodes[index], self.operands[index]
            for node in set(below):
                self.users[node].append(index)
            stages = [stage_of_input(detail)] if op == "input" else [self.stages[node] for node in below]
            self.stages[index] = max(stages, default=0)
            self.heights[index] = 1 + max((self.heights[node] for node in below), default=0)
            self.inputs[index] = reduce(or_, (self.inputs[node] for node in below), 1 << detail if op == "input" else 0)
            kind = op, self.stages[index], None if op in ("input", "call") else detail
            kinds[index] = numbers.setdefault(kind, len(numbers))
            whole[index] = hash((kinds[index], *sorted(whole[node] for node in below)))
        self.shapes = [kinds]
        """To each depth up to `SEED_DEPTH`, and then to any."""
        for _ in range(SEED_DEPTH):
            last = self.shapes[-1].__getitem__
            pairs = zip(kinds, self.operands, strict=True)
            self.shapes.append([hash((kind, *sorted(map(last, below)))) for kind, below in pairs])
        self.shapes.append(whole)

    def seeds(self) -> dict[int, list[Pack]]:
        """By their number of lanes. The deepest come first, but those that have the same inputs come last: they are
        often the components of one vector."""
        found: dict[int, list[Pack]] = defaultdict(list)
        for shapes in (self.shapes[-1], self.shapes[SEED_DEPTH]):
            alike = defaultdict(list)
            for index in self.live:
                if self.heights[index] > SEED_DEPTH:
                    alike[shapes[index]].append(index)
            for nodes in sorted(alike.values(), key=lambda nodes: -self.heights[nodes[0]]):
                if 1 < len(nodes) <= MOST_LANES:
                    found[len(nodes)].append(tuple(nodes))
        for seeds in found.values():
            seeds.sort(key=lambda seed: len({self.inputs[node] for node in seed}) < len(seed))
        return found


class Match:
    """All that grows from a seed. Doubtful neighbours wait until every surer one has been matched."""

    def __init__(self, structure: Structure, seed: Pack, taken: Collection[int]) -> None:
        self._structure, self._taken = structure, taken
        self.doubts: dict[Pack, int] = {}
        """The packs in the order in which they were found, each with the looseness of its test."""
        self.pack_of: dict[int, Pack] = {}
        self._tags: list[dict[int, int]] = [{} for _ in seed]
        self._waiting: list[deque[tuple[Pack, bool]]] = [deque() for _ in range(_LEVELS)]
        self._add(seed, 0)
        while (level := next((level for level, queue in enumerate(self._waiting) if queue), None)) is not None:
            self._visit(*self._waiting[level].popleft(), level)

    def _add(self, pack: Pack, level: int) -> None:
        self.doubts[pack] = level
        for tags, node in zip(self._tags, pack, strict=True):
            self.pack_of[node], tags[node] = pack, -len(self.doubts)
        self._waiting[0] += (pack, True), (pack, False)

    def _visit(self, pack: Pack, is_down: bool, level: int) -> None:
        neighbours = self._structure.operands if is_down else self._structure.users
        lists = [[n for n in neighbours[own] if n not in self.pack_of and n not in self._taken] for own in pack]
        if not all(lists):
            return
        counts = Counter(node for nodes in lists for node in set(nodes))
        lists = [[node for node in dict.fromkeys(nodes) if counts[node] == 1] for nodes in lists]
        if not all(lists):
            return
        found = list(self._alike(lists, level, is_down))
        for each in found:
            self._add(each, level)
        if len(found) < min(map(len, lists)):
            is_guess = level == _LEVELS - 1
            if found or not is_guess:
                self._waiting[0 if is_guess else level + 1].append((pack, is_down))

    def _alike(self, lists: list[list[int]], level: int, is_down: bool) -> Iterator[Pack]:
        """The last level makes one guess among nodes that nothing tells apart."""
        structure = self._structure
        common = set.intersection(*({each for node in nodes for each in structure.operands[node]} for nodes in lists))
        shapes = structure.shapes[(-1, -1, 4, 2, 0, 0, 2)[level]]
        buckets: dict[Hashable, list[list[int]]] = defaultdict(lambda: [[] for _ in lists])
        for lane, (nodes, tags) in enumerate(zip(lists, self._tags, strict=True)):
            for node in nodes:
                key: list[float] = [structure.shapes[0][node]]
                if level != 5 or not is_down:
                    key += sorted(tags.get(n) or (n if n in common else shapes[n]) for n in structure.operands[node])
                if not level:
                    key += sorted(abs(factor) for factor, _ in structure.nodes[node].arguments)
                buckets[tuple(key)][lane].append(node)
        for bucket in buckets.values():
            if all(len(nodes) == 1 for nodes in bucket):
                yield tuple(nodes[0] for nodes in bucket)
            elif level == _LEVELS - 1 and all(bucket):
                yield tuple(nodes[0] for nodes in bucket)
                return
