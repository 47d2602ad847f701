"""MATLAB files. The workspace, and each struct in it, is a table if it has a time vector."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.io
from numpy.typing import NDArray

from kinobs.logs import names
from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.libraries import decoding, optional
from kinobs.logs.memory import ArrayLog
from kinobs.logs.source import Column, LogSource
from kinobs_codegen.errors import KinobsError

Struct = dict[str, Any]
Table = list[tuple[Column, NDArray[Any]]]
_HDF5_VERSION = 2


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    with path.open("rb") as stream, decoding(path, "a MATLAB file"):
        found: list[LogSource] = [MatlabLog(str(path), table) for table in _tables(_variables(path, stream), "")]
    if not found:
        cause = "has no vectors of numbers; turn a table or a timeseries into a struct of vectors, as table2struct does"
        raise KinobsError(cause, file=str(path))
    yield found


class MatlabLog(ArrayLog):
    needs_named_time = True  # variables have no order


def _variables(path: Path, stream: BinaryIO) -> Struct:
    if scipy.io.matlab.matfile_version(stream)[0] != _HDF5_VERSION:
        return scipy.io.loadmat(stream, simplify_cells=True)
    with warnings.catch_warnings(action="ignore"):  # about objects, which are left out
        variables = optional("pymatreader", "matlab", path).read_mat(path, ignore_fields=["#subsystem#"])
    return {name: _as_scipy_gives(variables[name]) for name in sorted(variables)}


def _as_scipy_gives(value: Any) -> Any:
    """pymatreader gives a struct array as a struct of lists, and fields in no fixed order."""
    if isinstance(value, list):
        return list(map(_as_scipy_gives, value))
    if not isinstance(value, dict):
        return value
    fields = {name: _as_scipy_gives(value[name]) for name in sorted(value)}
    if all(isinstance(each, list) for each in fields.values()) and len(set(map(len, fields.values()))) == 1:
        return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
    return fields


def _tables(struct: Struct, group: str) -> Iterator[Table]:
    """Vectors of one length belong together. Those of a struct without a time use the time beside the struct."""
    by_length: dict[int, Table] = defaultdict(list)
    for name, value in struct.items():
        for column, vector in _vectors(Column(name, group=group), value):
            by_length[len(vector)].append((column, vector))
    for name, value in struct.items():
        for table in _inner_tables(_elements(value), f"{group}.{name}".lstrip(".")):
            beside = [] if _times(table) else _times(by_length.get(len(table[0][1]), []))
            yield [(replace(column, group=table[0][0].group), time) for column, time in beside] + table
    yield from by_length.values()


def _inner_tables(elements: list[Struct], group: str) -> Iterator[Table]:
    if len(elements) > 1 and (columns := _records(elements)):
        yield from _tables(columns, group)
        return
    for number, struct in enumerate(elements, 1):
        own = group if len(elements) == 1 else f"{group}_{number}"
        if all(_has(struct.get(axis), "Data") for axis in "XY"):
            yield from _controldesk(struct, own)
        elif "time" in struct and _has(struct.get("signals"), "values"):
            yield from _simulink(struct, own)
        else:
            yield from (_described(table, struct) for table in _tables(struct, own))


def _records(elements: list[Struct]) -> Struct:
    """A struct array with an element for each sample, as a struct of vectors; empty for any other."""
    fields: dict[str, list[Any]] = {name: [each.get(name) for each in elements] for name in elements[0]}
    is_scalar = {name: all(isinstance(each, int | float | np.number) for each in fields[name]) for name in fields}
    if not any(is_scalar[name] and names.is_time(name) for name in fields) and not all(is_scalar.values()):
        return {}
    found: Struct = {}
    for name, values in fields.items():
        if _elements(values):
            found[name] = _records(values)
        elif is_scalar[name] or (all(map(_is_numeric, values)) and len({each.shape for each in values}) == 1):
            found[name] = np.array(values)
    return found


def _described(table: Table, struct: Struct) -> Table:
    """A struct for one channel may give its name and unit as text."""
    data = [column for column, _ in table if not names.is_time(column.label)]
    if len(data) != 1 or data[0].label not in struct:
        return table
    texts = {key.lower(): value for key, value in struct.items()}
    label, unit = _text(texts, "name", "label") or data[0].label, _text(texts, "unit", "units")
    described = Column(label, unit, data[0].group, (data[0].label, f"{data[0].group}.{data[0].label}"))
    return [(described if column is data[0] else column, vector) for column, vector in table]


def _controldesk(struct: Struct, group: str) -> Iterator[Table]:
    """X has the time of each raster, and Y the variables. Many are named Out1 or Value, so their path is the group."""
    rasters = _elements(struct["X"])
    for number, raster in enumerate(rasters, 1):
        time = np.atleast_1d(raster["Data"])
        table = [(Column("time", _text(raster, "Unit") or "s", group, is_time=True), time)]
        for each in _elements(struct["Y"]):
            if each["XIndex"] == number if "XIndex" in each else _text(each, "Raster") == _text(raster, "Raster"):
                label, path = (_text(each, key).replace('"', "") for key in ("Name", "Path"))
                column = Column(label, _text(each, "Unit"), path or group, (f"{path.rpartition('/')[2]}.{label}",))
                table += _vectors(column, np.atleast_1d(each["Data"]), len(time))
        if len(table) > 1:
            yield table


def _simulink(struct: Struct, group: str) -> Iterator[Table]:
    """A "structure with time". A signal without a label takes the name of its variable."""
    signals, length, table = _elements(struct["signals"]), np.size(struct["time"]), []
    for number, each in enumerate(signals, 1):
        name = group.rpartition(".")[2] + f"_{number}" * (len(signals) > 1)
        label = _text(each, "label", "title").strip("<>") or _text(each, "blockName").rpartition("/")[2] or name
        column = Column(label, _text(each, "unit", "units"), group, ("values", f"{group}.signals.values"))
        table += _vectors(column, each["values"], length)
    if table:
        yield [*_vectors(Column("time", "s", group, is_time=True), struct["time"]), *table]


def _vectors(column: Column, value: Any, length: int = 0) -> Table:
    """A matrix gives NAME_1, NAME_2 and so on. Time runs along the side of the given length, or the longer one."""
    if not _is_numeric(value) or value.ndim > 2:
        return []
    if value.ndim == 1:
        return [(column, value)]
    lines = value.T if value.shape[0] == (length or max(value.shape)) else value
    return [
        (replace(column, label=f"{column.label}_{k}", aliases=tuple(f"{each}_{k}" for each in column.aliases)), line)
        for k, line in enumerate(lines, 1)
    ]


def _is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size > 0 and value.ndim > 0


def _times(table: Table) -> Table:
    return [(column, vector) for column, vector in table if names.is_time(column.label)]


def _elements(value: Any) -> list[Struct]:
    """Those of a struct or a struct array."""
    elements = value if isinstance(value, list) else [value]
    return elements if all(isinstance(each, dict) for each in elements) else []


def _has(value: Any, field: str) -> bool:
    return any(field in each for each in _elements(value))


def _text(struct: Struct, *keys: str) -> str:
    return next((struct[key].strip() for key in keys if isinstance(struct.get(key), str) and struct[key].strip()), "")
