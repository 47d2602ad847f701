"""MATLAB files up to version 7. The workspace, and each struct in it, is a table if it has a time vector."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from kinobs.logs import names
from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.libraries import decoding
from kinobs.logs.memory import MemoryLog
from kinobs.logs.source import Column, LogSource
from kinobs_codegen.errors import KinobsError

Vectors = dict[str, NDArray[Any]]
_HDF5_VERSION = 2


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    with path.open("rb") as stream, decoding(path, "a MATLAB file"):
        if scipy.io.matlab.matfile_version(stream)[0] == _HDF5_VERSION:
            raise KinobsError("is in MATLAB's format 7.3; save it with save(..., '-v7')", file=str(path))
        variables = scipy.io.loadmat(stream, simplify_cells=True)
    found: list[LogSource] = [MatlabLog(str(path), group, vectors) for group, vectors in _tables(variables, "")]
    if not found:
        cause = "has no vectors of numbers; turn a table or a timeseries into a struct of vectors, as table2struct does"
        raise KinobsError(cause, file=str(path))
    yield found


class MatlabLog(MemoryLog):
    first_row = 1
    needs_named_time = True  # variables have no order

    def __init__(self, file: str, group: str, vectors: Vectors) -> None:
        super().__init__(vectors)
        self.file, self.columns = file, [Column(name, group=group) for name in vectors]


def _tables(variables: dict[str, Any], group: str) -> Iterator[tuple[str, Vectors]]:
    """Vectors of one length belong together. Those of a struct without a time use the time beside the struct."""
    by_length: dict[int, Vectors] = defaultdict(dict)
    for name, vector in _vectors(variables):
        by_length[len(vector)][name] = vector
    for name, value in variables.items():
        if isinstance(value, dict):
            for inner_group, vectors in _tables(value, f"{group}.{name}".lstrip(".")):
                beside = by_length.get(len(next(iter(vectors.values()))), {})
                times = {} if _times(vectors) else {key: beside[key] for key in _times(beside)}
                yield inner_group, times | vectors
    yield from ((group, vectors) for vectors in by_length.values())


def _times(vectors: Vectors) -> Sequence[str]:
    return [name for name in vectors if names.is_time(name)]


def _vectors(variables: dict[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """A matrix gives NAME_1, NAME_2 and so on, along its shorter side."""
    for name, value in variables.items():
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size:
            if value.ndim == 1:
                yield name, value
            elif value.ndim == 2:
                lines = value.T if value.shape[0] >= value.shape[1] else value
                yield from ((f"{name}_{number}", line) for number, line in enumerate(lines, 1))
