"""What an assembly is, and what it may ask about the model that it is placed in."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model.base import Part
from kinobs_codegen.model.model import Model
from kinobs_codegen.physics.scope import Scope

_BARE = {"gravity": (0.0, 0.0, 0.0), "bodies": {}, "joints": {}, "observer": {"step": 1.0}}
T = TypeVar("T")
Parts = dict[str, Any]
"""Sections of a model, as in a file: `{"bodies": {"wheel": {...}}, "observer": {...}}`. `Part`s may replace tables.

Named parts are added to the model's, and `assemblies` among them are expanded in turn. `gravity`, `start`, `observer`
and `simulation` are defaults, which the model's own entries replace.
"""


class Assembly(Part):
    """A subclass declares its keys as fields, and has a line in `expansion.TYPES` if model files may use it."""

    def parts(self, site: "Site") -> Parts:
        """Errors raised here get the assembly's place in front of their own, which is one of its keys."""
        raise NotImplementedError


@dataclass(frozen=True)
class Site:
    name: str
    """The assembly's own."""
    scope: Scope
    """Evaluates values that use the parameters, points and tables which the model itself declares."""
    assemblies: Mapping[str, Assembly]
    folder: Path
    files: list[Path]
    shared: dict[str, Any] = field(default_factory=dict)
    """By assembly, what it has worked out for all the others that ask."""
    tables: Parts = field(default_factory=dict)
    """The model's own, not yet validated."""

    def declared(self, name: str) -> Parts:
        """The model's own entries of a section, such as its joints."""
        return section(self.tables, name)

    @contextmanager
    def placing(self, assembly: str) -> Iterator[None]:
        """Errors in the block name a key of this assembly, unless they name a place in the model already."""
        try:
            yield
        except KinobsError as error:
            if not error.place.startswith(("assemblies.", "parameters.", "points.", "tables.")):
                error.place = f"assemblies.{assembly}.{error.place}".rstrip(".")
            raise

    def file(self, path: str, place: str = "") -> Path:
        """A file that the model refers to, relative to the model's own. A change in it renews cached builds."""
        found = (self.folder / path).resolve()
        if not found.is_file():
            raise KinobsError(f"no such file: {found}", place)
        self.files.append(found)
        return found

    def other(self, name: str, kind: type[T], place: str = "") -> T:
        """Another assembly of the model, such as the road that a tyre runs on."""
        known = {key: assembly for key, assembly in self.assemblies.items() if isinstance(assembly, kind)}
        if name not in known:
            raise unknown(f"{kind.__name__.lower()} assembly", name, known, place)
        return known[name]


def section(tables: Parts, name: str) -> Parts:
    """Empty if it is missing or no table, which the model's validation reports later."""
    return entries if isinstance(entries := tables.get(name), dict) else {}


def entry_keys(entry: Any) -> Parts:
    """An entry's keys and type in lower case, before it is validated. A bare value has none."""
    items = dict(entry).items() if isinstance(entry, dict | Part) else ()
    return {str(key).lower(): str(value).lower() if str(key).lower() == "type" else value for key, value in items}


def constants_of(tables: Parts) -> Scope:
    """Evaluates what uses only the parameters, points and tables of a model file."""
    constants = {key: tables[key] for key in ("parameters", "points", "tables") if key in tables}
    return Scope(Model.from_table(_BARE | constants), {}, {})


def merged(*groups: Parts) -> Parts:
    """The sections of several groups of parts, joined. Tables merge, `coordinates` chain, and else the last wins."""
    total: Parts = {}
    for group in groups:
        for key, value in group.items():
            if isinstance(value, dict) and isinstance(total.get(key), dict):
                total[key] = merged(total[key], value)
            elif key == "coordinates" and key in total:
                total[key] = (*total[key], *value)
            else:
                total[key] = value
    return total
