"""The page of a run: each estimate with its 3σ band, its error where the truth is known, and the status."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from kinobs.host.envelope import Envelope, Key
from kinobs.host.summary import Summary
from kinobs.report.content import Results
from kinobs.report.page import BLUE, GREY, ORANGE, PALE_BLUE, RED, Plot, Section, figure, label, observer_facts, page
from kinobs.report.series import dropouts
from kinobs.report.summary import summary_results
from kinobs.support.samples import Estimates, Floats
from kinobs_codegen.interface import Signal, Status
from kinobs_codegen.options import DEFAULTS, Options

_CALENDAR_TIMES = (1e9, 5e9)  # 2001 to 2128, in seconds since 1970
_INNOVATIONS = (
    "Each sample less its prediction, in standard deviations. A sound filter leaves noise within the band. "
    "Red shading marks where this sensor is out, and grey where another is. The prediction is then less certain, "
    "so a healthy sensor's innovations may shrink."
)
_MOST_SHADED, _WIDE_ENOUGH = 3, 0.01
_OUT = (Status.MISSING_SAMPLES, Status.STUCK_SENSOR, Status.FAULTY_SENSOR)
_OUTLYING = 3.0
"""A value is off the scale if it lies this many times the spread of the rest beyond them."""


def estimates_page(results: Results, envelope: Envelope, options: Options, facts: Mapping[str, str]) -> bytes:
    interface, drawing = envelope.interface, _Drawing(envelope)
    caption = "Drag to zoom every plot; double-click to go back. A red triangle is a value off the scale."
    if envelope.steps_per_slice > 1:
        caption += f" Lines pass through the least and the greatest of every {envelope.steps_per_slice:,} steps."
    scored = [signal for signal in interface.estimates if (signal.name, "truth") in envelope.lows]
    if scored:
        caption += " Errors are scaled to the steps in which the filter has settled."
    plots = [plot for signal in scored for plot in (drawing.estimate(signal), drawing.error(signal))]
    plots += [drawing.estimate(signal) for signal in interface.estimates if signal not in scored]
    sections = [Section("Estimates", plots, caption), Section("Status over time", [drawing.status()])]
    if sensors := [signal for signal in interface.sensors if (signal.name, "score") in envelope.lows]:
        sections.append(Section("Innovations", list(map(drawing.innovation, sensors)), _INNOVATIONS))
    return page(f"Estimates of {interface.name}", results, sections, {**facts, **observer_facts(interface, options)})


def page_in_memory(estimates: Estimates) -> bytes:
    summary, envelope = Summary(estimates.interface), Envelope(estimates.interface)
    summary.add(estimates, {})
    envelope.add(estimates, {})
    return estimates_page(summary_results(summary), envelope, DEFAULTS, {})


class _Drawing:
    def __init__(self, envelope: Envelope) -> None:
        self._envelope, self._lows, self._highs = envelope, envelope.lows, envelope.highs
        self._start, self._time_title = envelope.start_s, "time, s"
        if _CALENDAR_TIMES[0] < self._start < _CALENDAR_TIMES[1]:
            date = datetime.fromtimestamp(self._start, UTC).replace(tzinfo=None)
            self._start, self._time_title = 0.0, f"time since {date.isoformat(' ', 'milliseconds')}, s"
        self._slice_s = envelope.steps_per_slice * envelope.interface.step

    def estimate(self, signal: Signal) -> Plot:
        name = signal.name
        traces = self._band(self._lows[name, "lower"], self._highs[name, "upper"])
        traces.append(self._line((name, "value"), "estimate", BLUE))
        if (name, "truth") in self._lows:
            traces.append(self._line((name, "truth"), "truth", ORANGE, width=2, dash="dot"))
        if (is_invalid := self._highs[name, "invalid"] > 0).any():
            middles = np.where(is_invalid, self._lows[name, "value"] / 2 + self._highs[name, "value"] / 2, np.nan)
            traces.append(self._trace(middles, self._slice_s, name="not valid", line={"color": GREY, "width": 3}))
        drawn = self._figure(traces, _with_unit(name, signal.unit))
        keys = [key for part in ("value", "lower", "upper", "truth") if (key := (name, part)) in self._lows]
        self._scale(
            drawn, (name, "value"), _usual_range([each[key] for key in keys for each in (self._lows, self._highs)])
        )
        return Plot(name, drawn, follows_time=True)

    def error(self, signal: Signal) -> Plot:
        spread = self._highs[signal.name, "spread"]
        traces = [*self._band(-spread, spread), self._line((signal.name, "error"), "estimate − truth", BLUE, width=1)]
        drawn = self._figure(traces, _with_unit("error", signal.unit))
        # The first guess may be a hundred times worse than the rest, and would flatten it.
        settled = self._highs["", "CONVERGING"] == 0
        sizes = np.abs([spread, self._lows[signal.name, "error"], self._highs[signal.name, "error"]])[:, settled]
        usual = _usual_range([*sizes, *-sizes])
        if reach := usual[1] if usual else 1.1 * sizes[np.isfinite(sizes)].max(initial=0):
            self._scale(drawn, (signal.name, "error"), (-reach, reach))
        return Plot(f"Error of {signal.name}", drawn, follows_time=True)

    def innovation(self, sensor: Signal) -> Plot:
        drawn = self._figure([self._line((sensor.name, "score"), "innovation", BLUE, width=1)], "innovation, σ")
        drawn.update_layout(showlegend=False).add_hrect(-3, 3, fillcolor=PALE_BLUE, line_width=0, layer="below")
        key = sensor.name, "score"
        self._scale(drawn, key, _usual_range([self._lows[key], self._highs[key], np.array([-3.0, 3.0])]))
        for other in self._envelope.interface.sensors:
            self._shade_faults(drawn, other.name, RED if other is sensor else GREY)
        return Plot(sensor.name, drawn, follows_time=True)

    def _shade_faults(self, drawn: go.Figure, sensor: str, colour: str) -> None:
        """The longest are shaded, and the very longest is named."""
        spans = sorted(_spans(self._highs[sensor, "fault"]).tolist(), key=lambda span: span[0] - span[1])
        for index, (start, end) in enumerate(spans[:_MOST_SHADED]):
            if end - start > _WIDE_ENOUGH * len(self._highs[sensor, "fault"]):
                times = {"x0": self._times(start), "x1": self._times(end), "y0": 0, "y1": 1, "yref": "paper"}
                name = {"text": "" if index else label(f"{sensor} out"), "textposition": "top center", "font_size": 11}
                drawn.add_shape(type="rect", fillcolor=colour, opacity=0.35, line_width=0, label=name, **times)

    def status(self) -> Plot:
        interface, colours = self._envelope.interface, {Status.CONVERGING: GREY, Status.DIVERGED: RED}
        rows = [
            (("", str(flag.name)), str(flag.name), colours.get(flag, ORANGE), self._blamed(flag)) for flag in Status
        ]
        rows += [((each.name, "fault"), f"{each.name}_fault", RED, {}) for each in interface.inputs + interface.sensors]
        bars = [self._bars(*row) for row in rows if self._highs[row[0]].any()]
        drawn = self._figure([trace for pair in bars for trace in pair], "", height=84 + 28 * max(1, len(bars)))
        drawn.update_layout(showlegend=False, barmode="overlay", yaxis={"autorange": "reversed", "fixedrange": True})
        if not bars:
            drawn.update_yaxes(visible=False).add_annotation(text="No flag in any step", y=0.5, yref="paper")
            drawn.update_annotations(x=0.5, xref="paper", showarrow=False)
        return Plot("", drawn, wide=True, follows_time=True)

    def _blamed(self, flag: Status) -> dict[str, NDArray[np.bool_]]:
        """The slices in which each input or sensor is behind a flag. One rejected sample sets no fault flag."""
        interface = self._envelope.interface
        names = [each.name for each in interface.sensors if (each.name, "score") in self._lows]
        if flag is Status.REJECTED_SAMPLE and names:
            sizes = np.nan_to_num([np.fmax(-self._lows[name, "score"], self._highs[name, "score"]) for name in names])
            return dict(zip(names, (sizes == sizes.max(axis=0)) & (sizes > 3), strict=True))
        signals = interface.sensors if flag in _OUT else interface.inputs if flag is Status.LOST_INPUT else ()
        return {each.name: self._highs[each.name, "fault"] > 0 for each in signals}

    def _bars(self, key: Key, name: str, colour: str, blamed: Mapping[str, NDArray[np.bool_]]) -> list[Any]:
        """A bar may be narrower than a pixel, so each also has a marker to see and to hover over."""
        is_set, step = self._highs[key] > 0, self._envelope.interface.step
        starts, ends = _spans(self._highs[key]).T

        def titled(slices: Any) -> str:
            names = [signal for signal, is_blamed in blamed.items() if is_blamed[slices].any()]
            return label(f"{name}: {_listed(names)}" if names else name)

        texts = []
        for start, end in zip(starts, ends, strict=True):
            first, last = (f"{round(time, 6):.15g}" for time in (self._times(start), self._times(end) - step))
            texts.append(
                f"{titled(slice(start, end))} " + (f"at {first} s" if first == last else f"from {first} to {last} s")
            )
        both = {"y": [titled(is_set)] * len(starts), "hovertext": texts, "hoverinfo": "text"}
        lengths, marker = (ends - starts) * self._slice_s, {"symbol": "line-ns", "size": 12, "line_width": 2}
        return [
            go.Bar(
                base=self._times(starts).tolist(), x=lengths, orientation="h", width=0.6, marker_color=colour, **both
            ),
            go.Scatter(x=self._times(starts), mode="markers", marker=marker | {"line_color": colour}, **both),
        ]

    def _scale(self, drawn: go.Figure, key: Key, limits: tuple[float, float] | None) -> None:
        """What falls outside is marked at the edge, with its value."""
        if limits is None:
            return
        drawn.update_yaxes(range=limits)
        for values, edge, way in (self._lows[key], limits[0], "down"), (self._highs[key], limits[1], "up"):
            if len(rows := np.flatnonzero(values < edge if way == "down" else values > edge)):
                drawn.add_scatter(
                    x=self._times(rows),
                    y=np.full(len(rows), edge),
                    customdata=values[rows],
                    mode="markers",
                    marker={"symbol": f"triangle-{way}", "color": RED, "size": 8},
                    hovertemplate="%{customdata:.4g} at %{x} s<extra></extra>",
                    cliponaxis=False,
                    showlegend=False,
                )

    def _times(self, slices: Any) -> Any:
        return self._start + slices * self._slice_s

    def _figure(self, traces: list[Any], y_title: str, **layout: int) -> go.Figure:
        end = self._start + self._envelope.steps * self._envelope.interface.step
        drawn = figure(traces, self._time_title, y_title, **layout)
        return drawn.update_xaxes(range=[self._start, end], exponentformat="none")

    def _band(self, lower: Floats, upper: Floats) -> list[go.Scatter]:
        edge = {"line": {"width": 0}, "legendgroup": "band", "name": "±3σ", "hoverinfo": "skip"}
        return [
            self._trace(lower, self._slice_s, showlegend=False, **edge),
            self._trace(upper, self._slice_s, fill="tonexty", fillcolor=PALE_BLUE, **edge),
        ]

    def _line(self, key: Key, name: str, colour: str, width: float = 1.6, dash: str = "solid") -> go.Scatter:
        style = {"name": name, "line": {"color": colour, "width": width, "dash": dash}}
        lows, highs = self._lows[key], self._highs[key]
        rows = np.union1d(np.flatnonzero(np.isfinite(lows)), dropouts(lows))
        if len(rows) < len(lows):  # a slow sensor, whose samples are joined
            each = 1 if self._envelope.steps_per_slice == 1 else 2
            values = np.column_stack([lows[rows], highs[rows]])[:, :each].ravel()
            return self._trace(values, self._slice_s, x=np.repeat(self._times(rows), each), **style)
        if self._envelope.steps_per_slice == 1:
            return self._trace(lows, self._slice_s, **style)
        # Visit each slice's extremes in the direction of travel, so that a smooth curve stays smooth.
        falling = np.gradient(lows + highs) < 0
        points = np.where(falling, [highs, lows], [lows, highs]).T.ravel()
        return self._trace(points, self._slice_s / 2, **style)

    def _trace(self, values: Floats, spacing: float, **style: Any) -> go.Scatter:
        with np.errstate(over="ignore"):  # what has diverged beyond single precision is not drawn
            return go.Scatter(x0=self._start, dx=spacing, y=values.astype(np.float32), mode="lines", **style)


def _usual_range(series: list[Floats]) -> tuple[float, float] | None:
    """A range that leaves out the outliers, if there are any."""
    known = [each[np.isfinite(each)] for each in series if np.isfinite(each).any()]
    if not known:
        return None
    ends = np.array([np.quantile(each, [0.02, 0.98], method="nearest") for each in known])
    values, margin = np.concatenate(known), _OUTLYING * np.ptp(ends)
    usual = values[(values >= ends.min() - margin) & (values <= ends.max() + margin)]
    if not margin or len(usual) == len(values):
        return None
    return usual.min() - 0.08 * np.ptp(usual), usual.max() + 0.08 * np.ptp(usual)


def _spans(is_set: Floats) -> NDArray[np.intp]:
    """A row for each run of ones: its first slice, and the slice after its last."""
    return np.flatnonzero(np.diff(is_set, prepend=0, append=0)).reshape(-1, 2)


def _listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"


def _with_unit(name: str, unit: str) -> str:
    return f"{name}, {unit}" if unit else name
