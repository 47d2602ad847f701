"""CAN frames as a table: each signal of the DBC files is a column, and each frame a row that fills its own."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats import j1939
from kinobs.logs.formats.dbc import Definition, read_dbc
from kinobs.logs.formats.signals import Payloads, Signal
from kinobs.logs.source import Block, Column, LogSource, in_order, row_error

_BLOCK_FRAMES = 1 << 13


class Frame(NamedTuple):
    time: float
    bus: str
    identifier: int
    is_extended: bool
    data: bytes


@dataclass(eq=False)
class Message:
    """A definition of a DBC, and the frames that it decodes."""

    definition: Definition
    dbc: Path
    bus: str
    """Empty for any bus."""
    name: str
    identifiers: Sequence[int]
    aliases: Sequence[str] = ()
    is_default: bool = True
    heard_on: str | None = None

    def __str__(self) -> str:
        return f"{self.name} (0x{self.definition.identifier:X}) of {self.dbc}"

    def column(self, signal: Signal) -> Column:
        aliases = tuple(f"{alias}.{signal.name}" for alias in self.aliases)
        return Column(signal.name, signal.unit, self.name, aliases, self.is_default)


Frames = Callable[[], Iterator[tuple[Frame, float]]]
"""Gives each with the fraction of the file that has been read."""
_Lines = dict[Message, list[tuple[Signal, int]]]
"""Where the wanted signals go in a block."""
_ByIdentifier = dict[tuple[int, bool], list[Message]]


def read_messages(files: LogFiles) -> list[Message]:
    """Messages of one name are told apart by their identifier, and then by their bus."""
    found = [
        Message(each, dbc, bus, each.name, [each.identifier])
        for bus, dbc in files.databases()
        for each in read_dbc(dbc)
    ]
    for suffix in (lambda each: f"0x{each.definition.identifier:X}", lambda each: each.bus or each.dbc.stem):
        counts = Counter(each.name for each in found)
        for message in (each for each in found if counts[each.name] > 1):
            message.name += f"_{suffix(message)}"
    return found


class FrameLog(LogSource):
    row_word = "frame"
    knows_time = True

    def __init__(self, file: str, frames: Frames, messages: list[Message]) -> None:
        self.file, self.frames = file, frames
        self.messages = _by_source(messages, frames) if any(m.definition.is_j1939 for m in messages) else messages
        self._by_identifier = _by_identifier(self.messages)
        self._signals = [(message, signal) for message in self.messages for signal in message.definition.signals]
        self.columns = [Column("time", "s"), *(message.column(signal) for message, signal in self._signals)]
        self.hint = "" if messages else f"{file} holds raw CAN frames; name their DBC file with --dbc"

    def message_of(self, bus: str, identifier: int, is_extended: bool) -> str:
        """The DBC's name for such frames, if it has one."""
        candidates = self._by_identifier.get((identifier, is_extended), ())
        return next((each.name for each in candidates if each.bus in ("", bus)), "")

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        lines: _Lines = defaultdict(list)
        for line, index in enumerate(columns[1:], 1):
            message, signal = self._signals[index - 1]
            lines[message].append((signal, line))
        wanted = _by_identifier(list(lines))
        numbered = enumerate(self.frames(), 1)
        frames = (each for each in numbered if (each[1][0].identifier, each[1][0].is_extended) in wanted)
        batches = iter(lambda: list(islice(frames, _BLOCK_FRAMES)), [])
        yield from in_order(self, (self._block(batch, wanted, lines, len(columns)) for batch in batches))
        for message in (each for each in lines if each.heard_on is None):
            where = f" on bus {message.bus}" if message.bus else ""
            cause = f"has no frame{where} of {message}; is that the right DBC? 'kinobs log' lists the frames"
            if message.definition.is_extended and not message.definition.is_j1939:
                cause += ". If it is a J1939 message, give it the source address 0xFE in the DBC"
            self.unheard = {**self.unheard, **{line: cause for _, line in lines[message]}}

    def _block(
        self, batch: list[tuple[int, tuple[Frame, float]]], wanted: _ByIdentifier, lines: _Lines, width: int
    ) -> Block:
        values, frames = np.full((width, len(batch)), np.nan), [frame for _, (frame, _) in batch]
        rows = defaultdict(list)
        for row, frame in enumerate(frames):
            for message in wanted[frame.identifier, frame.is_extended]:
                if message.bus in ("", frame.bus):
                    self._check(message, frame, batch[row][0])
                    rows[message].append(row)
        for message, own in rows.items():
            values[0, own], payloads = [frames[row].time for row in own], Payloads([frames[row].data for row in own])
            for signal, line in lines[message]:
                values[line, own] = signal.values(payloads)
        block = Block(np.array([number for number, _ in batch]), values, ~np.isnan(values), batch[-1][1][1])
        return block.take(np.flatnonzero(block.present[0]))

    def _check(self, message: Message, frame: Frame, number: int) -> None:
        if message.heard_on not in (None, frame.bus):
            cause = f"{message} is on the buses {message.heard_on} and {frame.bus}"
            raise row_error(self, number, f"{cause}; choose one, as in --dbc {message.heard_on}={message.dbc}")
        message.heard_on, definition = frame.bus, message.definition
        # A long J1939 message comes in a single frame whenever its content fits.
        if len(frame.data) < definition.length and not (definition.is_j1939 and definition.length > 8):
            cause = f"has {len(frame.data)} bytes, but {message} has {definition.length}"
            raise row_error(self, number, f"{cause}; the DBC is not this bus's, or the file was cut off")


def _by_identifier(messages: list[Message]) -> _ByIdentifier:
    found: _ByIdentifier = {}
    for message in messages:
        for identifier in message.identifiers:
            found.setdefault((identifier, message.definition.is_extended), []).append(message)
    return found


def _by_source(messages: list[Message], frames: Frames) -> list[Message]:
    """Each J1939 message once for each node that sends it. Finding those takes a pass over the frames."""
    groups, heard = defaultdict(list), defaultdict[Definition, set[int]](set)
    for message in (each for each in messages if each.definition.is_j1939):
        groups[j1939.parameter_group(message.definition.identifier)].append(message)
    for bus, identifier in {(frame.bus, frame.identifier) for frame, _ in frames() if frame.is_extended}:
        candidates = [each.definition for each in groups[j1939.parameter_group(identifier)] if each.bus in ("", bus)]
        for definition in j1939.fitting(identifier, candidates):
            heard[definition].add(identifier)
    return [each for message in messages for each in _senders(message, heard[message.definition]) or [message]]


def _senders(message: Message, identifiers: set[int]) -> list[Message]:
    """The only sender keeps the message's plain name, and so does the one whose address is in the DBC."""
    streams = defaultdict(list)
    for identifier in sorted(identifiers):
        streams[j1939.without_priority(identifier)].append(identifier)
    sources, found = Counter(map(j1939.source, streams)), []
    for stream, own in streams.items():
        names = [message.name + suffix for suffix in j1939.suffixes(stream)][sources[j1939.source(stream)] > 1 :]
        is_default = len(streams) == 1 or stream == j1939.without_priority(message.definition.identifier)
        name, *aliases = [message.name] * is_default + names
        found.append(replace(message, name=name, identifiers=own, aliases=aliases, is_default=is_default))
    return found
