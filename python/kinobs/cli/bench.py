from typing import Annotated

import typer

from kinobs.cli.firmware import Compiler
from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Port, Report, Seed, TargetName, with_options
from kinobs.support.files import replacing_if_given
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.options import Options

Budget = Annotated[
    list[str] | None, typer.Option(metavar="FIGURE=LIMIT", help="Such as instructions_max=600,flash_bytes=20000.")
]


@with_options
def command(
    model: ModelArgument,
    options: Options,
    inputs: list[object],
    target: TargetName = "host",
    port: Port = None,
    compiler: Compiler = None,
    budget: Budget = None,
    breakdown: Annotated[bool, typer.Option(help="Also time the phases and estimate the cycles.")] = True,
    seed: Seed = 0,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Measure the time and memory that one step takes on a target.

    Exits with 1 if a figure is over its budget.
    """
    with showing_progress() as progress, replacing_if_given(report, inputs) as page:
        from kinobs.bench import bench
        from kinobs.report.cost import cost_page, cost_results
        from kinobs.targets.cost import check_budget

        limits = limits_of(budget)
        check_budget(limits)
        cost = bench(
            model,
            options,
            target=target,
            port=port,
            compiler=compiler,
            seed=seed,
            breakdown=breakdown,
            progress=progress,
        )
        if page:
            page.write(cost_page(cost, limits))
    over_budget = cost.over_budget(limits)
    if as_json:
        print_json({**cost.to_dict(), "over_budget": over_budget})
    else:
        print_results(cost_results(cost, limits))
    if over_budget:
        raise typer.Exit(1)


def limits_of(budget: list[str] | None) -> dict[str, float]:
    return dict(_limit(text) for texts in budget or () for text in texts.split(","))


def _limit(text: str) -> tuple[str, float]:
    name, _, limit = text.partition("=")
    try:
        return name.strip(), float(limit)
    except ValueError:
        raise KinobsError(f"expected FIGURE=NUMBER, not '{text}'", "--budget") from None
