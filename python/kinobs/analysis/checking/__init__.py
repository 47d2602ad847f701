"""What a model's structure, stiffness and sensors allow, before any C is written."""

from kinobs.analysis.checking.findings import Findings
from kinobs.analysis.checking.procedure import check

__all__ = ["Findings", "check"]
