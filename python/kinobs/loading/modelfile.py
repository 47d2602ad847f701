"""Reads model files."""

import logging
import os
import tomllib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kinobs.loading.catalog import is_imported, model_path
from kinobs.loading.lowering import lowered
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.model import Model

if TYPE_CHECKING:
    from kinobs.loading.importers.conversion import Imported

MAX_BYTES = 4_000_000
_UNQUOTED = ("Expected newline", "Invalid value", "Unclosed")
ModelSource = Model | str | Path


def load(model: ModelSource) -> Model:
    """The model in a model file, a URDF, xacro or MJCF file, or a bundled example. A `Model` passes through."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise KinobsError("a model is a path, an example's name or a kinobs.Model; kinobs.assemble takes a dict")
    if is_imported(model):
        return _imported(model).model
    return assemble(read_tables(model), str(model), model_path(model).parent)


def _imported(model: str | Path) -> "Imported":
    from kinobs.loading.importers.conversion import convert

    imported = convert(model_path(model))
    for remark in imported.machine.remarks():
        _warn_once(f"{model}: {remark}")
    return imported


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("kinobs").warning("%s", message)


def imported_text(model: str | Path) -> str:
    """The model file that a URDF, xacro or MJCF file stands for, as it would be written beside that file."""
    return _imported(model).text(model_path(model).parent)


def read_tables(model: str | Path) -> dict[str, Any]:
    """A model file as it stands, with its assemblies unexpanded."""
    path = model_path(model)
    if is_imported(path):
        imported = _imported(model)
        return {"name": imported.model.name, **tomllib.loads(imported.text(path.parent))}
    if path.stat().st_size > MAX_BYTES:
        raise KinobsError(f"a model file may have {MAX_BYTES:,} bytes", file=str(model))
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise KinobsError(f"is not UTF-8 text (byte {error.start}); save it as UTF-8", file=str(model)) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise KinobsError(f"is not valid TOML: {error}{_hint(path, str(error))}", file=str(model)) from None
    named = any(key.lower() == "name" for key in table)
    return table if named else {"name": path.stem, **table}


def _hint(path: Path, complaint: str) -> str:
    if any(mark.encode() in path.read_bytes() for mark in "\N{NO-BREAK SPACE}“”"):
        return "; the file has no-break spaces or curly quotes, as pasted text often does"
    return '; a value with a unit or a name needs quotes, as in "12 kg"' if complaint.startswith(_UNQUOTED) else ""


def assemble(table: dict[str, Any], file: str = "", folder: Path = Path()) -> Model:
    """The model that a file's tables describe, given in Python. Files that it refers to are sought in `folder`."""
    return lowered(table, file, folder)
