"""A target is a folder with a `target.json`, shipped with kinobs or in the user's project."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, ValidationError

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.options import Options
from kinobs_codegen.shipped import TARGETS

COMMON = TARGETS / "common"
_DESCRIPTION = "target.json"


class Target(BaseModel):
    """The keys of `target.json`, which docs/targets.md explains, and the folder that it lies in."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    folder: Path
    description: str = ""
    toolchain: str | None = None
    flags: tuple[str, ...] = ()
    fma: bool = True
    sources: tuple[str, ...]
    linker_script: str = ""
    libraries: tuple[str, ...] = ()
    double_libraries: tuple[str, ...] | None = None
    emulator: tuple[str, ...] = ()
    baud: PositiveInt | None = None
    counter: Literal["instructions", "cycles", "seconds"]
    count_per_tick: PositiveFloat = 1.0
    cycle_model: Literal["cortex-m4"] | None = None

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def is_host(self) -> bool:
        return self.toolchain is None

    def suited(self, options: Options) -> Options:
        """With the arithmetic that its FPU has."""
        return options if self.fma else replace(options, unfused=True)

    def file(self, name: str) -> Path:
        """A file of the target's own folder, or else one that all targets share."""
        for folder in (self.folder, COMMON):
            if (folder / name).is_file():
                return folder / name
        raise KinobsError(f"there is no file '{name}'", file=str(self.folder / _DESCRIPTION))


def target_names() -> list[str]:
    return sorted(path.parent.name for path in TARGETS.glob(f"*/{_DESCRIPTION}"))


def find_target(name: str) -> Target:
    """A shipped target by its name, or any other by the path of its folder."""
    folder = TARGETS / name if name in target_names() else Path(name)
    if not folder.is_dir():
        raise unknown("target", name, target_names())
    with located(file=str(folder / _DESCRIPTION)):
        return _read(folder)


def _read(folder: Path) -> Target:
    try:
        keys = json.loads((folder / _DESCRIPTION).read_bytes())
    except OSError as error:
        raise KinobsError(f"cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise KinobsError(f"is not JSON: {error}") from error
    if not isinstance(keys, dict):
        raise KinobsError("must hold one JSON object")
    known = [key for key in Target.model_fields if key != "folder"]
    for key in keys.keys() - known:
        raise unknown("key", key, known)
    if keys.get("toolchain") and not keys.get("linker_script"):
        raise KinobsError("a target with a toolchain needs one", "linker_script")
    try:
        return Target(folder=folder.resolve(), **keys)
    except ValidationError as error:
        first = error.errors()[0]
        raise KinobsError(first["msg"], ".".join(map(str, first["loc"]))) from error
