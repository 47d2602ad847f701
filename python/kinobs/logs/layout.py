"""How a text table is laid out, judged from its first lines: separator, header, units and decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kinobs.logs import names
from kinobs.logs.cells import DATE, NO_SAMPLE, NUMBER, TIME_OF_DAY
from kinobs.logs.source import Column
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mapping.units import hertz

# A separator may stand inside the cells of those before it: "0,5;1,5" and "0.5, 1.5".
_SEPARATORS = "\t;|, "
_TIME_UNIT = re.compile(r"[\[(]?(s|sec|seconds|ms|us|µs|ns|unix time)[\])]?")
_RATE = re.compile(r"(?i)(?:sampl\w*|update|output|log\w*|data)[ _]?(?:rate|freq\w*)\W*(\d[\d.,]*\s*k?Hz)")


@dataclass(frozen=True)
class Layout:
    separator: str
    """A space stands for any run of spaces."""
    decimal: str
    columns: list[Column]
    lines_before_data: int
    rate: float = 0.0
    """Samples per second, if a line above the data states them."""


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]
    values: set[int]
    """The cells with a number or a time."""
    words: set[int]

    @property
    def is_labels(self) -> bool:
        return len(self.words) > len(self.values)


def find_layout(lines: Sequence[str], wanted: Sequence[str]) -> Layout:
    """The `wanted` column names help to tell the header from a title above it and units below."""
    separator = _separator(lines)
    rows = [row for line, text in enumerate(lines, 1) if (row := _row(line, text, separator)).values or row.words]
    # Export details may look like data, so that is sought below the wanted names.
    named_line = max(rows, key=lambda row: _hits(row, wanted)).line if rows else 0
    data = _data_rows([row for row in rows if row.line >= named_line])
    labels = _labels_above(data[0], rows)
    header = max(labels, key=lambda row: (_hits(row, wanted), len(set(row.cells) - {""})))
    columns = _columns(header, *_units_and_groups(labels, header), data[0])
    details = "".join(lines[: header.line - 1])
    rates = {hertz(text) for text in _RATE.findall(details)}
    rate = rates.pop() if len(rates) == 1 else 0.0
    columns = _with_loggers_time(columns, lines[header.line - 1], details, data[0], rate)
    return Layout(separator, _decimal(data), columns, labels[-1].line, rate)


def _with_loggers_time(columns: list[Column], header: str, details: str, first: _Row, rate: float) -> list[Column]:
    """The units of time that a logger's manual states, and its files do not."""
    labels = [column.label for column in columns]
    if re.match(r"%time,field\b", header):  # rostopic echo -p
        return [replace(columns[0], unit="ns"), *columns[1:]]
    if details.startswith("//") and "SampleTimeFine" in labels:  # Xsens MT Manager
        index = labels.index("SampleTimeFine")
        if index in first.values and not (rate and index):
            return [*columns[:index], replace(columns[index], unit="10 kHz", is_time=True), *columns[index + 1 :]]
    return columns


def _hits(row: _Row, wanted: Sequence[str]) -> int:
    return sum(bool(names.matches(name, row.cells)) for name in wanted) if row.is_labels else 0


def _row(line: int, text: str, separator: str) -> _Row:
    text = text.lstrip("#%").strip(" \n")
    # Only so much of a line counts, as the csv module refuses a longer cell.
    cells = next(csv.reader([text[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
    cells = [re.sub(f"^'{names.FORMULA_START}", "", cell.strip()) for cell in cells]
    filled = {index for index, cell in enumerate(cells) if not re.match(NO_SAMPLE, cell)}
    values = {index for index in filled if _is_value(cells[index])}
    return _Row(line, cells, values, filled - values)


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or DATE.match(cell) or TIME_OF_DAY.fullmatch(cell))


def _separator(lines: Sequence[str]) -> str:
    latest = [text for text in lines if re.search(r"\d", text)][-20:]
    rows = {separator: [_row(0, text, separator) for text in latest] for separator in _SEPARATORS}
    counts = {key: sum(len(row.cells) > 1 and bool(row.values) for row in rows[key]) for key in rows}
    return next((key for key, count in counts.items() if 2 * count > max(counts.values())), ",")


def _data_rows(rows: list[_Row]) -> list[_Row]:
    """Those of the usual width, with no words where most rows have numbers."""
    rows = [row for row in rows if row.values and len(row.cells) > 1]
    if rows:
        [(width, _)] = Counter(len(row.cells) for row in reversed(rows)).most_common(1)
        rows = [row for row in rows if len(row.cells) == width]
        votes = Counter(index for row in rows for index in row.values)
        numeric = {index for index, count in votes.items() if 2 * count > len(rows)}
        return [row for row in rows if not row.words & numeric] or rows
    raise KinobsError("has no rows of numbers; a log is a line of column names, then a line for each time")


def _labels_above(first: _Row, rows: list[_Row]) -> list[_Row]:
    above = rows[: rows.index(first)]
    while above and not above[-1].is_labels:
        above.pop()  # faulty data, which the reader will name
    labels: list[_Row] = []
    while above and above[-1].is_labels:
        labels.insert(0, above.pop())
    if not labels:
        raise KinobsError("there is no line of column names above the data", f"line {first.line}")
    return labels


def _units_and_groups(labels: list[_Row], header: _Row) -> tuple[list[str], list[str]]:
    """Units are below the names, or above if they start with a unit of time. A second row below tells the sources."""
    above, below = labels[: labels.index(header)], labels[labels.index(header) + 1 :]
    if len(below) == 2:
        units, sources = sorted(below, key=lambda row: not any(map(_TIME_UNIT.fullmatch, row.cells)))
        if any(map(_TIME_UNIT.fullmatch, units.cells)) and not sources.values:
            return units.cells, [re.sub(r"^\d+: *", "", cell) for cell in sources.cells]  # RaceChrono's "100: gps"
    if len(below) > 1:
        cause = "only one row of units, the time's among them, and one of sources may stand between the names and data"
        raise KinobsError(cause, f"line {below[1].line}")
    if below:
        return below[0].cells, []
    return above[-1].cells if above and _TIME_UNIT.fullmatch(above[-1].cells[0]) else [], []


def _columns(header: _Row, units: list[str], groups: list[str], first: _Row) -> list[Column]:
    """Either the header or the data may end in spare separators."""
    width = len(first.cells)
    if any(header.cells[width:]) or any(first.cells[len(header.cells) :]):
        cause = f"has {width} cells, where line {header.line} names {len(header.cells)} columns"
        raise KinobsError(cause + "; was it cut off?" * (width < len(header.cells)), f"line {first.line}")
    padding = [""] * width
    cells = zip(first.cells, units + padding, strict=False)
    units = ["s" if DATE.match(cell) or TIME_OF_DAY.fullmatch(cell) else unit for cell, unit in cells]
    return list(map(Column, (header.cells + padding)[:width], units, groups + padding))


def _decimal(data: list[_Row]) -> str:
    numbers = "".join(row.cells[index] for row in data for index in row.values if NUMBER.fullmatch(row.cells[index]))
    return "," if numbers.count(",") > numbers.count(".") else "."
