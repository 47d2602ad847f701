"""The whole way through, on a bundled example."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinobs.analysis.verification import Verification, verify
from kinobs.export.bundle import generate
from kinobs.host.building import build
from kinobs.host.envelope import Envelope
from kinobs.host.replay import replay_to_file
from kinobs.host.summary import Summary
from kinobs.loading.catalog import example_path
from kinobs.logs.writing import write_log
from kinobs.report.checks import verification_results
from kinobs.report.content import Results
from kinobs.report.estimates import estimates_page
from kinobs.report.summary import summary_results
from kinobs.simulation import simulate
from kinobs.support.files import FilePath, replacing_if_given, write_bundle
from kinobs.support.progress import Progress, silent
from kinobs_codegen.options import DEFAULTS, Options

EXAMPLE = "four_bar"


@dataclass(frozen=True)
class Demo:
    summary: Summary
    verification: Verification

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.verification.passed,
            "run": self.summary.to_dict(),
            "verify": self.verification.to_dict(),
        }

    def results(self) -> Results:
        run, checks = summary_results(self.summary), verification_results(self.verification)
        tone = run.tone if self.verification.passed else checks.tone
        return Results(f"{run.verdict} {checks.verdict}", tone, run.notes, [*run.tables, *checks.tables])


def demo(
    options: Options = DEFAULTS,
    *,
    out: FilePath | None = None,
    report: FilePath | None = None,
    keep: Iterable[object] = (),
    seed: int = 0,
    progress: Progress | None = None,
) -> Demo:
    """Generate, compile, simulate, run and verify the four-bar linkage. The files stay only if `out` names a folder."""
    progress, model = progress or silent, example_path(EXAMPLE)
    with tempfile.TemporaryDirectory(prefix="kinobs-demo-") as scratch:
        folder = Path(out or scratch)
        log, estimates = folder / "demo_log.csv", folder / "demo_estimates.csv"
        progress("Generating", 0.0)
        write_bundle(generate(model, options), folder / f"{EXAMPLE}_c")
        with replacing_if_given(report, [log, estimates, *keep]) as page:
            progress("Compiling", 0.0)
            observer = build(model, options)
            write_log(log, simulate(model, options, seed=seed, progress=progress))
            envelope = Envelope(observer.interface)
            summary = replay_to_file(observer, log, estimates, envelope, (), progress)
            outcome = Demo(summary, verify(model, options, seed=seed, progress=progress))
            if page:
                page.write(estimates_page(outcome.results(), envelope, options, {"Log": f"simulated, seed {seed}"}))
    return outcome
