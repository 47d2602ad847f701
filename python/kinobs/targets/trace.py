"""The instructions that steps execute, one by one, from QEMU's log."""

import re
from collections.abc import Iterable

from kinobs.support.samples import Samples
from kinobs.support.tools import run_tool
from kinobs.targets.connection import Connection
from kinobs.targets.firmware import Build
from kinobs.targets.image import Image
from kinobs.targets.lines import emulator, process_line
from kinobs.targets.stack import reachable

_PROGRAM_COUNTER = re.compile(r"Trace [^[]*\[[0-9a-f]+/([0-9a-f]+)")


def trace_steps(build: Build, firmware: Image, samples: Samples) -> list[int] | None:
    """The addresses executed inside the steps, in order. None if the code that a step reaches is not known."""
    step, log = f"{build.interface.prefix}_step", build.folder / "trace.log"
    if (functions := reachable(firmware, step)) is None:
        return None
    ranges = ",".join(f"{function.addresses.start:#x}+{len(function.addresses):#x}" for function in functions)
    options = [*_one_at_a_time(build), "-d", "exec,nochain", "-dfilter", ranges, "-D", str(log)]
    with process_line(build.target, build.firmware, options) as line:
        Connection(build.target, build.interface, line).replay(samples)
    with log.open() as lines:
        addresses = _executed(lines)
    return addresses[addresses.index(firmware.symbols[step]) :]  # initialisation may share code with the step


def _one_at_a_time(build: Build) -> list[str]:
    """QEMU renamed the option in 8.1."""
    has_old_name = "\n-singlestep" in run_tool([emulator(build.target)[0], "-help"])
    return ["-singlestep"] if has_old_name else ["-accel", "tcg,one-insn-per-tb=on"]


def _executed(lines: Iterable[str]) -> list[int]:
    addresses = []
    for line in lines:
        if match := _PROGRAM_COUNTER.match(line):
            addresses.append(int(match[1], 16))
        elif line.startswith("Stopped"):  # before the instruction that was just logged, which will be logged again
            addresses.pop()
    return addresses
