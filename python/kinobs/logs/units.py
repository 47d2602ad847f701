"""From the unit that a log states to the one that the model reads."""

import re
from contextlib import suppress
from typing import Any

from kinobs.logs.names import split_unit
from kinobs.logs.source import Column
from kinobs_codegen.errors import KinobsError, located

_SUFFIXES = {"ms": "ms", "us": "us", "ns": "ns", "mm": "mm", "deg": "deg", "degps": "deg/s", "dps": "deg/s"}
_SUFFIXES |= {"rpm": "rpm", "kph": "km/h", "kmh": "km/h", "mph": "mph", "g": "g"}

# What loggers mean, where pint would read something else or nothing.
_SPELLINGS = {
    r"(?<=[a-z])([23])\b": r"^\1",
    r"\bNm\b": "N*m",
    r"^[gG]$": "standard_gravity",
    r"(?i)\bdeg(rees?)?\b": "deg",
    r"(?i)\brpm\b": "rpm",
    r"(?i)\bsec(onds?)?\b": "s",
    r"^(dps|degps)$": "deg/s",
    r"^kmh$": "km/h",
    r"(?i)^(utc|.*h:mm.*)$": "s",  # wall-clock times are read as seconds
}


def scale(column: Column, asked: str, target: str) -> float:
    """The factor for a column found by the name `asked`. Without a `target`, to SI."""
    name, bracketed = split_unit(column.label)
    with located(f"column '{column.label}'"):
        if column.unit.strip("[]()- "):
            return _factor(column.unit, target)
        if bracketed.strip("-") and not split_unit(asked)[1]:
            return _factor(bracketed, target)
    # The end of a name, or brackets that the model itself spells out, may well be no unit at all.
    _, underscore, suffix = name.lower().rpartition("_")
    if hint := bracketed or (underscore and target and _SUFFIXES.get(suffix)):
        with suppress(KinobsError):
            return _factor(hint, target)
    return 1.0


def _factor(stated: str, target: str) -> float:
    if stated[0] + stated[-1] in ("[]", "()"):
        stated = stated[1:-1].strip()
    if stated == target:
        return 1.0
    given = _in_si(stated)
    if not target:
        return float(given.magnitude)
    # Compare units, not dimensions: they keep the radian, so that Hz or % is not taken for an angle.
    if given.units != (goal := _in_si(target)).units:
        raise KinobsError(f"its unit '{stated}' does not convert to the model's '{target}'")
    return float(given.magnitude / goal.magnitude)


def _in_si(unit: str) -> Any:
    from kinobs_codegen.model.units import in_si  # slow, and most logs are in SI

    if "grad" in unit.lower():
        raise KinobsError(f"'{unit}' is degrees to some and gons to others; write deg or gon")
    spelling = unit
    for pattern, replacement in _SPELLINGS.items():
        spelling = re.sub(pattern, replacement, spelling)
    try:
        return in_si(spelling)
    except KinobsError:
        hint = (
            "save the file as UTF-8" if "\ufffd" in unit else "write it like deg/s or m/s^2, or give the values in SI"
        )
        raise KinobsError(f"cannot convert the unit '{unit}'; {hint}") from None
