from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.output import say
from kinobs_codegen.errors import KinobsError, unknown


def command(
    source: Annotated[
        str,
        typer.Argument(metavar="SOURCE", help="A bundled example, such as four_bar, or a URDF, xacro or MJCF file."),
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The new model file.")],
    floating: Annotated[bool, typer.Option("--floating", help="Free the base of an imported machine.")] = False,
    arg: Annotated[
        list[str] | None, typer.Option("--arg", metavar="NAME=VALUE", help="An argument of a xacro file.")
    ] = None,
) -> None:
    """Copy an example to start from, or import a machine."""
    from kinobs.loading.catalog import example_names, example_path, is_imported, model_path
    from kinobs.loading.modelfile import whole_text
    from kinobs.support.files import write_new

    if is_imported(file):
        raise KinobsError("a model file is TOML; give it a name such as robot.toml", file=str(file))
    if is_imported(source):
        from kinobs.loading.importers.conversion import convert

        imported = convert(model_path(source), floating=floating, arguments=dict(map(_argument, arg or ())))
        content, remarks = imported.text(file.parent).encode(), imported.machine.remarks()
    elif source not in example_names():
        raise unknown("example", source, example_names())
    elif floating or arg:
        raise KinobsError("--floating and --arg are for a URDF, xacro or MJCF file, and not for an example")
    else:
        content, remarks = whole_text(example_path(source)).encode(), []
    write_new(file, content)
    for line in (f"Wrote {file}.", *remarks):
        say(line)


def _argument(text: str) -> tuple[str, str]:
    """ROS writes NAME:=VALUE."""
    name, equals, value = text.partition("=")
    if not equals:
        raise KinobsError(f"needs NAME=VALUE, but has '{text}'", "--arg")
    return name.removesuffix(":"), value
