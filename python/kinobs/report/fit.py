"""The results of `tune` and `identify`."""

import math
from typing import TYPE_CHECKING

from kinobs.report.content import Cell, Exact, Results, Table

if TYPE_CHECKING:
    from kinobs.analysis.fitting.fit import Fit, Fitted


def fit_results(fit: "Fit") -> Results:
    notes = [*map(str, fit.undetermined), *fit.warnings]
    if fit.parameters and any(each.is_coloured for each in fit.after):
        notes.append("The intervals allow for that colour, but not for a bias that it may give the values.")
    tables = [_parameter_table(fit), _noise_table(fit), _sensor_table(fit), _error_table(fit)]
    return Results(_verdict(fit), "warning" if notes else "good", notes, [table for table in tables if table.rows])


def _verdict(fit: "Fit") -> str:
    determined = sum(each.interval is not None for each in fit.parameters.values())
    if fit.parameters:
        outcome = f"The logs determine {determined} of {len(fit.parameters)} parameters of {fit.interface.name}."
    elif changed := sum(not math.isclose(each.value, each.start, rel_tol=1e-3) for each in fit.noise.values()):
        outcome = f"Tuned {changed} of the noise settings of {fit.interface.name}."
    else:
        return f"No better noise settings were found for {fit.interface.name}, so the file repeats the present ones."
    if fit.errors:
        return f"{outcome[:-1]} on {fit.logs[0]}."
    if fit.added_states:
        outcome += f" The logs call for unknown forces, so the settings add the states {', '.join(fit.added_states)}."
    return f"{outcome} The log-likelihood rose by {fit.gain:.3g} per sample."


def _parameter_table(fit: "Fit") -> Table:
    rows = [[name, each.unit, *_with_interval(each)] for name, each in fit.parameters.items()]
    return Table("Parameters, with 95 % confidence intervals", ["Name", "Unit", "Was", "Found", "From", "To"], rows)


def _with_interval(parameter: "Fitted") -> list[Cell]:
    numbers = [parameter.start, parameter.value, *(parameter.interval or (None, None))]
    return [None if number is None else Exact(f"{number:.6g}") for number in numbers]


def _noise_table(fit: "Fit") -> Table:
    rows: list[list[Cell]] = [[name, each.unit, each.start, each.value] for name, each in fit.noise.items()]
    return Table("Noise settings", ["Name", "Unit", "Was", "Found"], rows)


def _error_table(fit: "Fit") -> Table:
    rows: list[list[Cell]] = [
        [name, error.unit, error.start, error.value, 100 * fit.outside[name].start, 100 * fit.outside[name].value]
        for name, error in fit.errors.items()
    ]
    headings = ["Estimate", "Unit", "RMS error was", "RMS error", "Beyond 2 std was, %", "Beyond 2 std, %"]
    return Table("On as many other machines", headings, rows)


def _sensor_table(fit: "Fit") -> Table:
    rows: list[list[Cell]] = [
        [new.sensor, new.samples, old.nis, new.nis, 100 * new.outlier_share, "no" if new.is_coloured else "yes"]
        for old, new in zip(fit.before, fit.after, strict=True)
        if new.autocorrelation
    ]
    headings = ["Sensor", "Samples", "NIS was", "NIS", "Outliers, %", "White"]
    return Table("Innovations (NIS is 1 when they are as large as the filter expects)", headings, rows)


def fit_page(fit: "Fit") -> bytes:
    import plotly.graph_objects as go  # slow to import, like the page

    from kinobs.report.page import BLUE, GREY, Plot, Section, figure, observer_facts, page

    plots = []
    for old, new in zip(fit.before, fit.after, strict=True):
        bars = [
            go.Bar(x0=1, y=each.autocorrelation, name=name, marker_color=colour)
            for each, name, colour in ((old, "before", GREY), (new, "after", BLUE))
        ]
        plots.append(Plot(new.sensor, figure(bars, "lag, samples", "autocorrelation")))
    section = Section("Innovations", plots, "A filter that fits its logs leaves innovations with no autocorrelation.")
    facts = {"Logs": ", ".join(fit.logs), **observer_facts(fit.interface, fit.options)}
    title = f"{'Parameters' if fit.parameters else 'Noise settings'} of {fit.interface.name}"
    return page(title, fit_results(fit), [section] * bool(plots), facts)
