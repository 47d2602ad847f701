"""Eigenvalues, for reading: their tables, and their loci over a sweep."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from kinobs.report.content import Cell, Results, Table

if TYPE_CHECKING:
    from kinobs.analysis.modes import Linearisation, Mode

_HEADINGS = ("real, 1/s", "imaginary, 1/s", "frequency, Hz", "damping ratio", "mostly")


def _cells(mode: "Mode") -> list[Cell]:
    return [mode.eigenvalue.real, mode.eigenvalue.imag, mode.frequency, mode.damping, mode.state]


def equilibrium_results(found: "Linearisation") -> Results:
    rest: list[list[Cell]] = [[name, round(x, 10) + 0.0, found.units[name]] for name, x in found.equilibrium.items()]
    tables = [
        Table("Equilibrium", ("state", "value", "unit"), rest),
        Table("Modes", _HEADINGS, [_cells(mode) for mode in found.modes]),
    ]
    if found.is_unstable:
        hint = "To look at another equilibrium, put [start] near it."
        return Results("The equilibrium is unstable.", "warning", [hint], tables)
    return Results("No mode grows.", tables=tables)


def sweep_results(name: str, points: list[tuple[float, "Linearisation"]]) -> Results:
    rows = [[value, *_cells(mode)] for value, found in points for mode in found.modes]
    tables = [Table("Modes", (name, *_HEADINGS), rows)]
    spans: dict[bool, list[str]] = {False: [], True: []}
    for is_unstable, run in groupby(sorted(points, key=lambda point: point[0]), lambda point: point[1].is_unstable):
        first, *others = (f"{value:.4g}" for value, _ in run)
        spans[is_unstable].append(f"from {first} to {others[-1]}" if others else f"at {first}")
    stable, unstable = (" and ".join(each) for each in spans.values())
    if not unstable:
        return Results(f"No mode grows, for {name} {stable}.", tables=tables)
    if not stable:
        return Results(f"Unstable for every {name} {unstable}.", "warning", tables=tables)
    note = "Stability changes between these ranges. To find where, sweep that gap."
    return Results(f"Stable for {name} {stable}; unstable {unstable}.", "warning", [note], tables)


def modes_page(
    results: Results,
    found: Sequence["Linearisation"],
    name: str = "",
    values: Sequence[float] = (),
) -> bytes:
    """With `name`, each linearisation belongs to one of its `values`."""
    import plotly.graph_objects as go  # slow to import, like the page

    from kinobs.report.page import BLUE, RED, Plot, Section, figure, label, page

    modes = [(index, mode) for index, each in enumerate(found) for mode in each.modes]
    real, imaginary = [mode.eigenvalue.real for _, mode in modes], [mode.eigenvalue.imag for _, mode in modes]
    swept = [values[index] for index, _ in modes] if name else []
    dots = {"mode": "markers", "text": [label(mode.state) for _, mode in modes]}
    scale = {"color": swept, "colorscale": "Viridis", "colorbar": {"title": {"text": label(name)}, "thickness": 12}}
    roots = go.Scatter(x=real, y=imaginary, marker={"size": 7, **(scale if name else {"color": BLUE})}, **dots)
    locus = figure([roots], "real part, 1/s", "imaginary part, 1/s", 380).add_vline(0, line={"color": RED, "width": 1})
    plots = [Plot("Root loci" if name else "Eigenvalues", locus, wide=True)]
    for title, unit, y in (("Growth rate", "1/s", real), ("Frequency", "Hz", [mode.frequency for _, mode in modes])):
        if name:
            points = go.Scatter(x=swept, y=y, marker={"color": [RED if each > 0 else BLUE for each in real]}, **dots)
            plots.append(Plot(title, figure([points], f"{name}, in SI units", f"{title.lower()}, {unit}")))
    caption = "A mode to the right of the red line grows. Of each complex pair, one is shown."
    return page("Modes", results, [Section("Stability", plots, caption)])
