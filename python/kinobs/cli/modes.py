import math
from typing import Annotated

import typer

from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Report, with_options
from kinobs.report.modes import equilibrium_results, modes_page, sweep_results
from kinobs.support.files import replacing_if_given
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.options import Options

MAX_VALUES = 1000


@with_options
def command(
    model: ModelArgument,
    options: Options,
    inputs: list[object],
    sweep: Annotated[
        str | None, typer.Option(metavar="NAME=FROM:TO:COUNT", help="Vary a parameter or a start value, in SI units.")
    ] = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Find the equilibrium or steady motion, and its modes."""
    name, values = _sweep(sweep) if sweep else ("", [])
    with showing_progress("Linearising") as progress, replacing_if_given(report, inputs) as page:
        from kinobs.analysis.modes import linearise, sweep_modes

        found = sweep_modes(model, name, values, options, progress=progress) if sweep else [linearise(model, options)]
        points = list(zip(values, found, strict=False))
        results = sweep_results(name, points) if sweep else equilibrium_results(found[0])
        if page:
            page.write(modes_page(results, found, name, values))
    if as_json and sweep:
        print_json({"sweep": name, "points": [{"value": value, **each.to_dict()} for value, each in points]})
    elif as_json:
        print_json(found[0].to_dict())
    else:
        print_results(results)


def _sweep(text: str) -> tuple[str, list[float]]:
    name, _, span = text.partition("=")
    try:
        first, last, count = map(float, span.split(":"))
    except ValueError:
        raise KinobsError(f"expected NAME=FROM:TO:COUNT, such as speed=0:10:11, not '{text}'", "--sweep") from None
    if not (math.isfinite(last - first) and count.is_integer() and 2 <= count <= MAX_VALUES):
        raise KinobsError(f"needs finite ends, and a whole COUNT from 2 to {MAX_VALUES}", "--sweep")
    return name.strip(), [first + (last - first) * index / (count - 1) for index in range(int(count))]
