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
from kinobs.logs.layout import Layout, find_layout
from kinobs.logs.source import BadColumn, Block, LogSource, row_error
from kinobs_codegen.errors import KinobsError, located

BLOCK_CHARACTERS = 1 << 22
_HEAD_LINES = 300
_NOT_DATA = re.compile(r'[\s,;|"]*|\s*(#|%|```).*')


def text_log(path: Path, stream: TextIO, wanted: Sequence[str]) -> "TextLog":
    head = list(islice(stream, _HEAD_LINES))
    with located(file=str(path)):
        if any("\0" in line for line in head[:3]):
            raise KinobsError("is not text in UTF-8; save it as CSV in UTF-8")
        layout = find_layout(head, wanted)
    return TextLog(path, layout, "".join(head[layout.lines_before_data :]), stream)


class TextLog(LogSource):
    row_word = "line"

    def __init__(self, path: Path, layout: Layout, head: str, stream: TextIO) -> None:
        """`head` is the data that have been taken from the stream already."""
        self.file, self._size = str(path), path.stat().st_size
        self._layout, self._head, self._stream = layout, head, stream
        self.columns, self.rate = layout.columns, layout.rate

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        line, done = self._layout.lines_before_data + 1, 0
        rest = iter(lambda: self._stream.read(BLOCK_CHARACTERS) + self._stream.readline(), "")
        for text in chain([self._head], rest):
            line_count = text.count("\n") + (not text.endswith("\n"))
            table, rows = self._split(text, np.arange(line, line + line_count), columns)
            first, line, done = line, line + line_count, done + len(text)
            if len(rows):
                parsed = [self._parse(table, rows, index, index == columns[0]) for index in columns]
                values, present = map(np.array, zip(*parsed, strict=True))
                yield _without_blank_lines(Block(rows, values, present, done / max(self._size, done)), text, first)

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


def _without_blank_lines(block: Block, text: str, first_line: int) -> Block:
    """They are no rows, which matters where rows are counted for the time."""
    if block.present.any(axis=0).all():
        return block
    blank = [number for number, line in enumerate(text.split("\n"), first_line) if not line.strip()]
    return block.take(np.flatnonzero(~np.isin(block.rows, blank)))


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
