from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.output import print_json, say, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, TargetName, with_options
from kinobs_codegen.options import Options

Compiler = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="What compiles the observer: gcc, clang, or c99 for GCC without extensions."),
]


@with_options
def command(
    model: ModelArgument,
    target: TargetName,
    out: Annotated[Path, typer.Option(metavar="FILE.elf", help="The image to write.")],
    options: Options,
    inputs: list[object],
    compiler: Compiler = None,
    as_json: AsJson = False,
) -> None:
    """Write the image that a board needs for --port."""
    with showing_progress("Building"):
        from kinobs.host.generation import generate_code
        from kinobs.targets import find_target, write_firmware

        bundle = generate_code(model, find_target(target).suited(options))
        write_firmware(target, bundle, out, keep=inputs, compiler=compiler)
    if as_json:
        print_json({"file": str(out), "model_hash": bundle.interface.model_hash})
    else:
        say(f"Wrote {out}. Flash it, then give the same model and options with --target {target} --port DEVICE.")
