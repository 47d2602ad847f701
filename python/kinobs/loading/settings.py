"""Settings files: new values for a model's parameters and noise settings, kept apart from the model."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.options import MappingFile


def read_settings(path: str | PathLike[str]) -> dict[str, float | str]:
    """The `[values]` table of a TOML file, ready for `Options(values=...)`."""
    with located(file=str(path)):
        try:
            document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise KinobsError(f"not TOML in UTF-8: {error}") from None
        for key, entry in document.items():
            if not isinstance(entry, dict):
                raise KinobsError("a setting belongs under a [values] heading", key)
            if key != "values":
                raise unknown("table", key, ["values"])
        return _flattened(document.get("values", {}))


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


def settings_text(values: Mapping[str, float | str], heading: Iterable[str], remarks: Mapping[str, str]) -> str:
    """A file that `read_settings` reads back. The heading's lines and the values' remarks become comments."""
    lines = [*map(_comment, heading), "", "[values]"]
    for name, value in values.items():
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(float(value))
        lines.append(f"{name} = {text}  {_comment(remarks[name]) if remarks.get(name) else ''}".rstrip())
    return "\n".join(lines) + "\n"


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else "?" for letter in text)
