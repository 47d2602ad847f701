import webbrowser
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.shared import ModelArgument
from kinobs_codegen.errors import KinobsError


def command(
    model: ModelArgument = "motorcycle",
    log: Annotated[Path | None, typer.Argument(metavar="LOG", help="A log to replay.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Any free one by default.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Draw, edit and replay a model in 3D, on a local page."""
    if not all(map(find_spec, ("viser", "tomlkit", "trimesh"))):
        raise KinobsError("the studio needs its extra: python -m pip install 'kinobs[studio]'")
    from kinobs.studio.app import Studio

    studio = Studio(model, log, port)
    print(f"The studio is at {studio.url}. Press Ctrl+C to close it.", flush=True)
    if browser:
        webbrowser.open(studio.url)
    with suppress(KeyboardInterrupt):
        studio.serve()
