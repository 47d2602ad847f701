from pathlib import Path
from typing import Annotated, Any

import typer

from kinobs.cli.output import print_json, say
from kinobs.cli.shared import AsJson


def _symbol(what: str, usual: str) -> Any:
    return typer.Option(metavar="SYMBOL", help=f"The variable that holds {what}; NAME_{usual} by default.")


def command(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", help="The folder that kinobs generate wrote.")],
    firmware: Annotated[Path, typer.Argument(metavar="FIRMWARE.elf", help="The program that was linked with it.")],
    out: Annotated[Path, typer.Option(metavar="FILE.a2l", help="The description to write.")],
    observer: Annotated[str | None, _symbol("the observer", "instance")] = None,
    inputs: Annotated[str | None, _symbol("its inputs", "in")] = None,
    outputs: Annotated[str | None, _symbol("its outputs", "out")] = None,
    status: Annotated[str | None, _symbol("its status", "status")] = None,
    as_json: AsJson = False,
) -> None:
    """Write an A2L file with your firmware's addresses, for a calibration tool."""
    from kinobs.export.addresses import write_a2l

    symbols = {"observer": observer, "inputs": inputs, "outputs": outputs, "status": status}
    places = write_a2l(bundle, firmware, out, {role: name for role, name in symbols.items() if name})
    if as_json:
        print_json({"file": str(out), **{role: place._asdict() for role, place in places.items()}})
    else:
        say(f"Wrote {out}, with {', '.join(f'{symbol} at {address:#x}' for symbol, address in places.values())}.")
