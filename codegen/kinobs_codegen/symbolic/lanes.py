"""Instructions that stand for one in each lane of a region.

A `gather` makes such a value from one operand for each lane, and its detail is the region. An `extract` takes the value
of one lane, which is its detail. Any other instruction has lanes if an operand has.
"""

from collections.abc import Sequence
from typing import NamedTuple

from kinobs_codegen.symbolic.lowering import Instruction, Program
from kinobs_codegen.symbolic.normal_form import ONE, Value, constant


class Lanes(NamedTuple):
    region: int
    width: int


def lanes_of(instructions: Sequence[Instruction]) -> list[Lanes | None]:
    """Of each instruction's result."""
    found: list[Lanes | None] = []
    for op, operands, detail in instructions:
        inherited = None if op == "extract" else next(filter(None, (found[node] for _, node in operands)), None)
        found.append(detail if op == "gather" else inherited)
    return found


def is_tabled(instruction: Instruction) -> bool:
    """A constant that differs between the lanes."""
    return instruction.op == "gather" and all(node == ONE for _, node in instruction.operands)


class Phase(NamedTuple):
    """Instructions that run together: once, or once for each of its `lanes`. Phases run in their sorted order."""

    stage: int
    rank: int
    lanes: Lanes | tuple[()]


def phases(program: Program, order: Sequence[int]) -> dict[int, Phase]:
    """Each instruction is as late as it can be. A gather is done outside the lanes, by storing its operands."""
    instructions, stages, lanes = program.instructions, program.stages, lanes_of(program.instructions)
    found: dict[int, Phase] = {}
    for index in reversed(order):
        if index not in found:
            found[index] = Phase(stages[index], 0, ())
        own = () if instructions[index].op == "gather" else lanes[index] or ()
        rank = found[index].rank - (found[index].rank % 2 != bool(own))  # lanes have the odd ranks
        found[index] = phase = Phase(stages[index], rank, own)
        for _, node in instructions[index].operands:
            if node != ONE and stages[node] == phase.stage and (node not in found or found[node].rank > rank):
                found[node] = phase
    for index in order:
        if instructions[index].op == "result":
            found[index] = found[instructions[index].operands[0].node]
    return found


def unrolled(instructions: Sequence[Instruction], order: Sequence[int]) -> tuple[list[Instruction], list[int]]:
    """The same work without lanes, and its order. Each instruction keeps its number for its first lane."""
    lanes, plain, plain_order = lanes_of(instructions), list(instructions), list[int]()
    copies: dict[tuple[int, int], int] = {}

    def in_lane(operand: Value, lane: int) -> Value:
        return Value(operand.factor, copies.get((operand.node, lane), operand.node))

    for index in order:
        (op, operands, detail), own = instructions[index], lanes[index]
        for lane in range(own.width if own else 1):
            if op in ("gather", "extract"):
                source = operands[lane] if op == "gather" else in_lane(operands[0], detail)
                instruction = Instruction("*", (source, constant(1.0)))
            else:
                instruction = Instruction(op, tuple(in_lane(operand, lane) for operand in operands), detail)
            if lane:
                copies[index, lane] = len(plain)
                plain.append(instruction)
            else:
                plain[index] = instruction
            plain_order.append(copies.get((index, lane), index))
    return plain, plain_order
