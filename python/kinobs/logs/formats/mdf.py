"""ASAM MDF files, through asammdf. Each channel group is a table, and all CAN frames together are another."""

import gc
import heapq
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats import mdf_conversions
from kinobs.logs.formats.frames import Frame, FrameLog, read_messages
from kinobs.logs.formats.libraries import damaged, decoding, hushed, optional
from kinobs.logs.source import BLOCK_ROWS, BadColumn, Block, Column, LogSource
from kinobs.support.samples import Floats
from kinobs_codegen.errors import KinobsError

_FINALISED = b"MDF "
_FRAME = "CAN_DataFrame"
_BUS_EVENTS = 2
"""The flag of a channel group that records a bus."""
_TIME_MASTER = 1
_ALL_INVALID = 1
"""A flag of a channel."""
_IDENTIFIER_BITS = (1 << 29) - 1


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    asammdf = optional("asammdf", "mdf", path)
    with path.open("rb") as stream, closing(_opened(asammdf, path, stream)) as mdf:
        filled = [index for index, group in enumerate(mdf.groups) if _count(mdf, index) and group.channels]
        buses = [index for index in filled if any(channel.name == _FRAME for channel in mdf.groups[index].channels)]
        found: list[LogSource] = [GroupLog(str(path), mdf, index) for index in filled if _has_signals(mdf, index)]
        _tell_groups_apart(found)
        if buses:
            found.append(FrameLog(str(path), lambda: _frames(path, mdf, buses), read_messages(files)))
        if not found:
            raise KinobsError("has no channels over time and no CAN frames; it may be cut off", file=str(path))
        start = mdf.header.start_time
        for table in found:  # a writer without a clock leaves the start at zero
            table.start = max(start.replace(tzinfo=start.tzinfo or UTC).timestamp(), 0) or None
        yield found


def _tell_groups_apart(groups: list[LogSource]) -> None:
    """Where groups of one name have a channel of one name, it is in NAME_1, NAME_2 and so on."""
    owners = Counter(key for each in groups for key in {(column.group, column.label) for column in each.columns})
    seen = Counter[str]()
    for table in groups:
        seen[name := table.columns[0].group] += 1
        numbered = f"{name}_{seen[name]}"
        table.columns = [
            replace(column, group=numbered)
            if owners[name, column.label] > 1
            else replace(column, aliases=(f"{numbered}.{column.label}",))
            for column in table.columns
        ]


def _opened(asammdf: Any, path: Path, stream: BinaryIO) -> Any:
    """Given a path, asammdf maps the whole file into memory; but only then can it finalise a copy of it."""
    is_finalised = stream.read(len(_FINALISED)) == _FINALISED
    stream.seek(0)
    try:
        with hushed():
            return asammdf.MDF(stream if is_finalised else path, process_bus_logging=False)
    except Exception as error:  # whatever its parser ran into
        failure = damaged(path, "MDF", error)
    # The half-made object fails again as it is destroyed, and Python would print that traceback some time later.
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    gc.collect()
    sys.unraisablehook = hook
    raise failure


def _count(mdf: Any, group: int) -> int:
    return mdf.groups[group].channel_group.cycles_nr


def _has_signals(mdf: Any, index: int) -> bool:
    group = mdf.groups[index]
    if index not in mdf.masters_db or getattr(group.channel_group, "flags", 0) & _BUS_EVENTS:
        return False
    return getattr(group.channels[mdf.masters_db[index]], "sync_type", _TIME_MASTER) == _TIME_MASTER


def _stretches(mdf: Any, group: int) -> Iterator[dict[str, int]]:
    count = _count(mdf, group)
    for start in range(0, count, BLOCK_ROWS):
        yield {"record_offset": start, "record_count": min(BLOCK_ROWS, count - start)}


def _require_whole(file: object, signal: Any, stretch: dict[str, int]) -> None:
    if len(signal.samples) != stretch["record_count"]:
        place = f"record {stretch['record_offset'] + len(signal.samples) + 1}"
        raise KinobsError("the records end before the file says that they do; it was cut off", place, str(file))


class GroupLog(LogSource):
    row_word = "record"
    knows_time = True

    def __init__(self, file: str, mdf: Any, index: int) -> None:
        self.file, self._mdf, self._group, group = file, mdf, index, mdf.groups[index]
        name = getattr(group.channel_group, "acq_name", "") or f"group{index + 1}"
        self._channels = [each for each in range(len(group.channels)) if each != mdf.masters_db[index]]
        self.columns = [Column("time", "s", name)]
        for channel in (group.channels[each] for each in self._channels):
            self.columns.append(Column(channel.name, mdf_conversions.unit(channel), name))

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        wanted = [(None, self._group, self._channels[index - 1]) for index in columns[1:]]
        for stretch in _stretches(self._mdf, self._group):
            with decoding(self.file, "MDF"), hushed():
                signals = self._mdf.select(wanted, **stretch, copy_master=False, raw=True)
            _require_whole(self.file, signals[0], stretch)
            rows = stretch["record_offset"] + 1 + np.arange(stretch["record_count"])
            lines = [self._floats(signal, index, rows[0]) for signal, index in zip(signals, columns[1:], strict=True)]
            values = np.array([signals[0].timestamps, *lines], np.float64)
            yield Block(rows, values, ~np.isnan(values), rows[-1] / _count(self._mdf, self._group))

    def _floats(self, signal: Any, index: int, row: int) -> Floats:
        channel = self._mdf.groups[self._group].channels[self._channels[index - 1]]
        if getattr(channel, "flags", 0) & _ALL_INVALID:
            return np.full(len(signal.samples), np.nan)
        with decoding(self.file, "MDF"):
            values = mdf_conversions.physical(channel, signal.samples) if signal.samples.ndim == 1 else signal.samples
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            raise BadColumn(self, index, row, "the samples are text or arrays, not numbers")
        invalid = False if signal.invalidation_bits is None else np.asarray(signal.invalidation_bits)
        return np.where(invalid, np.nan, values)


def _frames(path: Path, mdf: Any, groups: Sequence[int]) -> Iterator[tuple[Frame, float]]:
    total = sum(_count(mdf, group) for group in groups)
    merged = heapq.merge(*(_group_frames(path, mdf, group) for group in groups), key=lambda frame: frame.time)
    return ((frame, number / total) for number, frame in enumerate(merged, 1))


def _group_frames(path: Path, mdf: Any, group: int) -> Iterator[Frame]:
    for stretch in _stretches(mdf, group):
        with decoding(path, "MDF"), hushed():
            signal = mdf.get(_FRAME, group, **stretch)
            _require_whole(path, signal, stretch)
            fields = {name.rpartition(".")[2]: signal.samples[name] for name in signal.samples.dtype.names}
            buses, identifiers, lengths = (fields[name].astype(int) for name in ("BusChannel", "ID", "DataLength"))
            extended = fields["IDE"] > 0 if "IDE" in fields else identifiers > 0x7FF
        columns = signal.timestamps, buses, identifiers & _IDENTIFIER_BITS, extended, lengths
        for time, bus, identifier, is_extended, length, data in zip(
            *(column.tolist() for column in columns), fields["DataBytes"], strict=True
        ):
            yield Frame(time, str(bus), identifier, is_extended, data.tobytes()[:length])
