"""Text fields that give their text when it is entered, and not at each key."""

import html
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import viser

from kinobs.studio.widgets import Events


class TextFields:
    """The page's side of this is fields.js, which writes each entry to one hidden control."""

    def __init__(self, gui: viser.GuiApi, events: Events) -> None:
        self._gui, self._events = gui, events
        self._actions: dict[str, Callable[[str], None]] = {}
        entries = gui.add_text("", "", visible=False)
        entries.on_update(self._heard)
        script = html.escape(f"<script>{Path(__file__).with_name('fields.js').read_text(encoding='utf-8')}</script>")
        gui.add_html(f'<iframe hidden name="{entries._impl.uuid}" srcdoc="{script}"></iframe>')

    def add(self, label: str, text: str, entered: Callable[[str], None]) -> viser.GuiTextHandle:
        field = self._gui.add_text(label, text)
        self._actions[field._impl.uuid] = entered
        return field

    async def _heard(self, event: Any) -> None:
        field, text, _ = json.loads(event.target.value)
        if field in self._actions:
            self._events.post(object(), partial(self._actions[field], text))
