"""What a run amounts to: its steps, its flags, and its errors where the log has the truth."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from kinobs.samples import Estimates, Floats
from kinobs.shown import Shown
from kinobs_codegen.interface import Interface, Status


def errors(estimates: Estimates, index: int, truth: Floats) -> Floats:
    """An estimate less its truth, and NaN where that is unknown. Angles a whole turn apart are equal."""
    error = estimates.values[:, index] - np.where(np.isfinite(truth), truth, np.nan)
    if estimates.interface.estimates[index].unit == "rad":
        error -= math.tau * np.rint(error / math.tau)
    return error


@dataclass
class FlagCount:
    steps: int
    first_s: float


@dataclass
class MeanSquare:
    total: float = 0.0
    count: int = 0

    def add(self, values: Floats) -> None:
        self.total += float(np.square(values).sum())
        self.count += len(values)

    @property
    def root(self) -> float | None:
        return math.sqrt(self.total / self.count) if self.count else None


@dataclass
class Score:
    unit: str
    whole: MeanSquare = field(default_factory=MeanSquare)
    settled: MeanSquare = field(default_factory=MeanSquare)
    """Over the steps without the CONVERGING flag."""
    steps_within_3_std: int = 0

    def to_dict(self) -> dict[str, Any]:
        within = self.steps_within_3_std / self.whole.count if self.whole.count else None
        return {"unit": self.unit, "rmse": self.whole.root, "rmse_settled": self.settled.root, "within_3_std": within}


@dataclass
class Summary(Shown):
    interface: Interface
    steps: int = 0
    start_s: float = math.nan
    end_s: float = math.nan
    troubled_steps: int = 0
    """Those with a flag other than CONVERGING, which every run starts with."""
    settled_steps: int = 0
    flags: dict[Status, FlagCount] = field(default_factory=dict)
    scores: dict[str, Score] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, estimates: Estimates, truth: Mapping[str, Floats]) -> None:
        if not self.steps:
            self.start_s = float(estimates.time[0])
        self.steps += len(estimates.time)
        self.end_s = float(estimates.time[-1])
        self.troubled_steps += int(np.count_nonzero(estimates.status & int(~Status.CONVERGING)))
        settled = estimates.status & int(Status.CONVERGING) == 0
        self.settled_steps += int(settled.sum())
        for flag in Status(int(np.bitwise_or.reduce(estimates.status))):
            times = estimates.time[estimates.status & int(flag) != 0]
            self.flags.setdefault(flag, FlagCount(0, float(times[0]))).steps += len(times)
        for index, signal in enumerate(self.interface.estimates):
            if signal.name in truth:
                error, known = errors(estimates, index, truth[signal.name]), np.isfinite(truth[signal.name])
                score = self.scores.setdefault(signal.name, Score(signal.unit))
                score.whole.add(error[known])
                score.settled.add(error[known & settled])
                score.steps_within_3_std += int(np.count_nonzero(np.abs(error) <= 3 * estimates.stds[:, index]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.interface.name,
            "steps": self.steps,
            "step_s": self.interface.step,
            "start_s": self.start_s,
            "end_s": self.end_s,
            "flags": {flag.name: asdict(count) for flag, count in sorted(self.flags.items())},
            "errors": {name: score.to_dict() for name, score in self.scores.items()},
            "notes": self.notes,
        }
