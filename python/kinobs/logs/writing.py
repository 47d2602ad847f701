"""Tables as CSV or TSV. Each number gets the fewest digits that read back to the same bits of its type."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import ArrayLike

from kinobs.files import FilePath, replacing
from kinobs.logs.arrow import from_numpy
from kinobs.logs.clock import decimals

Columns = Mapping[str, ArrayLike]
"""The time first."""


def write_log(path: FilePath, log: Columns) -> None:
    """Write a log such as `simulate` returns, with an empty cell for each NaN."""
    with table_writer(path, nan_as_empty=True) as write:
        write(log)


@contextmanager
def table_writer(
    path: FilePath, *, keep: Iterable[object] = (), nan_as_empty: bool = False
) -> Iterator[Callable[[Columns], None]]:
    """A function that appends rows. The file appears when the block ends well; see `files.replacing`."""
    separator = "\t" if Path(path).suffix.lower() == ".tsv" else ","
    has_header = False

    def write(columns: Columns) -> None:
        nonlocal has_header
        if not has_header:
            file.write(_header(columns, separator))
            has_header = True
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, batch_size=8192)
        pyarrow.csv.write_csv(_table(columns, nan_as_empty), file, options)

    with replacing(path, keep) as file:
        yield write


def _header(columns: Columns, separator: str) -> bytes:
    """Arrow would quote every name."""
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(columns)
    return line.getvalue().encode()


def _table(columns: Columns, nan_as_empty: bool) -> pa.Table:
    time, *others = (np.asarray(columns[name]) for name in columns)
    arrays = [np.round(time, decimals(time[0] if len(time) else 0)), *others]
    return pa.Table.from_arrays(
        [from_numpy(array, ~np.isnan(array) if nan_as_empty else None) for array in arrays], names=list(columns)
    )
