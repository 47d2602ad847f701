"""Compiled observers on disk, found again by what they were made from."""

import hashlib
import os
import platform
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

import kinobs_codegen
from kinobs_codegen.shipped import RUNTIME, TARGETS

BINDING = TARGETS / "host" / "binding.c"
GENERATING_FOLDERS = ("assemblies", "host", "loading", "reference")
"""Those of this package whose code shapes a cached bundle. A car takes its spring preloads from the reference."""


def entry(parts: Iterable[str | bytes], suffix: str) -> Path:
    """Where the thing made from `parts` by this kinobs, on this machine, is kept."""
    folder = Path(os.environ.get("KINOBS_CACHE") or user_cache_path("kinobs", appauthor=False))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    digest = hashlib.sha256(_generator_digest())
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


def fingerprints(paths: Iterable[str | Path]) -> dict[str, str]:
    """A digest of each of the files that still exist."""
    return {str(path): hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in paths if Path(path).is_file()}


@cache
def _generator_digest() -> bytes:
    package = Path(kinobs_codegen.__file__).parent
    files = [*package.rglob("*.py"), *package.rglob("*.jinja"), *RUNTIME.rglob("*.h"), *BINDING.parent.rglob("*.[ch]")]
    files += [path for folder in GENERATING_FOLDERS for path in (Path(__file__).parents[1] / folder).rglob("*.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).digest()
