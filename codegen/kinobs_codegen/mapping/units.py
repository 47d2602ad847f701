"""Units as loggers, DBC files and mappings spell them.

pint has a meaning for nearly every short word: U is its enzyme unit, and R its gas constant. So a short word is passed
on only if it is listed here.
"""

import re
from functools import cache
from typing import Any

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.units import in_si

_PHRASES: dict[str, Any] = {
    r"(?i)^(utc|unix.*|.*h:?mm.*)$": "s",  # wall-clock times are read as seconds
    r"(?i)^((u|umdr\.?|r|rot|tr|1)?/min\.?|min(\^?-1|⁻¹)|umin|upm|r\.p\.m\.?)$": "rpm",
    r"(?i)^u/(s|se[ck])$": "turn/s",
    r"(?i)^(k?m)/s(?![a-z])": lambda match: match[0].lower(),
    r"(?i)^(ft[-.* ]?lb[fs]?|lb[fs]?[-.* ]?ft)$": "lbf*ft",
    r"(?i)^mps2$": "m/s^2",
    r"\b(c|da)Nm\b": r"(\1N*m)",
    r"^/": "1/",
    r"(?i)(?<=/se[ck])\.$": "",
    r"(?<=[^\W\d])-(?=[^\W\d])|[·⋅]": "*",
    r"(?<=[^\W\d])-(?=\d)": "^-",
    r"(?i) per ": "/",
}
# Vector's tools cut each word to five letters, as in Unit_MeterPerSeconSquar.
_VECTOR_WORDS = {"MinutInver": "rpm", "PerCent": "percent", "ForceOfGravi": "g0", "Degree?OfArc": "deg"}
_VECTOR_WORDS |= {"Squar$": "^2", "Per": "/", "Second?": "s", "Newton?": "N", "Meter": "m", "Amper": "A", "Volt": "V"}
_VECTOR_WORDS |= {"Hour": "h", "Kilo": "k", "[Cc]enti": "c", "Milli": "m", "Bar": "bar"}
_IN_ANY_CASE = {
    "deg": "deg degs degré degrés ° º",
    "(deg/s)": "dps degps",
    "(millidegree/s)": "mdps",
    "(km/h)": "kph kmh kmph",
    "(m/s)": "mps",
    "turn": "rev revs turn",
    "s": "sec secs sek",
    "ms": "msec",
    "us": "usec µsec",
    "ns": "nsec",
    "min": "min mins",
    "h": "hr hrs hour",
    "knot": "kt kts knot",
    "A": "amp amps",
    "V": "volt",
    "W": "watt",
    "count": "cnt lsb raw bit bool enum flag unitless",
    "percent": "% pct",
}
_THEMSELVES = "rpm rps rad mph km kg bar mbar psi kPa hPa kW kWh lbf kgf ft inch mile"
_WORDS = {spelling: word for word, spellings in _IN_ANY_CASE.items() for spelling in spellings.split()}
_WORDS |= {word.lower(): word for word in _THEMSELVES.split()}
_SYMBOL = re.compile(
    r"[nuµμmcdk]?(m|g|s|l|L|rad|T|H)|[nuµμmcdhkMG]?(N|Pa|bar|V|A|W|J|Hz|Wh|Ah|ohm|Ω)|daN|[mckM]?N[cm]?m?s?|k?g[cm]?m"
    r"|h|t|K|in|mi|yd|lbs?|oz|ozf|gf|hp|atm|mmHg|inHg|torr|gon|ppm|feet|foot|day|days|gram|slug|ksi|cc|g_?[0n]"
    r"|kip|dyn|thou|mas|year|mol|Wb"
)
_LONG_WORD = 5
_TEMPERATURE = re.compile(r"(?i)(°|º|deg(rees?)?|grad)?[ _.]?([cf]|cel(si(us)?)?|fahrenheit)|[℃℉]|.*DegreCelsi")
_MEANINGS = {"g": ("g0", "g"), "G": ("g0",), "mg": ("millig0", "mg"), "mG": ("millig0",), "1/min": ("rpm", "1/min")}


@cache
def logged_in_si(unit: str, like: str = "") -> Any:
    """One of `unit`, as a pint quantity in base units. Of two meanings it has the one that converts to `like`."""
    unit = re.sub(r"(?i)^degE7$", "1e-7 deg", unit.strip())
    if scaled := re.fullmatch(r"(1e-\d\d?) ?(deg)", unit):  # as receivers count
        return float(scaled[1]) * logged_in_si(scaled[2])
    if _TEMPERATURE.fullmatch(unit):
        raise KinobsError(f"cannot convert the unit '{unit}', which has an offset; give the values in SI")
    if "grad" in unit.lower():
        raise KinobsError(f"'{unit}' is degrees to some and gons to others; write deg or gon")
    if unit == "mg" and not like:
        raise KinobsError("'mg' is a thousandth of gravity to some and of a gram to others; write mG or milligram")
    try:
        meanings = [in_si(each) for each in _MEANINGS.get(unit) or [_for_pint(unit)]]
    except KinobsError:
        hint = "write it like deg/s or m/s^2, or give the values in SI"
        hint = "save the file as UTF-8" if "\ufffd" in unit else hint
        raise KinobsError(f"cannot convert the unit '{unit}'; {hint}") from None
    return next((each for each in meanings if like and each.units == logged_in_si(like).units), meanings[0])


def hertz(text: str) -> float:
    """A rate such as "100 Hz" or "1,5kHz"; zero for any other text."""
    match = re.fullmatch(r"\s*(\d+(?:[.,]\d*)?(?:e[-+]?\d+)?)\s*([kM]?)(?i:Hz)\s*", text)
    return float(match[1].replace(",", ".")) * {"": 1, "k": 1e3, "M": 1e6}[match[2]] if match else 0.0


def _for_pint(unit: str) -> str:
    if re.search(r"(?i)[,?]|k(m/h|ph)\W+mph", unit):
        raise KinobsError("it names several units")
    if unit.startswith("Unit_"):
        unit = unit.removeprefix("Unit_")
        for pattern, symbol in _VECTOR_WORDS.items():
            unit = re.sub(pattern, symbol, unit)
    unit = re.sub(r"\s*([/*^])\s*", r"\1", unit)
    for pattern, replacement in _PHRASES.items():
        unit = re.sub(pattern, replacement, unit)
    return re.sub(r"g_?0|[°º%]|[^\W\d²³¹]+", lambda match: _word(match[0], unit[: match.start()]), unit)


def _word(word: str, before: str) -> str:
    if word in ("S", "H") and before.endswith("/"):
        return word.lower()
    if _SYMBOL.fullmatch(word):
        return word
    if word.lower() in _WORDS:
        return _WORDS[word.lower()]
    if len(word) >= _LONG_WORD:
        return word.lower()
    raise KinobsError(f"'{word}' has no certain meaning")
