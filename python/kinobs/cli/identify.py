from typing import Annotated

import typer

from kinobs.cli.fitting import SettingsOut, Skip, fit_and_write
from kinobs.cli.log_options import ManyLogs
from kinobs.cli.shared import AsJson, ModelArgument, Report, split_names, with_options
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    logs: ManyLogs,
    out: SettingsOut,
    options: Options,
    inputs: list[object],
    fit: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The parameters to fit. By default the tunable ones, or all."),
    ] = None,
    keep_noise: Annotated[bool, typer.Option("--keep-noise", help="Leave the noise settings as they are.")] = False,
    horizon: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Judge predictions this far ahead; 0 for one sample.")
    ] = 0.0,
    skip: Skip = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Find physical parameters from logs, with confidence intervals."""
    from kinobs.analysis.fitting.identification import identify

    names = split_names(fit or [])
    fit_and_write(
        lambda progress: identify(
            model, logs, options, fit=names, skip=skip, horizon=horizon, keep_noise=keep_noise, progress=progress
        ),
        out,
        report,
        inputs,
        as_json,
    )
