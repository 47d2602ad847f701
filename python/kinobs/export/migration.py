"""Finds out how earlier bundles laid out their saved blocks, so that a new observer can take them."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from kinobs.support.files import FilePath
from kinobs_codegen.emit import names
from kinobs_codegen.emit.saved_blocks import Layout, SavedState, own_layout, saved_states
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.design import Design
from kinobs_codegen.options import Precision

MANIFEST, RECORD = "manifest.json", "saved_blocks.json"
"""The record lists the layouts that a bundle takes. Version 0.1.0 wrote none."""

Content = TypeVar("Content")


class _Signal(BaseModel):
    name: str
    unit: str


class _Manifest(BaseModel):
    prefix: str
    digest: Annotated[str, Field(alias="model_hash", pattern="^[0-9a-f]{64}$")]
    precision: Precision
    states: list[_Signal]
    parameters: list[_Signal]
    round_steps: int | None = None
    """Only version 0.1.0 has this key."""


def earlier_layouts(
    design: Design, previous: Iterable[FilePath], out: FilePath | None
) -> tuple[list[Layout], list[str]]:
    """Those of the `previous` bundles, and warnings of what will not be taken from their blocks."""
    saved, warnings = set(saved_states(design)), []
    layouts = _first_version_layouts(Path(out, MANIFEST), design) if out else []
    for given in previous:
        path = Path(given, MANIFEST) if Path(given).is_dir() else Path(given)
        found = _layouts(path, _manifest(path), design)
        theirs = {state for layout in found for state in layout.states}
        lost = ", ".join(f"{name} ({unit})" if unit else name for name, unit in sorted(theirs - saved))
        if theirs and not theirs & saved:
            raise KinobsError(f"this observer saves none of that bundle's learned states: {lost}", file=str(path))
        if lost:
            warnings.append(f"{path}: this observer does not save {lost}, and will not take that from an old block")
        layouts += found
    return [layout for layout in dict.fromkeys(layouts) if layout != own_layout(design)], warnings


def record_text(design: Design, earlier: Iterable[Layout]) -> str:
    return json.dumps([asdict(layout) for layout in (own_layout(design), *earlier)], indent=2) + "\n"


def _first_version_layouts(path: Path, design: Design) -> list[Layout]:
    """Those of a bundle that is about to be replaced. Nothing but its files could identify such blocks again."""
    saved = set(saved_states(design))
    with suppress(KinobsError):  # the folder need not hold a bundle
        if (manifest := _manifest(path)).prefix == names.prefix(design.system.model.name):
            found = _layouts(path, manifest, design)
            return [layout for layout in found if layout.version == 1 and saved & set(layout.states)]
    return []


def _layouts(path: Path, manifest: _Manifest, design: Design) -> list[Layout]:
    if manifest.round_steps is not None:
        return _guessed_layouts(manifest, design)
    return _read(path.with_name(RECORD), TypeAdapter(list[Layout]), "an observer's list of saved blocks")


def _guessed_layouts(manifest: _Manifest, design: Design) -> list[Layout]:
    """Version 0.1.0 saved its last states, but its manifest does not say how many. Each possible count is a layout.

    They came after the speeds, which have no process noise of their own name, and after the states that do not last.
    """
    settings, system = {each.name for each in manifest.parameters}, design.system
    passing = {each.name for each in design.settings.elements} - system.learned - system.model.parameters.keys()

    def may_be_saved(state: _Signal) -> bool:
        return f"{state.name}_process_noise" in settings and state.name not in passing

    last = [SavedState(each.name, each.unit) for each in takewhile(may_be_saved, reversed(manifest.states))][::-1]
    identity = int(manifest.digest[:8], 16)
    return [Layout(1, identity, tuple(last[first:]), manifest.precision) for first in range(len(last) or 1)]


def _manifest(path: Path) -> _Manifest:
    return _read(path, TypeAdapter(_Manifest), "the manifest of a bundle")


def _read(path: Path, adapter: TypeAdapter[Content], what: str) -> Content:
    try:
        return adapter.validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        cause = f"cannot be read ({error.strerror}); give a folder that `kinobs generate` wrote"
        raise KinobsError(cause, file=str(path)) from error
    except ValidationError as error:
        first = error.errors()[0]
        raise KinobsError(f"is not {what}: {first['msg']}", ".".join(map(str, first["loc"])), str(path)) from error
