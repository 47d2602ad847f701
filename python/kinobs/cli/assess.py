from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.fitting import Skip
from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Report, Seed, with_options
from kinobs.support.files import replacing_if_given
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    options: Options,
    inputs: list[object],
    machines: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many to draw; 200 by default, or fewer if large.")
    ] = None,
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help="Of each run, without its rest.")] = None,
    rest: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Of every fourth machine; at most 30 by default.")
    ] = None,
    skip: Skip = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="FIGURE=LIMIT", help="Such as misleading=1% or tilt.error=0.5deg; may be repeated."),
    ] = None,
    bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Assess the C in this folder, which `generate` wrote.")
    ] = None,
    seed: Seed = 0,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use; all by default.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster instead.")] = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Find errors, honesty and fault coverage over machines drawn from the tolerances.

    Exits with 1 if a requirement is not met.
    """
    kept = [*inputs, *bundle.glob("*")] if bundle else inputs
    with replacing_if_given(report, kept) as page, showing_progress() as progress:
        from kinobs.analysis.assessment.procedure import assess
        from kinobs.report.assessment import assessment_page, assessment_results

        assessment = assess(
            model,
            options,
            machines=machines,
            duration=duration,
            rest=rest,
            skip=skip,
            require=require or [],
            bundle=bundle,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
        if page:
            page.write(assessment_page(assessment, options))
    if as_json:
        print_json(assessment.to_dict())
    else:
        print_results(assessment_results(assessment))
    if not assessment.passed:
        raise typer.Exit(1)
