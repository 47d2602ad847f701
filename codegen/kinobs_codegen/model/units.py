"""Units, through pint. Everything inside kinobs is SI."""

import re
from functools import cache
from typing import Any

from kinobs_codegen.errors import KinobsError

_FACTOR = r"(?:[^\W\d]\w*|[°%])(?:(?:\^|\*\*)-?\d{1,2}(?:\.\d+)?)?"
PATTERN = rf"(?:(?<!\S)1/)?{_FACTOR}(?:(?:[*/·.]| +){_FACTOR}|/\({_FACTOR}(?:[*/·. ]{_FACTOR})*\))*"
"""What a unit looks like. It has no spaces around * and /, which tells it from the arithmetic after it."""

# What engineers mean, where pint would read something else or nothing. To pint, Nm is a count of yarn.
_SPELLINGS = {
    r"(?<=[a-zA-Z])([23])\b": r"^\1",
    r"\.(?!\d)": "*",
    r"(?i)\bkg\b": "kg",
    r"\b(k?g)([cm]?m)(\^2|²)": r"(\1*\2^2)",
    r"\b([mkM]?N)([cm]?m)s\b": r"(\1*\2*s)",
    r"\b([mkM]?N)([cm]?m|s)\b": r"(\1*\2)",
    r"(?i)\bdeg(rees?)?\b": "deg",
    r"(?i)\brpm\b": "rpm",
    r"(?i)\bsec(onds?)?\b": "s",
    r"\b(dps|degps)\b": "(deg/s)",
}
_PLAINLY_SI = {"", "m", "m/s", "m/s^2", "rad", "rad/s", "rad/s^2", "kg", "s", "N", "N m", "Pa", "V", "A"}


@cache
def _registry() -> Any:
    import pint  # takes a third of a second, which a model without units need not pay

    return pint.UnitRegistry()


@cache
def in_si(unit: str) -> Any:
    """One of `unit`, as a pint quantity in base units."""
    spelt = unit
    for pattern, replacement in _SPELLINGS.items():
        spelt = re.sub(pattern, replacement, spelt)
    try:
        zero, one = (_registry().Quantity(size, spelt).to_base_units() for size in (0.0, 1.0))
    except Exception as error:  # pint's parser lets through whatever its tokenizer raises
        raise KinobsError(f"unknown unit '{unit}' (a product needs its *, as in 2*x)") from error
    if zero.magnitude:
        raise KinobsError(f"the unit '{unit}' has an offset; give the value in SI units")
    return one


def spelling(quantity: Any) -> str:
    """The SI unit of a pint quantity, by its usual name where it has one."""
    for name in ("N", "N*m", "N/m", "N*s/m", "N*m*s", "Pa", "V", "ohm", "W"):
        if quantity.dimensionality == in_si(name).dimensionality:
            return name.replace("*", " ")
    return f"{quantity.units:~C}".replace("**", "^").replace("*", " ")


def require(quantity: Any, unit: str, text: object) -> None:
    if quantity.dimensionality != in_si(unit).dimensionality:
        found = spelling(quantity) or "a pure number"
        hint = "; g is the gram here, and g0 is 9.80665 m/s^2" * (found == "kg" and unit == "m/s^2")
        raise KinobsError(f"wrong unit: '{text}' is in {found}, but this needs {unit or 'a pure number'}{hint}")
    if unit == "rad/s" and re.fullmatch(r"[-+\d.eE ]+k?Hz *", str(text)):
        raise KinobsError(f"wrong unit: '{text}' could be radians or turns per second; write rad/s, turn/s or rpm")


def check_label(unit: str) -> str:
    """A `unit` key converts nothing, so any but an SI unit would mislabel the numbers."""
    if (unit := unit.strip()) in _PLAINLY_SI or unit in ("-", "1"):
        return unit if unit in _PLAINLY_SI else ""
    if len(unit) > 40 or not re.fullmatch(PATTERN, unit):
        raise KinobsError(f"unknown unit '{unit}'; write it like N m or m/s^2")
    if abs((one := in_si(unit)).magnitude - 1) > 1e-12:
        raise KinobsError(
            f'values are in SI units, so write "{spelling(one)}" and not "{unit}"; '
            "a log's column is converted from the unit that the log states"
        )
    return unit


def per_second(unit: str, times: int = 1) -> str:
    """The unit of a rate; empty where the unit is not known."""
    if not unit:
        return ""
    return f"{unit}/s" if times == 1 else f"{unit}/s^{times}"
