"""A value with its tolerance, as engineers write it: "12 kg ± 10 %", "120 ± 2 mm" or "(120 +- 2) mm"."""

import re
from typing import NamedTuple

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model import units

NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_QUANTITY = re.compile(rf"(?P<number>[-+−]?(?>{NUMBER})) *(?P<unit>{units.PATTERN})?")
_SIGN = re.compile(r"±|\+/-|\+-")
_SHARED_UNIT = re.compile(rf"\(([^()]*)\) *({units.PATTERN})")
STD_PER_BOUND = "57.735 %"
"""A tolerance is a bound. Values spread evenly within it have 1/√3 of it as their standard deviation."""


class Toleranced(NamedTuple):
    nominal: str
    bound: str

    @property
    def is_relative(self) -> bool:
        return self.bound.endswith(("%", "percent", "ppm"))

    @property
    def std(self) -> str:
        return f"abs({self.nominal}) * " * self.is_relative + f"({self.bound}) * ({STD_PER_BOUND})"


def toleranced(value: object) -> Toleranced | None:
    """None for a value with no tolerance."""
    if not isinstance(value, str) or not _SIGN.search(text := value.strip()):
        return None
    shared = _SHARED_UNIT.fullmatch(text)
    *before, bound = (part.strip() for part in _SIGN.split(shared[1] if shared else text))
    if not before:
        return None
    first, second = _QUANTITY.fullmatch(before[0]), _QUANTITY.fullmatch(bound)
    is_plain = second and len(before) == 1 and (first or bound.endswith("%") or " +- " in text)
    if "±" not in text and "+/-" not in text and not is_plain:
        return None  # as in x+-0.5, which is arithmetic
    if len(before) > 1 or not before[0] or not bound or bound[0] in "-−" or bound.count(")") != bound.count("("):
        raise KinobsError(f"cannot read '{value}': a value has one tolerance, at its end, as in 12 kg ± 10 %")
    nominal = before[0]
    if first and second:
        unit = (
            shared[2]
            if shared
            else first["unit"] or (second["unit"] if second["unit"] not in ("%", "percent", "ppm") else "")
        )
        nominal, bound = (f"{each['number']} {each['unit'] or unit or ''}".strip() for each in (first, second))
    return Toleranced(nominal, bound)


def unsigned(value: object) -> object:
    """Data sheets write a figure as ±2 %."""
    return re.sub(r"^ *(±|\+/?-) *", "", value) if isinstance(value, str) else value
