"""An MDF channel's unit and physical values. Of a value-to-text table, asammdf gives only texts or raw codes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinobs.logs.formats.libraries import decoded
from kinobs.logs.formats.value_tables import missing_codes

_VALUE_TO_TEXT, _RANGE_TO_TEXT = 7, 8
_VALUE_TO_TEXT_3, _RANGE_TO_TEXT_3 = 11, 12


class _Entry(NamedTuple):
    lower: float
    upper: float
    meaning: Any
    """A text in bytes, or a further conversion."""


def unit(channel: Any) -> str:
    """The channel's own overrides that of its conversion."""
    conversions = [channel.conversion, _default(channel.conversion), *(e.meaning for e in _entries(channel.conversion))]
    return next((each.unit for each in (channel, *conversions) if getattr(each, "unit", "")), "")


def physical(channel: Any, raw: NDArray[Any]) -> NDArray[Any]:
    """NaN for a code that means no measurement."""
    return _converted(channel, channel.conversion, raw)


def _converted(channel: Any, conversion: Any, raw: NDArray[Any]) -> NDArray[Any]:
    if conversion is None or isinstance(conversion, bytes):
        return raw
    entries, default = _entries(conversion), _default(conversion)
    if not entries or raw.dtype.kind not in "biuf":
        return conversion.convert(raw, ignore_value2text_conversions=True)
    if isinstance(default, bytes) and b"{X}" in default:  # INCA's formula for all values that have no text
        return conversion.convert(raw).astype(float)
    probe = np.arange(2.0)
    is_scaled = any((_converted(channel, each, probe) != probe).any() for each in (default, *(e[2] for e in entries)))
    texts = {int(each.upper): decoded(each.meaning) for each in entries if _is_text(each)}
    missing = missing_codes(texts, channel.bit_count, unit(channel), is_scaled)
    values = _converted(channel, default, raw).astype(float)
    for entry in entries:
        # A range of floats does not include its upper end.
        below = raw < entry.upper if raw.dtype.kind == "f" and entry.lower < entry.upper else raw <= entry.upper
        inside = (raw >= entry.lower) & below
        if _is_text(entry) and int(entry.upper) in missing:
            values[inside] = np.nan
        elif hasattr(entry.meaning, "convert") and inside.any():
            values[inside] = _converted(channel, entry.meaning, raw[inside])
    return values


def _is_text(entry: _Entry) -> bool:
    return isinstance(entry.meaning, bytes) and bool(np.isfinite(entry.upper))


def _default(conversion: Any) -> Any:
    return (getattr(conversion, "referenced_blocks", None) or {}).get("default_addr")


def _entries(conversion: Any) -> list[_Entry]:
    if conversion is None:
        return []
    kind, is_4, blocks = conversion.conversion_type, conversion.id == b"##CC", conversion.referenced_blocks
    if is_4 and kind == _VALUE_TO_TEXT:
        rows = [(f"val_{k}", f"val_{k}", blocks[f"text_{k}"]) for k in range(conversion.val_param_nr)]
    elif not is_4 and kind == _VALUE_TO_TEXT_3:
        rows = [(f"param_val_{k}", f"param_val_{k}", conversion[f"text_{k}"]) for k in range(conversion.ref_param_nr)]
    elif kind == (_RANGE_TO_TEXT if is_4 else _RANGE_TO_TEXT_3):
        count = conversion.val_param_nr // 2 if is_4 else conversion.ref_param_nr - 1
        rows = [(f"lower_{k}", f"upper_{k}", blocks[f"text_{k}"]) for k in range(count)]
    else:
        return []
    return [_Entry(conversion[lower], conversion[upper], meaning) for lower, upper, meaning in rows]
