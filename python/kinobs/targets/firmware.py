"""Compiling a bundle for a target, and linking it into the firmware that serves the host."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from kinobs.support.files import FilePath, replacing, write_bundle
from kinobs.support.tools import run_tool
from kinobs.targets.compilers import check_compiler, firmware_compiler, observer_compiler
from kinobs.targets.target import COMMON, Target, find_target
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Bundle

_API = ("init", "reset", "step", "default_parameters")


class Build:
    """One bundle's images for one target, each made on first use. They last as long as `folder`."""

    def __init__(self, target: Target, bundle: Bundle, folder: Path, optimisation: str, compiler: str | None) -> None:
        check_compiler(compiler, target)
        self.target, self.interface, self.folder = target, bundle.interface, folder
        libm_use = _libm_use(bundle, compiler)
        self._libraries = _libraries(target, libm_use)
        self._compiler = firmware_compiler(target)
        self._observer_compiler = [*observer_compiler(target, compiler, bool(libm_use)), optimisation]
        paths = write_bundle(bundle, folder / "bundle")
        self._sources = [path for path in paths if path.suffix == ".c" and path.name != "main.c"]

    @cached_property
    def firmware(self) -> Path:
        return self._link("firmware", [*self._support, *self._observer], self._memory_map())

    @cached_property
    def phased_firmware(self) -> Path:
        """The firmware with the observer's phases marked, which disturbs its cost a little."""
        marked = self._compile("phased", self._sources, [*self._observer_compiler, "-include", COMMON / "ko_phase.h"])
        return self._link("phased", [*self._support, *marked], self._memory_map())

    @cached_property
    def observer_alone(self) -> Path:
        """What the observer adds to a program: all that its API reaches, and no firmware."""
        prefix = self.interface.prefix
        roots = [f"-Wl,--undefined={prefix}_{name}" for name in _API]
        return self._link("alone", [*self._observer, *self._memory], [f"-Wl,--entry={prefix}_step", *roots])

    @cached_property
    def _observer(self) -> list[Path]:
        return self._compile("observer", self._sources, self._observer_compiler)

    @cached_property
    def _memory(self) -> list[Path]:
        return self._compile("memory", [COMMON / "memory.c"], [*self._compiler, "-O2", "-ffreestanding"])

    @cached_property
    def _support(self) -> list[Path]:
        target, prefix = self.target, self.interface.prefix
        flags: list[str | Path] = [*self._compiler, "-O2", "-iquote", COMMON, "-iquote", self.folder / "bundle"]
        flags += [f'-DKO_HEADER="{prefix}.h"', f"-DKO_PREFIX={prefix}", f"-DKO_HASH={prefix.upper()}_MODEL_HASH"]
        flags += [f"-DKO_BAUD={target.baud}u"] if target.baud else []
        sources = [COMMON / "firmware.c", COMMON / "link.c", *map(target.file, target.sources)]
        if target.is_host:
            return self._compile("support", sources, flags)
        flags += ["-ffreestanding", "-DKO_BARE_METAL"]
        return [*self._compile("support", [*sources, COMMON / "start.c"], flags), *self._memory]

    def _memory_map(self) -> list[str | Path]:
        if self.target.is_host:
            return []
        return ["-L", self.target.folder, "-L", COMMON, "-T", self.target.file(self.target.linker_script)]

    def _compile(self, group: str, sources: Sequence[Path], command: Sequence[str | Path]) -> list[Path]:
        objects = [self.folder / f"{group}-{index}-{source.stem}.o" for index, source in enumerate(sources)]
        commands = [[*command, "-c", c, "-o", o] for c, o in zip(sources, objects, strict=True)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(run_tool, commands))
        return objects

    def _link(self, name: str, objects: Sequence[Path], flags: Sequence[str | Path]) -> Path:
        image = self.folder / f"{name}.{'exe' if self.target.is_host else 'elf'}"
        bare = [] if self.target.is_host else ["-nostdlib", "-Wl,--gc-sections"]
        run_tool([*self._compiler, *bare, *flags, *objects, *self._libraries, "-o", image])
        return image


def _libraries(target: Target, libm_use: str) -> Sequence[str]:
    if target.is_host:
        return ["-lm"]
    if not libm_use:
        return target.libraries
    if target.double_libraries is None:
        raise KinobsError(f"target '{target.name}' has no maths library for {libm_use}")
    return ["-Wl,--start-group", *target.double_libraries, *target.libraries, "-Wl,--end-group"]


def _libm_use(bundle: Bundle, compiler: str | None) -> str:
    """What needs the maths library, with the remedy for a target that has none. Empty if nothing does."""
    if bundle.interface.precision == "double":
        return "double precision; use single precision"
    return "standard C; use another --compiler" if compiler == "c99" else ""


@contextmanager
def building(target: Target, bundle: Bundle, optimisation: str = "-O2", compiler: str | None = None) -> Iterator[Build]:
    with tempfile.TemporaryDirectory(prefix="kinobs-", ignore_cleanup_errors=True) as folder:
        yield Build(target, bundle, Path(folder), optimisation, compiler)


def write_firmware(
    target: str, bundle: Bundle, path: FilePath, keep: Iterable[object] = (), compiler: str | None = None
) -> None:
    """Write the ELF image to flash to a board. `keep` lists files that `path` must not be."""
    board = find_target(target)
    if board.is_host:
        raise KinobsError(f"target '{board.name}' is this computer, and has nothing to flash")
    with replacing(path, keep) as file, building(board, bundle, compiler=compiler) as build:
        file.write(build.firmware.read_bytes())
