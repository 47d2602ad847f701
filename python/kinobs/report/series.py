"""The page of a command that writes signals over time."""

from collections.abc import Mapping

import numpy as np

from kinobs.report.content import Results
from kinobs.report.page import Plot, Section, line, page
from kinobs.support.samples import Floats

_POINTS_IN_A_PAGE, MOST_POINTS = 200_000, 8000
_DROPOUT = 2.5
"""In usual spacings of the samples."""


def over_time(time: Floats, columns: Mapping[str, Floats], units: Mapping[str, str], of: int = 0) -> list[Plot]:
    """A plot for each column. `of` is the number of such plots in the whole page."""
    points = min(MOST_POINTS, _POINTS_IN_A_PAGE // max(of, len(columns), 1))
    plots = []
    for name, values in columns.items():
        rows = np.union1d(_extremes(values, points // 2), dropouts(values)[:points])
        title = f"{name}, {units.get(name, '')}".removesuffix(", ")
        plots.append(Plot(name, line("time, s", time[rows], title, values[rows]), follows_time=True))
    return plots


def dropouts(values: Floats) -> np.ndarray:
    """The first row of each gap that is long for this signal. A line joins slow samples, but breaks there."""
    rows = np.flatnonzero(np.isfinite(values))
    spacings = np.diff(rows)
    return rows[:-1][spacings > _DROPOUT * np.median(spacings)] + 1 if len(spacings) else rows[:0]


def _extremes(values: Floats, slices: int) -> np.ndarray:
    """The rows of the least and the greatest sample in each slice."""
    rows = np.flatnonzero(np.isfinite(values))
    if len(rows) <= 2 * slices:
        return rows
    parts = np.array_split(rows, slices)
    return np.unique([part[[values[part].argmin(), values[part].argmax()]] for part in parts])


def log_sections(log: Mapping[str, Floats], units: Mapping[str, str]) -> list[Section]:
    """A simulated log's sensors and inputs, and its truth that has a unit in `units`."""
    time_column, *names = log
    read = {name: log[name] for name in names if not name.startswith("ref_")}
    truth = {name: log[f"ref_{name}"] for name in units if f"ref_{name}" in log}
    groups = {"Sensors and inputs": read, "Truth": truth}
    count = len(read) + len(truth)
    return [Section(title, over_time(log[time_column], each, units, count)) for title, each in groups.items() if each]


def simulation_page(results: Results, log: Mapping[str, Floats], units: Mapping[str, str]) -> bytes:
    return page("Simulation", results, log_sections(log, units))


def rig_page(results: Results, table: Mapping[str, Floats], units: Mapping[str, str]) -> bytes:
    """`units` are the responses'. The other columns are the actuators' positions."""
    columns = {name: column for name, column in table.items() if name != "t_s"}
    plots = over_time(table["t_s"], columns, {name: units.get(name, "m") for name in columns})
    return page("Durability rig", results, [Section("Drive and responses", plots)])
