"""The numbers that a fit may change."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.interface import Interface

NOISE_SPREAD = math.log(30)
"""A model's noise setting may easily be wrong by a factor of 30."""


@dataclass(frozen=True)
class Unknown:
    """The search sees it as an offset from `start`, in multiples of `spread`: how far off `start` may well be."""

    name: str
    unit: str
    start: float
    spread: float
    is_relative: bool = True
    """The spread is that of its logarithm, so that it keeps its sign."""
    members: Mapping[str, float] = field(default_factory=dict)
    """If there are any, it is a factor on these settings, and not a setting itself."""
    most: float = math.inf

    def value(self, offset: float) -> float:
        change = self.spread * float(offset)
        return min(self.start * math.exp(min(change, 100.0)) if self.is_relative else self.start + change, self.most)

    def settings(self, offset: float) -> dict[str, float]:
        return {name: start * self.value(offset) for name, start in (self.members or {self.name: 1.0}).items()}


def values_at(unknowns: Sequence[Unknown], offsets: Iterable[float]) -> dict[str, float]:
    pairs = zip(unknowns, offsets, strict=True)
    return {name: value for each, offset in pairs for name, value in each.settings(offset).items()}


def matching(patterns: Iterable[str], names: Sequence[str], kind: str) -> list[str]:
    """The names that any pattern matches, in their own order. A pattern may have * in it."""
    patterns = list(patterns)
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise unknown(kind, pattern, names, "--fit")
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]


def is_process_noise(name: str) -> bool:
    return name.endswith("_process_noise")


def noise_unknowns(interface: Interface, patterns: Sequence[str] | None = None) -> list[Unknown]:
    """By default every noise setting but those that are zero, which the model means to be."""
    of_sensors = {f"{sensor.name}_noise" for sensor in interface.sensors}
    settings = {
        each.name: each for each in interface.parameters if each.name in of_sensors or is_process_noise(each.name)
    }
    chosen = [settings[name] for name in matching(patterns or ["*"], list(settings), "noise setting")]
    found = [Unknown(each.name, each.unit, each.value, NOISE_SPREAD) for each in chosen if each.value > 0]
    for each in chosen:
        if each.value == 0 and (each.name in (patterns or ()) or not found):
            raise KinobsError(f"'{each.name}' is zero; give it a value to start from with --set", "--fit")
    return found


def tolerance_unknowns(interface: Interface) -> list[Unknown]:
    """One factor on all that the tolerances give, and each sensor's noise.

    The likelihood sees only the sensors. Left to share the noise out among the states, it would give up those that no
    sensor reads. So their proportions stay as the tolerances have them.
    """
    values = {each.name: each for each in interface.parameters}
    members = {name: values[name].value for name in interface.derived_noise}
    sensors = [values[f"{sensor.name}_noise"] for sensor in interface.sensors]
    return [
        Unknown("common_process_noise", "", 1.0, NOISE_SPREAD, members=members),
        *(Unknown(s.name, s.unit, s.value, NOISE_SPREAD) for s in sensors),
    ]
