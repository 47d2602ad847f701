"""Limits on an assessment's figures, written as `[SUBJECT.]FIGURE=LIMIT`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kinobs.analysis.assessment.faults import Fault
from kinobs.analysis.assessment.outcome import Assessment, Verdict
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.physics.scope import Scope

OF_ESTIMATES = ("error", "within", "misleading", "invalid", "width")
OF_FAULTS = {"detected": "detected", "named": "named", "delay": "longest_delay", "fault_misleading": "misleading"}
LOST = "lost"
AT_LEAST = ("within", "detected", "named")


@dataclass(frozen=True)
class Requirement:
    text: str
    figure: str
    subjects: list[str]
    """Estimates, or faults as SOURCE.KIND."""
    limit: float


def read_requirements(
    texts: Sequence[str], scope: Scope, units: dict[str, str], faults: list[Fault]
) -> list[Requirement]:
    """`units` are the estimates'. Figures hold only for the machines that ran, so by default none may be lost."""
    found = []
    for text in texts:
        with located(f"--require {text}"):
            found.append(_read(text, scope, units, faults))
    if found and all(each.figure != LOST for each in found):
        found.append(Requirement(f"{LOST}=0", LOST, ["machines"], 0.0))
    return found


def _read(text: str, scope: Scope, units: dict[str, str], faults: list[Fault]) -> Requirement:
    name, _, limit = (part.strip() for part in text.partition("="))
    subject, _, figure = name.rpartition(".")
    if not figure or not limit:
        raise KinobsError("expected FIGURE=LIMIT or NAME.FIGURE=LIMIT, such as misleading=1%")
    groups: dict[str, list[str]] = {}
    if figure in OF_ESTIMATES:
        kind, groups = "estimate", {"": list(units)} | {each: [each] for each in units}
    elif figure in OF_FAULTS:
        kind, groups = "fault", {"": []}
        for fault in faults:
            for key in dict.fromkeys(["", *fault, ".".join(fault)]):
                groups.setdefault(key, []).append(".".join(fault))
    elif figure == LOST:
        kind, groups = "subject", {"": ["machines"]}
    else:
        raise unknown("figure", figure, [*OF_ESTIMATES, *OF_FAULTS, LOST])
    if subject not in groups:
        raise unknown(kind, subject, filter(None, groups))
    if figure == "error" and not subject:
        raise KinobsError(f"an error has a unit, so name its estimate, as in {next(iter(units))}.error")
    unit = units[subject] if figure == "error" else "s" if figure == "delay" else ""
    number = scope.positive(limit, unit, or_zero=True)
    if number > 1 and figure not in ("error", "delay", "width"):
        raise KinobsError(f"a share lies between 0 and 1; for a percentage write {limit}%")
    return Requirement(text, figure, groups[subject], number)


def judge(requirement: Requirement, assessment: Assessment) -> Verdict:
    """A figure that could not be measured fails."""
    figure, limit, sign = requirement.figure, requirement.limit, -1 if requirement.figure in AT_LEAST else 1
    if figure in OF_ESTIMATES:
        known = {name: getattr(each, figure) for name, each in assessment.estimates.items()}
    elif figure in OF_FAULTS:
        known = {
            f"{each.source}.{each.kind}": (
                math.inf if figure == "delay" and each.detected < 1 else getattr(each, OF_FAULTS[figure])
            )
            for each in assessment.faults
        }
    else:
        known = {"machines": len(assessment.lost) / assessment.machines}
    values = {name: known[name] for name in requirement.subjects if name in known} or {"no trial": math.nan}
    worst = max(values, key=lambda name: math.inf if math.isnan(values[name]) else sign * values[name])
    return Verdict(requirement.text, worst, values[worst], limit, sign * values[worst] <= sign * limit)
