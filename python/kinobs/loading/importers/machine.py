"""The model that an importer fills in, in world axes, and what it had to leave out."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kinobs_codegen.model.base import GROUND, MAX_NAME
from kinobs_codegen.symbolic.vectors import Floats

Table = dict[str, Any]
DIGITS = 12
SQUARE = 1e-10
"""A direction this close to an axis lies on it. Files give right angles as 1.57079632679, and exact zeros save code."""
UNITS = {"revolute": ("rad", "N m"), "prismatic": ("m", "N")}
"""Of a joint's coordinate and of its effort."""
NOISE = {"rad": 1e-3, "m": 1e-4, "rad/s": 0.01, "m/s": 0.01, "m/s^2": 0.05, "N": 0.5, "N m": 0.05}
"""For a sensor whose file states none."""


class Pose(NamedTuple):
    origin: Floats
    axes: Floats

    def point(self, local: Floats) -> Floats:
        return self.origin + self.axes @ local

    def then(self, inner: "Pose") -> "Pose":
        return Pose(self.point(inner.origin), squared(self.axes @ inner.axes))


WORLD = Pose(np.zeros(3), np.eye(3))


def squared(directions: Floats) -> Floats:
    return np.where(np.abs(directions) < SQUARE, 0.0, directions)


def plain(values: ArrayLike) -> Any:
    """A number or nested lists, without the last digits' rounding noise."""
    array = np.asarray(values, dtype=float)
    array = np.where(np.abs(array) > 10.0**-DIGITS * np.abs(array).max(), array, 0.0)
    return np.reshape([float(f"{value:.{DIGITS}g}") for value in array.flat], array.shape).tolist()


def point(place: Floats) -> list[float]:
    return list(plain(np.round(place, DIGITS + 2)))


def axis(direction: Floats) -> str | list[float]:
    (along,) = np.nonzero(direction := squared(direction / np.linalg.norm(direction)))
    return "-" * bool(direction[along[0]] < 0) + "xyz"[along[0]] if len(along) == 1 else plain(direction)


def total(terms: Iterable[tuple[float, str]]) -> str:
    """The expression of a weighted sum. An empty term stands for 1."""
    products = [
        f"{plain(weight)}*{term}".removeprefix("1.0*").removesuffix("*") or "1" for weight, term in terms if weight
    ]
    return " + ".join(products).replace("+ -", "- ") or "0"


def clipped(value: str, ends: Floats, is_limited: bool) -> str:
    return f"clip({value}, {plain(ends[0])}, {plain(ends[1])})" if is_limited else value


class Names:
    """Gives out names that a model may have, each once, and as close to the file's as they can be."""

    # What a model derives from a name: no other name may be one of these.
    _ENDINGS = ("", "_rate", "_accel", "_std", "_valid", "_length", "_tension", "_force")

    def __init__(self, *reserved: str) -> None:
        self._taken = set(reserved)

    def new(self, wanted: str, derived: Iterable[str] = ()) -> str:
        stem = re.sub(r"[^A-Za-z0-9_]+", "_", wanted).lstrip("_")
        stem = stem if stem[:1].isalpha() else f"n{stem}"
        parts, name, count = ("", *derived), stem[:MAX_NAME], 1
        while not self._taken.isdisjoint(family := {name + part + end for part in parts for end in self._ENDINGS}):
            count += 1
            name = f"{stem[: MAX_NAME - 1 - len(str(count))]}_{count}"
        self._taken |= family
        return name


COORDINATES = {"free": ("_x", "_y", "_z", "_rx", "_ry", "_rz"), "spherical": ("_rx", "_ry", "_rz")}
COORDINATES["planar"] = ("_x", "_y", "_angle")


