from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Port, Report, Seed, TargetName, with_options
from kinobs.support.files import replacing_if_given
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    options: Options,
    inputs: list[object],
    bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Check the C in this folder, which `generate` wrote.")
    ] = None,
    seed: Seed = 0,
    target: TargetName = "host",
    port: Port = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """Check the generated C against the reference.

    Exits with 1 if a check fails.
    """
    kept = [*inputs, *bundle.glob("*")] if bundle else inputs
    with showing_progress("Verifying") as progress, replacing_if_given(report, kept) as page:
        from kinobs.analysis.verification import verify
        from kinobs.report.checks import verification_page, verification_results

        verification = verify(model, options, seed=seed, bundle=bundle, target=target, port=port, progress=progress)
        if page:
            page.write(verification_page(verification, options))
    if as_json:
        print_json(verification.to_dict())
    else:
        print_results(verification_results(verification))
    if not verification.passed:
        raise typer.Exit(1)
