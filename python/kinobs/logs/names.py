"""Column labels as people write them: `Gyro 1 [deg/s]` is the column `gyro1`, in degrees per second."""

import re
from collections.abc import Sequence

_LABEL_AND_UNIT = re.compile(r"(.*\S)\s*(?:\[(.*)\]|\((.*)\))")
_TIME = re.compile(r"(t|tout|time|timestamps?|datetime)(s|sec|seconds|ms|us|ns)?")


def split_unit(label: str) -> tuple[str, str]:
    match = _LABEL_AND_UNIT.fullmatch(label)
    return (match[1], (match[2] or match[3] or "").strip()) if match else (label, "")


def _plain(name: str) -> str:
    return re.sub(r"[\s_()\[\]]", "", name).casefold()


def matches(name: str, labels: Sequence[str]) -> list[int]:
    """The labels that spell `name` most closely."""
    for spelling in (str, _plain):
        for candidates in (labels, [split_unit(label)[0] for label in labels]):
            if found := [index for index, label in enumerate(candidates) if spelling(label) == spelling(name)]:
                return found
    return []


def is_time(label: str) -> bool:
    return _TIME.fullmatch(_plain(split_unit(label)[0])) is not None


def find_time(labels: Sequence[str]) -> int:
    """The first column, unless only another is named as time: row numbers must not be read as seconds."""
    named = [index for index, label in enumerate(labels) if is_time(label)]
    return named[0] if named and not re.search(r"(?i)time|^t_", labels[0]) else 0
