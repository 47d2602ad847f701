"""Lays a model file over the one that it `extends`. It works alike on plain tables and on tomlkit's documents."""

from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from kinobs.loading.catalog import example_path
from kinobs_codegen.errors import KinobsError, located, unknown

Tables = MutableMapping[str, Any]
FILE_KEYS = ("file", "opencrg", "path", "points")
"""The keys with which an assembly names a file."""


def spelling(table: Mapping[str, Any], key: str) -> str:
    """Keys may be written in any letter case."""
    return key if key in table else next((each for each in table if each.lower() == key.lower()), key)


def base_of(tables: Mapping[str, Any], folder: Path) -> Path | None:
    """A bare word is an example, and anything else is a path from the folder of the file that names it."""
    if (given := tables.get(spelling(tables, "extends"))) is None:
        return None
    with located("extends"):
        if not isinstance(given, str) or not given:
            raise KinobsError('needs an example or a file, such as "car" or "base.toml"')
        if not Path(given).suffix and Path(given).name == given:
            return example_path(given)
        if not (folder / given).is_file():
            raise KinobsError(f"no such model file: {folder / given}")
    return folder / given


def extend(base: Tables, own: Mapping[str, Any]) -> None:
    """Changes `base` into the model that `own` describes."""
    without = own.get(spelling(own, "without"), [])
    if not isinstance(without, list) or not all(isinstance(each, str) for each in without):
        raise KinobsError('needs a list of keys, such as ["sensors.gyro"]', "without")
    for key in without:
        _remove(base, key)
    if len({key.lower() for key in own}) < len(own):
        raise KinobsError("a key is given twice, in different letter case")
    for key in ("name", "description"):
        if spelling(own, key) not in own:
            base.pop(spelling(base, key), None)
    _overlay(base, {spelling(base, key): own[key] for key in own if key.lower() not in ("extends", "without")})


def _remove(table: Tables, dotted: str) -> None:
    section, *names = dotted.split(".")
    parent, inner = table, table
    for name in (path := [spelling(table, section), *names]):
        known = list(inner) if isinstance(inner, Mapping) else []
        if name not in known:
            raise KinobsError(f"cannot remove '{dotted}': {unknown('key', name, known).cause}", "without")
        parent, inner = inner, inner[name]
    del parent[path[-1]]


def _overlay(base: Tables, own: Mapping[str, Any]) -> None:
    for key, value in own.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping) and _type(value) in ("", _type(base[key])):
            _overlay(base[key], value)
        else:
            base[key] = value


def _type(table: Mapping[str, Any]) -> str:
    """Another type has other keys, so its table replaces the old one."""
    return str(table.get(spelling(table, "type"), "")).lower()


def anchor_files(tables: Tables, folder: Path) -> None:
    """Makes the files that they name independent of the folder of the model that extends them."""
    assemblies = tables.get(spelling(tables, "assemblies"))
    for table in assemblies.values() if isinstance(assemblies, Mapping) else ():
        for key in list(table) if isinstance(table, Mapping) else ():
            if key.lower() in FILE_KEYS and isinstance(table[key], str) and (folder / table[key]).is_file():
                table[key] = (folder / table[key]).resolve().as_posix()


def has_place(tables: Mapping[str, Any], place: str) -> bool:
    """Whether they have the key that an error names."""
    inner: Any = tables
    for name in place.partition("[")[0].split("."):
        if not isinstance(inner, Mapping) or (key := spelling(inner, name)) not in inner:
            return False
        inner = inner[key]
    return True
