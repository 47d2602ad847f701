"""NI's TDMS, through npTDMS. The channels of a group that have one length and timing are a table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kinobs.logs import names
from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.libraries import decoding, optional
from kinobs.logs.source import BLOCK_ROWS, Block, Column, LogSource
from kinobs.support.samples import Floats
from kinobs_codegen.errors import KinobsError


class _Waveform(NamedTuple):
    start: float | None
    offset: float
    increment: float
    unit: str


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    nptdms = optional("nptdms", "tdms", path)
    with path.open("rb") as stream:
        with decoding(path, "TDMS"):
            file = nptdms.TdmsFile.open(stream)
            found = [table for group in file.groups() for table in _group_tables(str(path), group)]
        if file.file_status.incomplete_final_segment:
            raise KinobsError("its last segment is not whole; it was cut off", file=str(path))
        if not found:
            raise KinobsError("has no channels of numbers; it may be cut off", file=str(path))
        yield found


def _group_tables(file: str, group: Any) -> Iterator[LogSource]:
    channels = [each for each in group.channels() if len(each) and each.dtype.kind in "biufM"]
    timed = {len(each) for each in channels if _is_time(each)}
    alike = defaultdict(list)
    for channel in channels:
        waveform = _waveform(channel.properties)
        # LabVIEW gives plain arrays an increment of 1, so a channel of times beside them is the better witness.
        if len(channel) in timed and (waveform is None or waveform.increment == 1 or _is_time(channel)):
            waveform = None
        alike[len(channel), waveform].append(channel)
    return (ChannelLog(file, group.name, members, waveform) for (_, waveform), members in alike.items())


def _is_time(channel: Any) -> bool:
    return channel.dtype.kind == "M" or names.is_time(channel.name)


def _unit(properties: dict[str, Any]) -> str:
    return str(properties.get("unit_string") or properties.get("NI_UnitDescription", ""))


def _waveform(properties: dict[str, Any]) -> _Waveform | None:
    if not properties.get("wf_increment"):
        return None
    stamp = properties.get("wf_start_time")
    start = float(_seconds(np.asarray(stamp))) if isinstance(stamp, np.datetime64) else 0.0
    offset, unit = properties.get("wf_start_offset", 0.0), properties.get("wf_xunit_string") or "s"
    return _Waveform(start if start > 0 else None, offset, properties["wf_increment"], unit)  # no start is 1904


def _seconds(values: Any) -> Floats:
    return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s") if values.dtype.kind == "M" else values


class ChannelLog(LogSource):
    row_word = "sample"
    needs_named_time = True

    def __init__(self, file: str, group: str, channels: list[Any], waveform: _Waveform | None) -> None:
        self.file, self._channels, self._waveform = file, channels, waveform
        self.columns = [
            Column(each.name, "s", group, is_time=True)
            if each.dtype.kind == "M"
            else Column(each.name, _unit(each.properties), group)
            for each in channels
        ]
        if waveform:
            self.knows_time, self.start = True, waveform.start
            self.columns = [Column("time", waveform.unit, group), *self.columns]

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        count = len(self._channels[0])
        for first in range(0, count, BLOCK_ROWS):
            rows = np.arange(first, min(first + BLOCK_ROWS, count))
            with decoding(self.file, "TDMS"):
                values = np.array([self._floats(index, rows) for index in columns], np.float64)
            yield Block(rows + 1, values, ~np.isnan(values), (rows[-1] + 1) / count)

    def _floats(self, index: int, rows: Any) -> Floats:
        if self._waveform and index == 0:
            return self._waveform.offset + self._waveform.increment * rows
        return _seconds(self._channels[index - bool(self._waveform)].read_data(int(rows[0]), len(rows)))
