"""What the panels share: messages, plots, and the queue that brings the page's events to one thread."""

import html
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
import viser

from kinobs.studio.checks import explained
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

_TONES = {"plain": ("#39424e", "#f1f3f5"), "warning": ("#7a4d00", "#fff6e3"), "bad": ("#a12b22", "#fdeeec")}
BLUE, PALE_BLUE, ORANGE = "#1f62b5", "#a9c3e4", "#d9730d"
_MESSAGE_STYLE = "margin:2px 10px 8px;padding:5px 8px;border-radius:4px;font-size:12.5px;overflow-wrap:anywhere"
STYLE = """<style>
div:has(> .pinned) { position: sticky; top: 0; z-index: 5; }
div:has(> div > div > div > .pinned) { overflow: clip !important; contain: inline-size; }
.mantine-Slider-root + .mantine-NumberInput-root { min-width: 4rem; }
</style>"""


class Events:
    """CasADi is not safe in threads. Of a slider's events only the last is kept, so a drag never piles up."""

    def __init__(self) -> None:
        self._waiting: dict[object, Callable[[], None]] = {}
        self._changed = threading.Condition()

    def post(self, source: object, action: Callable[[], None]) -> None:
        with self._changed:
            self._waiting[source] = action
            self._changed.notify()

    def on(self, control: Any, action: Callable[[], None]) -> Any:
        """For the user's changes, and not for ours. Gives the control back."""

        async def heard(event: Any) -> None:  # viser calls coroutines in order, and plain functions in a pool
            if event.client:
                self.post(object() if isinstance(control, viser.GuiButtonHandle) else id(control), action)

        (control.on_click if isinstance(control, viser.GuiButtonHandle) else control.on_update)(heard)
        return control

    def take(self, timeout: float) -> list[Callable[[], None]]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, timeout)
            actions, self._waiting = list(self._waiting.values()), {}
        return actions


class Message:
    """A line of text, which is never read as markup."""

    def __init__(self, gui: viser.GuiApi, kind: Literal["", "pinned", "note"] = "") -> None:
        """A pinned one stays at the top of the panel, however far that is scrolled. A note scrolls into view."""
        self.box, self._class = gui.add_html("", visible=False), kind

    def say(self, text: str = "", tone: str = "plain") -> None:
        if not text:  # the content stays: a busy page logs an error for an update of what has gone since
            self.box.visible = False
            return
        ink, paper = _TONES[tone]
        style = f"{_MESSAGE_STYLE};color:{ink};background:{paper}"
        role = "alert" if tone == "bad" else "status"
        self.box.content = f'<div role="{role}" class="{self._class}" style="{style}">{html.escape(text)}</div>'
        self.box.visible = True

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """An error in the block ends it, and is shown here."""
        try:
            with explained():
                yield
        except KinobsError as error:
            self.say(str(error), "bad")


class PanelPlot:
    """It keeps its place in the panel, whatever it shows."""

    def __init__(self, gui: viser.GuiApi, height: int) -> None:
        self._gui, self._height = gui, height
        self._home = gui.add_folder(None)
        self._plot: Any = None
        self._layout: object = None

    def show(self, x_title: str, x: Floats, y_title: str, lines: Mapping[str, tuple[Floats, str]]) -> None:
        """A line named "samples" is drawn as dots, which leave a dropout empty."""
        table = np.array([x, *(values for values, _ in lines.values())], float)
        data = tuple(np.ascontiguousarray(table[:, np.isfinite(table).all(axis=0)]))  # uPlot cannot scale to NaN
        if (layout := (x_title, y_title, *lines)) == self._layout:
            self._plot.data = data
            return
        self.clear()
        series: Any = (
            {},
            *(
                {"stroke": colour, "width": 0, "points": {"show": True, "size": 3, "width": 0, "fill": colour}}
                if name == "samples"
                else {"stroke": colour, "width": 2.5 if colour == BLUE else 1.2, "points": {"show": False}}
                for name, (_, colour) in lines.items()
            ),
        )
        text = {"labelFont": "12px sans-serif", "font": "11px sans-serif", "labelSize": 16}
        axes: Any = (
            {"label": x_title, "size": 22, "space": 50, "gap": 2, "ticks": {"size": 4}, **text},
            {"label": y_title, "size": 52, "space": 20, **text},
        )
        style: Any = {"scales": {"x": {"time": False}}, "legend": {"show": False}, "padding": (10, 14, 0, 0)}
        with self._home:
            self._plot = self._gui.add_uplot(data, series, axes=axes, height=self._height, **style)
        self._layout = layout

    def clear(self) -> None:
        if self._plot is not None:
            self._plot.remove()
        self._plot = self._layout = None


def floating(gui: viser.GuiApi, title: str, x: float, y: float) -> tuple[viser.PanelHandle, viser.GuiTabHandle]:
    """A hidden window over the view, where no tab or scrolling can take it out of sight."""
    panel = gui.add_panel(visible=False)
    tab = panel.add_tab(title)
    panel.float(x=x, y=y, width=330)
    return panel, tab


def offer(dropdown: Any, options: list[str]) -> None:
    """New options, with the same choice if it is still among them."""
    if tuple(options) != tuple(dropdown.options):
        chosen, dropdown.options = dropdown.value, options
        dropdown.value = chosen if chosen in options else options[0]


def remove_all(controls: list[Any]) -> None:
    while controls:
        controls.pop().remove()
