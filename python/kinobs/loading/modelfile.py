"""Reads model files."""

import os
import tomllib
from collections.abc import Sequence
from copy import deepcopy
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kinobs.loading.catalog import EXAMPLES, is_imported, model_path
from kinobs.loading.extension import Tables, anchor_files, base_of, extend, has_place
from kinobs.loading.lowering import lowered
from kinobs.loading.remarks import tell
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.model.model import Model

if TYPE_CHECKING:
    from kinobs.loading.importers.conversion import Imported

MAX_BYTES = 4_000_000
MAX_BASES = 8
_UNQUOTED = ("Expected newline", "Invalid value", "Unclosed")
ModelSource = Model | str | Path


class _Layer(NamedTuple):
    """One file of those that extend each other."""

    file: str
    folder: Path
    tables: Tables


def load(model: ModelSource) -> Model:
    """The model in a model file, a URDF, xacro or MJCF file, or a bundled example. A `Model` passes through."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise KinobsError("a model is a path, an example's name or a kinobs.Model; kinobs.assemble takes a dict")
    if is_imported(model):
        return _imported(model).model
    return assemble(_own_tables(model), str(model), model_path(model).parent)


def _imported(model: str | Path) -> "Imported":
    from kinobs.loading.importers.conversion import convert

    imported = convert(model_path(model))
    tell({str(model): imported.machine.remarks()})
    return imported


def needs_others(model: str | Path) -> bool:
    """Whether its text is not a whole model file: it is imported, or extends another."""
    return is_imported(model) or any(key.lower() == "extends" for key in _own_tables(model))


def whole_text(model: str | Path) -> str:
    """One model file that stands for this one and all that it extends. An example keeps its comments."""
    path = model_path(model)
    if is_imported(path):
        return _imported(model).text(path.parent)
    if not needs_others(path):
        return path.read_text(encoding="utf-8-sig")
    import tomlkit

    if not path.parent.samefile(EXAMPLES):  # tomlkit cannot merge every way of writing a table
        return tomlkit.dumps(read_tables(path))
    layers = _layers(_own_tables(path), str(path), path.parent)
    texts = [Path(layer.file).read_text(encoding="utf-8") for layer in layers]
    documents = [layer._replace(tables=tomlkit.parse(text)) for layer, text in zip(layers, texts, strict=True)]
    return "".join(map(_opening_comments, texts[:-1])) + tomlkit.dumps(_joined(documents))


def _opening_comments(text: str) -> str:
    lines = takewhile(lambda line: not line.startswith("["), text.splitlines())
    return "".join(f"{line}\n" for line in lines if line.startswith("#"))


def read_tables(model: str | Path) -> dict[str, Any]:
    """A model file's tables over those that it extends, with the assemblies unexpanded."""
    return dict(_joined(_layers(_own_tables(model), str(model), model_path(model).parent)))


def _layers(tables: Tables, file: str, folder: Path) -> list[_Layer]:
    """The given one first, and then each one's base."""
    layers = [_Layer(file, folder, tables)]
    while True:
        with located(file=layers[-1].file):
            if (base := base_of(layers[-1].tables, layers[-1].folder)) is None:
                return layers
            if any(base.samefile(each.file) for each in layers[1:]):
                circle = " extends ".join(
                    Path(each).name for each in [layer.file for layer in layers[1:]] + [str(base)]
                )
                raise KinobsError(f"goes round in a circle: {circle}", "extends")
            if len(layers) > MAX_BASES:
                raise KinobsError(f"a model may build on at most {MAX_BASES} others", "extends", file)
        layers.append(_Layer(str(base), base.parent, _own_tables(base)))


def _joined(layers: Sequence[_Layer]) -> Tables:
    """It uses up the tables of the bases."""
    for layer in layers[1:]:
        anchor_files(layer.tables, layer.folder)
    *others, lowest = layers
    for layer in reversed(others):
        with located(file=layer.file):
            extend(lowest.tables, layer.tables)
    return lowest.tables


def _own_tables(model: str | Path) -> dict[str, Any]:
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
    own, *bases = _layers(table, file, folder)
    try:
        model = lowered(dict(_joined([own, *deepcopy(bases)])), file, folder)
    except KinobsError as error:
        origin = next((layer for layer in (own, *bases) if has_place(layer.tables, error.place)), own)
        if origin is not own:
            error.place = f"{error.place} (from {origin.file})"
        raise
    if not bases:
        return model
    files = (*model.data_files, *(Path(layer.file).resolve() for layer in bases))
    return Model.from_table(
        {key: getattr(model, key) for key in model.model_fields_set}, file, files, model.inequalities
    )