@dataclass
class Machine:
    source: Path
    gravity: list[float] = field(default_factory=lambda: [0.0, 0.0, -9.81])
    sections: dict[str, Table] = field(default_factory=lambda: defaultdict(dict))
    meshes: list[Table] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """Those besides `source` that went into it."""
    renamed: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    names: Names = field(default_factory=lambda: Names("t", "t_s", "pi", "status"))
    body_names: Names = field(default_factory=lambda: Names(GROUND))

    def keep_names(self, kinds: dict[str, str], names: Names) -> dict[str, str]:
        """The model's name for each of the file's. Those that need no change choose first."""
        ordered = sorted(kinds, key=lambda name: (Names().new(name) != name, len(name)))
        found = {name: names.new(name, COORDINATES.get(kinds[name], ())) for name in ordered}
        self.renamed += [f"{name!r} is {found[name]}" for name in kinds if found[name] != name]
        return found

    def add(self, section: str, wanted: str, entry: Any) -> str:
        self.sections[section][name := self.names.new(wanted)] = entry
        return name

    def omit(self, what: str, *owners: str) -> None:
        self.left_out[what] += [owner for owner in owners if owner not in self.left_out[what]]

    def body(self, name: str, mass: float = 0.0, frame: Pose = WORLD, inertia: Floats | None = None) -> None:
        """`inertia` is about the origin of `frame`, which is the centre of mass, and in its axes."""
        entry: Table = {"mass": plain(mass)}
        if mass:
            entry["centre"] = point(frame.origin)
        if inertia is not None and inertia.any():
            tensor = frame.axes @ inertia @ frame.axes.T
            tensor = np.array(plain((tensor + tensor.T) / 2))
            entry["inertia"] = (tensor if np.triu(tensor, 1).any() else np.diag(tensor)).tolist()
        self.sections["bodies"][name] = entry

    def joint(self, name: str, kind: str, bodies: tuple[str, str], at: Floats, **keys: Any) -> Table:
        """Keys that are zero are left to their defaults."""
        entry: Table = {"type": kind, "bodies": list(bodies), "at": point(at)}
        if kind == "free" and at.any():
            entry["drawn"] = [*entry["at"], 0.0, 0.0, 0.0]
        entry |= {key: plain(value) if isinstance(value, float) else value for key, value in keys.items() if value}
        self.sections["joints"][name] = entry
        return entry

    def limit(self, joint: str, low: float, high: float) -> None:
        entry = self.sections["joints"][joint]
        (low, high), drawn = (plain(low), plain(high)), entry.get("drawn", 0.0)
        if not low <= drawn <= high:
            self.omit("Limits that the assembled pose breaks, which were widened to include it", joint)
        ends = min(low, drawn), max(high, drawn)
        # `check` takes a plain number of more than a turn for degrees.
        entry["range"] = [
            f"{end} rad" if entry["type"] == "revolute" and abs(end) > math.tau + 0.01 else end for end in ends
        ]

    def couple(self, follower: str, leader: str | None, ratio: float) -> None:
        """From their drawn values on, the follower moves `ratio` times as far as the leader."""
        entry = self.sections["joints"][follower]
        if leader and ratio:
            self.add(
                "joints", f"{follower}_gear", {"type": "gear", "joints": [leader, follower], "ratio": plain(ratio)}
            )
        else:
            entry["motion"] = entry.get("drawn", 0.0)

    def sensor(self, wanted: str, unit: str, entry: Table) -> None:
        self.add("sensors", wanted, entry | {"noise": entry.get("noise") or NOISE.get(unit, 0.01)})

    def mesh(self, body: str, file: Path, pose: Pose, scale: Floats) -> None:
        entry: Table = {"type": "mesh", "body": body, "file": file, "at": point(pose.origin)}
        entry["axes"] = [axis(column) for column in pose.axes.T[:2]]
        self.meshes.append(entry | ({"scale": plain(scale)} if (scale != 1).any() else {}))

    def own_joints(self) -> dict[str, Table]:
        """Those with one coordinate that no other sets."""
        joints = self.sections["joints"]
        followers = {joint["joints"][1] for joint in joints.values() if joint["type"] == "gear"}
        return {
            name: joint
            for name, joint in joints.items()
            if joint["type"] in UNITS and name not in followers and "motion" not in joint
        }

    def drive_joints(self) -> None:
        for name, joint in self.own_joints().items():
            joint["drive"] = self.add("inputs", f"{name[: MAX_NAME - 7]}_effort", UNITS[joint["type"]][1])

    def sense_joints(self) -> None:
        for name, joint in self.own_joints().items():
            self.sensor(f"{name[: MAX_NAME - 8]}_encoder", UNITS[joint["type"]][0], {"type": "encoder", "joint": name})

    def remarks(self) -> list[str]:
        """What the user must know of the import, a sentence each."""
        lines = [
            f"Left out: {what[0].lower()}{what[1:]}{': ' * bool(owners)}{', '.join(owners)}."
            for what, owners in self.left_out.items()
        ]
        lines += [f"Renamed: {', '.join(self.renamed)}."] * bool(self.renamed)
        return ["".join(letter if letter.isprintable() else "?" for letter in line) for line in lines]
