"""Chooses the packs whose lanes share their code: those that save more than it costs to pass values in and out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from kinobs_codegen.symbolic.isomorphism import Match, Pack, Structure
from kinobs_codegen.symbolic.normal_form import COUNTS, ONE, Node, Value

Column = tuple[Value, ...]
"""An operand of a pack, lane by lane."""

LEAST_PACKS = 60
ATTEMPTS = 3
"""The seeds in a row that may fail, for each number of lanes."""
OPERATION, GATHER, EXTRACT = 5, 12, 8
"""In halves of an instruction, for each lane. The last two also cost time, and so count for more than their size."""
LEAST_SAVING, LEAST_WIDE_SAVING = 0.28, 0.52
"""Of the code that a region replaces. One with more than two lanes must do better than its lanes would in pairs."""
_OWN_CODE = ("input", "call", "block", "nearest", "remainder", "fraction")
_UNCUT = 2**24


class Operands(NamedTuple):
    columns: list[Column]
    rest: list[list[Value]]
    """For each lane, the terms of a sum that are in no column."""


Region = dict[Pack, Operands]


def nodes_of(column: Column) -> Pack:
    return tuple(node for _, node in column)


def regions(structure: Structure, stages: Collection[int]) -> list[Region]:
    """Within the given stages. No pack needs itself by way of others."""
    found, taken = list[Region](), dict[int, Pack]()
    for lanes, seeds in sorted(structure.seeds().items(), reverse=True):
        tried, failures = set[int](), 0
        for seed in seeds if len(seeds) >= LEAST_PACKS else ():
            if failures < ATTEMPTS and not any(node in tried or node in taken for node in seed):
                match = Match(structure, seed, taken)
                tried.update(match.pack_of)
                region = _region(structure, match, taken, stages, lanes)
                failures = 0 if region else failures + (len(match.doubts) >= LEAST_PACKS)
                found += [region] * bool(region)
                taken |= {node: pack for pack in region for node in pack}
    return found


def _region(
    structure: Structure, match: Match, taken: Mapping[int, Pack], stages: Collection[int], lanes: int
) -> Region:
    packs = [pack for pack in match.doubts if structure.stages[pack[0]] in stages and _can_share(structure, pack)]
    if len(packs) < LEAST_PACKS:
        return {}
    packs = _without_cycles(structure, {pack: match.doubts[pack] for pack in packs}, taken)
    region = {pack: aligned(structure.nodes, pack, match.pack_of) for pack in packs}
    kept, saving = _worth_sharing(structure, region, lanes)
    size = OPERATION * lanes * sum(_operations(structure.nodes[pack[0]]) for pack in kept)
    is_worth = len(kept) >= LEAST_PACKS and saving >= size * (LEAST_SAVING if lanes == 2 else LEAST_WIDE_SAVING)
    return {pack: region[pack] for pack in kept} if is_worth else {}


def _can_share(structure: Structure, pack: Pack) -> bool:
    """Whole numbers keep their own code, as a factor that is moved would spoil their exactness."""
    op, _, detail = structure.nodes[pack[0]]
    if op == "result":
        op = structure.nodes[structure.operands[pack[0]][0]].op
    return op not in _OWN_CODE and detail != COUNTS


def _operations(node: Node) -> float:
    """A product is mostly fused with a sum."""
    return {"sum": len(node.arguments) - 1, "product": 0.4, "sincos": 3, "result": 0}.get(node.op, 2)


def aligned(nodes: Sequence[Node], pack: Pack, pack_of: Mapping[int, Pack]) -> Operands:
    op, arguments = nodes[pack[0]].op, [list(nodes[node].arguments) for node in pack]
    if op not in ("sum", "product"):
        return Operands(list(zip(*arguments, strict=True)), [])
    columns = []
    for is_packed in (True, False):
        for _, first in list(arguments[0]):
            wanted = pack_of.get(first, (ONE,)) if is_packed else (first,) * len(pack)
            pairs = zip(arguments, wanted, strict=False)
            column = [value for own, node in pairs for value in [each for each in own if each.node == node][:1]]
            if wanted[0] == first and len(column) == len(pack):
                columns.append(tuple(own.pop(own.index(value)) for own, value in zip(arguments, column, strict=True)))
    if op == "product":
        return Operands([*columns, *zip(*arguments, strict=True)], [])
    return Operands(columns, arguments if any(arguments) else [])


def _without_cycles(structure: Structure, doubts: dict[Pack, int], taken: Mapping[int, Pack]) -> list[Pack]:
    """One lane may need another, as a link of a chain does. The most doubtful pack of each cycle is given up."""
    pack_of = {**taken, **{node: pack for pack in doubts for node in pack}}
    done, ranks = set[Pack](), {pack: (doubt, index) for index, (pack, doubt) in enumerate(doubts.items())}

    def below(pack: Pack) -> Iterator[int]:
        return (each for node in pack for each in structure.operands[node])

    for root in structure.live:
        path: dict[Pack, Iterator[int]] = {(): iter([root])}
        while path:
            last = next(reversed(path))
            if (node := next(path[last], None)) is None:
                done.add(path.popitem()[0])
            elif (pack := pack_of.get(node, (node,))) in path:
                packs = list(path)
                worst = max(packs[packs.index(pack) :], key=lambda each: ranks.get(each, (-1, 0)))
                for each in worst:
                    del pack_of[each]
                del ranks[worst]
                path = {each: path[each] for each in packs[: packs.index(worst)]}
                parent = next(reversed(path))
                path[parent] = below(parent) if parent else iter([root])
            elif pack not in done:
                path[pack] = below(pack)
    return list(ranks)


def summed_packs(node: Node, pack_of: Mapping[int, Pack]) -> list[Pack]:
    """Those that have every lane among the terms of a sum. If there are several, the lanes can add their own."""
    counts = Counter(pack_of[each] for _, each in node.arguments if each in pack_of)
    packs = [pack for pack, count in counts.items() if count == len(pack)]
    return packs if node.op == "sum" and node.detail != COUNTS and len(packs) > 1 else []


def _worth_sharing(structure: Structure, region: Region, lanes: int) -> tuple[list[Pack], float]:
    """The best subset and what it saves, by a minimum cut. Packs on the source's side are shared."""
    pack_of, edges = {node: pack for pack in region for node in pack}, dict[tuple[Hashable, Hashable], float]()
    inner_reads: set[tuple[int, int]] = set()
    for pack, (columns, rest) in region.items():
        edges["source", pack] = round(OPERATION * (lanes - 1) * _operations(structure.nodes[pack[0]]))
        edges[pack, "sink"] = GATHER * lanes * any(node != ONE for terms in rest for _, node in terms)
        for operand in map(nodes_of, columns):
            if len(set(operand)) > 1:
                edges[pack, ("gather", operand)] = _UNCUT
                edges[("gather", operand), operand if operand in region else "sink"] = GATHER * lanes
            if structure.nodes[pack[0]].op == "result":  # it stays with what it is a result of
                edges[pack, operand if operand in region else "sink"] = _UNCUT
            if operand in region:
                edges[("extract", operand), pack] = _UNCUT
                inner_reads.update(zip(operand, pack, strict=True))
    sums = {user for node in pack_of for user in structure.users[node] if user not in pack_of}
    for user in sums:
        inner_reads.update((node, user) for pack in summed_packs(structure.nodes[user], pack_of) for node in pack)
    for pack in region:
        edges[pack, ("extract", pack)] = _UNCUT if structure.nodes[pack[0]].op == "sincos" else EXTRACT * lanes
        if any((node, user) not in inner_reads for node in pack for user in structure.users[node]):
            edges[("extract", pack), "sink"] = _UNCUT
    numbers: dict[Hashable, int] = defaultdict(lambda: len(numbers), {"source": 0, "sink": 1})
    ends = np.array([(numbers[tail], numbers[head]) for tail, head in edges], np.int32).reshape(-1, 2)
    capacities = coo_array((np.array(list(edges.values()), np.int32), tuple(ends.T)), (len(numbers),) * 2).tocsr()
    flow = maximum_flow(capacities, 0, 1)
    reached = set(breadth_first_order(capacities - flow.flow > 0, 0, return_predecessors=False).tolist())
    saving = sum(edges["source", pack] for pack in region) - flow.flow_value
    return [pack for pack in region if numbers[pack] in reached], saving
