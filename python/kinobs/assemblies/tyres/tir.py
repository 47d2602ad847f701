"""Reads `.tir` tyre property files."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kinobs_codegen.errors import KinobsError, located

MAX_BYTES = 1_000_000
_VERSIONS = {5: 52, 6: 52, 21: 52, 61: 61, 62: 61}
_SI_UNITS = {
    "LENGTH": ("meter", "metre", "m"),
    "FORCE": ("newton", "n"),
    "ANGLE": ("radian", "radians", "rad"),
    "TIME": ("second", "seconds", "sec", "s"),
}
_NUMERIC_SECTION = re.compile(r".*_COEFFICIENTS|DIMENSION|VERTICAL|OPERATING_CONDITIONS|STRUCTURAL")
_ABOVE_ZERO = ("FNOMIN", "UNLOADED_RADIUS", "PCX1", "PCY1")
_NOT_ZERO = ("PDX1", "PKX1", "PDY1", "PKY1", "PKY2")
_DIVISORS = ("LFZO", "LMUX", "LMUY", "LCX", "LCY", "LKY", "LONGVL")
_DEFAULTS = {"PKY4": 2.0, "QRE0": 1.0}
_SPELLINGS = {"Q_RE0": "QRE0", "Q_V1": "QV1"}


@dataclass(frozen=True)
class TyreFile:
    """`file.PCX1` is a coefficient. One that the file leaves out is 0, or 1 if it is a scale factor.

    A value is checked when it is asked for, so a key that no formula uses may hold anything.
    """

    path: str
    version: int
    """52 or 61: which equations apply."""
    entries: dict[str, list["_Entry"]]

    def __getattr__(self, key: str) -> float:
        if not key.isupper():
            raise AttributeError(key)
        if key not in self.entries:
            return _DEFAULTS.get(key, float(key.startswith("L") and "_" not in key))
        with located(file=self.path):
            return _coefficient(*self.entries[key])

    @property
    def uses_ellipse(self) -> bool:
        """Whether the file asks for the friction ellipse, or lacks the coefficients of combined slip."""
        is_asked = any(entry.text.upper() == "YES" for entry in self.entries.get("FE_METHOD", ()))
        return is_asked or not (self.RBX1 and self.RCX1 and self.RBY1 and self.RCY1)


@dataclass(frozen=True)
class _Entry:
    section: str
    key: str
    text: str
    line: int

    def error(self, cause: str) -> KinobsError:
        return KinobsError(f"{self.key} {cause}", f"line {self.line}")

    def number(self) -> float:
        try:
            value = float(self.text.upper().replace("D", "E"))  # Fortran writes 1.0D+03
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"needs a finite number, not '{self.text}'")
        return value


def read_tir(path: str | Path) -> TyreFile:
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise KinobsError(f"a tyre file may have {MAX_BYTES:,} bytes")
        entries = list(_entries(Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf").decode("latin-1")))
        _require_si(entries)
        return TyreFile(str(path), _version(entries), _by_key(entries))
    except KinobsError as error:
        raise KinobsError(error.cause, error.place, str(path)) from None


def _entries(text: str) -> Iterator[_Entry]:
    """Lines without `=` are rows of tables, which the force equations do not use."""
    section = ""
    for number, raw in enumerate(text.split("\n"), 1):
        line = re.split(r"[$!]", raw)[0].strip()
        if line.startswith("["):
            if not line.endswith("]"):
                raise KinobsError(f"the section heading '{line}' has no closing ]", f"line {number}")
            section = line[1:-1].strip().upper()
        elif "=" in line:
            key, _, value = line.partition("=")
            yield _Entry(section, key.strip().upper(), value.strip().strip("'\""), number)
        elif line and section.endswith("_COEFFICIENTS"):
            raise KinobsError(f"expected NAME = VALUE, not '{line}'", f"line {number}")


def _require_si(entries: list[_Entry]) -> None:
    for entry in entries:
        if entry.section == "UNITS" and entry.key in _SI_UNITS and entry.text.lower() not in _SI_UNITS[entry.key]:
            raise entry.error(f"is in '{entry.text}', but only SI units are read: {_SI_UNITS[entry.key][0]}")


def _version(entries: list[_Entry]) -> int:
    model = {entry.key: entry for entry in entries if entry.section == "MODEL"}
    if fit := model.get("FITTYP"):
        if fit.number() not in _VERSIONS:
            raise fit.error(f"is {fit.text}, but the known ones are {', '.join(map(str, _VERSIONS))}")
        return _VERSIONS[int(fit.number())]
    if (form := model.get("PROPERTY_FILE_FORMAT")) and form.text.upper() in ("PAC2002", "MF_05"):
        return 52
    raise KinobsError("is no Magic Formula file: it has neither FITTYP nor PROPERTY_FILE_FORMAT = 'PAC2002'", "[MODEL]")


def _by_key(entries: list[_Entry]) -> dict[str, list[_Entry]]:
    found: dict[str, list[_Entry]] = {}
    for entry in entries:
        if entry.text and (_NUMERIC_SECTION.fullmatch(entry.section) or entry.key in ("LONGVL", "FE_METHOD")):
            found.setdefault(_SPELLINGS.get(entry.key, entry.key), []).append(entry)
    if missing := [key for key in (*_ABOVE_ZERO, *_NOT_ZERO) if key not in found]:
        raise KinobsError(f"lacks {', '.join(missing)}; is the file cut short?")
    for key in (*_ABOVE_ZERO, *_NOT_ZERO):
        _coefficient(*found[key])
    return found


def _coefficient(entry: _Entry, *repeats: _Entry) -> float:
    value = entry.number()
    for repeat in repeats:
        if repeat.number() != value:
            raise repeat.error(f"has another value on line {entry.line}")
    if entry.key in (*_ABOVE_ZERO, *_DIVISORS) and value <= 0:
        raise entry.error(f"must be above zero, but is {entry.text}")
    if entry.key in _NOT_ZERO and value == 0:
        raise entry.error("cannot be zero")
    return value
