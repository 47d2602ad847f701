"""Finding and running compilers and emulators."""

import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from kinobs_codegen.errors import KinobsError

ZIG_ADVICE = "install kinobs's `compiler` extra, or run: python -m pip install ziglang"
_QEMU_ELSEWHERE = "elsewhere, get QEMU from https://www.qemu.org/download/"
_INSTALLATION = {
    "arm-none-eabi-": "On Debian or Ubuntu: sudo apt install gcc-arm-none-eabi libnewlib-arm-none-eabi; "
    "elsewhere, get the Arm GNU Toolchain from https://developer.arm.com/",
    "riscv64-unknown-elf-": "On Debian or Ubuntu: sudo apt install gcc-riscv64-unknown-elf; "
    "elsewhere, get a bare-metal RISC-V GCC",
    "powerpc-linux-gnu-": "On Debian or Ubuntu: sudo apt install gcc-powerpc-linux-gnu; elsewhere, get a PowerPC GCC",
    "qemu-system-ppc": f"On Debian or Ubuntu: sudo apt install qemu-system-ppc; {_QEMU_ELSEWHERE}",
    "qemu-system-arm": f"On Debian or Ubuntu: sudo apt install qemu-system-arm; {_QEMU_ELSEWHERE}",
    "qemu-system-riscv": f"On Debian or Ubuntu: sudo apt install qemu-system-misc; {_QEMU_ELSEWHERE}",
}
_LINES_OF_ERRORS = 20


def find_tool(name: str) -> str:
    if path := shutil.which(name):
        return path
    advice = next((text for start, text in _INSTALLATION.items() if name.startswith(start)), "Install it")
    raise KinobsError(f"{name} was not found. {advice} and put it on the PATH")


def library_flags(system: str) -> tuple[str, ...]:
    """For a shared library on a system, named as by `platform.system`. Clang for Windows refuses -fPIC."""
    position_independent = () if system == "Windows" else ("-fPIC",)
    return "-std=c99", "-O2", "-ffp-contract=off", "-shared", *position_independent, "-fvisibility=hidden"


def math_library(system: str) -> tuple[str, ...]:
    """Windows has its maths in the C library, and Microsoft's linker finds no m.lib."""
    return () if system == "Windows" else ("-lm",)


LIBRARY_FLAGS, MATH_LIBRARY = library_flags(platform.system()), math_library(platform.system())


def find_zig() -> list[str] | None:
    """The C compiler of the ziglang package. Left to itself, it adds debug information and a sanitizer."""
    package = importlib.util.find_spec("ziglang")
    if not (package and package.origin):
        return None
    return [str(Path(package.origin).with_name("zig")), "cc", "-g0", "-fno-sanitize=undefined"]


def find_compiler() -> list[str] | None:
    """The command in $CC if that is set, or else the first of the usual compilers, or else Zig."""
    given = split_command(os.environ.get("CC", ""), platform.system())
    for name in given[:1] or ("cc", "gcc", "clang"):
        if path := shutil.which(name):
            return [str(Path(path).absolute()), *given[1:]]
    return None if given else find_zig()


def split_command(command: str, system: str) -> list[str]:
    """Its words, without their quotes. The path of a program alone needs none."""
    if shutil.which(command):
        return [command]
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if system == "Windows":
        words.escape, words.quotes = "", '"'
    try:
        return list(words)
    except ValueError as error:
        raise KinobsError(f"cannot be split into words ({str(error).lower()}): {command}", "CC") from error


def find_host_compiler() -> list[str]:
    """With the flag for this processor's FMA."""
    if compiler := find_compiler():
        return compiler + ["-march=native"] * (platform.machine().lower() in ("x86_64", "amd64"))
    given = os.environ.get("CC", "").strip()
    missing = (
        f"the compiler {given} (from CC) was not found. Correct CC, or unset it" if given else "no C compiler was found"
    )
    raise KinobsError(
        f"{missing}. To get one on any system, {ZIG_ADVICE}. On Debian or Ubuntu you can also run: "
        "sudo apt install gcc; on macOS: xcode-select --install"
    )


def run_tool(command: Sequence[str | Path], folder: Path | None = None) -> str:
    """What the command prints."""
    finished = subprocess.run(
        command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL, cwd=folder
    )
    if finished.returncode:
        errors = "\n".join((finished.stderr or finished.stdout).splitlines()[:_LINES_OF_ERRORS])
        raise KinobsError(f"{Path(command[0]).name} failed:\n{errors}")
    return finished.stdout
