"""Restates what a model gives in local frames in world axes, as expressions that still follow the parameters."""

from collections.abc import Callable
from functools import partial
from typing import Any

from kinobs.assemblies.base import constants_of, entry_keys, section
from kinobs.assemblies.terms import AXIS, direction, term
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model import units
from kinobs_codegen.model.base import Part, Value, Vector
from kinobs_codegen.model.tolerance import toleranced

Table = dict[str, Any]
SECTIONS = ("points", "bodies", "joints", "forces", "sensors", "assemblies")
PLACED_ASSEMBLIES = ("beam", "mesh")
POINT_KEYS = {"at": 1, "centre": 1, "inertia_about": 1, "origin": 1, "rod": 2, "points": 2, "between": 2}
DIRECTION_KEYS = {"axis": 1, "normal": 1, "direction": 1, "force": 1, "torque": 1, "axes": 2}
"""Each with the number of vectors that it holds."""
_UNITS = {"force": "N", "torque": "N m"} | dict.fromkeys(POINT_KEYS, "m")
_ORIGIN = (0.0, 0.0, 0.0)
_DEFAULTS: dict[str, Table] = {
    **{kind: {"axis": "z"} for kind in ("revolute", "planar", "gyro")},
    **{kind: {"axes": ("x", "y")} for kind in ("imu", "magnetometer")},
    "inclinometer": {"axis": "z", "direction": "x"},
    "beam": {"at": _ORIGIN, "axis": "z", "direction": "x"},
    "mesh": {"at": _ORIGIN, "axes": ("x", "y")},
    "fixed": {"at": _ORIGIN},
}
"""By type, the keys whose default is a point or an axis, and so moves with the frame."""


class Frame(Part):
    """An origin and axes, in the frame `parent` or the world. One of `angle`, `rpy` and `axes` turns it."""

    at: Vector = _ORIGIN
    angle: Value | None = None
    rpy: tuple[Value, Value, Value] | None = None
    axes: tuple[Vector, Vector] | None = None
    parent: str | None = None


def uses_frames(tables: Table) -> bool:
    return "frames" in tables or any(
        _has_frame(key, each) for key in SECTIONS for each in section(tables, key).values()
    )


def _has_frame(table: str, entry: Any) -> bool:
    """A motorcycle's `frame` is another thing."""
    keys = entry_keys(entry) if isinstance(entry, dict) else {}
    return "frame" in keys and (table != "assemblies" or keys.get("type") in PLACED_ASSEMBLIES)


def in_world_axes(tables: Table) -> Table:
    """The frame F becomes the points F_origin, F_x, F_y and F_z, of which the last three are its unit vectors."""
    return _Placement(tables).tables()


