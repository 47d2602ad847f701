"""The results of `verify`."""

from typing import TYPE_CHECKING

from kinobs.report.content import Cell, Results, Table
from kinobs_codegen.options import Options

if TYPE_CHECKING:
    from kinobs.analysis.verification import Check, Verification


def verification_results(verification: "Verification") -> Results:
    checks = verification.checks
    rows: list[list[Cell]] = [[check.part, check.name, check.error, check.limit, _outcome(check)] for check in checks]
    table = Table("Checks against the reference", ["Part", "Check", "Error", "Limit", "Result"], rows)
    count = sum(check.limit is not None for check in checks)
    if verification.passed:
        return Results(f"The generated C passed all {count} checks against the reference.", "good", tables=[table])
    failed = sum(not check.passed for check in checks)
    return Results(f"The generated C failed {failed} of {count} checks against the reference.", "bad", tables=[table])


def _outcome(check: "Check") -> str:
    if not check.passed:
        return "FAILED"
    return "reported only" if check.limit is None else "passed"


def verification_page(verification: "Verification", options: Options) -> bytes:
    from kinobs.report.page import observer_facts, page  # plotly and jinja2 are slow to import

    interface = verification.interface
    made_from = observer_facts(interface, options)
    return page(f"Verification of {interface.name}", verification_results(verification), [], made_from)
