"""An FMU's shared libraries: for every platform with Zig, and otherwise for this computer alone."""

import platform
import sys
import tempfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from kinobs.support.tools import ZIG_ADVICE, find_compiler, find_zig, library_flags, math_library, run_tool
from kinobs_codegen.errors import KinobsError, unknown


class Platform(NamedTuple):
    system: str
    machine: str
    zig_target: str


# FMI 2.0.5 keeps its own names for x86, and takes FMI 3.0's for every other processor.
PLATFORMS = {
    "win64": Platform("Windows", "x86_64", "x86_64-windows-gnu"),
    "linux64": Platform("Linux", "x86_64", "x86_64-linux-gnu.2.17"),
    "darwin64": Platform("Darwin", "x86_64", "x86_64-macos"),
    "aarch64-darwin": Platform("Darwin", "aarch64", "aarch64-macos"),
    "aarch64-linux": Platform("Linux", "aarch64", "aarch64-linux-gnu.2.17"),
    "aarch64-windows": Platform("Windows", "aarch64", "aarch64-windows-gnu"),
}
USUAL = ("win64", "linux64", "darwin64", "aarch64-darwin")
_SUFFIXES = {"Windows": ".dll", "Linux": ".so", "Darwin": ".dylib"}
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


def host_platform() -> str | None:
    machine = platform.machine().lower()
    here = platform.system(), _MACHINES.get(machine, machine)
    return next((name for name, each in PLATFORMS.items() if each[:2] == here and sys.maxsize > 2**32), None)


def compilers_for(names: Iterable[str] | None) -> dict[str, list[str]]:
    """The command for each platform. None stands for those of the usual ones, and this one, that can be built."""
    host = host_platform()
    if zig := find_zig():
        found = {name: [*zig, "-target", each.zig_target, "-s"] for name, each in PLATFORMS.items()}
    else:
        found = {host: compiler} if host and (compiler := find_compiler()) else {}
    if names is None:
        return {name: command for name, command in found.items() if name in (*USUAL, host)}
    for name in (names := list(names)):
        if name not in PLATFORMS:
            raise unknown("platform", name, PLATFORMS, "--platform")
        if name not in found:
            raise KinobsError(f"no compiler for {name} was found; {ZIG_ADVICE}", "--platform")
    return {name: found[name] for name in names}


def binaries(prefix: str, sources: Mapping[str, bytes], compilers: Mapping[str, list[str]]) -> dict[str, bytes]:
    """By their paths in the FMU."""
    with tempfile.TemporaryDirectory(prefix="kinobs-") as temporary, ThreadPoolExecutor() as pool:
        folder = Path(temporary)
        for member, text in sources.items():
            (folder / Path(member).name).write_bytes(text)
        return dict(pool.map(lambda name: _binary(prefix, folder, name, compilers[name]), compilers))


def _binary(prefix: str, folder: Path, name: str, compiler: list[str]) -> tuple[str, bytes]:
    system, machine, _ = PLATFORMS[name]
    library = Path(name, prefix + _SUFFIXES[system])
    (folder / name).mkdir()
    # Not every x86-64 can fuse, and a C library's fmaf may round twice, as Zig's does for a subnormal result.
    macros = ["-DKO_OWN_FMI_TYPES", *(["-DKO_FMAF_IN_DOUBLE"] if machine == "x86_64" else [])]
    sources = [f"{prefix}.c", f"{prefix}_fmu.c"]
    # The paths are relative because macOS records the library's, and the same model should give the same file.
    run_tool([*compiler, *library_flags(system), *macros, *sources, *math_library(system), "-o", library], folder)
    return f"binaries/{library.as_posix()}", (folder / library).read_bytes()
