from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.output import print_json, say, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, with_options
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the bundle; for an FMU, also FILE.fmu.")],
    options: Options,
    inputs: list[object],
    fmu: Annotated[bool, typer.Option("--fmu", help="Write an FMI 2.0 co-simulation FMU.")] = False,
    plant: Annotated[bool, typer.Option("--plant", help="The motion and sensors alone, with no filter.")] = False,
    self_test: Annotated[bool, typer.Option(help="Record a self-test for the observer's bundle.")] = True,
    force: Annotated[bool, typer.Option("--force", help="Replace files in DIR even if they were edited.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the observer as C, or as an FMU. Needs no compiler."""
    if fmu or out.suffix == ".fmu":
        _write_fmu(model, out, options, plant, inputs, as_json)
        return
    with showing_progress("Generating"):
        from kinobs.delivery.bundle import generate
        from kinobs.files import write_bundle
        from kinobs.generation import generate_plant

        bundle = generate_plant(model, options) if plant else generate(model, options, self_test=self_test)
        paths = write_bundle(bundle, out, force=force)
    if as_json:
        print_json({"files": [str(path) for path in paths], **asdict(bundle.interface)})
    else:
        first = f"{bundle.interface.prefix}.h and main.c" if plant else "GUIDE.md"
        say(f"Wrote {len(paths)} files to {out}. Start with {first}.")


def _write_fmu(model: str, out: Path, options: Options, plant: bool, keep: list[object], as_json: bool) -> None:
    with showing_progress("Generating"):
        from kinobs.delivery.fmu import write_fmu

        out, binary = write_fmu(model, out, options, plant=plant, keep=keep)
    if as_json:
        print_json({"files": [str(out)], "binary": binary})
    else:
        holds = f"a binary for {binary}" if binary else "no binary, as no C compiler was found"
        say(f"Wrote {out}, with the sources and {holds}.")
