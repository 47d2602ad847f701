"""Opens a log of any format as tables, each with its own time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

from kinobs.logs.fileset import Log, LogFiles, as_files
from kinobs.logs.memory import MemoryLog
from kinobs.logs.source import LogSource
from kinobs.logs.text import TextLog
from kinobs_codegen.errors import KinobsError

MDF_SUFFIXES, PARQUET_SUFFIXES = (".mf4", ".mdf"), (".parquet", ".pq")
_MODULES = {".mat": "matlab", ".blf": "traces"}
_MODULES |= dict.fromkeys(MDF_SUFFIXES, "mdf") | dict.fromkeys(PARQUET_SUFFIXES, "parquet")
# Tables of text are called .log and .asc too, so these are known by how they start.
_CANDUMP = re.compile(r"\s*\(\d+\.\d+\)\s+\S+\s+[0-9A-Fa-f]+#")
_ASC = re.compile(r"(?im)^\s*base\s+(hex|dec)\b")
_HEAD_CHARACTERS = 1024


@contextmanager
def open_log(log: Log, wanted: Sequence[str] = ()) -> Iterator[list[LogSource]]:
    """The `wanted` column names help to find the header of a text file."""
    files = as_files(log)
    if files is None:
        yield [MemoryLog(log)]
        return
    if not files.paths:
        raise KinobsError("a log needs at least one file")
    with ExitStack() as stack:
        sources = []
        for path in map(Path, files.paths):
            for source in stack.enter_context(_tables(path, files, wanted)):
                source.shift = files.shift(path)
                sources.append(source)
        yield sources


def _tables(path: Path, files: LogFiles, wanted: Sequence[str]) -> AbstractContextManager[list[LogSource]]:
    module = _MODULES.get(path.suffix.lower()) or ("traces" if _is_trace(path) else None)
    return import_module(f"kinobs.logs.formats.{module}").tables(path, files) if module else _text_table(path, wanted)


def _is_trace(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        head = stream.read(_HEAD_CHARACTERS)
    return bool(_ASC.search(head) if path.suffix.lower() == ".asc" else _CANDUMP.match(head))


@contextmanager
def _text_table(path: Path, wanted: Sequence[str]) -> Iterator[list[LogSource]]:
    # A byte that is not UTF-8 does no harm in a title, and spoils a name, a unit or a number visibly.
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        yield [TextLog(path, stream, wanted)]
