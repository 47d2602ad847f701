import math
from typing import TYPE_CHECKING, Annotated

import typer

from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, with_options
from kinobs.report.content import Cell, Exact, Results, Table
from kinobs_codegen.options import Options

if TYPE_CHECKING:
    from kinobs.vehicles.motorcycle.geometry import Curves, Geometry

_SCALES = {"mm": 1000.0, "deg": math.degrees(1), "%": 100.0, "": 1.0, "N": 1.0, "kg": 1.0}
_UNITS = {"rake": "deg", "bump_steer": "deg", "anti_dive": "%", "anti_squat": "%", "motion_ratio": "", "mass": "kg"}
_FORCES = ("_force", "_load", "_needed", "_given")


@with_options
def command(
    model: ModelArgument,
    options: Options,
    spacing: Annotated[float, typer.Option(metavar="METRES", help="Of the axles' rise, from row to row.")] = 0.02,
    as_json: AsJson = False,
) -> None:
    """Tabulate a motorcycle's geometry over its suspension travel."""
    with showing_progress("Moving the suspensions"):
        from kinobs.vehicles.motorcycle.geometry import geometry

        found = geometry(model, options, spacing=spacing)
    if as_json:
        print_json(found.to_dict())
    else:
        print_results(_results(found))


def _unit(name: str) -> str:
    return "N" if name.endswith(_FORCES) else _UNITS.get(name, "mm")


def _shown(name: str, value: float) -> Cell:
    return Exact(round(value * _SCALES[_unit(name)], 1 if _unit(name) in ("N", "mm", "%") else 3) + 0.0)


def _table(title: str, curves: "Curves") -> Table:
    headings = [f"{name}, {_unit(name)}".removesuffix(", ") for name in curves]
    columns = [[_shown(name, value) for value in curve.tolist()] for name, curve in curves.items()]
    return Table(title, headings, list(zip(*columns, strict=True)))


def _results(found: "Geometry") -> Results:
    rows: list[list[Cell]] = [[name, _shown(name, value), _unit(name)] for name, value in found.statics.items()]
    tables = [Table("As drawn", ("", "value", "unit"), rows), _table("Front", found.front), _table("Rear", found.rear)]
    if notes := found.imbalances():
        return Results("The machine is not at rest as it is drawn.", "warning", notes, tables)
    return Results("The shocks carry the machine as it is drawn.", tables=tables)
