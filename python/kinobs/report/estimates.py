"""The page of a run: each estimate with its 3σ band, its error where the truth is known, and the status."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np
import plotly.graph_objects as go

from kinobs.host.envelope import Envelope, Key
from kinobs.host.summary import Summary
from kinobs.report.content import Results
from kinobs.report.page import BLUE, GREY, ORANGE, PALE_BLUE, RED, Plot, Section, figure, observer_facts, page
from kinobs.report.summary import summary_results
from kinobs.support.samples import Estimates, Floats
from kinobs_codegen.interface import Signal, Status
from kinobs_codegen.options import DEFAULTS, Options

_CALENDAR_TIMES = (1e9, 5e9)  # 2001 to 2128, in seconds since 1970
_INNOVATIONS = "Each sample less its prediction, in standard deviations. A sound filter leaves noise within the band."


def estimates_page(results: Results, envelope: Envelope, options: Options, facts: Mapping[str, str]) -> bytes:
    interface, drawing = envelope.interface, _Drawing(envelope)
    caption = "Drag to zoom every plot; double-click to go back."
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
        return Plot(name, self._figure(traces, _with_unit(name, signal.unit)), follows_time=True)

    def error(self, signal: Signal) -> Plot:
        spread = self._highs[signal.name, "spread"]
        traces = [*self._band(-spread, spread), self._line((signal.name, "error"), "estimate − truth", BLUE, width=1)]
        drawn = self._figure(traces, _with_unit("error", signal.unit))
        # The first guess may be a hundred times worse than the rest, and would flatten it.
        settled = self._highs["", "CONVERGING"] == 0
        sizes = np.abs([spread, self._lows[signal.name, "error"], self._highs[signal.name, "error"]])[:, settled]
        if reach := 1.1 * sizes[np.isfinite(sizes)].max(initial=0):
            drawn.update_yaxes(range=[-reach, reach])
        return Plot(f"Error of {signal.name}", drawn, follows_time=True)

    def innovation(self, sensor: Signal) -> Plot:
        drawn = self._figure([self._line((sensor.name, "score"), "innovation", BLUE, width=1)], "innovation, σ")
        drawn.add_hrect(-3, 3, fillcolor=PALE_BLUE, line_width=0, layer="below")
        return Plot(sensor.name, drawn, follows_time=True)

    def status(self) -> Plot:
        interface, colours = self._envelope.interface, {Status.CONVERGING: GREY, Status.DIVERGED: RED}
        rows = [(("", str(flag.name)), str(flag.name), colours.get(flag, ORANGE)) for flag in Status]
        rows += [((each.name, "fault"), f"{each.name}_fault", RED) for each in interface.inputs + interface.sensors]
        bars = [self._bars(key, label, colour) for key, label, colour in rows if self._highs[key].any()]
        drawn = self._figure(bars, "", height=84 + 28 * max(1, len(bars)))
        drawn.update_layout(showlegend=False, barmode="overlay", yaxis={"autorange": "reversed", "fixedrange": True})
        if not bars:
            drawn.update_yaxes(visible=False).add_annotation(text="No flag in any step", y=0.5, yref="paper")
            drawn.update_annotations(x=0.5, xref="paper", showarrow=False)
        return Plot("", drawn, wide=True, follows_time=True)

    def _bars(self, key: Key, label: str, colour: str) -> go.Bar:
        edges = np.flatnonzero(np.diff(self._highs[key], prepend=0, append=0)) * self._slice_s
        return go.Bar(
            base=(self._start + edges[::2]).tolist(),
            x=edges[1::2] - edges[::2],
            y=[label] * (len(edges) // 2),
            orientation="h",
            width=0.6,
            marker={"color": colour, "line": {"color": colour, "width": 1.5}},  # the outline shows a single step
            hovertemplate="%{y} from %{base} s<extra></extra>",
        )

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
        style = {"name": name, "line": {"color": colour, "width": width, "dash": dash}, "connectgaps": True}
        lows, highs = self._lows[key], self._highs[key]
        if self._envelope.steps_per_slice == 1:
            return self._trace(lows, self._slice_s, **style)
        # Visit each slice's extremes in the direction of travel, so that a smooth curve stays smooth.
        falling = np.gradient(lows + highs) < 0
        points = np.where(falling, [highs, lows], [lows, highs]).T.ravel()
        return self._trace(points, self._slice_s / 2, **style)

    def _trace(self, values: Floats, spacing: float, **style: Any) -> go.Scatter:
        with np.errstate(over="ignore"):  # what has diverged beyond single precision is not drawn
            return go.Scatter(x0=self._start, dx=spacing, y=values.astype(np.float32), mode="lines", **style)


def _with_unit(name: str, unit: str) -> str:
    return f"{name}, {unit}" if unit else name
