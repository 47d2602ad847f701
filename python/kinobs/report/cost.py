"""The cost of a step, for reading."""

from collections.abc import Mapping

from kinobs.report.content import Cell, Results, Table
from kinobs.targets.cost import FIGURES, Cost


def cost_results(cost: Cost, budget: Mapping[str, float]) -> Results:
    over = cost.over_budget(budget)
    subject = f"{cost.model} ({cost.filter}, {cost.precision} precision) on {cost.target}"
    verdict = f"{subject} is over budget: {', '.join(over)}." if over else f"{subject}: {_headline(cost)}."
    tables = [_figures(cost, budget)]
    if cost.phase_shares:
        shares = [(name, round(100 * share)) for name, share in cost.phase_shares.items()]
        tables.append(Table("Phases, approximately", ("phase", "% of the step"), shares))
    return Results(verdict, "bad" if over else "good", _notes(cost), tables)


def cost_page(cost: Cost, budget: Mapping[str, float]) -> bytes:
    import plotly.graph_objects as go  # slow to import, like the page

    from kinobs.report.page import BLUE, Plot, Section, figure, page

    shares = cost.phase_shares or {}
    bars = go.Bar(x=[100 * share for share in shares.values()], y=list(shares), orientation="h", marker_color=BLUE)
    drawn = figure([bars], "share of the step, %", "", 90 + 30 * len(shares)).update_yaxes(autorange="reversed")
    sections = [Section("Cost by phase", [Plot("", drawn, wide=True)])] if shares else []
    return page(f"Cost of {cost.model}", cost_results(cost, budget), sections, {"Target": cost.target})


def _headline(cost: Cost) -> str:
    step = f"per step of {cost.step_s * 1e3:g} ms"
    if cost.instructions_mean is not None:
        return f"{cost.instructions_mean:,.0f} instructions {step}"
    if cost.cycles_mean is not None:
        return f"{cost.cycles_mean:,.0f} cycles {step}"
    if cost.seconds_mean is not None:
        return f"{cost.seconds_mean * 1e6:.3g} microseconds {step}"
    return "it runs, but the target's counter does not"


def _notes(cost: Cost) -> list[str]:
    if cost.instructions_mean is not None:
        return ["An emulator counts instructions, not cycles. Measure cycles on a board, with --port."]
    if cost.seconds_mean is not None:
        return ["For instructions, flash and stack, name a microcontroller: --target cortex-m4f."]
    if cost.cycles_mean is None:
        return ["Count cycles on the board with --port, or instructions with --target cortex-m4f."]
    return []


def _figures(cost: Cost, budget: Mapping[str, float]) -> Table:
    headings = ("figure", "name", "value", "budget")
    columns = len(headings) if budget else len(headings) - 1
    rows = [(FIGURES[name], name, _cell(value), _cell(budget.get(name))) for name, value in cost.figures().items()]
    return Table(f"One step, over {cost.steps:,} steps", headings[:columns], [row[:columns] for row in rows])


def _cell(value: float | None) -> Cell:
    return round(value) if value is not None and 1 <= value < float("inf") else value
