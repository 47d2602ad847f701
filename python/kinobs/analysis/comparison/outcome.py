"""What a comparison found, and which observer it recommends."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import chdtri

from kinobs.analysis.comparison.scoring import RunScore, known_mean
from kinobs.analysis.comparison.variants import Variant
from kinobs.loading.settings import choices_of, settings_text
from kinobs.support.html import HtmlRepresentation
from kinobs.targets.cost import Cost
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Interface

AS_GOOD = 1.1
"""An error within this factor of the least is as good."""
OVERCONFIDENT = 4.0
"""The NEES, or else the NIS, at which errors are twice as large as the filter says."""


@dataclass(frozen=True)
class Row:
    variant: Variant
    failure: str = ""
    """Why there are no figures."""
    rmse: dict[str, float] = field(default_factory=dict)
    error: float = math.nan
    """The geometric mean of the RMSEs or, with no truth, of the innovations' RMS: ratios of it have no unit."""
    nees: float = math.nan
    nees_interval: tuple[float, float] | None = None
    """Where a consistent filter's mean over this many runs lies, 99 times in 100."""
    nis: float = math.nan
    diverged_runs: int = 0
    cost: Cost | None = None

    @classmethod
    def of(cls, variant: Variant, scored: Sequence[str], scores: Sequence[RunScore], cost: Cost) -> Self:
        rmse = np.sqrt(known_mean([score.squared_errors for score in scores]))
        sizes = rmse if scored else np.sqrt(known_mean([score.squared_innovations for score in scores]))
        count = len(scores) * scores[0].freedoms
        return cls(
            variant,
            rmse=dict(zip(scored, rmse.tolist(), strict=True)),
            error=float(np.exp(known_mean(np.log(np.maximum(sizes, 1e-300))))),
            nees=float(known_mean([score.nees for score in scores])),
            nees_interval=(float(chdtri(count, 0.995)) / count, float(chdtri(count, 0.005)) / count) if count else None,
            nis=float(known_mean([score.nis for score in scores])),
            diverged_runs=sum(score.has_diverged for score in scores),
            cost=cost,
        )

    @property
    def work(self) -> float:
        """Of one step, in whatever the target counts."""
        counts = (self.cost.instructions_mean, self.cost.cycles_mean, self.cost.seconds_mean) if self.cost else ()
        return next((count for count in counts if count is not None), math.nan)

    @property
    def load(self) -> float:
        """Work per second, so that different steps compare."""
        return self.work / self.cost.step_s if self.cost else math.nan

    @property
    def consistency(self) -> float:
        return self.nees if self.rmse else self.nis

    @property
    def is_overconfident(self) -> bool:
        return self.consistency > OVERCONFIDENT

    def to_dict(self) -> dict[str, Any]:
        figures = ("rmse", "error", "nees", "nees_interval", "nis", "diverged_runs")
        found = {name: getattr(self, name) for name in figures} | {"cost": self.cost and self.cost.to_dict()}
        return self.variant.choices | ({"failure": self.failure} if self.failure else found)


@dataclass(frozen=True)
class Comparison(HtmlRepresentation):
    interface: Interface
    """Of the first variant that could be built."""
    source: str
    runs: int
    target: str
    scored: dict[str, str]
    """The unit of each estimate whose error counts. Empty if there is no truth."""
    rows: list[Row]
    notes: list[str]
    budget: Mapping[str, float] = field(default_factory=dict)
    """Limits on the figures of `Cost`."""
    is_search: bool = False
    """Then the variants share their noise settings, and needlessly wide deviations count against one."""

    @property
    def contenders(self) -> list[Row]:
        """Those that diverged least and, if any do, know their own error."""
        rows = [row for row in self.rows if math.isfinite(row.error)]
        if not self.scored:  # innovations compare only over the same samples
            rows = [row for row in rows if row.variant.runs_key[1:] == rows[0].variant.runs_key[1:]]
        rows = [row for row in rows if row.diverged_runs == min(row.diverged_runs for row in rows)]
        rows = [row for row in rows if not row.is_overconfident] or rows
        least = min(1.0, max((row.consistency for row in rows), default=0.0)) / OVERCONFIDENT
        return [row for row in rows if not (self.is_search and row.consistency < least)]

    @property
    def affordable(self) -> list[Row]:
        return [row for row in self.contenders if row.cost and not row.cost.over_budget(self.budget)]

    @property
    def most_accurate(self) -> Row | None:
        return min(self.affordable, key=lambda row: row.error, default=None)

    @property
    def recommended(self) -> Row | None:
        """The cheapest of those that are about as good as the most accurate. With a budget, the most accurate."""
        best = self.most_accurate
        if self.budget:
            return best
        as_good = [row for row in self.contenders if best and row.error <= AS_GOOD * best.error]
        return min(as_good, key=lambda row: (np.nan_to_num(row.load), row.error), default=None)

    def settings_text(self) -> str:
        """A file for `--settings`, which applies the recommended observer."""
        if not (row := self.recommended):
            raise KinobsError("no observer can be recommended, so there are no settings")
        options = row.variant.options
        heading = [
            f"For {self.interface.name}, chosen among {len(self.rows)} observers by their cost on {self.target}."
        ]
        return settings_text(options.values, heading, {}, choices_of(options))

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.interface.name,
            "source": self.source,
            "runs": self.runs,
            "target": self.target,
            "units": self.scored,
            "rows": [row.to_dict() for row in self.rows],
            "recommended": self.recommended and self.recommended.variant.choices,
            "budget": dict(self.budget),
            "notes": self.notes,
        }
