from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kinobs.cli.output import print_json, print_results, say, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Report, with_options
from kinobs.report.content import Cell, Results, Table
from kinobs.support.files import replacing_if_given
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.options import Options

if TYPE_CHECKING:
    from kinobs.analysis.motorcycle.load_identification import Identified


@with_options
def command(
    model: ModelArgument,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The drive and the responses to it.")],
    options: Options,
    inputs: list[object],
    drive: Annotated[Path | None, typer.Option(metavar="DRIVE.csv", help="Positions of the actuators to play.")] = None,
    targets: Annotated[Path | None, typer.Option(metavar="LOG.csv", help="Responses to find the drive for.")] = None,
    response: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="One to reproduce; by default all that the log has.")
    ] = None,
    band: Annotated[tuple[float, float], typer.Option(metavar="LOW HIGH", help="To reproduce, in Hz.")] = (0.5, 50.0),
    tolerance: Annotated[float, typer.Option(metavar="SHARE", help="Of each target's RMS.")] = 0.05,
    iterations: Annotated[int, typer.Option(metavar="N", help="At most.")] = 10,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Shake a motorcycle on a durability rig, or find the drive that repeats a recording."""
    if (log := drive or targets) is None or (drive and targets):
        raise KinobsError("give either --drive or --targets")
    with showing_progress("Mounting") as progress, replacing_if_given(report, [out, log, *inputs]) as page:
        from kinobs.analysis.motorcycle.load_identification import identify_loads
        from kinobs.analysis.motorcycle.rig import DurabilityRig
        from kinobs.logs.writing import table_writer

        rig, found = DurabilityRig(model, options), None
        with table_writer(out, keep=[*inputs, log]) as write:
            if targets:
                wanted = rig.read_targets(targets, response)
                found = identify_loads(
                    rig, wanted, band=band, tolerance=tolerance, iterations=iterations, progress=progress
                )
            positions = found.drive if found else rig.read_drive(log)
            write(table := rig.table(positions, found.responses if found else rig.play(positions, progress)))
        if page:
            from kinobs.report.series import rig_page

            results = _results(found, out) if found else Results(f"Played the drive; the responses are in {out}.")
            page.write(rig_page(results, table, rig.units))
    if as_json:
        print_json({"out": str(out)} | ({"converged": found.has_converged, "errors": found.errors} if found else {}))
    elif found:
        print_results(_results(found, out))
    else:
        say(f"Wrote {', '.join(rig.units)} to {out}.")
    if found and not found.has_converged:
        raise typer.Exit(1)


def _results(found: "Identified", out: Path) -> Results:
    rows: list[list[Cell]] = [[i, *(100 * share for share in each.values())] for i, each in enumerate(found.errors, 1)]
    tables = [Table("RMS error in the band, % of the target's", ("iteration", *found.targets), rows)]
    if found.has_converged:
        return Results(f"The drive in {out} reproduces the targets.", tables=tables)
    hint = "Try a narrower --band, more --iterations, or fewer responses."
    return Results(f"The best drive, in {out}, misses the tolerance.", "bad", [hint], tables)
