"""From the unit that a log states to the one that the model reads."""

import re
from contextlib import suppress

from kinobs.logs.names import split_unit
from kinobs.logs.source import Column
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.mapping.units import logged_in_si

_SUFFIXES = {"ms": "ms", "us": "us", "ns": "ns", "mm": "mm", "deg": "deg", "degps": "deg/s", "dps": "deg/s"}
_SUFFIXES |= {"rpm": "rpm", "kph": "km/h", "kmh": "km/h", "mph": "mph", "g": "g"}
UNKNOWN = "unknown"
_NO_UNIT = re.compile(r"(?i)[-\s\[\]()]*(n/a|(unit_)?none|null|undefined)?[-\s\[\]()]*")


def states_unit(text: str) -> bool:
    return not _NO_UNIT.fullmatch(text)


def scale(column: Column, asked: str, target: str) -> float:
    """The factor for a column found by the name `asked`. Without a `target`, to SI."""
    name, bracketed = split_unit(column.label)
    with located(f"column '{column.label}'"):
        if {column.unit, bracketed} & {"G", "mG"} and re.search(r"(?i)magneto|(?<![a-z])mag(?![a-z])", name):
            raise KinobsError("its G is the gauss, not gravity; state its unit in a mapping, with trust_log = false")
        if column.unit == UNKNOWN:
            raise KinobsError("its unit is not clear from the file; state it in a mapping, with trust_log = false")
        if states_unit(column.unit):
            return _factor(column.unit, target)
        if states_unit(bracketed) and bracketed != "1" and not split_unit(asked)[1]:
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
    given = logged_in_si(stated, target)
    if not target:
        return float(given.magnitude)
    # Compare units, not dimensions: they keep the radian, so that Hz or % is not taken for an angle.
    if given.units != (goal := logged_in_si(target)).units:
        raise KinobsError(f"its unit '{stated}' does not convert to the model's '{target}'")
    return float(given.magnitude / goal.magnitude)
