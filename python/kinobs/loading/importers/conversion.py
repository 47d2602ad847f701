"""Imports a file: as a model, and as the text of a model file."""

import json
import os
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinobs.loading.importers import elements
from kinobs.loading.importers.machine import Machine, Names, Table
from kinobs.loading.importers.macros import expand_macros
from kinobs.loading.importers.stepping import observer_settings
from kinobs.loading.importers.urdf import read_urdf
from kinobs.logs.formats.libraries import optional
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.model.model import Model
from kinobs_codegen.physics.resolution import resolve

_SECTIONS = ("bodies", "joints", "forces", "inputs", "states", "variables", "sensors", "start")
_ADVICE = "Where that file gives no sensor noise, the value here is a guess. Replace it by your data sheet's."


@dataclass(frozen=True)
class Imported:
    machine: Machine
    tables: Table
    model: Model

    def text(self, folder: Path) -> str:
        """The model file, with its meshes named relative to the folder that it is to lie in."""
        names, folder = Names(), folder.resolve()
        meshes = {
            names.new(f"{mesh['body']}_mesh"): mesh | {"file": _relative(mesh["file"], folder)}
            for mesh in self.machine.meshes
        }
        heading = [f"Imported from {self.machine.source.name!a}. {_ADVICE}", *self.machine.remarks()]
        lines = [f"# {line}" for sentence in heading for line in textwrap.wrap(sentence, 118, subsequent_indent="  ")]
        for key, value in (self.tables | {"assemblies": meshes}).items():
            if not isinstance(value, dict):
                lines.append(f"{key} = {_toml(value)}")
            elif value:
                lines += ["", f"[{key}]", *(f"{name} = {_toml(entry)}" for name, entry in value.items())]
        return "\n".join(lines) + "\n"


def convert(path: Path, *, floating: bool = False, arguments: Mapping[str, str] | None = None) -> Imported:
    """`floating` frees the base, and `arguments` are xacro's."""
    machine = Machine(path.resolve())
    with located(file=str(path)):
        root = elements.read(path)
        has_macros = path.suffix.lower() == ".xacro" or any(each.tag.startswith("xacro:") for each in root.iter())
        if has_macros:
            text, machine.files = expand_macros(machine.source, arguments or {})
            root = elements.parse(text, is_generated=True)
        elif arguments:
            raise KinobsError("only a xacro file takes arguments", "--arg")
        if root.tag == "robot":
            read_urdf(machine, root, floating)
        elif root.tag == "mujoco" and not has_macros:
            optional("mujoco", "mjcf", path)
            from kinobs.loading.importers.mjcf import read_mjcf

            read_mjcf(machine, root, floating)
        else:
            raise KinobsError(
                f"starts with <{root.tag}>, but URDF and xacro start with <robot>, and MJCF with <mujoco>"
            )
        if not machine.sections["bodies"]:
            raise KinobsError("it has no body besides the world")
        if all(joint["type"] == "fixed" for joint in machine.sections["joints"].values()):
            raise KinobsError("nothing in it moves; if its base is free, import it with: kinobs new --floating")
        tables: Table = {"gravity": machine.gravity}
        tables |= {key: machine.sections[key] for key in _SECTIONS if machine.sections[key]}
        named = {"name": Names().new(path.name.partition(".")[0])}
        tables["observer"] = observer_settings(resolve(Model.from_table(tables | {"observer": {"step": 1e-3}})))
        tables["simulation"] = {"duration": 2.0}
        return Imported(machine, tables, Model.from_table(named | tables, str(path), tuple(machine.files)))


def _relative(file: Path, folder: Path) -> str:
    """No relative path leads to another drive."""
    return Path(os.path.relpath(file, folder) if file.anchor == folder.anchor else file).as_posix()


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(entry)}" for key, entry in value.items()) + " }" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    return repr(float(value) + 0.0).removesuffix(".0") if abs(value) < 1e15 else f"{value:e}"
