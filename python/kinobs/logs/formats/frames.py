"""CAN frames as a table: each signal of the DBC files is a column, and each frame a row that fills its own."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.libraries import decoding, optional
from kinobs.logs.source import Block, Column, LogSource, goes_back, joined, row_error
from kinobs_codegen.errors import KinobsError

DISORDER = 0.1
"""A logger writes frames as its buffers empty, so one may be this many seconds late and is put in its place."""
_BLOCK_FRAMES = 1 << 13


class Frame(NamedTuple):
    time: float
    bus: str
    identifier: int
    is_extended: bool
    data: bytes


@dataclass(eq=False)
class _Message:
    """A message of a DBC, and where its signals go in a block."""

    definition: Any
    dbc: Path
    bus: str
    """Empty for any bus."""
    name: str
    lines: list[tuple[str, int]] = field(default_factory=list)
    heard_on: str | None = None

    def __str__(self) -> str:
        return f"{self.name} (0x{self.definition.frame_id:X}) of {self.dbc}"


class FrameLog(LogSource):
    row_word = "frame"
    knows_time = True

    def __init__(self, file: str, frames: Callable[[], Iterator[tuple[Frame, float]]], files: LogFiles) -> None:
        """`frames` gives each with the fraction of the file that has been read."""
        self.file, self.frames = file, frames
        self.messages = _messages(files)
        self._signals = [(message, signal) for message in self.messages for signal in message.definition.signals]
        self.columns = [Column("time", "s")]
        self.columns += [Column(signal.name, signal.unit or "", owner.name) for owner, signal in self._signals]
        self.hint = "" if files.dbc else f"{file} holds raw CAN frames; name their DBC file with --dbc"

    def message_of(self, bus: str, identifier: int, is_extended: bool) -> str:
        """The DBC's name for such frames, if it has one."""
        fitting = (each for each in self.messages if _key(each) == (identifier, is_extended) and each.bus in ("", bus))
        return next((each.name for each in fitting), "")

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        wanted = self._wanted(columns)
        numbered = enumerate(self.frames(), 1)
        frames = (each for each in numbered if (each[1][0].identifier, each[1][0].is_extended) in wanted)
        batches = iter(lambda: list(islice(frames, _BLOCK_FRAMES)), [])
        yield from self._in_order(self._block(batch, wanted, len(columns)) for batch in batches)
        for message in (each for messages in wanted.values() for each in messages if each.heard_on is None):
            where = f" on bus {message.bus}" if message.bus else ""
            cause = f"has no frame{where} of {message}; is that the right DBC? 'kinobs log' lists the frames"
            self.unheard = {**self.unheard, **{line: cause for _, line in message.lines}}

    def _wanted(self, columns: Sequence[int]) -> dict[tuple[int, bool], list[_Message]]:
        wanted: dict[tuple[int, bool], list[_Message]] = {}
        for message in self.messages:
            signals = ((line, *self._signals[index - 1]) for line, index in enumerate(columns) if line)
            message.lines = [(signal.name, line) for line, owner, signal in signals if owner is message]
            if message.lines:
                wanted.setdefault(_key(message), []).append(message)
        return wanted

    def _block(
        self, batch: list[tuple[int, tuple[Frame, float]]], wanted: dict[tuple[int, bool], list[_Message]], width: int
    ) -> Block:
        values = np.full((width, len(batch)), np.nan)
        for row, (number, (frame, _)) in enumerate(batch):
            for message in wanted[frame.identifier, frame.is_extended]:
                if message.bus in ("", frame.bus):
                    signals, values[0, row] = self._decoded(message, frame, number), frame.time
                    for name, line in message.lines:
                        values[line, row] = signals.get(name, np.nan)  # a multiplexed one is in some frames only
        block = Block(np.array([number for number, _ in batch]), values, ~np.isnan(values), batch[-1][1][1])
        return block.take(np.flatnonzero(block.present[0]))

    def _decoded(self, message: _Message, frame: Frame, number: int) -> dict[str, float]:
        from cantools.database import DecodeError

        if message.heard_on not in (None, frame.bus):
            cause = f"{message} is on the buses {message.heard_on} and {frame.bus}"
            raise row_error(self, number, f"{cause}; choose one, as in --dbc {message.heard_on}={message.dbc}")
        message.heard_on = frame.bus
        if len(frame.data) < message.definition.length:
            cause = f"has {len(frame.data)} bytes, but {message} has {message.definition.length}"
            raise row_error(self, number, f"{cause}; the DBC is not this bus's, or the file was cut off")
        try:
            return message.definition.decode(frame.data, decode_choices=False)
        except DecodeError as error:
            if message.definition.is_multiplexed():  # a page that the DBC leaves out
                return {}
            raise row_error(self, number, f"is not a {message}: {error}") from None

    def _in_order(self, blocks: Iterator[Block]) -> Iterator[Block]:
        waiting = None
        for block in (each for each in blocks if len(each.rows)):
            block = block if waiting is None else joined(waiting, block)
            time = block.values[0]
            if (late := np.maximum.accumulate(time) - time > DISORDER).any():
                at, before = late.argmax(), time[: late.argmax()].argmax()
                raise row_error(self, block.rows[at], goes_back(time[before], f"frame {block.rows[before]}", time[at]))
            order = np.argsort(time, kind="stable")
            settled = np.searchsorted(time[order], time.max() - DISORDER)
            yield block.take(order[:settled])
            waiting = block.take(order[settled:])
        if waiting is not None:
            yield waiting


def _key(message: _Message) -> tuple[int, bool]:
    return message.definition.frame_id, message.definition.is_extended_frame


def _messages(files: LogFiles) -> list[_Message]:
    """Messages of one name are told apart by their identifier, and then by their bus."""
    found = [_Message(each, dbc, bus, each.name) for bus, dbc in files.databases() for each in _definitions(dbc)]
    for suffix in (lambda each: f"0x{each.definition.frame_id:X}", lambda each: each.bus or each.dbc.stem):
        counts = Counter(each.name for each in found)
        for message in (each for each in found if counts[each.name] > 1):
            message.name += f"_{suffix(message)}"
    return found


def _definitions(dbc: Path) -> list[Any]:
    cantools = optional("cantools", "can", dbc)
    text = dbc.read_text(encoding="cp1252", errors="replace")  # the format's own encoding
    with decoding(dbc, "a DBC file"):
        # Real files often have signals that overlap, which a strict reading refuses.
        messages = cantools.database.load_string(text.removeprefix("ï»¿"), "dbc", strict=False).messages
    if not any(message.signals for message in messages):
        raise KinobsError("defines no signals; it may be cut off", file=str(dbc))
    return messages
