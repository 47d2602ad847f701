"""Which entries of a value table, in a DBC or an MDF file, stand for "no measurement"."""

import re
from collections.abc import Mapping

from kinobs.logs.units import states_unit

_NO_VALUE = re.compile(
    r"(?i)(?<![a-z])(sna|snv|n[./]?a|nan|void)(?![a-z])"
    r"|(?<![a-z])(not?|nicht|kein\w*)[ _]?(data|value|signal|used|wert|verbaut|definiert|vorhanden)"
    r"|(not?|un)[ _-]?(avail|valid|defined|known|support|init|calib)|invalid|error|fault(?<!default)|fail|init|reserv"
    r"|out[ _]?of[ _]?range|time[ _]?out|missing|implausib|fehler|ung(ü|ue|.)ltig|nicht[ _]verf|unbekannt|defe[ck]t"
)
_ALL_WELL = re.compile(r"(?i)(?<![a-z])(no|not|kein)[ _]?(error|fault|fail|fehler)|infinit")
_SATURATED = re.compile(r"(?i)\d|[<>]|max|full|more|above|limit")
_STATES = re.compile(r"(?i)sed|enum|bit|binary|bool\w*|flag|discrete|states?|unitless|\w+/(no|off)")
_WIDE_BITS = 10


def missing_codes(texts: Mapping[int, str], bits: int, unit: str, is_scaled: bool) -> set[int]:
    """A signal of states has none: its "error" is a value like any other, which a mapping's `valid` may test."""
    named = {code for code, text in texts.items() if _NO_VALUE.search(text) and not _ALL_WELL.search(text)}
    # The last two codes of a wide signal are special whatever they are called, unless they stand for its limit.
    last = {code for code in texts if bits >= _WIDE_BITS and code >= 2**bits - 2 and not _SATURATED.search(texts[code])}
    has_unit = states_unit(unit) and not _STATES.fullmatch(unit)
    has_only_far_codes = bits >= 8 and all(abs(code) >= 2 ** (bits - 2) for code in texts)
    return named | last if is_scaled or (has_unit and bits > 2) or has_only_far_codes else set()
