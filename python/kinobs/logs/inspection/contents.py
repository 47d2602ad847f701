"""Every channel and kind of CAN frame in a log."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice

import numpy as np

from kinobs.logs import names
from kinobs.logs.fileset import Log
from kinobs.logs.formats.frames import FrameLog
from kinobs.logs.inspection.tallies import Levels, Timing
from kinobs.logs.lookup import Place, in_file, in_group, label_of
from kinobs.logs.merging import overlap
from kinobs.logs.opening import open_log
from kinobs.logs.reading import table_blocks
from kinobs.logs.source import BLOCK_ROWS, BadColumn, Block, Column, LogSource
from kinobs.logs.timebase import STATE_UNIT, find_timebase
from kinobs.support.progress import Progress, silent
from kinobs_codegen.errors import KinobsError, located


@dataclass
class ChannelFacts:
    """Values are in the log's own unit."""

    name: str
    """The shortest by which a mapping can name it."""
    file: str
    column: Column
    timing: Timing = field(default_factory=Timing)
    levels: Levels = field(default_factory=Levels)

    @property
    def unit(self) -> str:
        return self.column.unit.strip("[]() ") or names.split_unit(self.column.label)[1]


@dataclass
class FrameFacts:
    file: str
    bus: str
    identifier: int
    is_extended: bool
    message: str
    """Its name in a DBC, if it has one."""
    lengths: set[int] = field(default_factory=set)
    timing: Timing = field(default_factory=Timing)


@dataclass
class Contents:
    channels: list[ChannelFacts] = field(default_factory=list)
    frames: list[FrameFacts] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_contents(
    log: Log, time_column: str = "", wanted: Sequence[str] = (), *, progress: Progress = silent
) -> Contents:
    """Reads the whole log. A column with text in it is left out, with a note."""
    faults: list[BadColumn] = []
    while True:
        try:
            with open_log(log, wanted) as sources:
                contents = _Scan(sources, time_column, faults, progress).contents
        except BadColumn as fault:
            if fault.key in [each.key for each in faults]:  # it is the time, which cannot be left out
                raise
            faults.append(fault)
        else:
            contents.notes += [f"Left out: {fault}." for fault in faults]
            return contents


class _Scan:
    def __init__(self, sources: list[LogSource], time_column: str, faults: list[BadColumn], progress: Progress) -> None:
        self._sources, self._time_column, self._progress = sources, time_column, progress
        self._left_out, self.contents = {fault.key for fault in faults}, Contents()
        self._facts: dict[Place, ChannelFacts] = {}
        for source in sources:
            columns = self._decodable(source) if isinstance(source, FrameLog) else self._numeric(source)
            if columns:
                self._add_channels(source, columns)
        self._shorten_names()
        self.contents.notes += {note: None for source in sources for note in source.notes}
        for file in {source.file or "the log": None for source in sources if source.time_in_doubt}:
            self.contents.notes.append(f"The time of {file} has no unit, and is taken as seconds. {STATE_UNIT}.")

    def _numeric(self, source: LogSource) -> list[int]:
        try:
            with located(file=source.file):
                time = find_timebase(source, self._time_column, may_fall_back=len(self._sources) > 1).index
        except KinobsError as error:
            if len(self._sources) == 1:
                raise
            self.contents.notes.append(f"Left out: {error}.")
            return []
        kept = (index for index, column in enumerate(source.columns) if (source.file, column) not in self._left_out)
        return [index for index in kept if index != time and source.columns[index].label]

    def _decodable(self, source: FrameLog) -> list[int]:
        """The signals of the messages that do occur."""
        frames = _count_frames(source, self._progress)
        self.contents.frames += frames
        heard = {facts.message for facts in frames if facts.message}
        if not frames and not source.notes:
            self.contents.notes.append(f"{source.file} has no CAN data frames.")
        elif not source.messages:
            self.contents.notes.append(f"{source.hint}.")
        elif not heard:
            cause = "none of its frames is in the DBC, so that is another bus's; without --dbc, the frames are listed"
            raise KinobsError(cause, file=source.file)
        return [index for index, column in enumerate(source.columns) if column.group in heard]

    def _add_channels(self, source: LogSource, columns: list[int]) -> None:
        found = [ChannelFacts(label_of((source, index)), source.file, source.columns[index]) for index in columns]
        requests = [(index, ("", None)) for index in columns]
        blocks = table_blocks(source, self._time_column, requests, may_fall_back=len(self._sources) > 1)
        for block in self._checked(source, blocks):
            for facts, values, present in zip(found, block.values[1:], block.present[1:], strict=True):
                facts.timing.add(block.values[0, present])
                facts.levels.add(values[present])
            self._progress(f"Reading {source.file}", block.fraction)
        self.contents.channels += found
        self._facts |= {(source, index): facts for index, facts in zip(columns, found, strict=True)}

    def _shorten_names(self) -> None:
        """A name suits a channel if no other has it, or only the same channel in files before or after."""
        places = [(source, index) for source in self._sources for index in range(len(source.columns))]
        for spell in (in_file, in_group, label_of):
            rivals = defaultdict(list)
            for place in places:
                rivals[spell(place)].append(place)
            for name, group in rivals.items():
                if (spell is label_of or not name.startswith(".")) and self._are_one_channel(group):
                    for place in self._facts.keys() & group:
                        self._facts[place].name = name

    def _are_one_channel(self, places: list[Place]) -> bool:
        timings = [self._facts[place].timing for place in places if place in self._facts]
        spans = [(timing.first, timing.last) for timing in timings if timing.count]
        is_one_in_each_file = len({source.file for source, _ in places}) == len(places)
        return is_one_in_each_file and not any(overlap(*pair) for pair in combinations(spans, 2))

    def _checked(self, source: LogSource, blocks: Iterator[Block]) -> Iterator[Block]:
        """Notes the rows whose time goes back or repeats."""
        last, counts, firsts = -np.inf, defaultdict[str, int](int), dict[str, int]()
        for block in blocks:
            intervals, last = np.diff(block.values[0], prepend=last), block.values[0, -1]
            repeats = (intervals == 0) & (not isinstance(source, FrameLog))
            for what, faulty in (("goes back", intervals < 0), ("repeats", repeats)):
                if faulty.any():
                    counts[what] += int(faulty.sum())
                    firsts.setdefault(what, int(block.rows[faulty.argmax()]))
            yield block
        for what, row in firsts.items():
            where = f"in {counts[what]:,} of its rows, first in {source.row_word} {row}"
            self.contents.notes.append(f"The time of {source.file or 'the log'} {what} {where}.")


def _count_frames(source: FrameLog, progress: Progress) -> list[FrameFacts]:
    found: dict[tuple[str, int, bool], FrameFacts] = {}
    frames = source.frames()
    while batch := list(islice(frames, BLOCK_ROWS)):
        times = defaultdict(list)
        for frame, _ in batch:
            if (key := (frame.bus, frame.identifier, frame.is_extended)) not in found:
                found[key] = FrameFacts(source.file, *key, source.message_of(*key))
            found[key].lengths.add(len(frame.data))
            times[key].append(frame.time + source.shift)
        for key, time in times.items():
            found[key].timing.add(np.array(time))
        progress(f"Counting the frames of {source.file}", batch[-1][1])
    return [found[key] for key in sorted(found)]
