"""Orders straight-line code so that its values stay in an FPU's registers."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from kinobs_codegen.symbolic.lowering import Program
from kinobs_codegen.symbolic.normal_form import ONE

REGISTERS = 30
"""Of the 32, a compiler needs two for constants and copies."""
MOST_COMPARED = 2500
"""For a longer stage, only the order that is usually best is found."""

Reads = Mapping[int, Sequence[int]]
"""The distinct values that each instruction of a stage reads. Some are those of earlier stages."""
Name = TypeVar("Name", bound=Hashable)


def schedule(program: Program, stored: Sequence[int]) -> list[int]:
    """The instructions that the `stored` values need, stage by stage."""
    reads = {
        index: list(dict.fromkeys(node for _, node in instruction.operands if node != ONE))
        for index, instruction in enumerate(program.instructions)
    }
    needed, order = _depth_first(stored, reads), list[int]()
    for stage in sorted({program.stages[index] for index in needed}):
        own = {index: reads[index] for index in needed if program.stages[index] == stage}
        if len(own) <= REGISTERS:
            order += own
            continue
        starts = [sorted(own)]
        if len(own) <= MOST_COMPARED:
            passed = [node for index in needed if program.stages[index] > stage for node in reads[index]]
            starts += [list(own), *(_depth_first([*roots, *own], own) for roots in (passed, passed[::-1]))]
        found = [_compacted(start, own) for start in starts]
        order += min(found, key=lambda each: _moves(each, own)) if len(found) > 1 else found[0]
    return order


def evictions(steps: Sequence[tuple[Sequence[Name], Name | None]]) -> Iterator[tuple[list[Name], list[Name]]]:
    """Each step reads some values and may make one. For each, this gives the values that must first leave the
    registers, and those that must be fetched. The value that is needed last leaves first (Belady)."""
    readers: dict[Name, list[int]] = defaultdict(list)
    for index in reversed(range(len(steps))):
        for name in steps[index][0]:
            readers[name].append(index)
    held: dict[Name, None] = {}
    for reads, made in steps:
        fetched = [name for name in reads if name not in held]
        is_kept = made is not None and bool(readers[made])
        grows = is_kept and all(len(readers[name]) > 1 for name in reads)
        evicted = []
        if (excess := len(held) + len(fetched) + grows - REGISTERS) > 0:
            evicted = sorted((name for name in held if name not in reads), key=lambda name: -readers[name][-1])[:excess]
        for name in evicted:
            del held[name]
        for name in reads:
            readers[name].pop()
            held[name] = None
            if not readers[name]:
                del held[name]
        if made is not None and is_kept:
            held[made] = None
        yield evicted, fetched


def _moves(order: list[int], reads: Reads) -> int:
    """The loads and stores."""
    found = list(evictions([(reads[index], index) for index in order]))
    stored = {node for evicted, _ in found for node in evicted if node in reads}
    return len(stored) + sum(len(fetched) for _, fetched in found)


def _depth_first(roots: Iterable[int], reads: Reads) -> list[int]:
    """Each value just before its first use."""
    order, seen = [], {ONE}
    waiting = [(root, False) for root in reversed(list(roots))]
    while waiting:
        index, is_ready = waiting.pop()
        if is_ready:
            order.append(index)
        elif index not in seen and index in reads:
            seen.add(index)
            waiting.append((index, True))
            waiting += [(node, False) for node in reads[index]]
    return order


def _compacted(order: list[int], reads: Reads) -> list[int]:
    readers: dict[int, list[int]] = defaultdict(list)
    for index in order:
        for node in reads[index]:
            readers[node].append(index)
    return _sunk(_hoisted(order, reads, readers), reads, readers)


def _hoisted(order: list[int], reads: Reads, readers: Reads) -> list[int]:
    """An instruction that frees a register comes as early as it can."""
    unread, done = {node: len(each) for node, each in readers.items()}, dict[int, None]()

    def frees(index: int) -> bool:
        is_ready = index not in done and all(node in done or node not in reads for node in reads[index])
        return is_ready and (index not in readers or any(unread[node] == 1 for node in reads[index]))

    for first in order:
        waiting = [first]
        while waiting:
            if (index := waiting.pop()) not in done:
                done[index], near = None, list(readers.get(index, ()))
                for node in reads[index]:
                    unread[node] -= 1
                    near += readers[node] if unread[node] == 1 else ()
                waiting += filter(frees, reversed(near))
    return list(done)


def _sunk(order: list[int], reads: Reads, readers: Reads) -> list[int]:
    """An instruction that takes a register comes as late as it can."""
    unread, done, live = Counter(node for index in order for node in reads[index]), dict[int, None](), set[int]()

    def takes(index: int) -> bool:
        is_ready = index in reads and index not in done and not unread[index]
        return is_ready and sum(node not in live for node in reads[index]) <= (index in live)

    for last in reversed(order):
        waiting = [last]
        while waiting:
            if (index := waiting.pop()) not in done:
                done[index], fresh = None, [node for node in reads[index] if node not in live]
                live.update(fresh)
                unread.subtract(reads[index])
                waiting += filter(takes, [*reads[index], *(reader for node in fresh for reader in readers[node])])
    return list(done)[::-1]
