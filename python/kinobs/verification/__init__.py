"""The generated C against the reference."""

from kinobs.verification.checks import Check, Verification
from kinobs.verification.procedure import verify

__all__ = ["Check", "Verification", "verify"]
