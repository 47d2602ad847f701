"""The results of an assessment. Each machine counts alike, and a figure of nothing is NaN."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from kinobs.analysis.assessment.faults import Fault
from kinobs.analysis.assessment.trials import Score, Trial, mean_where
from kinobs.support.samples import Floats
from kinobs_codegen.interface import Interface

LEAST_WITHIN, MOST_MISLEADING, MOST_INVALID, MOST_WIDTH = 0.95, 0.01, 0.1, 4.0
"""Beyond these the report warns. Only requirements fail."""


@dataclass(frozen=True)
class EstimateResult:
    unit: str
    error: float
    """The root mean square, over the settled steps in which the estimate is valid. So is `std`."""
    std: float
    width: float
    """`std` over `error`."""
    within: float
    """The share of valid steps that are within three deviations."""
    misleading: float
    misleading_with_rest: float
    """The same, of the machines that rest."""
    invalid: float
    worst_sigmas: float
    worst_machine: int
    budget: dict[str, float]
    """By source, the largest first: the root mean square error that it causes alone."""

    @property
    def is_dishonest(self) -> bool:
        return self.within < LEAST_WITHIN or self.misleading > MOST_MISLEADING

    @property
    def shares(self) -> dict[str, float]:
        """Of the budget's mean square."""
        total = sum(part**2 for part in self.budget.values())
        return {place: part**2 / total for place, part in self.budget.items()}


@dataclass(frozen=True)
class FaultResult:
    source: str
    kind: str
    trials: int
    detected: float
    named: float
    """The share of trials in which the source's own NAME_fault is set."""
    blamed_another: float
    delay: float
    """The median of the detected trials, in seconds."""
    longest_delay: float
    misleading: float
    """The share of the steps after the onset in which the fault makes any estimate mislead."""
    most_misled: str
    invalid: float
    worst_errors: dict[str, float]
    """By estimate, the largest valid error before the detection."""
    worst_sigmas: dict[str, float]
    most_moved: str
    """The valid estimate that the fault moves most before its detection, in its own deviations."""


@dataclass(frozen=True)
class OptionalSensor:
    """The observer with this sensor added, on the same machines."""

    errors: dict[str, float]
    invalid: dict[str, float]
    misleading: dict[str, float]
    failure: str = ""


@dataclass(frozen=True)
class LostMachine:
    number: int
    cause: str
    time: float


@dataclass(frozen=True)
class Verdict:
    """Of one requirement, by the worst of all that it covers."""

    requirement: str
    subject: str
    value: float
    limit: float
    passed: bool


@dataclass(frozen=True)
class Assessment:
    interface: Interface
    machines: int
    seed: int
    duration: float
    rest: float
    estimates: dict[str, EstimateResult]
    faults: list[FaultResult]
    false_alarms: dict[str, float]
    """By input and sensor, the share of healthy steps in which it is called faulty."""
    optional_sensors: dict[str, OptionalSensor]
    lost: list[LostMachine]
    notes: list[str]
    history: Floats
    """The error and the deviation, by part of the run and by estimate, of the machines that do not rest."""
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in asdict(self).items() if name not in ("interface", "history")}
        return {"model": self.interface.name, "passed": self.passed, **fields}


def mean_of(rows: Sequence[Floats]) -> Floats:
    table = np.array(rows)
    return mean_where(table, ~np.isnan(table))


def estimate_results(
    interface: Interface, scores: dict[int, Score], resting: set[int], budgets: list[dict[str, Floats]]
) -> dict[str, EstimateResult]:
    units, every = {signal.name: signal.unit for signal in interface.estimates}, list(scores.values())
    squares, variances, within, misleading, invalid = (
        mean_of([getattr(score, key) for score in every])
        for key in ("squares", "variances", "within", "misleading", "invalid")
    )
    rested = mean_of([score.misleading if number in resting else np.nan * within for number, score in scores.items()])
    worst = np.array([score.worst for score in every])
    places = dict.fromkeys(place for budget in budgets for place in budget)
    parts = {place: mean_of([budget[place] for budget in budgets if place in budget]) for place in places}
    with np.errstate(all="ignore"):
        figures = np.column_stack([*np.sqrt([squares, variances, variances / squares]), within, misleading, rested])
    found = {}
    for k, name in enumerate(every[0].names):
        error, std, width, inside, misled, after_rest = figures[k].tolist()
        budget = {place: math.sqrt(part[k]) for place, part in parts.items() if part[k] > 0}
        found[name] = EstimateResult(
            units[name],
            error,
            std,
            width,
            inside,
            misled,
            after_rest,
            float(invalid[k]),
            float(worst[:, k].max()),
            list(scores)[worst[:, k].argmax()],
            dict(sorted(budget.items(), key=lambda item: -item[1])),
        )
    return found


def fault_result(fault: Fault, trials: list[Trial], names: list[str]) -> FaultResult:
    def mean(key: str) -> float:
        return float(np.mean([getattr(trial, key) for trial in trials]))

    def worst(key: str) -> dict[str, float]:
        return dict(zip(names, np.max([getattr(trial, key) for trial in trials], axis=0).tolist(), strict=True))

    delays = [trial.delay for trial in trials if not math.isnan(trial.delay)]
    misled, shifts = mean_of([trial.misleading_by_estimate for trial in trials]), worst("shifts")
    return FaultResult(
        fault.source,
        fault.kind,
        len(trials),
        len(delays) / len(trials),
        mean("is_named"),
        mean("blames_another"),
        float(np.median(delays or math.nan)),
        max(delays, default=math.nan),
        mean("misleading"),
        names[misled.argmax()] if misled.any() else "",
        mean("invalid"),
        worst("worst_errors"),
        worst("worst_sigmas"),
        max(shifts, key=shifts.__getitem__) if any(shifts.values()) else "",
    )


def optional_sensor(scores: list[Score]) -> OptionalSensor:
    def by_name(values: Floats) -> dict[str, float]:
        return dict(zip(scores[0].names, values.tolist(), strict=True))

    squares, invalid, misleading = (
        mean_of([getattr(score, key) for score in scores]) for key in ("squares", "invalid", "misleading")
    )
    return OptionalSensor(by_name(np.sqrt(squares)), by_name(invalid), by_name(misleading))
