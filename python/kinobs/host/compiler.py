"""Compiles a bundle into a shared library for this computer."""

import tempfile
from pathlib import Path

from kinobs.host.cache import read_intact, seal
from kinobs.support.tools import LIBRARY_FLAGS, MATH_LIBRARY, find_host_compiler, run_tool
from kinobs_codegen.interface import Bundle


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
                *MATH_LIBRARY,
                "-o",
                folder / library.name,
            ]
        )
        seal(library, (folder / library.name).read_bytes())
        if not read_intact(library):  # Windows cannot replace one that is loaded
            (folder / library.name).replace(library)
