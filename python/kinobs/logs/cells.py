"""Columns of text to numbers: decimals with a point or a comma, and wall-clock times."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kinobs.logs.arrow import from_numpy, to_numpy
from kinobs.support.samples import Floats

NO_SAMPLE = r"(?i)^(#?n/?a|null|none|-)?$"
NUMBER = re.compile(r"(?i)[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d+)?|nan|inf|infinity)")
DATE = re.compile(r"\d{1,4}[-./]\d{1,2}[-./]\d{1,4}")
TIME_OF_DAY = re.compile(r"(?P<h>\d+):(?P<m>[0-5]\d):(?P<s>[0-5]\d(?:[.,]\d+)?)")
_TO_ISO_8601 = {
    r"^(\d\d?)\.(\d\d?)\.(\d{4})": r"\3-\2-\1",
    r"^(\d{4})[-./](\d\d?)[-./](\d\d?)[-/_T ]+": r"\1-\2-\3 ",
    r"^(\d{4})[./](\d\d?)[./](\d\d?)$": r"\1-\2-\3",
    r"^(\d{4})-(\d)-": r"\1-0\2-",
    r"^(.{8})(\d)\b": r"\10\2",
    r"^(.{11})(\d):": r"\10\2:",
    " ?UTC$": "Z",
}

_Parser = Callable[[pa.Array], Floats]


class BadCell(Exception):
    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def parse(cells: pa.Array, decimal: str, is_time: bool) -> tuple[Floats, NDArray[np.bool_]]:
    """The values of a column of strings, and which cells have one."""
    if decimal == ".":
        try:
            return _floats(cells), to_numpy(cells.is_valid(), bool)
        except pa.ArrowInvalid:
            pass  # not plain numbers: take the slower way
    cells = pc.utf8_trim_whitespace(cells)
    present = to_numpy(cells.is_valid(), bool) & ~to_numpy(pc.match_substring_regex(cells, NO_SAMPLE), bool)
    values, rows = np.zeros(len(cells)), np.flatnonzero(present)
    if len(rows):
        cells = cells.take(from_numpy(rows))
        parser, expected = _parser_for(cells[0].as_py(), decimal, is_time)
        try:
            values[rows] = parser(cells)
        except pa.ArrowInvalid:
            bad = _first_failure(parser, cells)
            raise BadCell(int(rows[bad]), f"{cells[bad].as_py()[:40]!r} is not {expected}") from None
    return values, present


def _parser_for(first: str, decimal: str, is_time: bool) -> tuple[_Parser, str]:
    if is_time and DATE.match(first):
        has_zone = re.search(r":.*(Z|UTC|[-+]\d\d(:?\d\d)?)$", first) is not None
        form = f"2024-03-25 14:05:09.125{'+01:00' if has_zone else ''}"
        return partial(_dates, zone="UTC" if has_zone else None), f"a date and time in the form {form}"
    if is_time and ":" in first:
        return _times_of_day, "a time of day in the form 14:05:09.125"
    return partial(_numbers, decimal=decimal), "a number" + (" with a decimal comma" if decimal == "," else "")


def _floats(cells: pa.Array) -> Floats:
    return to_numpy(cells.cast(pa.float64()), np.float64)


def _numbers(cells: pa.Array, decimal: str) -> Floats:
    if decimal == ",":  # a point could then group thousands, so spoil the cell
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    return _floats(pc.replace_substring(cells, "−", "-"))


def _dates(cells: pa.Array, zone: str | None) -> Floats:
    """Seconds since 1970. 01/02/2024 is refused, because it is January to some and February to others."""
    for pattern, iso in _TO_ISO_8601.items():
        cells = pc.replace_substring_regex(cells, pattern, iso)
    nanoseconds = to_numpy(pc.replace_substring(cells, ",", ".").cast(pa.timestamp("ns", zone)), np.int64)
    return nanoseconds // 10**9 + nanoseconds % 10**9 / 1e9


def _times_of_day(cells: pa.Array) -> Floats:
    parts = pc.extract_regex(pc.replace_substring(cells, ",", "."), f"^{TIME_OF_DAY.pattern}$")
    if parts.null_count:
        raise pa.ArrowInvalid("not a time of day")
    hours, minutes, seconds = map(_floats, parts.flatten())
    return 3600 * hours + 60 * minutes + seconds


def _first_failure(parser: _Parser, cells: pa.Array) -> int:
    """Arrow does not say which cell it refused, so halve the column until one is left."""
    start, stop = 0, len(cells)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            parser(cells[start:middle])
            start = middle
        except pa.ArrowInvalid:
            stop = middle
    return start
