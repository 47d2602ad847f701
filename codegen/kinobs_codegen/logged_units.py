"""Units as loggers and DBC files spell them."""

import re
from typing import Any

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.units import in_si

# What loggers mean, beyond what a model file may say.
_SPELLINGS = {
    r"^[gG]$": "standard_gravity",
    r"^kmh$": "km/h",
    r"(?i)^(utc|.*h:mm.*)$": "s",  # wall-clock times are read as seconds
}


def logged_in_si(unit: str) -> Any:
    """One of `unit`, as a pint quantity in base units."""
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
