"""Settings files: options, and new values for parameters and noise settings, kept apart from the model."""

import json
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.options import MappingFile, Options

CHOICES = ("filter", "integrator", "formulation", "step", "covariance_step", "sensors", "coordinates")
"""The fields of `Options` that the `[options]` table may hold."""


def read_settings(path: str | PathLike[str]) -> dict[str, float | str]:
    """The `[values]` table of a TOML file, ready for `Options(values=...)`."""
    return dict(read_options(path).values)


def read_options(path: str | PathLike[str]) -> Options:
    """All that a settings file holds: its `[options]` and its `[values]`."""
    with located(file=str(path)):
        try:
            document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise KinobsError(f"not TOML in UTF-8: {error}") from None
        for key, entry in document.items():
            if not isinstance(entry, dict):
                raise KinobsError("a setting belongs under a [values] heading", key)
            if key not in ("values", "options"):
                raise unknown("table", key, ["values", "options"])
        options = Options(values=_flattened(document.get("values", {})))
        for key, choice in document.get("options", {}).items():
            if key not in CHOICES:
                raise unknown("option", key, CHOICES, "options")
            with located(f"options.{key}"):
                options = replace(options, **{key: _checked(key, choice)})
        return replace(options, from_settings=tuple(document.get("options", {})))


def _checked(key: str, choice: Any) -> Any:
    if key in ("sensors", "coordinates"):
        if not (isinstance(choice, list) and all(isinstance(name, str) for name in choice)):
            raise KinobsError("expected a list of names")
        return tuple(choice)
    is_time = key.endswith("step")
    if type(choice) not in ((int, float, str) if is_time else (str,)):
        raise KinobsError('expected seconds, or text such as "2 ms"' if is_time else "expected a name in quotes")
    return choice


def read_mapping(path: str | PathLike[str]) -> MappingFile:
    """A channel mapping, ready for `Options(mapping=...)`."""
    try:
        return MappingFile(Path(path).read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError as error:
        raise KinobsError(f"not TOML in UTF-8: {error}", file=str(path)) from None


def _flattened(table: dict[str, object], prefix: str = "") -> dict[str, float | str]:
    """TOML reads `gyro.noise = 1` as a table within a table, where --set reads one name."""
    values: dict[str, float | str] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            values |= _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, int | float | str) and not isinstance(value, bool):
            values[prefix + key] = value
        else:
            raise KinobsError('expected a number, or text such as "12 deg"', f"values.{prefix}{key}")
    return values


def choices_of(options: Options, names: Collection[str] = CHOICES) -> dict[str, Any]:
    """Those of these choices that were made, for the `[options]` table."""
    return {name: choice for name in CHOICES if name in names and (choice := getattr(options, name)) is not None}


def settings_text(
    values: Mapping[str, float | str],
    heading: Iterable[str],
    remarks: Mapping[str, str],
    choices: Mapping[str, Any] | None = None,
) -> str:
    """A file that `read_options` reads back. The heading's lines and the values' remarks become comments."""
    lines = list(map(_comment, heading))
    if choices:
        lines += [
            "",
            "[options]",
            *(f"{key} = {json.dumps(each, ensure_ascii=False)}" for key, each in choices.items()),
        ]
    lines += ["", "[values]"]
    for name, value in values.items():
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(float(value))
        lines.append(f"{name} = {text}  {_comment(remarks[name]) if remarks.get(name) else ''}".rstrip())
    return "\n".join(lines) + "\n"


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else "?" for letter in text)
