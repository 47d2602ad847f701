"""The results of `assess`."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from kinobs.analysis.assessment.outcome import MOST_INVALID, MOST_MISLEADING, MOST_WIDTH, Assessment, FaultResult
from kinobs.report.content import Cell, Results, Table
from kinobs_codegen.options import Options

if TYPE_CHECKING:
    from kinobs.report.page import Plot

SHOWN_SOURCES, PLOTTED_SOURCES, NAMED = 3, 8, 12


def assessment_results(assessment: Assessment) -> Results:
    tables = [*_requirements(assessment), _estimates(assessment), _budget(assessment), *_optional(assessment)]
    findings, tables = list(_findings(assessment)), [*tables, _faults(assessment)]
    failures = [f"With {n}: {each.failure}" for n, each in assessment.optional_sensors.items() if each.failure]
    notes, count = [*findings, *failures, *assessment.notes], f"{assessment.machines:,} machines"
    if failed := [verdict.requirement for verdict in assessment.verdicts if not verdict.passed]:
        return Results(f"Not met on {count}: {', '.join(failed)}.", "bad", notes, tables)
    met = "Every requirement is met. " * bool(assessment.verdicts)
    if findings:
        return Results(f"{met}On {count}, the observer has weaknesses.", "warning", notes, tables)
    return Results(f"{met}On {count}, the deviations are honest and no fault misleads.", "good", notes, tables)


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:NAMED]) + f" and {len(every) - NAMED} more" * (len(every) > NAMED)


def _findings(assessment: Assessment) -> Iterator[str]:
    for cause in dict.fromkeys(machine.cause for machine in assessment.lost):
        lost = [machine for machine in assessment.lost if machine.cause == cause]
        first = min(lost, key=lambda machine: machine.time)
        yield f"{len(lost)} of the machines {cause}; the earliest was number {first.number}, at {first.time:.3g} s."
    estimates = assessment.estimates.items()
    faults = sorted(assessment.faults, key=lambda each: -each.misleading)
    lists = {
        "The deviation is too small": [name for name, each in estimates if each.is_dishonest],
        f"The deviation is over {MOST_WIDTH:g} times the error": [n for n, e in estimates if e.width > MOST_WIDTH],
        f"Over {MOST_INVALID:.0%} of the steps are invalid": [n for n, e in estimates if e.invalid > MOST_INVALID],
        "These are called faulty while they are healthy": [
            f"{name} ({share:.0%})" for name, share in assessment.false_alarms.items() if share > MOST_MISLEADING
        ],
        "These faults mislead": [f"{each.source}.{each.kind}" for each in faults if each.misleading > MOST_MISLEADING],
    }
    yield from (f"{finding}: {_listed(names)}." for finding, names in lists.items() if names)


def _number(value: float) -> float | None:
    return None if math.isnan(value) else value


def _percent(share: float) -> float | None:
    return _number(round(100 * share, 2))


def _requirements(assessment: Assessment) -> Iterator[Table]:
    rows: list[list[Cell]] = [
        [each.requirement, each.subject, _number(each.value), each.limit, "met" if each.passed else "NOT MET"]
        for each in assessment.verdicts
    ]
    if rows:
        yield Table("Requirements", ["Requirement", "Worst", "Value", "Limit", "Result"], rows)


def _estimates(assessment: Assessment) -> Table:
    headings = ["Estimate", "Unit", "RMS error", "RMS std", "Within 3 std, %", "Misleading, %", "With a rest, %"]
    rows: list[list[Cell]] = [
        [
            name,
            each.unit,
            *map(_number, (each.error, each.std)),
            *map(_percent, (each.within, each.misleading, each.misleading_with_rest, each.invalid)),
            each.worst_sigmas,
        ]
        for name, each in assessment.estimates.items()
    ]
    return Table("Healthy machines", [*headings, "Invalid, %", "Worst, std"], rows)


def _budget(assessment: Assessment) -> Table:
    rows: list[list[Cell]] = []
    for name, each in assessment.estimates.items():
        largest = [f"{place} {share:.0%}" for place, share in islice(each.shares.items(), SHOWN_SOURCES)]
        rows.append([name, *largest, *[None] * (SHOWN_SOURCES - len(largest))])
    return Table("What to improve, by share of the mean square error", ["Estimate", "First", "Second", "Third"], rows)


def _optional(assessment: Assessment) -> Iterator[Table]:
    sensors = {name: each for name, each in assessment.optional_sensors.items() if not each.failure}
    rows: list[list[Cell]] = [
        [name, each.unit, _number(each.error), *(_number(s.errors.get(name, math.nan)) for s in sensors.values())]
        for name, each in assessment.estimates.items()
    ]
    if sensors:
        headings = ["Estimate", "Unit", "As it is", *(f"With {name}" for name in sensors)]
        yield Table("RMS error with each optional sensor", headings, rows)


def _faults(assessment: Assessment) -> Table:
    headings = ["Source", "Fault", "Detected, %", "Named, %", "Delay, s", "Worst valid error until then", "In std"]
    rows: list[list[Cell]] = [
        [
            each.source,
            each.kind,
            *map(_percent, (each.detected, each.named)),
            _number(each.delay),
            *_worst(each, assessment),
            _percent(each.misleading),
            each.most_misled or None,
        ]
        for each in assessment.faults
    ]
    return Table("Faults", [*headings, "Misleading, %", "Most misled"], rows)


def _worst(fault: FaultResult, assessment: Assessment) -> tuple[Cell, Cell]:
    if not (name := fault.most_moved):
        return None, None
    return f"{name} {fault.worst_errors[name]:.3g} {assessment.estimates[name].unit}".strip(), fault.worst_sigmas[name]


def assessment_page(assessment: Assessment, options: Options) -> bytes:
    from kinobs.report.page import Section, observer_facts, page  # slow to import

    sections = [
        Section(
            "Errors and deviations",
            list(_history_plots(assessment)),
            "Root mean squares over the machines that do not rest, while the estimate is valid.",
        ),
        Section("Error budget", list(_budget_plots(assessment)), "The error that each source causes alone."),
        Section("Faults", list(_fault_plots(assessment))),
    ]
    runs = f"{assessment.machines:,} for {assessment.duration:g} s, with rests of {assessment.rest:g} s"
    facts = observer_facts(assessment.interface, options) | {"Machines": runs, "Seed": str(assessment.seed)}
    return page(f"Assessment of {assessment.interface.name}", assessment_results(assessment), sections, facts)


def _history_plots(assessment: Assessment) -> Iterator["Plot"]:
    import plotly.graph_objects as go

    from kinobs.report.page import BLUE, ORANGE, Plot, figure

    bins = assessment.history.shape[1]
    time = (np.arange(bins) + 0.5) * assessment.duration / bins
    for k, (name, each) in enumerate(assessment.estimates.items()):
        curves = [
            go.Scatter(x=time, y=values[:, k], name=legend, mode="lines", line={"color": colour, "width": 1.6})
            for values, legend, colour in zip(assessment.history, ("error", "deviation"), (ORANGE, BLUE), strict=True)
        ]
        yield Plot(name, figure(curves, "time, s", each.unit).update_yaxes(type="log"), follows_time=True)


def _budget_plots(assessment: Assessment) -> Iterator["Plot"]:
    import plotly.graph_objects as go

    from kinobs.report.page import BLUE, Plot, figure, label

    for name, each in assessment.estimates.items():
        if parts := dict(islice(each.budget.items(), PLOTTED_SOURCES)):
            bars = go.Bar(x=list(parts.values()), y=list(map(label, parts)), orientation="h", marker_color=BLUE)
            yield Plot(name, figure([bars], each.unit, "").update_yaxes(autorange="reversed"))


def _fault_plots(assessment: Assessment) -> Iterator["Plot"]:
    import plotly.graph_objects as go

    from kinobs.report.page import BLUE, RED, Plot, figure, label

    faults = assessment.faults
    sources, kinds = [label(each.source) for each in faults], [each.kind for each in faults]
    for title, key, colour in (("Detected, %", "detected", BLUE), ("Misleading steps, %", "misleading", RED)):
        shares = [100 * getattr(each, key) for each in faults]
        colours = {"colorscale": ["#f3f5f8", colour], "zmin": 0, "zmax": 100, "showscale": False}
        grid = go.Heatmap(x=kinds, y=sources, z=shares, texttemplate="%{z:.0f}", xgap=2, ygap=2, **colours)
        drawn = figure([grid], "", "", height=100 + 26 * len(set(sources)))
        yield Plot(title, drawn.update_yaxes(autorange="reversed", showgrid=False).update_xaxes(showgrid=False), True)
