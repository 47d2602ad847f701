"""Arrays that go into an observer and come out of it, one row per step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinobs.support.html import HtmlRepresentation
from kinobs_codegen.interface import Interface

Floats = NDArray[np.float64]
_LARGEST_STD = 1e18
"""Its variance is near the end of single precision."""


@dataclass(frozen=True)
class Samples:
    """Columns follow the interface's `inputs` and `sensors`."""

    time: Floats
    inputs: Floats
    sensors: Floats
    fresh: NDArray[np.bool_]
    tags: Floats | None = None
    """Its columns follow the interface's `tags`. Without them, each sample has its sensor's delay and noise."""
    logged: Floats | None = None
    """`sensors` as a log gives them, if some are a receiver's. In `sensors` those are in the axes of an origin."""

    @staticmethod
    def joined(parts: Sequence["Samples"]) -> "Samples":
        given = [name for name, value in vars(parts[0]).items() if value is not None]
        return Samples(**dict(zip(given, _joined(parts, *given), strict=True)))

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> "Samples":
        return Samples(**{name: value[rows] for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class Estimates(HtmlRepresentation):
    """Columns follow the interface's `estimates`.

    `estimates["z1"]`, `estimates["z1_std"]`, `estimates["z1_valid"]` and `estimates["gyro1_fault"]` pick one by name.
    """

    interface: Interface
    time: Floats
    status: NDArray[np.uint32]
    values: NDArray[np.floating]
    stds: NDArray[np.floating]
    valid: NDArray[np.bool_]
    faults: NDArray[np.bool_]
    """Its columns follow the interface's `inputs`, then its `sensors`."""

    @staticmethod
    def joined(parts: Sequence["Estimates"]) -> "Estimates":
        return Estimates(parts[0].interface, *_joined(parts, "time", "status", "values", "stds", "valid", "faults"))

    def columns(self) -> dict[str, NDArray[np.generic]]:
        """The table that `kinobs run` writes."""
        table: dict[str, NDArray[np.generic]] = {"t_s": self.time, "status": self.status}
        for index, signal in enumerate(self.interface.estimates):
            table[signal.name], table[f"{signal.name}_std"] = self.values[:, index], self.stds[:, index]
        table |= {f"{signal.name}_valid": self.valid[:, k] for k, signal in enumerate(self.interface.estimates)}
        monitored = self.interface.inputs + self.interface.sensors
        return table | {f"{signal.name}_fault": self.faults[:, k] for k, signal in enumerate(monitored)}

    def known_stds(self, index: int) -> Floats:
        """One estimate's deviations, with NaN where the observer had none and gave a huge number in its place."""
        stds = self.stds[:, index].astype(float)
        return np.where(stds < _LARGEST_STD, stds, np.nan)

    def __getitem__(self, name: str) -> NDArray[np.generic]:
        return self.columns()[name]


def _joined(parts: Sequence[object], *fields: str) -> list[NDArray[Any]]:
    return [np.concatenate([getattr(part, field) for part in parts]) for field in fields]
