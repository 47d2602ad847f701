from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.log_options import OneLog
from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Port, Report, TargetName, with_options
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    log: OneLog,
    out: Annotated[Path, typer.Option(metavar="ESTIMATES.csv", help="A row per step: .csv, .tsv, .parquet or .mf4.")],
    options: Options,
    inputs: list[object],
    smooth: Annotated[bool, typer.Option("--smooth", help="Let each estimate use the later samples too.")] = False,
    target: TargetName = "host",
    port: Port = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Run the compiled observer on a log."""
    with showing_progress() as progress:
        from kinobs.report.replay import run_to_file
        from kinobs.report.summary import summary_results

        summary = run_to_file(
            model,
            log,
            out,
            options,
            smooth=smooth,
            target=target,
            port=port,
            report=report,
            keep=inputs,
            progress=progress,
        )
    if as_json:
        print_json(summary.to_dict())
    else:
        print_results(summary_results(summary))
