"""Replaces each instance of a part by a copy of the part's entries, under names of its own."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from kinobs.assemblies.base import entry_keys, section
from kinobs.assemblies.terms import AXIS, term
from kinobs.loading import frames
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model import units
from kinobs_codegen.model.base import MAX_NAME, Name, Part
from kinobs_codegen.model.explanation import explain

Table = dict[str, Any]
MAX_COUNT = 128
SECTIONS = (*frames.SECTIONS, "frames", "parameters", "inputs", "states", "variables", "outputs")
_WITH_ENDINGS = {"joints", "forces", "sensors", "assemblies", "frames", "bodies"}
"""Their names start others, such as NAME_rate and NAME_origin."""
_WORDS = {"type", "unit", "column", "columns", "channels", "chamber", "side", "angles", "file", "loop"}
_WITHOUT_GEOMETRY = {
    "amplifier",
    "brake_actuator",
    "elastic_gear",
    "gearbox",
    "lugre",
    "pi_loop",
    "static_friction",
    "throttle_actuator",
}
# A number with its unit, a component such as .x, or else a name that is not a function's.
_TOKEN = re.compile(
    rf"(?>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?: *{units.PATTERN})?|\. *\w+|(?P<name>(?>[^\W\d]\w*))(?! *\()|\w+"
)


class Instance(Part):
    part: str | None = None
    count: Annotated[int, Field(ge=1, le=MAX_COUNT)] | None = None
    frame: Any = None
    arguments: dict[Name, Any] = Field(default_factory=dict)
    each: dict[Name, list[Any]] = Field(default_factory=dict)
    """Arguments that have a value for each copy."""
    previous: dict[Name, Any] = Field(default_factory=dict)
    """What previous_NAME means in the first copy."""


def with_instances(given: Table) -> Table:
    tables = dict(given)
    parts = _validated(dict[Name, Table], tables.pop("parts", {}), "parts")
    instances = _validated(dict[Name, Instance], tables.pop("instances", {}), "instances")
    outer = set(_declared(tables))
    for name, instance in instances.items():
        with located(f"instances.{name}"):
            if (kind := instance.part or name) not in parts:
                raise unknown("part", kind, parts)
            for copy in _copies(name, instance, _checked(parts[kind], f"parts.{kind}"), outer):
                for key, entries in copy.entries().items():
                    if not isinstance(present := tables.get(key, {}), dict):
                        raise KinobsError("needs a table of named entries", key)
                    for taken in sorted(entries.keys() & present.keys()) if key != "start" else ():
                        raise KinobsError(f"makes {key}.{taken}, but that name is taken")
                    tables[key] = present | entries | present
    return tables


def _validated(kind: Any, given: Any, place: str) -> Any:
    try:
        return TypeAdapter(kind).validate_python(given)
    except ValidationError as error:
        raise explain(error, within=place) from None


def _checked(given: Table, place: str) -> Table:
    part, known = entry_keys(given), (*SECTIONS, "start", "arguments")
    for key, entries in part.items():
        if key not in known:
            raise unknown("table", key, known, place)
        if not isinstance(entries, dict):
            raise KinobsError("needs a table of named entries", f"{place}.{key}")
    return part


def _declared(tables: Table) -> Iterator[tuple[str, bool]]:
    """Each name, and whether others start with it."""
    for key in (*SECTIONS, "tables"):
        for name, entry in section(tables, key).items():
            keys = entry_keys(entry)
            yield name, key in _WITH_ENDINGS and (key != "bodies" or "frame" in keys)
            further = [
                *(keys["names"] if isinstance(keys.get("names"), list) else ()),
                entry_keys(keys.get("motion")).get("signal"),
            ]
            yield from ((each, True) for each in further if isinstance(each, str))


def _copies(name: str, instance: Instance, part: Table, outer: set[tuple[str, bool]]) -> Iterator["_Copy"]:
    defaults = part.get("arguments", {})
    for key in sorted({*instance.arguments, *instance.each} - defaults.keys()):
        raise unknown("argument", key, defaults)
    count = instance.count or next(map(len, instance.each.values()), 0)
    if any(len(values) != count or not 0 < count <= MAX_COUNT for values in instance.each.values()):
        raise KinobsError(f"each list of 'each' needs one value for each copy, of which there may be {MAX_COUNT}")
    for index in range(1, max(count, 1) + 1):
        own = defaults | instance.arguments | {key: values[index - 1] for key, values in instance.each.items()}
        yield _Copy(f"{name}{index if count else ''}", f"{name}{index - 1}", index, own, instance, part, outer)


class _Copy:
    def __init__(
        self,
        prefix: str,
        before: str,
        index: int,
        arguments: Table,
        instance: Instance,
        part: Table,
        outer: set[tuple[str, bool]],
    ) -> None:
        self._prefix, self._before, self._index, self._part, self._outer = prefix, before, index, part, outer
        self._instance, self._own = instance, set[tuple[str, bool]]()
        self._arguments: Table = {"i": index}
        for key, value in arguments.items():  # in the model's names, and each may use those before it
            self._arguments[key] = self._renamed(value, key)
        self._frame = self._renamed(instance.frame, "")
        self._first = {key: self._renamed(value, key) for key, value in instance.previous.items()}
        self._own = {*_declared(part), *((f"frame_{end}", False) for end in ("origin", "x", "y", "z"))}
        for name, _ in sorted(self._own):
            if name in self._arguments:
                raise KinobsError(f"'{name}' names both an entry of the part and an argument or the copy's number")
            if len(f"{prefix}_{name}") > MAX_NAME:
                raise KinobsError(f"makes the name {prefix}_{name}, which has over {MAX_NAME} characters")

    def entries(self) -> dict[str, Table]:
        found: dict[str, Table] = {}
        for key in (key for key in self._part if key != "arguments"):
            found[key] = {}
            for name, entry in self._part[key].items():
                is_unit = key == "inputs" and isinstance(entry, str)
                renamed = self._placed(key, name, entry if is_unit else self._renamed(entry, ""))
                found[key][self._name(name) if key == "start" else f"{self._prefix}_{name}"] = renamed
        if self._frame is not None:
            frame = self._frame if isinstance(self._frame, dict) else {"parent": self._frame}
            found["frames"] = {f"{self._prefix}_frame": frame} | found.get("frames", {})
        return found

    def _placed(self, key: str, name: str, entry: Any) -> Any:
        """In the instance's frame, unless it has one of its own."""
        if self._frame is None:
            return entry
        frame, keys = f"{self._prefix}_frame", entry_keys(entry)
        if any(isinstance(text, str) and "[" in text for text in (keys.get("value"), keys.get("rate"), entry)):
            cause = "a list within an expression would be in world axes; name a point, or use frame_x and so on"
            raise KinobsError(cause, f"{key}.{self._prefix}_{name}")
        if key == "frames" and isinstance(entry, dict):
            return {"parent": frame} | keys
        if key == "points" and not isinstance(entry, dict):
            return {"frame": frame, "at": entry}
        if key not in frames.SECTIONS or not isinstance(entry, dict) or keys.get("type") in _WITHOUT_GEOMETRY:
            return entry
        if key == "assemblies" and keys.get("type") not in frames.PLACED_ASSEMBLIES:
            raise KinobsError(f"its assembly '{name}' is in world axes, so the instance cannot have a frame")
        if isinstance(keys.get("frame"), dict):
            keys["frame"] = {"parent": frame} | entry_keys(keys["frame"])
        return {"frame": frame} | keys

    def _renamed(self, value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {
                self._name(inner) if key == "ranges" else inner: self._renamed(
                    each, key if key == "columns" else inner.lower()
                )
                for inner, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [
                self._renamed(each, key if isinstance(each, str) and key not in ("force", "torque") else "")
                for each in value
            ]
        if not isinstance(value, str):
            return value
        if value in self._arguments:
            return self._arguments[value]
        if key in _WORDS or (key in frames.DIRECTION_KEYS and AXIS.fullmatch(value)):
            return value
        if _TOKEN.fullmatch(value) and value.isidentifier():
            return self._name(value)
        return _TOKEN.sub(lambda token: _as_text(self._name(token[0])) if token["name"] else token[0], value)

    def _name(self, name: str) -> Any:
        if name in self._arguments:
            return self._arguments[name]
        if self._is_own(name):
            return f"{self._prefix}_{name}"
        if name.startswith("previous_") and self._is_own(stem := name.removeprefix("previous_")):
            if self._index > 1:
                return f"{self._before}_{stem}"
            if stem not in self._first:
                raise KinobsError(f"the first copy has no {name}; say what it means, as in previous.{stem} = ...")
            return self._first[stem]
        return name

    def _is_own(self, name: str) -> bool:
        """Of two names that it could come from, the longer wins; of two equal ones, the part's."""
        own, outer = (
            max(
                (len(stem) for stem, starts in names if name == stem or (starts and name.startswith(f"{stem}_"))),
                default=0,
            )
            for names in (self._own, self._outer)
        )
        return own > 0 and own >= outer


def _as_text(value: Any) -> str:
    """A name stays bare, since it may be a body's."""
    return value if isinstance(value, str) and value.isidentifier() else term(value)
