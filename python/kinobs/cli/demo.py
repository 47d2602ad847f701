from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.output import print_json, print_results, say, showing_progress
from kinobs.cli.shared import AsJson, Report, Seed, with_options
from kinobs_codegen.options import Options


@with_options
def command(
    options: Options,
    inputs: list[object],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the C, the log and the estimates here.")] = None,
    seed: Seed = 0,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Generate, compile, run and verify an example."""
    with showing_progress() as progress:
        from kinobs.report.demonstration import EXAMPLE, demo

        outcome = demo(options, out=out, report=report, keep=inputs, seed=seed, progress=progress)
    if as_json:
        print_json(outcome.to_dict())
    else:
        print_results(outcome.results())
        say(f"\nThe files are in {out}." if out else "\nAdd --out DIR to keep the C, or --report FILE.html for plots.")
        say(f"Start your own model with: kinobs new {EXAMPLE} my_model.toml")
    if not outcome.verification.passed:
        raise typer.Exit(1)
