"""Racelogic's VBOX files: sections in brackets, then a table with spaces between its cells."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.libraries import decoded
from kinobs.logs.layout import Layout
from kinobs.logs.source import Block, Column, LogSource, row_error
from kinobs.logs.text import TextLog
from kinobs.logs.timebase import Unwrap
from kinobs.logs.units import UNKNOWN
from kinobs_codegen.errors import KinobsError

# The channels of the GNSS receiver have fixed units, and no line under [channel units].
_FIXED_UNITS = {"time": "s", "lat": "arcmin", "long": "arcmin", "velocity": "km/h", "heading": "deg", "height": "m"}
_FIXED_UNITS |= {"longacc": "g", "latacc": "g"}
_UNIT_IN_TITLE = re.compile(r"(?i)\s(kmh|km/h|mph|knots|kts|m/s|g|m|deg|deg/s)$")
_STANDARD = re.compile(r"(?i)sats|vert-?vel|avi\w+|tsample|sampleperiod|solution_?type|glonass_sats|gps_sats")
_TIMING = ("tsample", "sampleperiod", "avitime", "avisynctime")
_DAY = 86400.0


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    with path.open("rb") as stream:
        sections, line_count = _sections(stream)
        labels = " ".join(sections["column names"]).split()
        if "data" not in sections or "time" not in map(str.lower, labels):
            raise KinobsError("needs [column names] with a time, and then [data]; it may be cut off", file=str(path))
        layout = Layout(" ", ".", _columns(labels, sections["header"], sections["channel units"]), line_count)
        with io.TextIOWrapper(stream, "ascii", "replace") as text:
            yield [VboxLog(path, layout, text.readline() or "\n", text)]


def _sections(stream: BinaryIO) -> tuple[dict[str, list[str]], int]:
    """The lines of each section up to [data], and how many lines that makes."""
    sections, name, count = defaultdict[str, list[str]](list), "", 0
    while name != "data" and (raw := stream.readline()):
        line, count = decoded(raw).strip(), count + 1
        if re.fullmatch(r"\[.*\]", line):
            sections[name := line[1:-1].lower()] = []
        elif line or name == "channel units":  # there an empty line is a channel without a unit
            sections[name].append(line)
    return sections, count


def _columns(labels: list[str], titles: list[str], listed: list[str]) -> list[Column]:
    names = [label.lower() for label in labels]
    units = _titles_units(names, titles)
    units = [unit or _FIXED_UNITS.get(name, "") for name, unit in zip(names, units, strict=True)]
    for index, unit in _paired(names, units, listed):
        units[index] = units[index] if names[index] in _FIXED_UNITS else unit or units[index]
    units = ["km/h" if unit.lower() == "kmh" else unit for unit in units]
    return [Column(label, unit, is_time=label.lower() == "time") for label, unit in zip(labels, units, strict=True)]


def _titles_units(names: list[str], titles: list[str]) -> list[str]:
    """[header] should have a title for each column. Otherwise only that of the velocity can be placed."""
    units = [match[1] if (match := _UNIT_IN_TITLE.search(title)) else "" for title in titles]
    if len(titles) == len(names):
        return units
    stated = {title.split()[0].lower(): unit for title, unit in zip(titles, units, strict=True) if unit}
    others = UNKNOWN if stated.keys() - {"velocity"} else ""
    return [stated.get(name, "") if name in _FIXED_UNITS else others for name in names]


def _paired(names: list[str], units: list[str], listed: list[str]) -> list[tuple[int, str]]:
    """[channel units] has a line for every channel, or for those of added modules, perhaps after one of seconds."""
    filled = max((number for number, line in enumerate(listed, 1) if line), default=0)
    added = [index for index, name in enumerate(names) if not (name in _FIXED_UNITS or _STANDARD.fullmatch(name))]
    untitled = [index for index in added if not units[index]]
    timing = [index for index, name in enumerate(names) if name in _TIMING][:1]
    for indices in (range(len(names)), sorted(timing + added), added, sorted(timing + untitled), untitled):
        pairs = list(zip(indices, listed, strict=False))
        fits = filled <= len(indices) < max(len(listed), filled + 1)  # an empty line ends the section
        if fits and all(unit in ("s", "ms", "") for index, unit in pairs if index in timing):
            return pairs
    return [(index, UNKNOWN) for index in untitled] if filled else []


class VboxLog(TextLog):
    """Its time is UTC as HHMMSS.ss, which is given as seconds since midnight."""

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        unwrap = Unwrap((_DAY,))
        for block in super().blocks(columns):
            if self.columns[columns[0]].is_time and len(block.rows):
                hours, rest = np.divmod(block.values[0], 10000)
                minutes, seconds = np.divmod(rest, 100)
                if (wrong := (hours < 0) | (hours > 24) | (minutes > 59) | (seconds >= 61)).any():
                    raise row_error(self, block.rows[wrong.argmax()], "the time is not in the form HHMMSS.ss")
                time = unwrap(np.round(3600 * hours + 60 * minutes + seconds, 6))
                block = replace(block, values=np.vstack([time, block.values[1:]]))
            yield block
