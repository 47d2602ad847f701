"""Things on disk that are found again by what they were made from."""

import hashlib
import os
import platform
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from platformdirs import user_cache_path

from kinobs.support.tools import LIBRARY_FLAGS, MATH_LIBRARY, find_host_compiler, run_tool

LIBRARY_SUFFIX = ".dll" if os.name == "nt" else ".so"


def entry(parts: Iterable[str | bytes], suffix: str) -> Path:
    """Where the thing made from `parts` on this machine is kept."""
    folder = Path(os.environ.get("KINOBS_CACHE") or user_cache_path("kinobs", appauthor=False))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    digest = hashlib.sha256()
    for part in (platform.node(), platform.machine(), os.environ.get("CC", ""), *parts):
        digest.update(
            hashlib.sha256(part.encode(errors="backslashreplace") if isinstance(part, str) else part).digest()
        )
    return folder / f"{digest.hexdigest()[:32]}{suffix}"


def seal(path: Path, content: bytes) -> None:
    """Record that the entry may hold `content`. Do so before it appears, as other processes may be looking for it."""
    _seal_of(path, content).touch()


def read_intact(path: Path) -> bytes | None:
    """None if the entry is missing or damaged, as by a full disk or a power cut. Loading such a library would crash."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content if _seal_of(path, content).exists() else None


def _seal_of(path: Path, content: bytes) -> Path:
    """An empty file named by the checksum, so that processes that build the same entry at once cannot conflict."""
    return path.with_name(f"{path.stem}.{hashlib.sha256(content).hexdigest()[:32]}")


def compile_into(library: Path, files: Mapping[str, str], source: str | Path, *flags: str) -> None:
    """The library appears whole or not at all, so that other processes may build the same one at the same time.

    `source` is one of the `files`, or a file elsewhere that includes them.
    """
    with tempfile.TemporaryDirectory(dir=library.parent) as name:
        folder = Path(name)
        for file, text in files.items():
            (folder / file).write_text(text, encoding="utf-8")
        built = folder / library.name
        options: list[str | Path] = [*LIBRARY_FLAGS, *flags, "-iquote", folder]
        run_tool([*find_host_compiler(), *options, folder / source, *MATH_LIBRARY, "-o", built])
        seal(library, built.read_bytes())
        if not read_intact(library):  # Windows cannot replace one that is loaded
            built.replace(library)
