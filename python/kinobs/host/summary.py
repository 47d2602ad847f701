"""What a run amounts to: its steps, its flags, its faults, and its errors where the log has the truth."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinobs.host.observer import Origin
from kinobs.host.scoring import errors
from kinobs.support.html import HtmlRepresentation
from kinobs.support.samples import Estimates, Floats
from kinobs_codegen.interface import Interface, Status

MISLEADING_STDS = 5
"""A valid estimate misleads if it is more than so many standard deviations off."""


@dataclass
class FlagCount:
    steps: int
    first_s: float


@dataclass
class MeanSquare:
    total: float = 0.0
    count: int = 0

    def add(self, values: Floats) -> None:
        with np.errstate(over="ignore"):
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
    misleading_steps: int = 0

    def to_dict(self) -> dict[str, Any]:
        """Shares are of the steps that have a truth."""
        count = self.whole.count
        return {
            "unit": self.unit,
            "rmse": self.whole.root,
            "rmse_settled": self.settled.root,
            "within_3_std": self.steps_within_3_std / count if count else None,
            "misleading": self.misleading_steps / count if count else None,
        }


@dataclass
class Summary(HtmlRepresentation):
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
    unsettled_again_s: float | None = None
    """When the filter was first CONVERGING after it had settled."""
    faults: dict[str, FlagCount] = field(default_factory=dict)
    """By input or sensor."""
    valid_steps: dict[str, int] = field(default_factory=dict)
    origin: Origin | None = None
    """From which the receivers' fixes counted in the end."""

    def add(self, estimates: Estimates, truth: Mapping[str, Floats]) -> None:
        if not self.steps:
            self.start_s = float(estimates.time[0])
        self.steps += len(estimates.time)
        self.end_s = float(estimates.time[-1])
        self.troubled_steps += int(np.count_nonzero(estimates.status & int(~Status.CONVERGING)))
        settled = estimates.status & int(Status.CONVERGING) == 0
        again = ~settled & (self.settled_steps + np.cumsum(settled) > 0)
        if self.unsettled_again_s is None and again.any():
            self.unsettled_again_s = float(estimates.time[again.argmax()])
        self.settled_steps += int(settled.sum())
        for flag in Status(int(np.bitwise_or.reduce(estimates.status))):
            times = estimates.time[estimates.status & int(flag) != 0]
            self.flags.setdefault(flag, FlagCount(0, float(times[0]))).steps += len(times)
        for signal, is_faulty in zip(self.interface.inputs + self.interface.sensors, estimates.faults.T, strict=True):
            if len(times := estimates.time[is_faulty]):
                self.faults.setdefault(signal.name, FlagCount(0, float(times[0]))).steps += len(times)
        for signal, valid in zip(self.interface.estimates, estimates.valid.T, strict=True):
            self.valid_steps[signal.name] = self.valid_steps.get(signal.name, 0) + int(np.count_nonzero(valid))
        self._score(estimates, truth, settled)

    def _score(self, estimates: Estimates, truth: Mapping[str, Floats], settled: NDArray[np.bool_]) -> None:
        misses, rounding = errors(estimates, truth), 8 * np.finfo(estimates.values.dtype).eps
        for index, signal in enumerate(self.interface.estimates):
            if signal.name in truth:
                error, known = misses[signal.name], np.isfinite(truth[signal.name])
                score = self.scores.setdefault(signal.name, Score(signal.unit))
                score.whole.add(error[known])
                score.settled.add(error[known & settled])
                stds, sizes = estimates.known_stds(index), np.abs(error)
                score.steps_within_3_std += int(np.count_nonzero(sizes <= 3 * stds))
                # An output that no state enters has no deviation, but is still rounded.
                limits = np.where(stds == 0, rounding * np.abs(truth[signal.name]), MISLEADING_STDS * stds)
                score.misleading_steps += int(np.count_nonzero(known & estimates.valid[:, index] & ~(sizes <= limits)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.interface.name,
            "steps": self.steps,
            "step_s": self.interface.step,
            "start_s": self.start_s,
            "end_s": self.end_s,
            "flags": {flag.name: asdict(count) for flag, count in sorted(self.flags.items())},
            "unsettled_again_s": self.unsettled_again_s,
            "faults": {
                name: asdict(count) | {"duration_s": count.steps * self.interface.step}
                for name, count in self.faults.items()
            },
            "valid": {name: steps / self.steps for name, steps in self.valid_steps.items()},
            "errors": {name: score.to_dict() for name, score in self.scores.items()},
            "notes": self.notes,
            **({"origin": self.origin._asdict()} if self.origin else {}),
        }
