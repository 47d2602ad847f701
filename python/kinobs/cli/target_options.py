"""The options of commands that can run on a target."""

from typing import Annotated

import typer

TargetName = Annotated[
    str,
    typer.Option(
        "--target", metavar="NAME", help="host, cortex-m4f, cortex-m7, rv32imafc, stm32f405, or a target's folder."
    ),
]
Port = Annotated[
    str | None, typer.Option("--port", metavar="DEVICE", help="A board's serial port, in place of the emulator.")
]
