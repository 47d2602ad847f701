"""The command line. Each command is the function `command` in the module of its name."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from kinobs.cli.progress import with_display
from kinobs_codegen import __version__
from kinobs_codegen.errors import KinobsError

# These modules import what is slow (NumPy, CasADi, rich) inside their functions, which keeps --help quick.
COMMANDS = (
    "demo",
    "new",
    "check",
    "generate",
    "simulate",
    "run",
    "log",
    "validate",
    "verify",
    "assess",
    "bench",
    "tune",
    "identify",
    "compare",
    "firmware",
    "a2l",
    "modes",
    "geometry",
    "ride",
    "rig",
    "studio",
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kinobs {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn a multibody model into a Kalman observer in allocation-free C. Start with: kinobs demo"""


def application() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in COMMANDS:
        app.command(name)(with_display(import_module(f"{__name__}.{name}").command))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    # The matrices are small, and on a busy machine BLAS threads that wait for each other take several times as long.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # or Python takes a tenth of a second to look for garbage as it ends
    try:
        application()(arguments, prog_name="kinobs")
    except KinobsError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
