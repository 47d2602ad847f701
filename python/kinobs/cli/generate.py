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
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the bundle.")],
    options: Options,
    force: Annotated[bool, typer.Option("--force", help="Replace files in DIR even if they were edited.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the observer as C. Needs no compiler."""
    with showing_progress("Generating"):
        from kinobs.files import write_bundle
        from kinobs.generation import generate

        bundle = generate(model, options)
        paths = write_bundle(bundle, out, force=force)
    if as_json:
        print_json({"files": [str(path) for path in paths], **asdict(bundle.interface)})
    else:
        say(f"Wrote {len(paths)} files to {out}. Start with {bundle.interface.prefix}.h and main.c.")
