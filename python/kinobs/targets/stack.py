"""The deepest stack that a call can need, from the call graph of the linked image."""

import re
from graphlib import CycleError, TopologicalSorter

from kinobs.targets.image import Function, Image, Instruction

# Branches and calls of Arm, RISC-V and PowerPC. The listing gives a direct one's destination as "address <symbol>".
_BRANCH = re.compile(r"b|cb|j")
_DESTINATION = re.compile(r"\b([0-9a-f]+) <")
_THROUGH_REGISTER = re.compile(r"(blx|bx)\w* (?!lr)|jalr |b\w*ctr|blrl")
_CALLS = ("bl", "jal", "jalr")


class _Unbounded(Exception):
    pass


def stack_bound(image: Image, entry: str) -> int | None:
    """None where there is recursion, a call through a pointer, or a frame of unknown size."""
    try:
        root = _function_at(image, image.symbols[entry])
        graph = _call_graph(image, root)
        depths: dict[Function, int] = {}
        for function in TopologicalSorter(graph).static_order():
            if function.frame_bytes is None:
                return None
            depths[function] = function.frame_bytes + max((depths[callee] for callee in graph[function]), default=0)
    except (_Unbounded, CycleError):
        return None
    return depths[root]


def reachable(image: Image, entry: str) -> list[Function] | None:
    """The functions that a call may run, or None if they cannot be known."""
    try:
        return list(_call_graph(image, _function_at(image, image.symbols[entry])))
    except _Unbounded:
        return None


def _call_graph(image: Image, root: Function) -> dict[Function, set[Function]]:
    graph: dict[Function, set[Function]] = {}
    pending = {root}
    while pending:
        function = pending.pop()
        graph[function] = _callees(image, function)
        pending |= graph[function] - graph.keys()
    return graph


def _callees(image: Image, function: Function) -> set[Function]:
    """A jump out of the function counts as a call, which errs on the safe side."""
    callees = set()
    for instruction in filter(None, map(image.instructions.get, function.addresses)):
        if (address := _destination(instruction)) is not None:
            is_recursive = address == function.addresses.start and instruction.mnemonic in _CALLS
            if is_recursive or address not in function.addresses:
                callees.add(_function_at(image, address))
    return callees


def _destination(instruction: Instruction) -> int | None:
    if _BRANCH.match(instruction.mnemonic) and (match := _DESTINATION.search(instruction.operands)):
        return int(match[1], 16)
    if _THROUGH_REGISTER.match(f"{instruction.mnemonic} {instruction.operands}"):
        raise _Unbounded
    return None


def _function_at(image: Image, address: int) -> Function:
    for function in image.functions:
        if address in function.addresses:
            return function
    raise _Unbounded
