"""Column labels as people write them: `Gyro 1 [deg/s]` is the column `gyro1`, in degrees per second."""

import re
from collections.abc import Sequence

_SOURCE = r" \*\w+"
"""RaceChrono's second format puts it after the unit, as in `Speed (m/s) *calc`."""
_LABEL_AND_UNIT = re.compile(rf"(.*?\S)\s*(?:\[((?:[^\[\]]|\[[^\[\]]*\])*)\]|\(((?:[^()]|\([^()]*\))*)\))({_SOURCE})?")
_INDEX = re.compile(r"\d+(\s*[,:]\s*\d+)*")
_TIME_UNITS = {"s": "s|secs?|seconds?", "ms": "ms|msecs?|millis(econds)?", "us": "[uµμ]s|usecs?|micros(econds)?"}
_TIME_UNITS |= {"ns": "ns|nsecs?|nanos(econds)?"}
_ANY_TIME_UNIT = "|".join(_TIME_UNITS.values())
_TIME = re.compile(rf"(t|tout|time|timestamps?|datetime|zeit)(?:/?({_ANY_TIME_UNIT}))?")
_ENDS_AS_TIME = re.compile(rf"(?:time|stamp|elapsed)/?({_ANY_TIME_UNIT})$")
_COUNTER = re.compile(
    r"(packet|samples?|frame|row|scan|record|seq|sequence)?(counter|count|cnt|number|num|no\.?|nr\.?|index|idx|id|#)?"
)
_NEVER_TIME = re.compile(r"(unnamed:0|lap#?)?")
FORMULA_START = r"(?=[-+=@\t\r])"
"""A spreadsheet would run a cell that starts so, unless an apostrophe stands before it."""


def split_unit(label: str) -> tuple[str, str]:
    """The 2 of `gyro[2]` is an index. Set apart, as in `slip [1]`, a 1 is the unit of a pure number."""
    match = _LABEL_AND_UNIT.fullmatch(label)
    unit = (match[2] or match[3] or "").strip() if match else ""
    if not match or (_INDEX.fullmatch(unit) and not label.endswith((" [1]", " (1)"))):
        return label, ""
    return match[1] + (match[4] or ""), unit


def _plain(name: str) -> str:
    return re.sub(r"[\s_()\[\]]", "", name).casefold()


def matches(name: str, labels: Sequence[str]) -> list[int]:
    """The labels that spell `name` most closely."""
    for spelling in (str, _plain):
        # INCA puts the device after a backslash, as in `nmot\ETKC:1`.
        bare = [split_unit(label)[0].partition("\\")[0] for label in labels]
        for candidates in (labels, bare, [re.sub(f"{_SOURCE}$", "", label) for label in bare]):
            if found := [index for index, label in enumerate(candidates) if spelling(label) == spelling(name)]:
                return found
    return []


def is_time(label: str) -> bool:
    return _TIME.fullmatch(_plain(split_unit(label)[0])) is not None


def is_counter(label: str) -> bool:
    return bool(label and _COUNTER.fullmatch(_plain(label).removesuffix("-")))  # its unit may be [-]


def time_unit(label: str) -> str:
    """The unit in a time's name, such as `t_s`, `TimeUS` or `millis`; empty if there is none."""
    if re.search("(?:[Tt]ime|[Ss]tamp)s$", label):  # a plural
        return ""
    named, joined = _TIME.fullmatch(_plain(label)), _ENDS_AS_TIME.search(_plain(label))
    ending = (named[2] or "") if named else joined[1] if joined else re.split(r"[\s_]", label)[-1].casefold()
    return next((unit for unit, spellings in _TIME_UNITS.items() if re.fullmatch(spellings, ending)), "")


def find_time(labels: Sequence[str]) -> int:
    """The first column, unless only another is named as time: row numbers must not be read as seconds."""
    named = [index for index, label in enumerate(labels) if is_time(label)]
    if not named and (is_counter(labels[0]) or _NEVER_TIME.fullmatch(_plain(labels[0]))):
        named = [index for index, label in enumerate(labels) if "elapsed" in label.casefold()]
    return named[0] if named and not re.search(r"(?i)time|^t_|^epoc", labels[0]) else 0
