"""Opens a log of any format as tables, each with its own time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

from kinobs.logs.fileset import Log, LogFiles, as_files
from kinobs.logs.formats.frames import FrameLog
from kinobs.logs.formats.text_traces import HEAD_CHARACTERS, dialect
from kinobs.logs.memory import MemoryLog
from kinobs.logs.source import LogSource
from kinobs.logs.text import TextLog, text_log
from kinobs_codegen.errors import KinobsError

MDF_SUFFIXES, PARQUET_SUFFIXES = (".mf4", ".mdf"), (".parquet", ".pq")
FORMATS = {".mat": "matlab", ".blf": "traces", ".tdms": "tdms", ".ulg": "ulog", ".vbo": "vbox", ".lvm": "lvm"}
FORMATS |= dict.fromkeys(MDF_SUFFIXES, "mdf") | dict.fromkeys(PARQUET_SUFFIXES, "parquet")
FORMATS |= dict.fromkeys((".bag", ".mcap", ".db3"), "rosbag")
# Tables of text are called .dat, .log and .txt too, so these formats are also known by how they start.
_STARTS = {"mdf": r"MDF {5}|UnFinMF ", "lvm": "LabVIEW Measurement", "vbox": r"(?is)File created.*\[header\]"}
_IDENTIFIER = re.compile(r"(?i)(can|arbitration|frame|msg|message)?[ _]?id(entifier)?( ?\(hex\))?")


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
        by_file = [(path, stack.enter_context(_tables(path, files, wanted))) for path in map(Path, files.paths)]
        _put_on_one_clock(by_file, files)
        sources = [source for _, tables in by_file for source in tables]
        if files.dbc and not any(isinstance(source, FrameLog) for source in sources):
            _name_unused_dbc(sources)
        yield sources


def _put_on_one_clock(by_file: list[tuple[Path, list[LogSource]]], files: LogFiles) -> None:
    """Tables that state their start count from the earliest start. A file with a shift is placed by that alone."""
    unshifted = [source for path, tables in by_file if not files.is_shifted(path) for source in tables]
    for path, tables in by_file:
        peers = tables if files.is_shifted(path) else unshifted
        origin = min((source.start for source in peers if source.start is not None), default=0.0)
        for source in tables:
            source.shift = files.shift(path) + (0.0 if source.start is None else round(source.start - origin, 6))


def _name_unused_dbc(sources: list[LogSource]) -> None:
    for source in sources:
        if isinstance(source, TextLog) and any(_IDENTIFIER.fullmatch(column.label) for column in source.columns):
            cause = "is not in a format of CAN frames that --dbc can decode; export it as candump, ASC, BLF or TRC"
            raise KinobsError(cause, file=source.file)
    for source in sources:
        source.notes = [*source.notes, "The DBC is not used, because the log has no CAN frames."]


def _tables(path: Path, files: LogFiles, wanted: Sequence[str]) -> AbstractContextManager[list[LogSource]]:
    module = "rosbag" if (path / "metadata.yaml").is_file() else FORMATS.get(path.suffix.lower()) or _by_start(path)
    return import_module(f"kinobs.logs.formats.{module}").tables(path, files) if module else _text_table(path, wanted)


def _by_start(path: Path) -> str:
    if not path.is_file():  # a pipe can be read only once
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        head = stream.read(HEAD_CHARACTERS)
    found = next((module for module, start in _STARTS.items() if re.match(start, head)), "")
    return found or ("traces" if dialect(head) else "")


@contextmanager
def _text_table(path: Path, wanted: Sequence[str]) -> Iterator[list[LogSource]]:
    # A byte that is not UTF-8 does no harm in a title, and spoils a name, a unit or a number visibly.
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        yield [text_log(path, stream, wanted)]
