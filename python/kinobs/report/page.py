"""One self-contained HTML page: the verdict, figures, tables and what they were made from."""

import html
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from kinobs.report.content import Results
from kinobs.report.provenance import described, stated
from kinobs_codegen import __version__
from kinobs_codegen.interface import Interface
from kinobs_codegen.options import Options

BLUE, PALE_BLUE, ORANGE, RED, GREY = "#1f62b5", "rgba(31, 98, 181, 0.18)", "#d9730d", "#c0362c", "#8a94a0"

_AXIS = {
    "gridcolor": "#e9ecf0",
    "zerolinecolor": "#cfd5dc",
    "automargin": True,
    "exponentformat": "power",
    "ticklabelstandoff": 4,
    "title": {"font": {"size": 12}, "standoff": 8},
}
_LAYOUT = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#39424e"},
    "margin": {"l": 68, "r": 34, "t": 28, "b": 44},
    "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom", "traceorder": "normal"},
    "modebar": {"orientation": "v"},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


@dataclass(frozen=True)
class Plot:
    title: str
    figure: go.Figure
    wide: bool = False
    """Across the page; others go two abreast."""
    follows_time: bool = False
    """Zooms together with the page's other plots over time."""


@dataclass(frozen=True)
class Section:
    title: str
    plots: Sequence[Plot]
    caption: str = ""


def label(text: str) -> str:
    """Plotly reads tags in its labels, so users' text passes through here."""
    return html.escape(text, quote=False)


def figure(traces: Sequence[Any], x_title: str, y_title: str, height: int = 260) -> go.Figure:
    """A figure in the page's style."""
    titles = {"xaxis": {"title": {"text": label(x_title)}}, "yaxis": {"title": {"text": label(y_title)}}}
    return go.Figure(traces, {"template": {"layout": _LAYOUT}, "height": height, **titles})


def line(x_title: str, x: Any, y_title: str, y: Any, height: int = 260) -> go.Figure:
    """A figure of one curve."""
    return figure([go.Scatter(x=x, y=y, mode="lines", line={"color": BLUE, "width": 1.6})], x_title, y_title, height)


def observer_facts(interface: Interface, options: Options) -> dict[str, str]:
    """What a reader needs to make the same observer again."""
    facts = {
        "Model": interface.name,
        "Filter": f"{interface.filter}, {interface.precision} precision",
        "Dynamics": f"{interface.formulation}, {interface.integrator}, steps of {interface.step:g} s",
        "Covariance": f"once in {interface.covariance_steps} steps" if interface.covariance_steps > 1 else "",
        "Sensors": ", ".join(signal.name for signal in interface.sensors),
        "Inputs": ", ".join(signal.name for signal in interface.inputs),
        "Source hash": interface.model_hash,
    }
    known = {name: fact for name, fact in facts.items() if fact}
    return known | {name: fact for name, fact in described(options).items() if name not in known}


def _made_from(own: Mapping[str, str]) -> dict[str, str]:
    """Where the page and the command both tell of one thing, the longer account stays."""
    both = {name: max(own.get(name, ""), stated().get(name, ""), key=len) for name in {**own, **stated()}}
    return both | {"kinobs": __version__}


def page(title: str, results: Results, sections: Sequence[Section], facts: Mapping[str, str] | None = None) -> bytes:
    plots = [
        {"figure": json.loads(plot.figure.to_json()), "followsTime": plot.follows_time}
        for section in sections
        for plot in section.plots
    ]
    loader = jinja2.PackageLoader("kinobs.report", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    text = environment.get_template("page.html").render(
        title=title,
        results=results,
        sections=sections,
        facts=_made_from(facts or {}),
        plots=plots,
        plotly=get_plotlyjs() if plots else "",
    )
    return text.encode(errors="replace")
