"""The values of a model file as fields of text, and the changes that the builder makes to them."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from kinobs.loading.catalog import example_names
from kinobs.loading.modelfile import read_tables
from kinobs.studio.document import Change
from kinobs.studio.scene.draft import Vehicle

Key = tuple[str, ...]
_SECTIONS = ("assemblies", "parameters", "points", "bodies", "joints", "forces", "sensors")


def parts_of(text: str) -> dict[Key, dict[Key, Any]]:
    """The file's values, in groups of a size to show together: an assembly, one of its ends, or a section."""
    groups: dict[Key, dict[Key, Any]] = {}
    for key, value in _leaves(tomllib.loads(text), ()):
        if key[0].lower() in _SECTIONS and key[-1] != "type":
            depth = 1 if key[0].lower() != "assemblies" else 3 if key[2] in ("front", "rear") and key[3:] else 2
            groups.setdefault(key[:depth], {})[key] = value
    return dict(sorted(groups.items(), key=lambda group: (len(group[0]) != 3, _SECTIONS.index(group[0][0].lower()))))


def _leaves(table: Mapping[str, Any], within: Key) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        yield from _leaves(value, (*within, name)) if isinstance(value, dict) else [((*within, name), value)]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) and from_text(value) == value else tomlkit.item(value).as_string()


def from_text(text: str) -> Any:
    """What is not a TOML value is a string, so `25 N/mm` needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()


def setting(key: Key, text: str) -> Change:
    def change(tree: tomlkit.TOMLDocument) -> None:
        _table(tree, key[:-1])[key[-1]] = from_text(text)

    return change


def designs_for(vehicle: Vehicle, end: str) -> dict[str, dict[str, Any]]:
    """By type, the keys that make one end of this kind of vehicle so."""
    if vehicle.assembly.type == "motorcycle":
        return _motorcycle_ends(end)
    corners = tomllib.loads(Path(__file__).with_name("corners.toml").read_text(encoding="utf-8"))
    usable = [kind for kind in corners if end == "rear" or "tie_inner" in corners[kind]]
    return {kind: {"type": kind, "points": corners[kind]} for kind in usable}


@cache
def _motorcycle_ends(end: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for name in example_names():
        for assembly in read_tables(name).get("assemblies", {}).values():
            if assembly["type"] == "motorcycle":
                found.setdefault(assembly[end]["type"], assembly[end])
    return found


def fitting(vehicle: Vehicle, end: str, kind: str) -> Change:
    """Another suspension at one end. A motorcycle keeps its wheel, and a car all but its hard points."""
    design = designs_for(vehicle, end)[kind]

    def change(tree: tomlkit.TOMLDocument) -> None:
        table = _table(tree, ("assemblies", vehicle.name, end))
        if "points" in design:
            table["type"] = kind
            _refill(table["points"], design["points"])
        else:
            _refill(table, design | {"wheel": table["wheel"].unwrap()})

    return change


def _table(tree: Any, key: Key) -> Any:
    for name in key:
        tree = tree[name if name in tree else next(each for each in tree if each.lower() == name)]
    return tree


def _refill(table: Any, values: Mapping[str, Any]) -> None:
    """In place, so that comments stay. Those at its foot belong to the next heading, and stay at the foot."""
    body, foot = table.value.body if isinstance(table, Table) else [], list[Any]()
    while body and body[-1][0] is None:
        foot.insert(0, body.pop())
    for name in [name for name in table if name not in values]:
        del table[name]
    for name, value in values.items():
        if name not in table or table[name] != value:
            table[name] = _inline(value)
    body.extend(foot)


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({name: _inline(entry) for name, entry in value.items()})
    return table
