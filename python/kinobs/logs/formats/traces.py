"""CAN traces, through python-can: candump logs, and Vector's ASC and BLF."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.frames import Frame, FrameLog
from kinobs.logs.formats.libraries import damaged, optional
from kinobs.logs.source import LogSource
from kinobs_codegen.errors import KinobsError

_END_BYTES = 4096
_FRAMES_BETWEEN_REPORTS = 1024


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    yield [FrameLog(str(path), partial(_frames, path, optional("can", "can", path)), files)]


def _frames(path: Path, can: Any) -> Iterator[tuple[Frame, float]]:
    """Data frames, and how much of the file has been read. Buses are numbered as the file's own tool shows them."""
    kind, read, first_bus = _READERS.get(path.suffix.lower(), _CANDUMP)
    size, count, fraction = path.stat().st_size, 0, 0.0
    with path.open("rb") as stream:
        try:
            for message in read(can, path, stream):
                if not (message.is_error_frame or message.is_remote_frame):
                    fraction = fraction if count % _FRAMES_BETWEEN_REPORTS else stream.tell() / size
                    yield _frame(message, first_bus), fraction
                    count += 1
        except (KinobsError, OSError):
            raise
        except Exception as error:  # whatever the parser ran into
            raise damaged(path, kind, error, f"frame {count + 1}") from error


def _frame(message: Any, first_bus: int) -> Frame:
    if len(message.data) != (message.dlc if message.is_fd else min(message.dlc, 8)):
        raise ValueError("its data do not have the stated length")
    bus = message.channel + first_bus if isinstance(message.channel, int) else message.channel
    return Frame(message.timestamp, str(bus), message.arbitration_id, message.is_extended_id, bytes(message.data))


def _text(stream: IO[bytes]) -> IO[str]:
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")


def _ends(stream: IO[bytes]) -> tuple[bytes, bytes]:
    head = stream.read(_END_BYTES)
    stream.seek(max(stream.seek(0, 2) - _END_BYTES, 0))
    tail = stream.read()
    stream.seek(0)
    return head.lower(), tail.lower()


def _candump(can: Any, path: Path, stream: IO[bytes]) -> Iterator[Any]:
    return iter(can.CanutilsLogReader(_text(stream)))


def _asc(can: Any, path: Path, stream: IO[bytes]) -> Iterator[Any]:
    head, tail = _ends(stream)
    if b"begin triggerblock" in head and b"end triggerblock" not in tail:
        raise KinobsError(
            "has no last line 'End TriggerBlock', so it was cut off; to use the rest, add it", file=str(path)
        )
    if re.search(rb"timestamps\s+relative", head):
        raise KinobsError("counts each time from the event before; export it with absolute timestamps", file=str(path))
    return iter(can.ASCReader(_text(stream)))


def _blf(can: Any, path: Path, stream: IO[bytes]) -> Iterator[Any]:
    reader, size = can.BLFReader(stream), path.stat().st_size
    if size < reader.file_size:
        raise KinobsError(f"has {size:,} of its {reader.file_size:,} bytes; it was cut off", file=str(path))
    return iter(reader)


_Reader = tuple[str, Callable[[Any, Path, IO[bytes]], Iterator[Any]], int]
_CANDUMP: _Reader = ("a candump log", _candump, 0)
_READERS: dict[str, _Reader] = {".asc": ("an ASC trace", _asc, 1), ".blf": ("a BLF trace", _blf, 1)}
