import webbrowser
from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated

import typer

from kinobs.cli.log_options import OneLog
from kinobs.cli.shared import ModelArgument, with_options
from kinobs.support.extras import install_hint
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.options import Options


@with_options
def command(
    options: Options,
    model: ModelArgument = "motorcycle",
    log: OneLog = None,  # type: ignore[assignment]
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Any free one by default.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Draw, edit and replay a model in 3D, on a local page."""
    if not all(map(find_spec, ("viser", "tomlkit", "trimesh"))):
        raise KinobsError(f"the studio needs its extra; {install_hint('studio')}")
    from kinobs.studio.app import Studio

    studio = Studio(model, log, port, options)
    if port and studio.port != port:
        print(f"Port {port} is busy, so the studio has taken {studio.port}.")
    print(f"The studio is at {studio.url}. Press Ctrl+C to close it.", flush=True)
    if browser:
        webbrowser.open(studio.url)
    with suppress(KeyboardInterrupt):
        studio.serve()
