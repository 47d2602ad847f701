"""Finding and running compilers and emulators."""

import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from kinobs_codegen.errors import KinobsError

LIBRARY_FLAGS = ("-std=c99", "-O2", "-ffp-contract=off", "-shared", "-fPIC", "-fvisibility=hidden")
_QEMU_ELSEWHERE = "elsewhere, get QEMU from https://www.qemu.org/download/"
_INSTALLATION = {
    "arm-none-eabi-": "On Debian or Ubuntu: sudo apt install gcc-arm-none-eabi libnewlib-arm-none-eabi; "
    "elsewhere, get the Arm GNU Toolchain from https://developer.arm.com/",
    "riscv64-unknown-elf-": "On Debian or Ubuntu: sudo apt install gcc-riscv64-unknown-elf; "
    "elsewhere, get a bare-metal RISC-V GCC",
    "qemu-system-arm": f"On Debian or Ubuntu: sudo apt install qemu-system-arm; {_QEMU_ELSEWHERE}",
    "qemu-system-riscv": f"On Debian or Ubuntu: sudo apt install qemu-system-misc; {_QEMU_ELSEWHERE}",
}
_LINES_OF_ERRORS = 20


def find_tool(name: str) -> str:
    if path := shutil.which(name):
        return path
    advice = next((text for start, text in _INSTALLATION.items() if name.startswith(start)), "Install it")
    raise KinobsError(f"{name} was not found. {advice} and put it on the PATH")


def find_host_compiler() -> list[str]:
    """The command in $CC, or else the first of the usual compilers, with the flag for this processor's FMA."""
    given = shlex.split(os.environ.get("CC", ""), posix=os.name != "nt")
    native = ["-march=native"] if platform.machine().lower() in ("x86_64", "amd64") else []
    for name in given[:1] or ("cc", "gcc", "clang"):
        if path := shutil.which(name):
            return [path, *given[1:], *native]
    raise KinobsError(
        f"{f'the compiler {given[0]} (from CC)' if given else 'a C compiler'} was not found. On Debian or Ubuntu: "
        "sudo apt install gcc; on macOS: xcode-select --install; on Windows, install MinGW-w64 gcc (from MSYS2, say) "
        "and put it on the PATH"
    )


def run_tool(command: Sequence[str | Path]) -> str:
    """What the command prints."""
    finished = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
    if finished.returncode:
        errors = "\n".join((finished.stderr or finished.stdout).splitlines()[:_LINES_OF_ERRORS])
        raise KinobsError(f"{Path(command[0]).name} failed:\n{errors}")
    return finished.stdout
