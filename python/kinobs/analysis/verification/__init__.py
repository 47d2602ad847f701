"""The generated C against the reference."""

from kinobs.analysis.verification.checks import Check, Verification
from kinobs.analysis.verification.procedure import verify

__all__ = ["Check", "Verification", "verify"]
