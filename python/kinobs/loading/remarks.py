"""Tells the user what an import left out or renamed, once in a process. The cache keeps it with the observer."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

_told: dict[str, list[str]] = {}


def tell(remarks: Mapping[str, Sequence[str]]) -> None:
    """`remarks` are by file, as the user named it."""
    for file, lines in remarks.items():
        if _told.get(file) != list(lines):
            _told[file] = list(lines)
            for line in lines:
                logging.getLogger("kinobs").warning("%s: %s", file, line)


def told_of(files: Iterable[Path]) -> dict[str, list[str]]:
    wanted = {file.resolve() for file in files}
    return {file: lines for file, lines in _told.items() if Path(file).resolve() in wanted}
