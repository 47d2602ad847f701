"""What the panels share: messages, plots, and the queue that brings the page's events to one thread."""

import html
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import viser

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

_TONES = {"plain": ("#39424e", "#f1f3f5"), "warning": ("#7a4d00", "#fff6e3"), "bad": ("#a12b22", "#fdeeec")}
BLUE, PALE_BLUE, ORANGE = "#1f62b5", "#a9c3e4", "#d9730d"


class Events:
    """CasADi is not safe in threads. Of a control's events only the last is kept, so a drag never piles up."""

    def __init__(self) -> None:
        self._waiting: dict[object, Callable[[], None]] = {}
        self._changed = threading.Condition()

    def post(self, source: object, action: Callable[[], None]) -> None:
        with self._changed:
            self._waiting[source] = action
            self._changed.notify()

    def on(self, control: Any, action: Callable[[], None]) -> Any:
        """For the user's changes, and not for ours. Gives the control back."""

        def heard(event: Any) -> None:
            if event.client:
                self.post(id(control), action)

        (control.on_click if isinstance(control, viser.GuiButtonHandle) else control.on_update)(heard)
        return control

    def take(self, timeout: float) -> list[Callable[[], None]]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, timeout)
            actions, self._waiting = list(self._waiting.values()), {}
        return actions


class Message:
    """A line of text, which is never read as markup."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self.box = gui.add_html("", visible=False)

    def say(self, text: str = "", tone: str = "plain") -> None:
        if not text:  # the content stays: a busy page logs an error for an update of what has gone since
            self.box.visible = False
            return
        ink, paper = _TONES[tone]
        style = f"margin:2px 10px 8px;padding:6px 8px;border-radius:4px;font-size:12.5px;color:{ink};background:{paper}"
        role = "alert" if tone == "bad" else "status"
        self.box.content = f'<div role="{role}" style="{style};overflow-wrap:anywhere">{html.escape(text)}</div>'
        self.box.visible = True

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """An error in the block ends it, and is shown here."""
        try:
            yield
        except (KinobsError, OSError) as error:
            self.say(str(error), "bad")


class PanelPlot:
    """It keeps its place in the panel, whatever it shows."""

    def __init__(self, gui: viser.GuiApi, height: int) -> None:
        self._gui, self._height = gui, height
        self._home = gui.add_folder(None)
        self._plot: Any = None
        self._layout: object = None

    def show(self, x_title: str, x: Floats, y_title: str, lines: Mapping[str, tuple[Floats, str]]) -> None:
        data = tuple(np.asarray(column, float) for column in (x, *(values for values, _ in lines.values())))
        if (layout := (x_title, y_title, *lines)) == self._layout:
            self._plot.data = data
            return
        self.clear()
        series: Any = (
            {},
            *(
                {"stroke": colour, "width": 2.5 if colour == BLUE else 1.2, "points": {"show": False}}
                for _, colour in lines.values()
            ),
        )
        text = {"labelFont": "12px sans-serif", "font": "11px sans-serif", "labelSize": 16}
        axes: Any = (
            {"label": x_title, "size": 28, "space": 40, **text},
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


def offer(dropdown: Any, options: list[str]) -> None:
    """New options, with the same choice if it is still among them."""
    if tuple(options) != tuple(dropdown.options):
        chosen, dropdown.options = dropdown.value, options
        dropdown.value = chosen if chosen in options else options[0]


def remove_all(controls: list[Any]) -> None:
    while controls:
        controls.pop().remove()
