"""How well each channel agrees."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kinobs.analysis.validation.runs import Conditioning
from kinobs.analysis.validation.statistics import CONFIDENCE, Band, chance_of
from kinobs.support.html import HtmlRepresentation
from kinobs.support.samples import Floats
from kinobs_codegen.interface import Signal

FALSE_ALARMS = 0.01
"""The chance that scatter alone fails a true model in any channel."""


@dataclass(frozen=True)
class Agreement:
    name: str
    unit: str
    band: Band
    model: Floats
    offset: float
    """The runs' mean less the model, before the manoeuvre. It is not held against the model."""
    rms_error: float
    relative_error: float
    """Of the largest change in the runs' mean."""
    share_inside: float
    chance: float
    agrees: bool

    def to_dict(self) -> dict[str, Any]:
        keys = "unit", "offset", "rms_error", "relative_error", "share_inside", "chance", "agrees"
        return {key: getattr(self, key) for key in keys}


@dataclass(frozen=True)
class Validation(HtmlRepresentation):
    model: str
    logs: list[str]
    starts: list[float]
    aligned_by: list[str]
    time: Floats
    inputs: dict[Signal, Band]
    channels: list[Agreement]
    notes: list[str]

    @property
    def disagreeing(self) -> list[str]:
        """The worst first."""
        return [each.name for each in sorted(self.channels, key=lambda each: each.share_inside) if not each.agrees]

    @property
    def passed(self) -> bool:
        return not self.disagreeing

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "passed": self.passed,
            "disagreeing": self.disagreeing,
            "confidence": CONFIDENCE,
            "duration_s": float(self.time[-1]),
            "runs": [{"log": log, "start_s": start} for log, start in zip(self.logs, self.starts, strict=True)],
            "aligned_by": self.aligned_by,
            "channels": {each.name: each.to_dict() for each in self.channels},
            "notes": self.notes,
        }


def agreements(
    sensors: tuple[Signal, ...], runs: Floats, model: Floats, conditioning: Conditioning, tolerance: float
) -> list[Agreement]:
    """`runs` is by run, sensor and step. Each run is moved to the model's level before the manoeuvre."""
    offsets = conditioning.baseline(runs) - conditioning.baseline(model)
    runs, model = conditioning.filtered(runs - offsets), conditioning.filtered(model)
    return [
        _agreement(
            sensor, runs[:, index], model[index], offsets[:, index].mean(), tolerance, FALSE_ALARMS / len(sensors)
        )
        for index, sensor in enumerate(sensors)
    ]


def _agreement(sensor: Signal, runs: Floats, model: Floats, offset: float, tolerance: float, level: float) -> Agreement:
    band, chance = Band.of(runs), chance_of(runs, model)
    error, change = float(np.sqrt(np.mean((model - band.mean) ** 2))), float(np.ptp(band.mean))
    relative = error / change if change else float("inf" if error else 0)
    agrees = chance >= level or relative <= tolerance
    inside = band.share_inside(model)
    return Agreement(sensor.name, sensor.unit, band, model, float(offset), error, relative, inside, chance, agrees)
