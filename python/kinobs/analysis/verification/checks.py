"""What `verify` finds, and the limits that it holds a bundle to."""

from dataclasses import asdict, dataclass
from typing import Any

from kinobs.support.html import HtmlRepresentation
from kinobs_codegen.interface import Interface


@dataclass(frozen=True)
class Check:
    part: str
    name: str
    error: float
    limit: float | None
    """None for a figure that is only reported."""

    @property
    def passed(self) -> bool:
        return self.limit is None or bool(self.error <= self.limit)


@dataclass(frozen=True)
class Verification(HtmlRepresentation):
    interface: Interface
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, "checks": [asdict(check) | {"passed": check.passed} for check in self.checks]}


@dataclass(frozen=True)
class Limits:
    value: float
    """As a share of a quantity's peak, or of a state's range."""
    jacobian: float
    """For Jacobians and standard deviations, which a fitted map gives less exactly than its values."""
    in_deviations: float = 0.1


def limits_for(interface: Interface) -> Limits:
    is_exact = interface.precision == "double" and interface.map_error is None
    return Limits(1e-9, 1e-7) if is_exact else Limits(1e-4, 2e-3)
