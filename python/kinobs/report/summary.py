"""A run's summary, in words and tables."""

from kinobs.report.content import Cell, Exact, Results, Table, Tone
from kinobs.summary import Summary
from kinobs_codegen.interface import STATUS_MEANINGS, Status


def summary_results(summary: Summary) -> Results:
    ran = f"{summary.interface.name} ran {summary.steps:,} steps over {summary.end_s - summary.start_s:.6g} s"
    if summary.troubled_steps:
        verdict = f"{ran}, and flagged a problem in {summary.troubled_steps:,} of them."
    else:
        verdict = f"{ran}, and flagged no problem." if summary.settled_steps else f"{ran}, but never settled."
    is_good = summary.settled_steps and not (summary.troubled_steps or summary.notes)
    tone: Tone = "bad" if Status.DIVERGED in summary.flags else "good" if is_good else "warning"
    tables = [table for table in (_flag_table(summary), _error_table(summary)) if table.rows]
    return Results(verdict, tone, summary.notes, tables)


def _flag_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = [
        [flag.name, count.steps, Exact(count.first_s), STATUS_MEANINGS[flag]]
        for flag, count in sorted(summary.flags.items())
    ]
    return Table("Status flags", ["Flag", "Steps", "First at, s", "Meaning"], rows)


def _error_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = [
        [name, score.unit, score.whole.root, score.settled.root, 100 * score.to_dict()["within_3_std"]]
        for name, score in summary.scores.items()
        if score.whole.count
    ]
    headings = ["Estimate", "Unit", "RMSE", "RMSE once settled", "Within 3 std, %"]
    return Table("Error against the log's ref_ columns", headings, rows)
