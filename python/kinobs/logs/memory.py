"""Logs given from Python: a DataFrame, or a mapping from column name to array. NaN is no sample."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kinobs.logs import cells
from kinobs.logs.source import BLOCK_ROWS, BadColumn, Block, Column, LogSource
from kinobs.support.samples import Floats
from kinobs_codegen.errors import KinobsError


class MemoryLog(LogSource):
    file = ""
    row_word = "row"
    first_row = 0

    def __init__(self, table: Any) -> None:
        if not hasattr(table, "items"):
            raise KinobsError(f"a log is a path, a DataFrame or a mapping of arrays, not a {type(table).__name__}")
        if hasattr(table, "reset_index") and (table.index.name or table.index.dtype.kind in "fmM"):
            table = table.reset_index(drop=table.index.name in table.columns)  # the index is the time
        self.columns = [Column(str(label).strip(), "s" * _is_temporal(array)) for label, array in table.items()]
        self._arrays = [array for _, array in table.items()]

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        count = np.size(self._arrays[columns[0]])
        arrays = [self._floats(index, count, index == columns[0]) for index in columns]
        for start in range(0, count, BLOCK_ROWS):
            stop = min(start + BLOCK_ROWS, count)
            values = np.array([array[start:stop] for array in arrays], np.float64)
            yield Block(np.arange(start, stop) + self.first_row, values, ~np.isnan(values), stop / count)

    def _floats(self, index: int, count: int, is_time: bool) -> NDArray[Any]:
        label, array = self.columns[index].label, np.asarray(self._arrays[index])
        if array.shape != (count,):
            raise KinobsError(f"column '{label}' has the shape {array.shape}, where the time has {count} rows")
        if np.ma.is_masked(self._arrays[index]):
            return self._arrays[index].astype(float).filled(np.nan)
        if array.dtype.kind in "mM":
            return (array - np.zeros((), array.dtype)) / np.timedelta64(1, "s")
        return array if array.dtype.kind in "biuf" else self._parsed(index, array, is_time)

    def _parsed(self, index: int, array: NDArray[Any], is_time: bool) -> Floats:
        """Strings and objects, such as times with a zone, are read as a file's cells would be."""
        text = pa.array(["" if (cell := str(entry)) in ("<NA>", "NaT") else cell for entry in array], pa.string())
        try:
            values, present = cells.parse(text, ".", is_time)
        except cells.BadCell as bad:
            raise BadColumn(self, index, bad.index, str(bad)) from None
        return np.where(present, values, np.nan)


class ArrayLog(MemoryLog):
    """A table of a file that its library loads whole."""

    first_row = 1

    def __init__(self, file: str, columns: Sequence[tuple[Column, NDArray[Any]]]) -> None:
        self.file = file
        self.columns, self._arrays = [column for column, _ in columns], [array for _, array in columns]


def _is_temporal(array: Any) -> bool:
    return getattr(getattr(array, "dtype", None), "kind", "") in ("m", "M")
