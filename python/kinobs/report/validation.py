"""The results of `validate`."""

from typing import TYPE_CHECKING

from kinobs.report.content import Cell, Exact, Results, Table

if TYPE_CHECKING:
    from kinobs.analysis.validation.result import Agreement, Validation
    from kinobs.analysis.validation.statistics import Band
    from kinobs.report.page import Plot
    from kinobs.support.samples import Floats

_MOST_POINTS = 2000
_HEADINGS = ("Channel", "Unit", "Offset", "RMS error", "Of range, %", "Inside, % of time", "Chance", "Result")


def validation_results(validation: "Validation") -> Results:
    runs: list[list[Cell]] = [
        [log, Exact(round(start, 6))] for log, start in zip(validation.logs, validation.starts, strict=True)
    ]
    title = f"Runs, aligned by {', '.join(validation.aligned_by) or 'their starts'}"
    tables = [
        Table(
            "The model against the runs' mean and its 95 % interval", _HEADINGS, list(map(_row, validation.channels))
        ),
        Table(title, ("Log", "Used from, s"), runs),
    ]
    subject, count = f"{len(runs)} runs of {validation.time[-1]:.3g} s", len(validation.channels)
    if validation.passed:
        verdict = f"{validation.model} agrees with {subject} in {count} of {count} channels."
        return Results(verdict, "warning" if validation.notes else "good", validation.notes, tables)
    verdict = f"{validation.model} disagrees with {subject} in {', '.join(validation.disagreeing)}."
    return Results(verdict, "bad", validation.notes, tables)


def _row(channel: "Agreement") -> list[Cell]:
    errors = channel.offset, channel.rms_error, 100 * channel.relative_error, 100 * channel.share_inside
    return [channel.name, channel.unit, *errors, channel.chance, "agrees" if channel.agrees else "DISAGREES"]


def validation_page(validation: "Validation") -> bytes:
    from kinobs.report.page import Section, page  # plotly and jinja2 are slow to import

    time, channels = validation.time, sorted(validation.channels, key=lambda each: each.agrees)
    sensors = [
        _plot(each.name + ", which disagrees" * (not each.agrees), each.unit, time, each.band, each.model)
        for each in channels
    ]
    inputs = [_plot(each.name, each.unit, time, band, None) for each, band in validation.inputs.items()]
    sections = [Section("Sensors", sensors, "Filtered, with each run moved to the model's level before the manoeuvre.")]
    sections += [Section("Inputs", inputs, "Their mean drives the model.")] * bool(inputs)
    facts = {"Model": validation.model, "Logs": ", ".join(validation.logs)}
    return page(f"Validation of {validation.model}", validation_results(validation), sections, facts)


def _plot(title: str, unit: str, time: "Floats", band: "Band", model: "Floats | None") -> "Plot":
    from plotly.graph_objects import Scatter

    from kinobs.report.page import BLUE, ORANGE, PALE_BLUE, Plot, figure

    shown = slice(None, None, len(time) // _MOST_POINTS + 1)

    def line(values: "Floats", **style: object) -> Scatter:
        return Scatter(x=time[shown], y=values[shown], mode="lines", **style)

    edge = {"line": {"width": 0}, "hoverinfo": "skip"}
    traces = [
        line(band.mean - band.half_width, showlegend=False, **edge),
        line(band.mean + band.half_width, name="95 % interval", fill="tonexty", fillcolor=PALE_BLUE, **edge),
        line(band.mean, name="mean of the runs", line={"color": BLUE, "width": 1.2}),
    ]
    traces += [] if model is None else [line(model, name="model", line={"color": ORANGE, "width": 1.2})]
    return Plot(title, figure(traces, "time, s", unit), follows_time=True)
