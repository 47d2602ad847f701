"""A run's summary, in words and tables."""

from kinobs.host.summary import MISLEADING_STDS, Summary
from kinobs.report.content import Cell, Exact, Results, Table, Tone
from kinobs_codegen.interface import STATUS_MEANINGS, Status

_LONG_CONVERGENCE = 1 / 3
"""The share of a run's steps from which CONVERGING is more than its start."""
_MANY_MISLEADING = 0.01


def summary_results(summary: Summary) -> Results:
    ran = f"{summary.interface.name} ran {summary.steps:,} steps over {summary.end_s - summary.start_s:.6g} s"
    problems, misled = _problems(summary), _misled(summary)
    first, *others = problems or ["flagged no problem"]
    verdict = f"{ran}, {'but' if problems and not summary.troubled_steps else 'and'} {first}."
    verdict += "".join(f" It {problem}." for problem in others) + misled
    is_good = not (problems or misled or summary.notes)
    tone: Tone = "bad" if Status.DIVERGED in summary.flags or misled else "good" if is_good else "warning"
    tables = [_flag_table(summary), _fault_table(summary), _validity_table(summary), _error_table(summary)]
    return Results(verdict, tone, summary.notes, [table for table in tables if table.rows])


def _problems(summary: Summary) -> list[str]:
    found = [f"flagged a problem in {summary.troubled_steps:,} of them"] if summary.troubled_steps else []
    converging = summary.steps - summary.settled_steps
    if not summary.settled_steps:
        found.append("never settled")
    elif converging > _LONG_CONVERGENCE * summary.steps:
        found.append(f"was converging in {100 * converging / summary.steps:.0f} % of its steps")
    if summary.unsettled_again_s is not None:
        found.append(f"had to settle again at {summary.unsettled_again_s:.15g} s")
    return found


def _misled(summary: Summary) -> str:
    shares = {name: score.to_dict()["misleading"] or 0.0 for name, score in summary.scores.items()}
    worst = max(shares, key=shares.__getitem__, default=None)
    if worst is None or shares[worst] <= _MANY_MISLEADING:
        return ""
    return f" {worst} was valid but over {MISLEADING_STDS} std off in {100 * shares[worst]:.0f} % of the steps."


def _flag_table(summary: Summary) -> Table:
    rows: list[list[Cell]] = [
        [flag.name, count.steps, Exact(count.first_s), STATUS_MEANINGS[flag]]
        for flag, count in sorted(summary.flags.items())
    ]
    return Table("Status flags", ["Flag", "Steps", "First at, s", "Meaning"], rows)


def _fault_table(summary: Summary) -> Table:
    inputs = {signal.name for signal in summary.interface.inputs}
    rows: list[list[Cell]] = [
        [name, "input" if name in inputs else "sensor", fault["duration_s"], fault["steps"], Exact(fault["first_s"])]
        for name, fault in summary.to_dict()["faults"].items()
    ]
    return Table("At fault", ["Signal", "Kind", "For, s", "Steps", "First at, s"], rows)


def _validity_table(summary: Summary) -> Table:
    """Estimates that were valid equally often share a row, as most do."""
    groups: dict[int, list[str]] = {}
    for name, steps in summary.valid_steps.items():
        groups.setdefault(steps, []).append(name)
    rows: list[list[Cell]] = [[100 * steps / summary.steps, ", ".join(groups[steps])] for steps in sorted(groups)]
    return Table("Validity", ["Valid steps, %", "Estimates"], rows)


def _error_table(summary: Summary) -> Table:
    scores = {name: score.to_dict() for name, score in summary.scores.items() if score.whole.count}
    rows: list[list[Cell]] = [
        [name, each["unit"], each["rmse"], each["rmse_settled"], 100 * each["within_3_std"], 100 * each["misleading"]]
        for name, each in scores.items()
    ]
    headings = ["Estimate", "Unit", "RMSE", "RMSE once settled", "Within 3 std, %", "Misleading, %"]
    return Table("Error against the log's ref_ columns", headings, rows)
