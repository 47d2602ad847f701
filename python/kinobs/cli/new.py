from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.output import say
from kinobs_codegen.errors import unknown


def command(
    example: Annotated[str, typer.Argument(metavar="EXAMPLE", help="The name of a bundled example, such as four_bar.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new model file.")],
) -> None:
    """Copy an example to start from."""
    from kinobs.loading.catalog import example_names, example_path
    from kinobs.support.files import write_new

    if example not in example_names():
        raise unknown("example", example, example_names())
    write_new(file, example_path(example).read_bytes())
    say(f"Wrote {file}.")
