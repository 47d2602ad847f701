"""What one step of an observer costs on a target."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from kinobs.support.html import HtmlRepresentation
from kinobs_codegen.errors import KinobsError, unknown

FIGURES = {
    "instructions_mean": "instructions, mean",
    "instructions_max": "instructions, worst step",
    "instructions_recovery": "instructions, worst step of a recovery",
    "cycles_mean": "cycles, mean",
    "cycles_max": "cycles, worst step",
    "cycles_recovery": "cycles, worst step of a recovery",
    "cycles_estimate": "cycles, mean (an estimate)",
    "seconds_mean": "seconds, mean",
    "flash_bytes": "flash, bytes",
    "ram_bytes": "RAM, bytes",
    "stack_bytes": "stack, bytes (bound)",
    "stack_measured_bytes": "stack, bytes (measured)",
}
"""The fields of `Cost` that can have a budget, each with its label."""


@dataclass(frozen=True, kw_only=True)
class Cost(HtmlRepresentation):
    """A figure that the target cannot give is None. docs/targets.md defines each."""

    model: str
    target: str
    compiler: str | None = None
    """None for the target's usual one."""
    filter: str
    precision: str
    step_s: float
    """The model's fixed step."""
    steps: int
    instructions_mean: float | None = None
    instructions_max: int | None = None
    instructions_recovery: int | None = None
    cycles_mean: float | None = None
    cycles_max: int | None = None
    cycles_recovery: int | None = None
    cycles_estimate: int | None = None
    seconds_mean: float | None = None
    flash_bytes: int | None = None
    ram_bytes: int
    stack_bytes: int | None = None
    stack_measured_bytes: int | None = None
    phase_shares: dict[str, float] | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def figures(self) -> dict[str, float]:
        """Those that the target gave."""
        return {name: value for name in FIGURES if (value := getattr(self, name)) is not None}

    def over_budget(self, budget: Mapping[str, float]) -> list[str]:
        """The figures that pass their limits. A limit on a figure that was not measured is an error, not a pass."""
        check_budget(budget)
        figures = self.figures()
        for name in budget.keys() - figures.keys():
            raise KinobsError(f"{name} was not measured on '{self.target}'; there is {', '.join(figures)}", "budget")
        return [name for name, limit in budget.items() if figures[name] > limit]


def check_budget(budget: Mapping[str, float]) -> None:
    for name, limit in budget.items():
        if name not in FIGURES:
            raise unknown("figure", name, FIGURES, "budget")
        if not limit >= 0:
            raise KinobsError(f"the limit of {name} must be zero or more, not {limit}", "budget")
