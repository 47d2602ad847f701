"""An estimate of a Cortex-M4F's cycles from the instructions that it executes.

It uses Arm's timings for the core and its FPU, and assumes memory without wait states. docs/targets.md lists them.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise

from kinobs.targets.image import Instruction

_REFILL = 2  # the pipeline after a taken branch: 1 to 3 cycles
_CYCLES = (
    (re.compile(r"vdiv|vsqrt"), 14),
    (re.compile(r"vfm|vfnm|vml|vnml"), 3),
    (re.compile(r"[su]div"), 7),  # 2 to 12, by the operands
    (re.compile(r"ldrd|strd"), 3),
    (re.compile(r"v?ldr|v?str|tb[bh]"), 2),
)
_IMMEDIATE_STORE = re.compile(r"str(?!d)\S* \w+, \[\w+(\]|, #)")
_SINGLE_LOAD = re.compile(r"ldr(?!d)")
_SINGLE_TRANSFER = re.compile(r"(ldr|str)(?!d)")
_MULTIPLE_TRANSFER = re.compile(r"v?(ldm|stm|push|pop)")
_FLOAT_ARITHMETIC = re.compile(r"v(add|sub|n?mul|n?ml|fn?m|div|sqrt|cvt)")
_READS_FIRST_OPERAND = re.compile(r"v(n?ml|fn?m|str|cmp)")
_REGISTERS = re.compile(r"([a-z]+)(\d*)(?:-[a-z](\d+))?")


def cortex_m4_cycles(instructions: Mapping[int, Instruction], trace: Sequence[int]) -> int:
    """`trace` holds the executed addresses in order, and ends with a return."""
    cycles = _alone(instructions[trace[0]]) + _REFILL
    for before, address in pairwise(trace):
        previous, current = instructions[before], instructions[address]
        cycles += _alone(current) + (_overlap(previous, current) if address == before + previous.size else _REFILL)
    return cycles


@cache
def _alone(instruction: Instruction) -> int:
    _, mnemonic, operands = instruction
    if _MULTIPLE_TRANSFER.match(mnemonic):
        return 1 + _words(operands[operands.index("{") :])
    if _IMMEDIATE_STORE.match(f"{mnemonic} {operands}"):
        return 1
    if mnemonic.startswith(("vldr", "vstr")) and operands.startswith("d"):
        return 3
    if mnemonic.startswith("vmov") and operands.count(",") >= 2:  # two core registers at once
        return 2
    return next((cycles for pattern, cycles in _CYCLES if pattern.match(mnemonic)), 1)


def _words(register_list: str) -> int:
    return sum(
        (int(last) - int(first) + 1 if last else 1) * (2 if bank == "d" else 1)
        for bank, first, last in _REGISTERS.findall(register_list)
    )


@cache
def _overlap(previous: Instruction, current: Instruction) -> int:
    """The cycle that an instruction gains or loses by following another."""
    result = previous.operands.partition(",")[0]
    if _SINGLE_LOAD.match(previous.mnemonic) and _SINGLE_TRANSFER.match(current.mnemonic):
        return 0 if result in _sources(current) else 1 - _alone(current)
    return 1 if _FLOAT_ARITHMETIC.match(previous.mnemonic) and result in _sources(current) else 0


def _sources(instruction: Instruction) -> list[str]:
    names = re.findall(r"\w+", instruction.operands)
    return names if _READS_FIRST_OPERAND.match(instruction.mnemonic) else names[1:]
