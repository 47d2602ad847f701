"""Which files make a log, and what is needed to read them. Cheap to import."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from kinobs.support.files import FilePath


@dataclass(frozen=True)
class LogFiles:
    """Files that make one log: side by side with their own rates, or one after another."""

    paths: Sequence[FilePath]
    dbc: Sequence[FilePath] = ()
    """For the CAN frames in any of them. "BUS=FILE" keeps a DBC to one bus."""
    shifts: Mapping[str, float] = field(default_factory=dict)
    """Seconds to add to a file's times, by its path or its name."""

    def __post_init__(self) -> None:
        for name in ("paths", "dbc"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str | os.PathLike) else tuple(given))

    def __str__(self) -> str:
        return " + ".join(os.fspath(path) for path in self.paths)

    def databases(self) -> list[tuple[str, Path]]:
        """Each DBC, after its bus. That is empty for any bus."""
        texts = [os.fspath(each) for each in self.dbc]
        pairs = [text.split("=", 1) if "=" in text and not Path(text).exists() else ("", text) for text in texts]
        return [(bus, Path(path)) for bus, path in pairs]

    def is_shifted(self, path: FilePath) -> bool:
        return any(names_file(name, path) for name in self.shifts)

    def shift(self, path: FilePath) -> float:
        return sum(seconds for name, seconds in self.shifts.items() if names_file(name, path))


class _Frame(Protocol):
    def items(self) -> Any: ...


Log = FilePath | LogFiles | Mapping[str, Any] | _Frame


def names_file(name: str, path: FilePath) -> bool:
    return Path(name) in (Path(path), Path(Path(path).name))


def as_files(log: Log) -> LogFiles | None:
    """None for a log in memory."""
    if isinstance(log, str | os.PathLike):
        return LogFiles([log])
    return log if isinstance(log, LogFiles) else None


def files_read(log: Log) -> list[FilePath]:
    files = as_files(log)
    return [*files.paths, *(path for _, path in files.databases())] if files else []


def log_name(log: Log) -> str:
    return str(as_files(log) or "a log given from Python")
