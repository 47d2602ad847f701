from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.output import print_json, say, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Seed, with_options
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    out: Annotated[Path, typer.Option(metavar="LOG.csv", help="The log to write.")],
    options: Options,
    inputs: list[object],
    duration: Annotated[float | None, typer.Option(metavar="SECONDS", help="The model's own by default.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Simulate the motion, with noisy sensors."""
    with showing_progress("Simulating") as progress:
        from kinobs.logs.writing import table_writer
        from kinobs.simulation import simulate

        with table_writer(out, keep=inputs, nan_as_empty=True) as write:
            log = simulate(model, options, seed=seed, duration=duration, progress=progress)
            write(log)
    rows = len(next(iter(log.values())))
    if as_json:
        print_json({"out": str(out), "rows": rows, "columns": list(log)})
    else:
        say(f"Wrote {rows:,} rows of {', '.join(log)} to {out}.")
