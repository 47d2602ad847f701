from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Report, Seed, with_options
from kinobs.support.files import replacing_if_given
from kinobs_codegen.options import Options

_PATH_HELP = "A file of x and y in metres, eight[:RADIUS] or straight[:LENGTH]."


@with_options
def command(
    model: ModelArgument,
    out: Annotated[Path, typer.Option(metavar="LOG.csv", help="The log to write.")],
    options: Options,
    inputs: list[object],
    path: Annotated[str, typer.Option("--path", metavar="PATH", help=_PATH_HELP)] = "eight",
    speed: Annotated[float, typer.Option(metavar="M/S", help="The most; bends may allow less.")] = 12.0,
    lateral: Annotated[float, typer.Option(metavar="M/S²", help="The most lateral acceleration.")] = 6.0,
    standing: Annotated[float, typer.Option(metavar="SECONDS", help="Start at rest, and wait this long.")] = 0.0,
    roughness: Annotated[str | None, typer.Option(metavar="CLASS", help="Of the road by ISO 8608, A to H.")] = None,
    locked_torso: Annotated[bool, typer.Option("--locked-torso", help="The rider does not lean.")] = False,
    seed: Seed = 0,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Ride a motorcycle along a path, and log its sensors."""
    with showing_progress("Assembling") as progress, replacing_if_given(report, [out, path, *inputs]) as page:
        from kinobs.analysis.motorcycle.ride import ride
        from kinobs.analysis.motorcycle.rider import Style
        from kinobs.logs.writing import table_writer
        from kinobs.report.ride import ride_page, ride_results

        style = Style(speed=speed, lateral=lateral, standing=standing, torso=None if locked_torso else Style.torso)
        with table_writer(out, keep=[*inputs, path], nan_as_empty=True) as write:
            done = ride(model, path, style, options, roughness=roughness, progress=progress)
            write(log := done.truth.log(seed))
        results = ride_results(done, [f"The log is in {out}."])
        if page:
            page.write(ride_page(results, log, done.truth.units))
    if as_json:
        print_json({"out": str(out), **done.to_dict()})
    else:
        print_results(results)
    if done.fall:
        raise typer.Exit(1)
