"""Column labels as people write them: `Gyro 1 [deg/s]` is the column `gyro1`, in degrees per second."""

import re
from collections.abc import Sequence

from kinobs_codegen.errors import KinobsError, unknown

_LABEL_AND_UNIT = re.compile(r"(.*\S)\s*(?:\[(.*)\]|\((.*)\))")
_TIME = re.compile(r"(t|time|timestamp|datetime)(s|sec|seconds|ms|us|ns)?")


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


def find(name: str, labels: Sequence[str]) -> int:
    found = matches(name, labels)
    if not found:
        hint = unknown("column", name, filter(None, labels)).cause.removeprefix(f"unknown column '{name}'")
        raise KinobsError(f"there is no column '{name}', which the model reads{hint}")
    if len(found) > 1:
        numbers = " and ".join(str(index + 1) for index in found)
        raise KinobsError(f"columns {numbers} are each named '{name}'; rename all but one")
    return found[0]


def find_time(labels: Sequence[str]) -> int:
    """The first column, unless only another is named as time: row numbers must not be read as seconds."""
    named = [index for index, label in enumerate(labels) if _TIME.fullmatch(_plain(split_unit(label)[0]))]
    return named[0] if named and not re.search(r"(?i)time|^t_", labels[0]) else 0
