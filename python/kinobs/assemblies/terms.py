"""Writes values and vectors as text, so that what is built from them still follows the parameters."""

import re
from numbers import Real
from typing import Any

from kinobs_codegen.errors import KinobsError

AXIS = re.compile(r" *([-+]?)([xyzXYZ]) *")


def term(value: Any, place: str = "") -> str:
    """A value or a vector in brackets, ready to be a factor."""
    if isinstance(value, list | tuple) and len(value) in (2, 3):
        return f"[{', '.join(term(item, place) for item in value)}]"
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise KinobsError("needs a number, an expression as text, or a vector of two or three of them", place)
    return f"({value})"


def direction(axis: Any, place: str = "") -> str:
    """A unit vector."""
    if isinstance(axis, str) and (found := AXIS.fullmatch(axis)):
        return str([int(f"{found[1]}1") * (letter == found[2].lower()) for letter in "xyz"])
    return f"({term(axis, place)}/norm({term(axis, place)}))"
