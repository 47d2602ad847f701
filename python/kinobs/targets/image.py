"""What a linked ELF image holds: sizes, instructions and stack frames."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from elftools.dwarf.callframe import FDE
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from kinobs.support.tools import find_tool, run_tool
from kinobs.targets.target import Target

_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(\S+)[\t ]*(.*)$", re.MULTILINE)
_STACK_POINTER = {"EM_ARM": 13, "EM_RISCV": 2, "EM_PPC": 1}  # in DWARF's numbering


class Instruction(NamedTuple):
    size: int
    mnemonic: str
    operands: str


class Function(NamedTuple):
    addresses: range
    frame_bytes: int | None
    """None if the frame's size is not fixed."""


@dataclass(frozen=True)
class Image:
    flash_bytes: int
    ram_bytes: int
    symbols: dict[str, int]
    instructions: dict[int, Instruction]
    functions: list[Function]


def read_image(target: Target, path: Path) -> Image:
    with path.open("rb") as file:
        elf = ELFFile(file)
        loaded = [section for section in elf.iter_sections() if section["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        return Image(
            flash_bytes=sum(section["sh_size"] for section in loaded if section["sh_type"] != "SHT_NOBITS"),
            ram_bytes=sum(section["sh_size"] for section in loaded if section["sh_flags"] & SH_FLAGS.SHF_WRITE),
            symbols=_function_symbols(elf),
            instructions=_instructions(run_tool([find_tool(f"{target.toolchain}objdump"), "-d", path])),
            functions=_functions(elf),
        )


def _function_symbols(elf: Any) -> dict[str, int]:
    symbols = elf.get_section_by_name(".symtab").iter_symbols()
    thumb_bit = 1
    return {each.name: each["st_value"] & ~thumb_bit for each in symbols if each["st_info"]["type"] == "STT_FUNC"}


def _instructions(listing: str) -> dict[int, Instruction]:
    return {
        int(address, 16): Instruction(len(code.replace(" ", "")) // 2, mnemonic, operands)
        for address, code, mnemonic, operands in _INSTRUCTION.findall(listing)
    }


def _functions(elf: Any) -> list[Function]:
    """From the frame tables, which unlike the compiler's stack report also cover libraries and assembly code."""
    dwarf, stack_pointer = elf.get_dwarf_info(), _STACK_POINTER.get(elf["e_machine"])
    entries = dwarf.CFI_entries() if dwarf.has_CFI() else []
    # The linker leaves the entries of the functions that it discards, at address zero.
    return [_function(each, stack_pointer) for each in entries if isinstance(each, FDE) and each["initial_location"]]


def _function(entry: Any, stack_pointer: int | None) -> Function:
    start, rules = entry["initial_location"], [row["cfa"] for row in entry.get_decoded().table]
    is_fixed = all(rule.reg == stack_pointer for rule in rules)
    frame_bytes = max((rule.offset for rule in rules), default=0) if is_fixed else None
    return Function(range(start, start + entry["address_range"]), frame_bytes)
