"""Parquet files. A column's unit is in its name, or under the key `unit` of its metadata."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray

from kinobs.logs import cells
from kinobs.logs.arrow import to_numpy
from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.libraries import decoding
from kinobs.logs.source import BLOCK_ROWS, BadColumn, Block, Column, LogSource
from kinobs.support.samples import Floats

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    with path.open("rb") as stream:
        with decoding(path, "Parquet"):
            table = ParquetLog(str(path), pyarrow.parquet.ParquetFile(stream))
        yield [table]


class ParquetLog(LogSource):
    row_word = "row"

    def __init__(self, file: str, reader: pyarrow.parquet.ParquetFile) -> None:
        self.file, self._reader, schema = file, reader, reader.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self._fields = sorted(schema, key=lambda field: not (field.name in index and _could_be_time(field)))
        # pandas stores a RangeIndex as its start and step alone. One without a name only counts the rows.
        ranges = [each for each in index if isinstance(each, dict) and each["name"] not in (None, *schema.names)]
        self._ranges = {str(each["name"]): (each["start"], each["step"]) for each in ranges}
        self._fields[:0] = [pa.field(name, pa.int64()) for name in self._ranges]
        self.columns = [Column(field.name.strip(), _unit(field)) for field in self._fields]

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        done, names = 0, sorted({self._fields[index].name for index in columns} - self._ranges.keys())
        with decoding(self.file, "Parquet"):
            # Arrow reads ahead without bound, unless it is given a row group at a time.
            for group in range(self._reader.num_row_groups):
                for batch in self._reader.iter_batches(BLOCK_ROWS, [group], names, use_threads=False):
                    rows, done = np.arange(done, done + len(batch)) + 1, done + len(batch)
                    values = np.array([self._floats(batch, rows, index, index == columns[0]) for index in columns])
                    yield Block(rows, values, ~np.isnan(values), done / self._reader.metadata.num_rows)

    def _floats(self, batch: pa.RecordBatch, rows: NDArray[np.int64], index: int, is_time: bool) -> Floats:
        if self._fields[index].name in self._ranges:
            start, step = self._ranges[self._fields[index].name]
            return (start + step * (rows - 1)).astype(float)
        array = batch[self._fields[index].name]
        try:
            values, present = _parsed(array, is_time)
        except cells.BadCell as bad:
            raise BadColumn(self, index, rows[bad.index], str(bad)) from None
        except pa.ArrowNotImplementedError:
            raise BadColumn(self, index, rows[0], f"a {array.type} is not a number") from None
        return np.where(present, values, np.nan)


def _unit(field: pa.Field) -> str:
    return (
        "s" if pa.types.is_temporal(field.type) else (field.metadata or {}).get(b"unit", b"").decode(errors="replace")
    )


def _could_be_time(field: pa.Field) -> bool:
    """pandas stores its index last. One of whole numbers with no name only counts the rows."""
    return not (pa.types.is_integer(field.type) and field.name.startswith("__index_level_"))


def _parsed(array: pa.Array, is_time: bool) -> tuple[Floats, NDArray[np.bool_]]:
    kind, present = array.type, to_numpy(array.is_valid(), bool)
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        seconds, ticks = np.divmod(to_numpy(array, np.int64), _TICKS_PER_SECOND[kind.unit])
        return seconds + ticks / _TICKS_PER_SECOND[kind.unit], present
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return to_numpy(array.cast(pa.float64(), safe=False), np.float64), present
    return cells.parse(array.cast(pa.string()), ".", is_time)