class _Placement:
    def __init__(self, tables: Table) -> None:
        self._tables = dict(tables)
        if not isinstance(given := self._tables.pop("frames", {}), dict):
            raise KinobsError("needs a table of named entries", "frames")
        self._scope = constants_of({"parameters": tables.get("parameters", {})})
        self._points: Table = {}
        self._parameters: Table = {}
        self._normals: dict[str, str] = {}
        self._places: dict[str, str] = {}
        """Where each frame was given."""
        self._frames = {name: (entry, f"frames.{name}") for name, entry in given.items()}
        for name, body in section(tables, "bodies").items():
            if (frame := entry_keys(body).get("frame")) is not None:
                self._frames.setdefault(
                    name, (frame if isinstance(frame, dict) else {"parent": frame}, f"bodies.{name}.frame")
                )

    def tables(self) -> Table:
        for name, (entry, place) in self._frames.items():
            self._define(name, entry, place)
        placed = {
            key: {name: self._entry(key, name, entry) for name, entry in entries.items()}
            for key in SECTIONS
            if (entries := section(self._tables, key))
        }
        for key, added in (("points", self._points), ("parameters", self._parameters)):
            for name in sorted(added.keys() & section(self._tables, key).keys()):
                raise KinobsError("a frame, or a tolerance in one, needs this name; choose another", f"{key}.{name}")
            placed[key] = added | placed.get(key, section(self._tables, key))
        scope = constants_of(tables := self._tables | placed)
        for name, place in self._places.items():
            try:
                scope.value(f"{name}_origin + {name}_x")
                if name in self._normals and not scope.number(f"norm({self._normals[name]})") > 1e-6:
                    raise KinobsError("its 'axes' are parallel")
            except KinobsError as error:
                raise KinobsError(error.cause, place) from None
        return tables

    def _define(self, name: str, entry: Any, place: str) -> None:
        if not isinstance(entry, dict):
            raise KinobsError("needs a table, or the name of a frame or of a body that has one", place)
        try:
            frame = Frame(**entry)
        except KinobsError as error:
            raise KinobsError(error.cause, error.place.replace("Frame", place, 1)) from None
        if sum(turn is not None for turn in (frame.angle, frame.rpy, frame.axes)) > 1:
            raise KinobsError("give only one of 'angle', 'rpy' and 'axes'", place)
        parent, self._places[name] = frame.parent and self._named(frame.parent, place), place
        with located(place):
            at = self._vector(parent, frame.at, "at", f"{name}_at")
            if frame.axes:
                first, second = (
                    direction(self._vector(parent, axis, "axes", f"{name}_axes{i}"))
                    for i, axis in enumerate(frame.axes)
                )
                x, y = first, f"cross({name}_z, {name}_x)"
                self._normals[name] = f"cross({name}_x, {second})"
                z = direction(self._normals[name])
            else:
                angles = (
                    self._value(a, "rad", f"{name}_turn{i}")
                    for i, a in enumerate(frame.rpy or (0, 0, frame.angle or 0), 1)
                )
                x, y = (self._vector(parent, column, "axes", name) for column in _first_axes(*angles))
                z = f"cross({name}_x, {name}_y)"
        self._points |= {f"{name}_origin": at, f"{name}_x": x, f"{name}_y": y, f"{name}_z": z}

    def _named(self, frame: str, place: str) -> str:
        if frame not in self._frames:
            raise unknown("frame, or body with a frame,", frame, self._frames, place)
        return frame

    def _entry(self, table: str, name: str, given: Any) -> Any:
        if not _has_frame(table, given):
            return given
        entry = entry_keys(given)
        frame, place = entry.pop("frame"), f"{table}.{name}"
        if isinstance(frame, str):
            frame = self._named(frame, f"{place}.frame")
        elif table == "bodies" and self._frames[name][0] is frame:
            frame = name
        elif f"{name}_frame" in self._places:
            raise KinobsError(f"the frame '{name}_frame' exists already; define this one under [frames]", place)
        else:
            self._define(f"{name}_frame", frame, f"{place}.frame")
            frame = f"{name}_frame"
        entry = _DEFAULTS.get(entry.get("type", ""), {"axis": "z"} if "between" in entry else {}) | entry
        for key, value in entry.items():
            with located(f"{place}.{key}"):
                entry[key] = self._key(frame, key, value, f"{name}_{key}", table)
        if table != "points" or "between" in entry:
            return entry
        if entry.keys() == {"origin", "length", "angle"}:
            length, angle = (
                self._value(entry[key], unit, f"{name}_{key}") for key, unit in (("length", "m"), ("angle", "rad"))
            )
            return f"{term(entry['origin'])} + {length}*(cos{angle}*{frame}_x + sin{angle}*{frame}_y)"
        if entry.keys() != {"at"}:
            raise KinobsError("a point in a frame needs 'at', or 'origin', 'length' and 'angle', or 'between'", place)
        return entry["at"]

    def _key(self, frame: str, key: str, value: Any, name: str, table: str) -> Any:
        place: Callable[..., Any] = partial(self._vector, frame, key=key)
        match (POINT_KEYS | DIRECTION_KEYS).get(key):
            case 1:
                return place(value, name=name)
            case 2 if isinstance(value, list | tuple):
                return [place(each, name=f"{name}{index}") for index, each in enumerate(value, 1)]
        return self._inertia(frame, value, name) if (table, key) == ("bodies", "inertia") else value

    def _vector(self, frame: str | None, vector: Any, key: str, name: str) -> Any:
        """Lists and the letters of axes are local. A name or an expression is in world axes already."""
        if frame is None:
            return vector
        if isinstance(vector, str):
            if "[" in vector:
                raise KinobsError(f"a list within an expression would be in world axes; use {frame}_x and so on")
            letter = AXIS.fullmatch(vector) if key in DIRECTION_KEYS else None
            return f"{letter[1]}{frame}_{letter[2].lower()}" if letter else vector
        if not isinstance(vector, list | tuple) or len(vector) not in (2, 3):
            raise KinobsError("needs [x, y], [x, y, z] or a name")
        terms = [
            f"{self._value(item, _UNITS.get(key, ''), f'{name}_{letter}')}*{frame}_{letter}"
            for item, letter in zip(vector, "xyz", strict=False)
        ]
        return " + ".join([f"{frame}_origin"] * (key in POINT_KEYS) + terms)

    def _value(self, value: Any, unit: str, name: str) -> str:
        """One with a tolerance becomes the parameter `name`, since it goes into several components."""
        if isinstance(value, list | tuple):
            raise KinobsError("a number is needed here, not a vector")
        if unit and (found := self._scope.dimension(value)) is not None:
            units.require(found, unit, value)
        if toleranced(value):
            self._parameters[name], value = value, name
        return term(value)

    def _inertia(self, frame: str, given: Any, name: str) -> Any:
        if isinstance(given, dict):
            keys = entry_keys(given)
            return keys | {"axis": self._vector(frame, keys["axis"], "axis", name)} if "axis" in keys else given
        if not isinstance(given, list | tuple):
            return given
        rows = [
            row if isinstance(row, list | tuple) else [row if i == k else 0 for k in range(3)]
            for i, row in enumerate(given)
        ]
        if [len(row) for row in rows] != [3, 3, 3]:
            raise KinobsError("needs one number, [xx, yy, zz] or a 3 × 3 tensor")
        moments = {
            (a, b): self._value(value, "kg m^2", f"{name}_{min(a, b)}{max(a, b)}")
            for a, row in zip("xyz", rows, strict=True)
            for b, value in zip("xyz", row, strict=True)
            if value != 0
        }
        return [
            [
                " + ".join(f"{moment}*{frame}_{a}.{i}*{frame}_{b}.{k}" for (a, b), moment in moments.items()) or 0.0
                for k in "xyz"
            ]
            for i in "xyz"
        ]


def _first_axes(roll: str, pitch: str, yaw: str) -> tuple[list[str], list[str]]:
    """The first two columns of Rz(yaw) Ry(pitch) Rx(roll)."""
    return (
        [f"cos{yaw}*cos{pitch}", f"sin{yaw}*cos{pitch}", f"-sin{pitch}"],
        [
            f"cos{yaw}*sin{pitch}*sin{roll} - sin{yaw}*cos{roll}",
            f"sin{yaw}*sin{pitch}*sin{roll} + cos{yaw}*cos{roll}",
            f"cos{pitch}*sin{roll}",
        ],
    )
