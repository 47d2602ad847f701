"""Cuts a kernel's stages into parts, and finds a slot in its cache for each value that passes between them."""

import heapq
from collections import Counter, defaultdict

from kinobs_codegen.emit.listing import Listing, Store
from kinobs_codegen.symbolic.normal_form import ONE

PART_LIMIT = 400
"""A compiler's time grows faster than a function's length, so longer stages are cut into parts of this size."""
LEAST_PARTS = 16
"""Of a stage that is done in shares."""

Segment = tuple[int, int]
"""A stage, and a part of it."""


class Placement:
    def __init__(self, listing: Listing) -> None:
        self._listing, self._instructions = listing, listing.program.instructions
        self.home = self._segments()
        """Where each value is made."""
        self.stores: dict[int, list[tuple[Segment, Store]]] = defaultdict(list)
        for store in listing.stores:
            home = self.home.get(store.operand.node, (store.stage, 0))
            self.stores[store.operand.node].append((home if home[0] == store.stage else (store.stage, 0), store))
        self.slots: dict[int, int] = {}
        self.size = 0
        self._allot(self._last_reads())

    def is_readable(self, node: int, segment: Segment) -> bool:
        """Without the cache."""
        op, _, detail = self._instructions[node]
        return op == "input" and self._listing.inputs[detail].stage in (None, segment[0])

    def _segments(self) -> dict[int, Segment]:
        home: dict[int, Segment] = {}
        stages = self._listing.program.stages
        sizes, counts = Counter(stages[index] for index in self._listing.order), Counter[int]()
        for index in self._listing.order:
            op, operands, _ = self._instructions[index]
            stage = stages[index]
            part = counts[stage] // PART_LIMIT if sizes[stage] > 6 * PART_LIMIT else 0
            if self._listing.kernel.stages[stage].shares:
                part = counts[stage] // min(PART_LIMIT, sizes[stage] // LEAST_PARTS + 1)
            home[index] = home[operands[0].node] if op == "result" else (stage, part)
            counts[stage] += 1
        return home

    def _last_reads(self) -> dict[int, Segment]:
        """Of the values that need the cache."""
        reads = [(node, self.home[i]) for i in self._listing.order for _, node in self._instructions[i].operands]
        reads += [(node, segment) for node, stores in self.stores.items() for segment, _ in stores]
        last: dict[int, Segment] = {}
        for node, segment in reads:
            if node != ONE and self.home[node] != segment and not self.is_readable(node, segment):
                last[node] = max(segment, last.get(node, segment))
        return last

    def _allot(self, last: dict[int, Segment]) -> None:
        """A later stage may run many times, so what it reads keeps its slot. Within a stage, slots are used again."""
        released: list[tuple[Segment, int]] = []
        for node in sorted(last, key=lambda node: (self.home[node], node)):
            op, operands, _ = self._instructions[node]
            if op != "block" and released and released[0][0] < self.home[node]:
                self.slots[node] = heapq.heappop(released)[1]
            else:
                self.slots[node] = self.size
                self.size += len(operands) if op == "block" else 1
            if op != "block" and last[node][0] == self.home[node][0]:
                heapq.heappush(released, (last[node], self.slots[node]))
