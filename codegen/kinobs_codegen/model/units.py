"""Units, through pint. Everything inside kinobs is SI."""

from functools import cache
from typing import Any

from kinobs_codegen.errors import KinobsError


@cache
def _registry() -> Any:
    import pint  # takes a third of a second, which a model without units need not pay

    return pint.UnitRegistry()


@cache
def in_si(unit: str) -> Any:
    """One of `unit`, as a pint quantity in base units."""
    try:
        zero, one = (_registry().Quantity(size, unit).to_base_units() for size in (0.0, 1.0))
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
        raise KinobsError(f"wrong unit: '{text}' is in {found}, but this needs {unit or 'a pure number'}")


def per_second(unit: str, times: int = 1) -> str:
    """The unit of a rate; empty where the unit is not known."""
    if not unit:
        return ""
    return f"{unit}/s" if times == 1 else f"{unit}/s^{times}"
