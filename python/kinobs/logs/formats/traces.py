"""Files of CAN frames: traces in text, and Vector's BLF through python-can."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.frames import Frame, FrameLog, read_messages
from kinobs.logs.formats.libraries import damaged, optional
from kinobs.logs.formats.text_traces import HEAD_CHARACTERS, Symbols, dialect
from kinobs.logs.source import LogSource
from kinobs_codegen.errors import KinobsError, located

_FRAMES_BETWEEN_REPORTS = 1024


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    yield [TraceLog(path, files)]


class TraceLog(FrameLog):
    """Buses are numbered as the file's own tool shows them."""

    def __init__(self, path: Path, files: LogFiles) -> None:
        self._path, self._can = path, optional("can", "can", path) if path.suffix.lower() == ".blf" else None
        messages = read_messages(files)
        definitions = (message.definition for message in messages)
        self._symbols = Symbols({each.name: (each.identifier, each.is_extended) for each in definitions}, set())
        super().__init__(str(path), self._frames, messages)

    def _frames(self) -> Iterator[tuple[Frame, float]]:
        size, count, fraction = self._path.stat().st_size, 0, 0.0
        with self._path.open("rb") as stream, located(file=str(self._path)):
            kind, frames = ("a BLF trace", _blf(self._can, stream, size)) if self._can else self._text(stream)
            try:
                for frame in frames:
                    fraction = fraction if count % _FRAMES_BETWEEN_REPORTS else stream.tell() / size
                    yield frame, fraction
                    count += 1
            except (KinobsError, OSError):
                raise
            except Exception as error:  # whatever the parser ran into
                raise damaged(self._path, kind, error, f"frame {count + 1}") from error
        if self._symbols.unknown:
            names = ", ".join(sorted(self._symbols.unknown)[:10])
            self.notes = [f"{self._path} names messages that no DBC defines, and those are left out: {names}."]

    def _text(self, stream: BinaryIO) -> tuple[str, Iterator[Frame]]:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        head = text.read(HEAD_CHARACTERS)
        text.seek(0)
        found = dialect(head)
        assert found is not None  # that is how the file came here
        return found.name, found.frames(text, head, self._symbols)


def _blf(can: Any, stream: BinaryIO, size: int) -> Iterator[Frame]:
    reader = can.BLFReader(stream)
    if size < reader.file_size:
        raise KinobsError(f"has {size:,} of its {reader.file_size:,} bytes; it was cut off")
    for message in reader:
        if not (message.is_error_frame or message.is_remote_frame):
            if len(message.data) != (message.dlc if message.is_fd else min(message.dlc, 8)):
                raise ValueError("its data do not have the stated length")
            identifier = message.arbitration_id, message.is_extended_id
            yield Frame(message.timestamp, str(message.channel + 1), *identifier, bytes(message.data))
