from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Report, with_options
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    log: Annotated[Path, typer.Argument(metavar="LOG", help="A CSV or TSV file.")],
    out: Annotated[Path, typer.Option(metavar="ESTIMATES.csv", help="The estimates to write, one row per step.")],
    options: Options,
    inputs: list[object],
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Run the compiled observer on a log."""
    with showing_progress() as progress:
        from kinobs.running import run_to_file

        summary = run_to_file(model, log, out, options, report=report, keep=inputs, progress=progress)
    if as_json:
        print_json(summary.to_dict())
    else:
        print_results(summary.results())
