"""The values of a model file as fields of text, and the changes that the builder makes to them."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import tomlkit

from kinobs.loading.catalog import example_names
from kinobs.loading.modelfile import read_tables
from kinobs.studio.rewriting import Change, Key, assign, inline, leaves, refill, table_at
from kinobs.studio.scene.draft import Vehicle

_SECTIONS: tuple[str, ...] = ("assemblies", "parameters", "frames", "points", "bodies", "joints", "forces", "sensors")
_SECTIONS += ("parts", "instances", "inputs", "states", "variables", "outputs", "gravity")
_SECTIONS += ("start", "observer", "simulation")


def parts_of(text: str) -> dict[str, dict[Key, Any]]:
    """The file's values, in groups of a size to show together: an assembly, one of its ends, or a section."""
    groups: dict[Key, dict[Key, Any]] = {}
    meshes: set[Key] = set()
    for key, value in leaves(tomllib.loads(text)):
        if (key[-1], value) == ("type", "mesh"):
            meshes.add(key[:-1])
        elif key[0].lower() in _SECTIONS and key[-1] != "type":
            depth = 1 if key[0].lower() != "assemblies" else 3 if key[3:] and key[2] in ("front", "rear") else 2
            groups.setdefault(key[:depth], {})[key] = value
    order = sorted(groups, key=lambda key: (key in meshes, len(key) != 3, _SECTIONS.index(key[0].lower())))
    return {".".join(key[1:] if key[1:] and key[1] not in _SECTIONS else key): groups[key] for key in order}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) and from_text(value) == value else inline(value).as_string()


def from_text(text: str) -> Any:
    """What is not a TOML value is a string, so `25 N/mm` needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()


def setting(key: Key, text: str) -> Change:
    def change(tree: tomlkit.TOMLDocument) -> None:
        assign(table_at(tree, key[:-1]), key[-1], from_text(text))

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


def design_of(text: str, vehicle: Vehicle, end: str) -> dict[str, Any]:
    """The keys that make the end what it is now, with their comments."""
    table = table_at(tomlkit.parse(text), ("assemblies", vehicle.name, end))
    return {name: table[name] for name in table if vehicle.assembly.type == "motorcycle" or name in ("type", "points")}


def fitting(vehicle: Vehicle, end: str, design: dict[str, Any]) -> Change:
    """Another suspension at one end. A motorcycle keeps its wheel, and a car all but its hard points."""

    def change(tree: tomlkit.TOMLDocument) -> None:
        table = table_at(tree, ("assemblies", vehicle.name, end))
        kept = table.unwrap()
        refill(table, design | {"wheel": kept["wheel"]} if vehicle.assembly.type == "motorcycle" else kept | design)

    return change
