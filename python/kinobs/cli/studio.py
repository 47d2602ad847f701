import webbrowser
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from kinobs.cli.log_options import OneLog
from kinobs.cli.progress import current_display
from kinobs.cli.shared import ModelArgument, with_options
from kinobs.support.extras import install_hint
from kinobs.support.files import exiting_on_termination
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.options import Options

if TYPE_CHECKING:
    from kinobs.studio.document import Document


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
    current_display.get().end()
    if port and studio.port != port:
        print(f"Port {port} is busy, so the studio has taken {studio.port}.")
    try:
        with exiting_on_termination(), suppress(KeyboardInterrupt):
            print(f"The studio is at {studio.url}. Press Ctrl+C to close it.", flush=True)
            if browser:
                webbrowser.open(studio.url)
            studio.serve()
    finally:
        # Every file is written before anything is printed, since the terminal may have gone.
        print("".join([_keep_unsaved(document) for document in studio.editor.documents]), end="")


def _keep_unsaved(document: "Document") -> str:
    """Gives what to tell the user."""
    try:
        path = document.keep_unsaved()
    except KinobsError as error:
        return f"{error}\nThis is {document.file_name} with your unsaved edits:\n\n{document.text}\n"
    return f"Your unsaved edits to {document.file_name} are kept in {path}.\n" if path else ""
