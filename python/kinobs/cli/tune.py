from typing import Annotated

import typer

from kinobs.cli.fitting import SettingsOut, Skip, fit_and_write
from kinobs.cli.log_options import ManyLogs
from kinobs.cli.shared import AsJson, ModelArgument, Report, Seed, split_names, with_options
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    out: SettingsOut,
    options: Options,
    inputs: list[object],
    logs: ManyLogs = None,  # type: ignore[assignment]
    fit: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The settings to tune, such as '*_process_noise'. All by default."),
    ] = None,
    skip: Skip = None,
    seed: Seed = 0,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Find noise settings from logs, with no truth needed, or from simulated machines if no log is given."""
    from kinobs.analysis.fitting.tuning import tune

    names = split_names(fit or [])
    fit_and_write(
        lambda progress: tune(model, logs or None, options, fit=names, skip=skip, seed=seed, progress=progress),
        out,
        report,
        inputs,
        as_json,
    )
