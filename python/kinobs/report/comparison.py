"""The results of `compare`."""

import math
from typing import TYPE_CHECKING

from kinobs.report.content import Cell, Results, Table, Tone
from kinobs_codegen.options import Options

if TYPE_CHECKING:
    from kinobs.analysis.comparison.outcome import Comparison, Row

_SOURCES = {
    "logs": "logs",
    "simulation": "simulated runs",
    "drawn": "runs drawn from the filter's own covariances",
}
_SYMBOLS = (
    "circle-open",
    "square-open",
    "diamond-open",
    "triangle-up-open",
    "triangle-down-open",
    "x-open",
    "cross-open",
)


def comparison_results(comparison: "Comparison") -> Results:
    chosen, best = comparison.recommended, comparison.most_accurate
    notes = [*_notes(comparison), *comparison.notes]
    if chosen is None and comparison.contenders:
        return Results("No sound observer among these is within the budget.", "bad", notes, [_table(comparison)])
    if chosen is None or best is None:
        return Results("There were no samples to judge any of these by.", "bad", notes, [_table(comparison)])
    verdict = f"Use {chosen.variant.flags}. {_reason(chosen, best, comparison)}"
    if chosen.diverged_runs:
        notes.insert(0, "Even that one diverged.")
    if chosen.is_overconfident:
        notes.insert(0, "Its errors are more than twice as large as it says. Tune its noise settings: kinobs tune.")
    tone: Tone = "warning" if chosen.diverged_runs or chosen.is_overconfident else "good"
    return Results(verdict, tone, notes, [_table(comparison)])


def _reason(chosen: "Row", best: "Row", comparison: "Comparison") -> str:
    measure = "error is" if comparison.scored else "innovations are"
    if comparison.budget:
        return f"Its {measure} the least within the budget."
    if chosen is best:
        return f"Its {measure} the least, and no cheaper one comes close."
    more = f"{chosen.error / best.error - 1:.1%} above the least ({best.variant.flags})"
    return f"Its {measure} {more}, at {chosen.load / best.load:.0%} of the cost."


def _notes(comparison: "Comparison") -> list[str]:
    rows, contenders = comparison.rows, comparison.contenders
    notes = [f"{row.variant.flags} failed. {row.failure}" for row in rows if row.failure]
    if not comparison.scored:
        notes.append(
            "With no ref_ columns, innovations stand in for errors. They compare only at one step and sensor set."
        )
    for row in rows:
        if contenders and row not in contenders and (row.diverged_runs or row.is_overconfident):
            notes.append(
                f"Passed over {row.variant.flags}: it {'diverged' if row.diverged_runs else 'is overconfident'}."
            )
    interval = next((row.nees_interval for row in rows if row.nees_interval), None)
    if interval and comparison.source == "drawn":
        notes.append(f"A consistent filter's NEES lies between {interval[0]:.3f} and {interval[1]:.3f}, at 99 %.")
    return notes


def _table(comparison: "Comparison") -> Table:
    rows = [row for row in comparison.rows if row.cost]
    errors = [f"RMSE {name}, {unit}".rstrip(", ") for name, unit in comparison.scored.items()]
    headings = [key.replace("_", " ").capitalize() for key in rows[0].variant.choices]
    headings += [*errors, "NEES"] if errors else ["Innovations"]
    headings += ["NIS", "Diverged", _work_heading(rows[0]), "Flash, B", "RAM, B"]
    title = f"{comparison.interface.name} on {comparison.target}; {_SOURCES[comparison.source]}: {comparison.runs}"
    return Table(title, headings, [_cells(row) for row in rows])


def _work_heading(row: "Row") -> str:
    assert row.cost
    return "Microseconds" if row.cost.seconds_mean else "Cycles" if row.cost.cycles_mean else "Instructions"


def _cells(row: "Row") -> list[Cell]:
    assert row.cost
    work = 1e6 * row.work if row.cost.seconds_mean else round(row.work) if math.isfinite(row.work) else None
    errors = [*row.rmse.values(), row.nees] if row.rmse else [row.error]
    sizes = [row.cost.flash_bytes, row.cost.ram_bytes]
    return [*row.variant.choices.values(), *errors, row.nis, row.diverged_runs, work, *sizes]


def _error_axis(comparison: "Comparison") -> tuple[str, float]:
    """Its title, and the factor for the errors. A mean over several units has none, so it is shown as a share."""
    scored, best = comparison.scored, comparison.most_accurate
    if len(units := set(scored.values())) == 1:
        subject = f"RMSE of {next(iter(scored))}" if len(scored) == 1 else "RMSE"
        return f"{subject}, {units.pop()}".rstrip(", "), 1.0
    return f"{'RMSE' if scored else 'RMS of innovations'}, % of the best", 100 / best.error if best else 1.0


def comparison_page(comparison: "Comparison", options: Options) -> bytes:
    import plotly.graph_objects as go  # slow to import, like the page

    from kinobs.report.page import Plot, Section, figure, label, observer_facts, page

    rows, chosen = [row for row in comparison.rows if row.cost], comparison.recommended
    y_title, scale = _error_axis(comparison)
    points = [
        go.Scatter(
            x=[row.load],
            y=[scale * row.error],
            name=label(" ".join(row.variant.choices.values())) + " (recommended)" * (row is chosen),
            mode="markers",
            marker={
                "size": 15 if row is chosen else 9,
                "symbol": "star" if row is chosen else _SYMBOLS[index % len(_SYMBOLS)],
            },
            hoverlabel={"namelength": -1},
            cliponaxis=False,
        )
        for index, row in enumerate(rows)
    ]
    work = _work_heading(rows[0]).lower().replace("microseconds", "seconds of computing")
    drawn = figure(points, f"cost, {work} per second", y_title, height=380)
    drawn.update_xaxes(tickformat="~s", type="log").update_yaxes(rangemode="tozero")
    drawn.update_layout(showlegend=True, legend={"orientation": "v", "x": 1.03, "xanchor": "left", "yanchor": "top"})
    caption = "The star is the recommended one. The error of several signals is their geometric mean."
    section = Section("Error against cost", [Plot("", drawn, wide=True)], caption)
    facts = observer_facts(comparison.interface, options)
    shared = {name: fact for name, fact in facts.items() if name not in ("Filter", "Dynamics", "Source hash")}
    shared |= {"Runs": str(comparison.runs), "Target": comparison.target}
    return page(f"Observers for {comparison.interface.name}", comparison_results(comparison), [section], shared)
