"""The findings of `check`, in words and tables."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kinobs.report.content import Cell, Results, Table

if TYPE_CHECKING:
    from kinobs.analysis.checking.findings import (
        DegreeOfFreedom,
        EstimatedParameter,
        Findings,
        Loop,
        Observability,
        Range,
        Stiffness,
        Tolerance,
    )

_METHODS = {"map": "a fitted map", "closed form": "closed forms", "newton": "Newton steps"}
_POSE_LENGTH = 4


def findings_results(findings: "Findings") -> Results:
    moving, resting = _blind(findings.in_motion, "In motion"), _blind(findings.at_rest, "At rest")
    notes = [*findings.warnings, *moving, *resting, *findings.notes]
    tables = [table for table in _tables(findings) if table.rows]
    speeds = sum(freedom.has_speed for freedom in findings.freedoms)
    size = f"{_count(speeds, 'degree')} of freedom, {_count(len(findings.states), 'state')}"
    if findings.refusal:
        return Results(f"{size}. No observer can be generated: {findings.refusal}", "bad", notes, tables)
    if not findings.in_motion:
        return Results(f"{size}. The motion could not be checked.", "warning", notes, tables)
    if any(not blindness.fades for blindness in findings.in_motion.unobservable):
        return Results(f"{size}. The sensors do not tell every state.", "warning", notes, tables)
    verdict = f"{size}. In the simulated motion the sensors and the model tell every state."
    return Results(verdict, "warning" if findings.warnings else "good", notes, tables)


def findings_page(findings: "Findings") -> bytes:
    from kinobs.report.page import page  # plotly and jinja2 are slow to import

    facts = {
        "Model": findings.model,
        "Dynamics": f"{findings.integrator}, steps of {findings.step_s:g} s",
        "Sensors": ", ".join(findings.sensors),
    }
    return page(f"Check of {findings.model}", findings_results(findings), [], facts)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _blind(found: "Observability | None", when: str) -> list[str]:
    directions = found.unobservable if found else []
    lasting = [blindness.change for blindness in directions if not blindness.fades]
    lines = [f"{when} the sensors {_confusion(change)}." for change in lasting if len(change) > 1]
    if alone := [name for change in lasting if len(change) == 1 for name in change]:
        lines.insert(0, f"{when} the sensors cannot observe {', '.join(alone)}.")
    if found and found.weak:
        lines.append(f"{when} the sensors tell little of {', '.join(found.weak)}, against the noise that is set.")
    if fading := dict.fromkeys(name for blindness in directions if blindness.fades for name in blindness.change):
        lines.append(f"{when} some errors in {', '.join(fading)} go unseen, but they die away by themselves.")
    return lines


def _confusion(change: dict[str, float]) -> str:
    names = list(change)
    shifts = ", ".join(f"{name} {shift:+.3g}" for name, shift in change.items())
    return f"cannot tell {', '.join(names[:-1])} and {names[-1]} apart: a change of ({shifts}) goes unseen"


def _tables(findings: "Findings") -> Iterator[Table]:
    units = {each.coordinate: each.unit for each in findings.ranges}
    yield Table(
        "Degrees of freedom", ["Coordinate", "In the filter"], [[f.coordinate, _role(f)] for f in findings.freedoms]
    )
    headings = ["Closed by", "Constraints", "Redundant", "Solved by"]
    yield Table("Loops", headings, [_loop_row(loop) for loop in findings.loops])
    yield Table("Ranges of motion", ["Coordinate", "Can move", "Simulated"], [_range_row(r) for r in findings.ranges])
    headings = ["Parameter", "Value", "At least", "At most", "Unit", "Saved"]
    yield Table("Estimated parameters", headings, [_parameter_row(each) for each in findings.parameters])
    yield _tolerances(findings.tolerances)
    poses: list[list[Cell]] = [
        [each.kind + f" of {each.coordinate}" * (each.kind != "branch point"), _pose(each.pose, each.coordinate, units)]
        for each in findings.singular_poses
    ]
    yield Table("Singular poses", ["Kind", "Where"], poses)
    if findings.stiffness:
        yield _steps(findings.stiffness, findings)
    stds = [found.final_std if found else {} for found in (findings.in_motion, findings.at_rest)]
    rows: list[list[Cell]] = [[name, *(std.get(name) for std in stds), unit] for name, unit in findings.states.items()]
    yield Table("Standard deviations to expect", ["State", "In motion", "At rest", "Unit"], rows if any(stds) else [])


def _role(freedom: "DegreeOfFreedom") -> str:
    if freedom.replaced_by:
        return f"replaced by {freedom.replaced_by}, because it reaches a dead point"
    if freedom.in_state:
        return "position and speed" if freedom.has_speed else "position; rolling sets its speed"
    return f"{'speed' if freedom.has_speed else 'left out'}; nothing depends on its position"


def _loop_row(loop: "Loop") -> list[Cell]:
    redundant = str(loop.redundant)
    if loop.out_of_plane:
        share = "all" if loop.out_of_plane == loop.redundant else loop.out_of_plane
        redundant += f" ({share} only hold a planar loop in its plane)"
    methods = " and ".join(_METHODS[method] for method in loop.methods) or None
    return [", ".join(loop.closed_by), loop.constraints, redundant, methods]


def _range_row(found: "Range") -> list[Cell]:
    reach = _span(found.reach, found.unit) or (None if found.kind == "unknown" else found.kind)
    if reach and found.held:
        reach += f", with {', '.join(found.held)} as drawn"
    return [found.coordinate, reach, _span(found.simulated, found.unit)]


def _parameter_row(found: "EstimatedParameter") -> list[Cell]:
    ends = (end if math.isfinite(end) else None for end in found.range)
    return [found.name, found.value, *ends, found.unit, "yes" if found.is_saved else "no"]


def _tolerances(found: list["Tolerance"]) -> Table:
    """A default that is neglected gets no row."""
    shown = [each for each in found if each.is_stated or each.treatment != "neglected"]
    rows: list[list[Cell]] = [
        [
            each.place,
            f"{100 * each.std if each.unit == '%' else each.std:.2g} {each.unit}".strip(),
            "stated" if each.is_stated else "default",
            each.treatment,
            f"{each.share:.0%} of {each.estimate}" if each.treatment == "considered" else None,
        ]
        for each in shown
    ]
    title = "Tolerances" + f", without {_count(len(found) - len(shown), 'negligible default')}" * (shown != found)
    return Table(title, ["Quantity", "Std", "From", "Treatment", "Share of a variance"], rows)


def _span(ends: tuple[float, float] | None, unit: str) -> str | None:
    return " to ".join(_amount(end, unit) for end in ends) if ends else None


def _amount(value: float, unit: str) -> str:
    return f"{round(math.degrees(value), 1) + 0.0:g} deg" if unit == "rad" else f"{round(value, 7) + 0.0:.4g} {unit}"


def _pose(pose: dict[str, float], first: str, units: dict[str, str]) -> str:
    names = sorted(pose, key=lambda name: name != first)[:_POSE_LENGTH]
    return ", ".join(f"{name} = {_amount(pose[name], units[name])}" for name in names)


def _steps(stiffness: "Stiffness", findings: "Findings") -> Table:
    title = (
        f"Stiffness: the fastest mode is {stiffness.fastest_rad_s:.3g} rad/s, in {stiffness.state}, {stiffness.where}"
    )
    rows: list[list[Cell]] = [
        [
            name + " (chosen)" * (name == findings.integrator),
            largest if math.isfinite(largest) else "any",
            "stable" if findings.step_s <= largest else "unstable",
        ]
        for name, largest in stiffness.largest_step_s.items()
    ]
    return Table(title, ["Integrator", "Largest stable step, s", f"At {findings.step_s:g} s"], rows)
