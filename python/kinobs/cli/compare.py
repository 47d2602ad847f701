from pathlib import Path
from typing import Annotated, Any

import typer

from kinobs.cli.bench import Budget, limits_of
from kinobs.cli.fitting import Skip
from kinobs.cli.log_options import ManyLogs
from kinobs.cli.output import print_json, print_results, say, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Report, Seed, number_or_text, split_names, with_options
from kinobs.support.files import replacing_if_given
from kinobs_codegen.options import Options


def _list(text: str) -> Any:
    return typer.Option(metavar="A,B", help=text)


@with_options
def command(
    model: ModelArgument,
    options: Options,
    inputs: list[object],
    logs: ManyLogs = None,  # type: ignore[assignment]
    filters: Annotated[list[str] | None, _list("Filters to compare, or all.")] = None,
    integrators: Annotated[list[str] | None, _list("Integrators to compare, or all.")] = None,
    formulations: Annotated[list[str] | None, _list("Formulations to compare, or all.")] = None,
    steps: Annotated[list[str] | None, _list("Time steps to compare, such as 1ms,5ms.")] = None,
    sensor_set: Annotated[list[str] | None, _list("One set of sensors to compare; repeat it for each.")] = None,
    cheapest: Annotated[
        bool, typer.Option("--cheapest", help="Search the filters, coordinates, integrators and covariance steps.")
    ] = False,
    budget: Budget = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the recommended one, for --settings.")] = None,
    score: Annotated[list[str] | None, _list("The estimates whose error counts. The coordinates by default.")] = None,
    skip: Skip = None,
    runs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Simulated runs; 20 by default.")] = None,
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help="Of each simulated run.")] = None,
    drawn: Annotated[bool, typer.Option("--drawn", help="Draw each motion from the filter's own covariances.")] = False,
    seed: Seed = 0,
    target: Annotated[str | None, typer.Option(metavar="NAME", help="For the cost; cortex-m4f if possible.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use; all by default.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster instead.")] = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Compare observers on logs or simulated runs, and recommend one.

    Exits with 1 if none is within the budget.
    """
    from kinobs.report.comparison import comparison_page, comparison_results

    # The files are opened first, so that a wrong name does not cost a whole search.
    with replacing_if_given(out, inputs) as file:
        with replacing_if_given(report, [out, *inputs]) as page, showing_progress() as progress:
            from kinobs.analysis.comparison.procedure import compare

            comparison = compare(
                model,
                logs or None,
                options,
                filters=_words(filters),
                integrators=_words(integrators),
                formulations=_words(formulations),
                steps=[number_or_text(step) for step in split_names(steps or [])],
                sensor_sets=[split_names([names]) for names in sensor_set or []],
                cheapest=cheapest,
                budget=limits_of(budget),
                score=split_names(score or []),
                skip=skip,
                runs=runs,
                duration=duration,
                drawn=drawn,
                seed=seed,
                target=target,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
            )
            if page:
                page.write(comparison_page(comparison, options))
        if as_json:
            print_json(comparison.to_dict())
        else:
            print_results(comparison_results(comparison))
        if not comparison.recommended and (budget or out):
            raise typer.Exit(1)
        if file:
            file.write(comparison.settings_text().encode())
    if out and not as_json:
        say(f"\nUse it with --settings {out}")


def _words(lists: list[str] | None) -> list[str]:
    return [word.lower() for word in split_names(lists or [])]
