import math
from typing import TYPE_CHECKING, Annotated

import typer

from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, with_options
from kinobs.report.content import Cell, Results, Table
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.options import Options

if TYPE_CHECKING:
    from kinobs.modes import Linearisation, Mode

MAX_VALUES = 1000
_HEADINGS = ("real, 1/s", "imaginary, 1/s", "frequency, Hz", "damping ratio", "mostly")


@with_options
def command(
    model: ModelArgument,
    options: Options,
    sweep: Annotated[
        str | None, typer.Option(metavar="NAME=FROM:TO:COUNT", help="Vary a parameter or a start value, in SI units.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the equilibrium or steady motion, and its modes."""
    name, values = _sweep(sweep) if sweep else ("", [])
    with showing_progress("Linearising") as progress:
        from kinobs.modes import linearise, sweep_modes

        found = sweep_modes(model, name, values, options, progress=progress) if sweep else [linearise(model, options)]
    points = list(zip(values, found, strict=False))
    if as_json and sweep:
        print_json({"sweep": name, "points": [{"value": value, **each.to_dict()} for value, each in points]})
    elif as_json:
        print_json(found[0].to_dict())
    else:
        print_results(_swept(name, points) if sweep else _single(found[0]))


def _sweep(text: str) -> tuple[str, list[float]]:
    name, _, span = text.partition("=")
    try:
        first, last, count = map(float, span.split(":"))
    except ValueError:
        raise KinobsError(f"expected NAME=FROM:TO:COUNT, such as speed=0:10:11, not '{text}'", "--sweep") from None
    if not (math.isfinite(last - first) and count.is_integer() and 2 <= count <= MAX_VALUES):
        raise KinobsError(f"needs finite ends, and a whole COUNT from 2 to {MAX_VALUES}", "--sweep")
    return name.strip(), [first + (last - first) * index / (count - 1) for index in range(int(count))]


def _cells(mode: "Mode") -> list[Cell]:
    return [mode.eigenvalue.real, mode.eigenvalue.imag, mode.frequency, mode.damping, mode.state]


def _single(found: "Linearisation") -> Results:
    rest: list[list[Cell]] = [[name, round(x, 10) + 0.0, found.units[name]] for name, x in found.equilibrium.items()]
    tables = [
        Table("Equilibrium", ("state", "value", "unit"), rest),
        Table("Modes", _HEADINGS, [_cells(mode) for mode in found.modes]),
    ]
    if found.is_unstable:
        hint = "To look at another equilibrium, put [start] near it."
        return Results("The equilibrium is unstable.", "warning", [hint], tables)
    return Results("No mode grows.", tables=tables)


def _swept(name: str, points: list[tuple[float, "Linearisation"]]) -> Results:
    rows = [[value, *_cells(mode)] for value, found in points for mode in found.modes]
    tables = [Table("Modes", (name, *_HEADINGS), rows)]
    if unstable := [f"{value:.4g}" for value, found in points if found.is_unstable]:
        return Results(f"Unstable at {name} = {', '.join(unstable)}.", "warning", tables=tables)
    return Results("No mode grows.", tables=tables)
