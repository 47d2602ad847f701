"""Tables as CSV, TSV, Parquet or MDF, by the file's name."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import ArrayLike, NDArray

from kinobs.logs.arrow import from_numpy
from kinobs.logs.clock import decimals
from kinobs.logs.formats.libraries import hushed, optional
from kinobs.logs.names import FORMULA_START
from kinobs.logs.opening import FORMATS, MDF_SUFFIXES, PARQUET_SUFFIXES
from kinobs.support.files import FilePath, replacing
from kinobs_codegen.errors import KinobsError

Columns = Mapping[str, ArrayLike]
"""The time first."""
_Arrays = dict[str, tuple[NDArray[Any], NDArray[np.bool_] | None]]
"""Each column's values, and which of them are present, unless all are."""
_Append = Callable[[_Arrays], None]
_READ_ONLY = FORMATS.keys() - {*MDF_SUFFIXES, *PARQUET_SUFFIXES} | {".asc", ".trc"}


def write_log(path: FilePath, log: Columns) -> None:
    """Write a log such as `simulate` returns, with no sample for each NaN."""
    with table_writer(path, nan_as_empty=True) as write:
        write(log)


@contextmanager
def table_writer(
    path: FilePath, *, keep: Iterable[object] = (), nan_as_empty: bool = False, units: Mapping[str, str] | None = None
) -> Iterator[Callable[[Columns], None]]:
    """A function that appends rows. The file appears when the block ends well; see `files.replacing`.

    Parquet and MDF also record the `units` of the columns.
    """
    suffix = Path(path).suffix.lower()
    if suffix in _READ_ONLY:
        raise KinobsError("kinobs writes .csv, .tsv, .parquet and .mf4 files", file=str(path))
    with replacing(path, keep) as file, ExitStack() as stack:
        if suffix in MDF_SUFFIXES:
            append = stack.enter_context(_mdf(file, units or {}, optional("asammdf", "mdf", path)))
        elif suffix in PARQUET_SUFFIXES:
            append = stack.enter_context(_parquet(file, units or {}))
        else:
            append = _text(file, "\t" if suffix == ".tsv" else ",")
        yield lambda columns: append(_arrays(columns, nan_as_empty))


def _arrays(columns: Columns, nan_as_empty: bool) -> _Arrays:
    time, *others = (np.asarray(columns[name]) for name in columns)
    others = [array.astype(np.uint8) if array.dtype == bool else array for array in others]  # flags are 0 or 1
    arrays = zip(columns, [np.round(time, decimals(time[0] if len(time) else 0)), *others], strict=True)
    return {name: (array, ~np.isnan(array) if nan_as_empty else None) for name, array in arrays}


def _table(arrays: _Arrays, units: Mapping[str, str]) -> pa.Table:
    columns = {name: from_numpy(*pair) for name, pair in arrays.items()}
    notes = {name: {"unit": unit} for name, unit in units.items() if unit}
    schema = pa.schema([pa.field(name, column.type, metadata=notes.get(name)) for name, column in columns.items()])
    return pa.Table.from_arrays(list(columns.values()), schema=schema)


def _text(file: BinaryIO, separator: str) -> _Append:
    """Each number gets the fewest digits that read back to the same bits of its type."""
    options, calls = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, batch_size=8192), count()

    def append(arrays: _Arrays) -> None:
        if next(calls) == 0:
            line = io.StringIO()  # Arrow would quote every name
            labels = [re.sub(f"^{FORMULA_START}", "'", name) for name in arrays]
            csv.writer(line, delimiter=separator, lineterminator="\n").writerow(labels)
            file.write(line.getvalue().encode())
        pyarrow.csv.write_csv(_table(arrays, {}), file, options)

    return append


@contextmanager
def _parquet(file: BinaryIO, units: Mapping[str, str]) -> Iterator[_Append]:
    from pyarrow.parquet import ParquetWriter

    writers: list[ParquetWriter] = []

    def append(arrays: _Arrays) -> None:
        table = _table(arrays, units)
        if not writers:
            writers.append(stack.enter_context(ParquetWriter(file, table.schema, use_dictionary=False)))
        writers[0].write_table(table)

    with ExitStack() as stack:
        yield append


@contextmanager
def _mdf(file: BinaryIO, units: Mapping[str, str], asammdf: Any) -> Iterator[_Append]:
    """asammdf gathers the records in a temporary file of its own."""

    def append(arrays: _Arrays) -> None:
        (time, _), *_ = arrays.values()
        others = {name: (values, None if has is None else ~has) for name, (values, has) in list(arrays.items())[1:]}
        if mdf.groups:
            mdf.extend(0, [(time, None), *others.values()])
            return
        signals = [
            asammdf.Signal(values, time, units.get(name, ""), name, invalidation_bits=invalid)
            for name, (values, invalid) in others.items()
        ]
        mdf.append(signals, common_timebase=True)

    with closing(asammdf.MDF(version="4.10")) as mdf:
        mdf.header.start_time = datetime.fromtimestamp(0, UTC)  # the times are on the log's clock, not from now
        yield append
        with hushed():
            mdf.save(file)
