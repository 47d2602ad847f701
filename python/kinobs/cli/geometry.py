from typing import Annotated

import typer

from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Report, with_options
from kinobs.support.files import replacing_if_given
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    options: Options,
    inputs: list[object],
    spacing: Annotated[float, typer.Option(metavar="METRES", help="Of the axles' rise, from row to row.")] = 0.02,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Tabulate a motorcycle's geometry over its suspension travel."""
    with showing_progress("Moving the suspensions"), replacing_if_given(report, inputs) as page:
        from kinobs.analysis.motorcycle.geometry import geometry
        from kinobs.report.geometry import geometry_page, geometry_results

        found = geometry(model, options, spacing=spacing)
        if page:
            page.write(geometry_page(found))
    if as_json:
        print_json(found.to_dict())
    else:
        print_results(geometry_results(found))
