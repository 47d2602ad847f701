from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.output import print_json, say, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Report, Seed, with_options
from kinobs.report.content import Results
from kinobs.support.files import replacing_if_given
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    out: Annotated[Path, typer.Option(metavar="LOG.csv", help="The log to write.")],
    options: Options,
    inputs: list[object],
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help="The model's own by default.")] = None,
    seed: Seed = 0,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Simulate the motion, with noisy sensors."""
    with showing_progress("Simulating") as progress, replacing_if_given(report, [out, *inputs]) as page:
        from kinobs.logs.writing import table_writer
        from kinobs.simulation import true_motion

        with table_writer(out, keep=inputs, nan_as_empty=True) as write:
            truth = true_motion(model, options, duration=duration, progress=progress)
            write(log := truth.log(seed))
        rows = len(truth.time)
        if page:
            from kinobs.report.series import simulation_page

            results = Results(f"Simulated {rows:,} rows.", notes=[f"The log is in {out}."])
            page.write(simulation_page(results, log, truth.units))
    if as_json:
        print_json({"out": str(out), "rows": rows, "columns": list(log)})
    else:
        say(f"Wrote {rows:,} rows of {', '.join(log)} to {out}.")
