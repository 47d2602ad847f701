"""Compiled observers on disk, found again by what they were made from."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import kinobs_codegen
from kinobs.support.cache import entry as any_entry
from kinobs_codegen.shipped import RUNTIME, TARGETS

BINDING = TARGETS / "host" / "binding.c"
GENERATING_FOLDERS = ("assemblies", "host", "loading", "reference")
"""Those of this package whose code shapes a cached bundle. A car takes its spring preloads from the reference."""


def entry(parts: Iterable[str | bytes], suffix: str) -> Path:
    """Where the thing made from `parts` by this kinobs, on this machine, is kept."""
    return any_entry([_generator_digest(), *parts], suffix)


def fingerprints(paths: Iterable[str | Path]) -> dict[str, str]:
    """A digest of each of the files that still exist."""
    return {str(path): hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in paths if Path(path).is_file()}


@cache
def _generator_digest() -> bytes:
    package = Path(kinobs_codegen.__file__).parent
    files = [*package.rglob("*.py"), *package.rglob("*.jinja"), *RUNTIME.rglob("*.h"), *BINDING.parent.rglob("*.[ch]")]
    files += [path for folder in GENERATING_FOLDERS for path in (Path(__file__).parents[1] / folder).rglob("*.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).digest()
