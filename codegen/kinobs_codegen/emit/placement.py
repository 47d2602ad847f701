"""Cuts a kernel's stages into parts, and finds a slot in its cache for each value that passes between them."""

import heapq
from collections import Counter, defaultdict
from typing import NamedTuple

from kinobs_codegen.emit.listing import Listing, Store
from kinobs_codegen.symbolic.lanes import Lanes, Phase, is_tabled, lanes_of
from kinobs_codegen.symbolic.normal_form import ONE

PART_LIMIT = 400
"""A compiler's time grows faster than a function's length, so longer stages are cut into parts of this size."""
LEAST_PARTS = 16
"""Of a stage that is done in shares."""

Segment = tuple[int, int]
"""A stage, and a part of it."""


class Area(NamedTuple):
    """Of the cache. Each lane of a region has one of the same size, and they lie side by side."""

    start: int
    size: int


class Placement:
    def __init__(self, listing: Listing) -> None:
        self._listing, self._instructions = listing, listing.program.instructions
        self.lanes = lanes_of(self._instructions)
        self.repeats: dict[Segment, Lanes] = {}
        """The parts that run once for each lane."""
        self.home = self._segments()
        """Where each value is made."""
        self.stores: dict[int, list[tuple[Segment, Store]]] = defaultdict(list)
        firsts = {stage: (stage, part) for stage, part in sorted({*self.home.values()} - {*self.repeats}, reverse=True)}
        for store in listing.stores:
            home = self.home.get(store.operand.node, (-1, 0))
            segment = home if home[0] == store.stage else firsts.get(store.stage, (store.stage, -1))
            self.stores[store.operand.node].append((segment, store))
        self.slots: dict[int, int] = {}
        """That of a value with lanes counts from the start of its lane's area."""
        self.areas: dict[Lanes | None, Area] = {}
        self.size, last = 0, self._last_reads()
        for lanes in (None, *sorted(set(filter(None, self.lanes)))):
            own = {node: segment for node, segment in last.items() if self.lanes[node] == lanes}
            self.areas[lanes] = Area(self.size, self._allot(own))
            self.size += self.areas[lanes].size * (lanes.width if lanes else 1)

    def is_readable(self, node: int, segment: Segment) -> bool:
        """Without the cache."""
        op, _, detail = self._instructions[node]
        return op == "input" and self._listing.inputs[detail].stage in (None, segment[0])

    def slot_in_lane(self, node: int, lane: int) -> int:
        start, size = self.areas[self.lanes[node]]
        return start + lane * size + self.slots[node]

    def _segments(self) -> dict[int, Segment]:
        home: dict[int, Segment] = {}
        phases, stages = self._listing.phases, self._listing.program.stages
        sizes, counts = Counter(stages[index] for index in self._listing.order), Counter[Phase]()
        lengths, parts, numbers = Counter(phases.values()), dict[tuple[Phase, int], Segment](), Counter[int]()
        for index in self._listing.order:
            (op, operands, _), phase = self._instructions[index], phases[index]
            limit = PART_LIMIT if sizes[phase.stage] > 6 * PART_LIMIT else lengths[phase]
            if self._listing.kernel.stages[phase.stage].shares:
                limit = min(PART_LIMIT, sizes[phase.stage] // LEAST_PARTS + 1)
            if lengths[phase] < sizes[phase.stage]:  # equal parts, so that none is short
                limit = -(-lengths[phase] // max(round(lengths[phase] / limit), 1))
            if (key := (phase, counts[phase] // limit)) not in parts:
                parts[key] = phase.stage, numbers[phase.stage]
                numbers[phase.stage] += 1
                self.repeats |= {parts[key]: phase.lanes} if phase.lanes else {}
            home[index] = home[operands[0].node] if op == "result" else parts[key]
            counts[phase] += 1
        return home

    def _last_reads(self) -> dict[int, Segment]:
        """Of the values that need the cache. One lane's value is read from where that lane has left it."""
        readers = (index for index in self._listing.order if self._instructions[index].op != "extract")
        reads = [(node, self.home[index]) for index in readers for _, node in self._instructions[index].operands]
        reads += [(node, segment) for node, stores in self.stores.items() for segment, _ in stores]
        last: dict[int, Segment] = {}
        for node, segment in reads:
            instruction = self._instructions[node]
            source = instruction.operands[0].node if instruction.op == "extract" else node
            is_at_hand = node == ONE or is_tabled(instruction) or self.is_readable(node, segment)
            if not is_at_hand and (self.home[source] != segment or source != node):
                last[source] = max(segment, last.get(source, segment))
        return last

    def _allot(self, last: dict[int, Segment]) -> int:
        """A later stage may run many times, so what it reads keeps its slot. Within a stage, slots are used again."""
        calls = self._storing_calls(last)
        released, size = list[tuple[Segment, int]](), 0
        own = last.keys() - {result for results in calls.values() for result in results}
        for node in sorted(own | calls.keys(), key=lambda node: (self.home[node], node)):
            (op, operands, detail), home = self._instructions[node], self.home[node]
            count = len(operands) if op == "block" else detail.function.nnz_out() if op == "call" else 1
            self.slots[node] = start = size if op == "block" else _reused(released, home, count, size)
            size = max(size, start + count)
            if op == "call":
                self.slots |= {result: start + self._instructions[result].detail for result in calls[node]}
            ends = dict.fromkeys(range(start, start + count), home) if op != "block" else {}
            ends |= {self.slots[each]: last[each] for each in calls.get(node, [node] if ends else []) if each in last}
            for slot, end in ends.items():
                if end[0] == home[0]:
                    heapq.heappush(released, (end, slot))
        return size

    def _storing_calls(self, last: dict[int, Segment]) -> dict[int, list[int]]:
        """The calls that write straight into the cache, as most of their results go there; each with its results."""
        results = defaultdict(list)
        for index in self._listing.order:
            op, operands, _ = self._instructions[index]
            source = self._instructions[operands[0].node] if op == "result" else None
            if source and source.op == "call" and source.detail.function.is_a("SXFunction"):
                results[operands[0].node].append(index)
        return {
            call: own
            for call, own in results.items()
            if 2 * sum(each in last for each in own) > self._instructions[call].detail.function.nnz_out()
        }


def _reused(released: list[tuple[Segment, int]], now: Segment, count: int, fresh: int) -> int:
    """The first of `count` neighbouring slots, which are taken from the heap of `released` ones if it has such."""
    if count == 1:
        return heapq.heappop(released)[1] if released and released[0][0] < now else fresh
    free = {slot for end, slot in released if end < now}
    start = next((slot for slot in sorted(free) if free.issuperset(range(slot, slot + count))), fresh)
    released[:] = sorted(each for each in released if not start <= each[1] < start + count)
    return start
