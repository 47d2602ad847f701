"""What a mapping may say of a log's time."""

import math
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mapping.units import hertz, logged_in_si
from kinobs_codegen.model.base import Part


def _check_unit(unit: str) -> str:
    try:
        if logged_in_si(unit).units == logged_in_si("s").units:
            return unit
    except KinobsError:
        pass
    raise ValueError(f"'{unit}' is not a unit of time, such as s, ms, us or ns")


def _check_rate(given: Any) -> float:
    rate = hertz(given) if isinstance(given, str) else given
    if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 < rate < math.inf:
        raise ValueError('needs a positive number of samples per second, or text such as "100 Hz"')
    return rate


class Time(Part):
    column: str = ""
    unit: Annotated[str, AfterValidator(_check_unit)] = ""
    """Unless the log states another."""
    rate: Annotated[float, BeforeValidator(_check_rate)] = 0.0
    """Of the counts in `column`, or without one of the log's samples."""

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if self.unit and self.rate:
            raise ValueError("has a 'unit' and a 'rate'; a time has the one, and a counter the other")
        return self

    def label(self, default_column: str) -> str:
        """As a log would head the column: `stamp [us]`, `Counter [100.0 Hz]`, or only the brackets."""
        stated = f"{self.rate!r} Hz" if self.rate else self.unit
        return f"{self.column or default_column} {f'[{stated}]' if stated else ''}".strip()
