from typing import Annotated

import typer

from kinobs.cli.log_options import ManyLogs
from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Report, split_names, with_options
from kinobs.support.files import replacing_if_given
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    logs: ManyLogs,
    options: Options,
    inputs: list[object],
    cutoff: Annotated[float, typer.Option(metavar="HZ", help="Of the zero-phase filter; 0 for none.")] = 10.0,
    quiet: Annotated[float, typer.Option(metavar="SECONDS", help="Take offsets from this much of the start.")] = 0.5,
    zero: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Inputs that are zero at the start.")] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="SHARE", help="An RMS error within this share of a channel's range agrees.")
    ] = 0.005,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Compare a model with repeated runs of a manoeuvre.

    Exits with 1 if a channel disagrees.
    """
    from kinobs.analysis.validation.procedure import validate
    from kinobs.report.validation import validation_page, validation_results

    names = split_names(zero or [])
    with replacing_if_given(report, inputs) as page, showing_progress() as progress:
        validation = validate(
            model, logs, options, cutoff=cutoff, quiet=quiet, zero=names, tolerance=tolerance, progress=progress
        )
        if page:
            page.write(validation_page(validation))
    if as_json:
        print_json(validation.to_dict())
    else:
        print_results(validation_results(validation))
    if not validation.passed:
        raise typer.Exit(1)
