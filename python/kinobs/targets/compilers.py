"""The commands that compile for a target."""

import re
from pathlib import Path

from kinobs.support.tools import find_host_compiler, find_tool, run_tool
from kinobs.targets.target import Target
from kinobs_codegen.errors import KinobsError, unknown

COMPILERS = ("gcc", "clang", "c99")
"""`c99` is GCC with its identity hidden, so that the bundle uses standard C alone, as under any other compiler."""

# -g1 changes no instruction. It adds the frame tables from which the stack bound is read.
_BARE_METAL = ("-g1", "-fomit-frame-pointer", "-ffunction-sections", "-fdata-sections")


def check_compiler(name: str | None, target: Target) -> None:
    if name is not None and name not in COMPILERS:
        raise unknown("compiler", name, COMPILERS, "--compiler")
    if name and target.is_host:
        raise KinobsError("is for a microcontroller, so give --target too. The host uses $CC", "--compiler")


def firmware_compiler(target: Target) -> list[str]:
    """It also links."""
    if target.is_host:
        return [*find_host_compiler(), "-std=c99", *target.flags]
    return [find_tool(f"{target.toolchain}gcc"), "-std=c99", *_BARE_METAL, *target.flags]


def observer_compiler(target: Target, name: str | None, needs_libm: bool) -> list[str]:
    gcc, *flags = firmware_compiler(target)
    if name == "clang":
        triple = Path(target.toolchain or "").name.removesuffix("-")
        headers = ["-idirafter", _library_headers([gcc, *flags])] if needs_libm else []
        return [find_tool("clang"), f"--target={triple}", *flags, *headers]
    return [gcc, *flags, *["-U__GNUC__"] * (name == "c99")]


def _library_headers(gcc: list[str]) -> str:
    """Clang brings no C library, so it borrows that of GCC."""
    listing = run_tool([*gcc, "-E", "-include", "math.h", "-xc", "-"])
    return str(re.findall(r'"(.*)/math\.h"', listing)[0])
