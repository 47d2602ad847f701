"""A motorcycle's geometry, for reading."""

import math
from typing import TYPE_CHECKING

import numpy as np

from kinobs.report.content import Cell, Exact, Results, Table
from kinobs.support.samples import Floats

if TYPE_CHECKING:
    from kinobs.analysis.motorcycle.geometry import Curves, Geometry

_SCALES = {"mm": 1000.0, "deg": math.degrees(1), "%": 100.0, "": 1.0, "N": 1.0, "kg": 1.0}
_UNITS = {"rake": "deg", "bump_steer": "deg", "anti_dive": "%", "anti_squat": "%", "motion_ratio": "", "mass": "kg"}
_FORCES = ("_force", "_load", "_needed", "_given")


def _unit(name: str) -> str:
    return "N" if name.endswith(_FORCES) else _UNITS.get(name, "mm")


def _shown(name: str, value: float) -> Cell:
    return Exact(round(value * _SCALES[_unit(name)], 1 if _unit(name) in ("N", "mm", "%") else 3) + 0.0)


def _table(title: str, curves: "Curves") -> Table:
    headings = list(map(_title, curves))
    columns = [[_shown(name, value) for value in curve.tolist()] for name, curve in curves.items()]
    return Table(title, headings, list(zip(*columns, strict=True)))


def geometry_results(found: "Geometry") -> Results:
    rows: list[list[Cell]] = [[name, _shown(name, value), _unit(name)] for name, value in found.statics.items()]
    tables = [Table("As drawn", ("", "value", "unit"), rows), _table("Front", found.front), _table("Rear", found.rear)]
    if notes := found.imbalances():
        return Results("The machine is not at rest as it is drawn.", "warning", notes, tables)
    return Results("The shocks carry the machine as it is drawn.", tables=tables)


def _title(name: str) -> str:
    return f"{name}, {_unit(name)}".removesuffix(", ")


def labelled_curves(curves: "Curves") -> "Curves":
    """In a designer's units, by titles that name them."""
    return {_title(name): _without_noise(curve * _SCALES[_unit(name)]) for name, curve in curves.items()}


def _without_noise(curve: Floats) -> Floats:
    """A plot would stretch the rounding errors of a constant to its whole height."""
    level = round(float(curve.mean()), 6)
    return np.full_like(curve, level) if np.ptp(curve) < 1e-5 * max(1.0, abs(level)) else curve


def geometry_page(found: "Geometry") -> bytes:
    from kinobs.report.page import Plot, Section, line, page  # plotly and jinja2 are slow to import

    sections = []
    for end, curves in ("Front", found.front), ("Rear", found.rear):
        (x_title, rise), *others = labelled_curves(curves).items()
        plots = [Plot(title.partition(",")[0], line(f"axle's {x_title}", rise, title, y)) for title, y in others]
        sections.append(Section(f"{end} suspension", plots))
    return page("Suspension geometry", geometry_results(found), sections)
