"""Compiles a bundle into a shared library for this computer."""

import os
import platform
import shlex
import shutil
import tempfile
from pathlib import Path

from kinobs.host.cache import read_intact, seal
from kinobs.support.tools import run_tool
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Bundle

LIBRARY_FLAGS = ("-std=c99", "-O2", "-ffp-contract=off", "-shared", "-fPIC", "-fvisibility=hidden")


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


def compile_library(bundle: Bundle, binding: Path, library: Path) -> None:
    """The library appears whole or not at all, so that other processes may build the same one at the same time."""
    with tempfile.TemporaryDirectory(dir=library.parent) as name:
        folder = Path(name)
        for file, text in bundle.files.items():
            (folder / file).write_text(text, encoding="utf-8")
        model = f"-DKO_MODEL={bundle.interface.prefix}"
        run_tool(
            [
                *find_host_compiler(),
                *LIBRARY_FLAGS,
                model,
                "-iquote",
                folder,
                binding,
                "-lm",
                "-o",
                folder / library.name,
            ]
        )
        seal(library, (folder / library.name).read_bytes())
        if not read_intact(library):  # Windows cannot replace one that is loaded
            (folder / library.name).replace(library)
