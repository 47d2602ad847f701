"""What a model's structure, stiffness and sensors allow, before any C is written."""

from kinobs.checking.findings import Findings
from kinobs.checking.procedure import check

__all__ = ["Findings", "check"]
