"""CSV and TSV files, read a few megabytes at a time."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from kinobs.logs import cells
from kinobs.logs.layout import find_layout
from kinobs.logs.source import BadColumn, Block, LogSource, row_error
from kinobs_codegen.errors import KinobsError, located

BLOCK_CHARACTERS = 1 << 22
_HEAD_LINES = 300
_NOT_DATA = re.compile(r'[\s,;|"]*|\s*(#|%|```).*')


class TextLog(LogSource):
    row_word = "line"

    def __init__(self, path: Path, stream: TextIO, wanted: Sequence[str]) -> None:
        self.file, self._stream, self._size = str(path), stream, path.stat().st_size
        head = list(islice(stream, _HEAD_LINES))
        with located(file=self.file):
            if any("\0" in line for line in head[:3]):
                raise KinobsError("is not text in UTF-8; save it as CSV in UTF-8")
            self._layout = find_layout(head, wanted)
        self.columns = self._layout.columns
        self._head = "".join(head[self._layout.lines_before_data :])

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        line, done = self._layout.lines_before_data + 1, 0
        rest = iter(lambda: self._stream.read(BLOCK_CHARACTERS) + self._stream.readline(), "")
        for text in chain([self._head], rest):
            line_count = text.count("\n") + (not text.endswith("\n"))
            table, rows = self._split(text, np.arange(line, line + line_count), columns)
            line, done = line + line_count, done + len(text)
            if len(rows):
                parsed = [self._parse(table, rows, index, index == columns[0]) for index in columns]
                values, present = map(np.array, zip(*parsed, strict=True))
                yield Block(rows, values, present, done / max(self._size, done))

    def _split(self, text: str, lines: NDArray[np.int64], columns: Sequence[int]) -> tuple[pa.Table, NDArray[np.int64]]:
        """The cells as strings, and the line of each row."""
        if self._layout.separator == " ":
            text = "".join(" ".join(line.split()) + "\n" for line in text.removesuffix("\n").split("\n"))
        table, misfits = _read_cells(text, self._layout.separator, len(self.columns), columns)
        if len(table) + len(misfits) != len(lines):
            unclosed = next((index for index, line in enumerate(text.split("\n")) if line.count('"') % 2), 0)
            raise row_error(self, lines[unclosed], "a quoted cell does not end on its line")
        for row in misfits:
            if not _NOT_DATA.fullmatch(row.text):
                cause = f"has {row.actual_columns} cells, where other lines have {row.expected_columns}"
                hint = "; was it cut off?" if row.actual_columns < row.expected_columns else ""
                raise row_error(self, lines[row.number - 1], cause + hint)
        return table, np.delete(lines, [row.number - 1 for row in misfits])

    def _parse(self, table: pa.Table, rows: NDArray[np.int64], index: int, is_time: bool) -> tuple[NDArray, NDArray]:
        try:
            return cells.parse(table[str(index)].combine_chunks(), self._layout.decimal, is_time)
        except cells.BadCell as bad:
            raise BadColumn(self, index, rows[bad.index], str(bad)) from None


def _read_cells(
    text: str, separator: str, width: int, columns: Sequence[int]
) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
    """The rows of the right width, with columns named by their index, and the other rows."""
    misfits: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misfits.append(row)
        return "skip"

    content, types = text.encode(), {str(index): pa.string() for index in columns}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(content) + 1, column_names=list(map(str, range(width)))
        ),
        pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=set_aside),
        pyarrow.csv.ConvertOptions(
            column_types=types, include_columns=list(types), null_values=[""], strings_can_be_null=True
        ),
    )
    return table, misfits
