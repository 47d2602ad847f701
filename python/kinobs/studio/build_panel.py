"""The builder: a vehicle's suspensions, and a field for each value of the file."""

from collections.abc import Callable
from functools import partial
from typing import Any

import viser

from kinobs.assemblies.tyres.law import TyreLaw
from kinobs.assemblies.vehicles.motorcycle.machine import ENDS
from kinobs.studio.document import Document
from kinobs.studio.edits import Key, as_text, designs_for, fitting, parts_of, setting
from kinobs.studio.widgets import Events, Message, offer, remove_all
from kinobs_codegen.errors import KinobsError


class BuildPanel:
    """A refused value stays in its field, and is tried again with each later one: some changes need two."""

    def __init__(self, gui: viser.GuiApi, events: Events, document: Document, changed: Callable[[], None]) -> None:
        self._gui, self._events, self._document, self._changed = gui, events, document, changed
        self._ends = {end: events.on(gui.add_dropdown(end.title(), [""]), partial(self._fit, end)) for end in ENDS}
        self._message = Message(gui)
        self._part = events.on(gui.add_dropdown("Edit", [""]), self._add_fields)
        self._folder = gui.add_folder(None)
        self._controls: list[Any] = []
        self._notes: dict[Key, Message] = {}
        self.refused: dict[Key, tuple[str, str]] = {}
        """The text, and what is wrong with it."""

    def reload(self) -> None:
        """After a change that did not come from a field."""
        vehicle = self._document.draft.vehicle()
        for end, dropdown in self._ends.items():
            dropdown.visible = vehicle is not None
            if vehicle:
                kind = getattr(vehicle.assembly, end).type
                offer(dropdown, list(dict.fromkeys([*designs_for(vehicle, end), kind])))
                dropdown.value = kind
        parts = self._parts()
        self.refused = {key: each for key, each in self.refused.items() if any(key in part for part in parts.values())}
        offer(self._part, list(parts))
        self._message.say()
        self._add_fields()

    def _parts(self) -> dict[str, dict[Key, Any]]:
        return {".".join(key[1:] or key): part for key, part in parts_of(self._document.text).items()}

    def _add_fields(self) -> None:
        remove_all(self._controls)
        self._notes = {}
        tyres = [name for name, each in self._document.draft.assemblies().items() if isinstance(each, TyreLaw)]
        with self._folder:
            for key, value in self._parts()[self._part.value].items():
                label = " ".join(key[self._part.value.count(".") + 1 + (key[0].lower() == "assemblies") :])
                text = self.refused[key][0] if key in self.refused else as_text(value)
                field: Any = (
                    self._gui.add_dropdown(label, tyres, initial_value=text)
                    if key[-1].endswith("tyre") and text in tyres
                    else self._gui.add_text(label, text)
                )
                self._notes[key] = Message(self._gui)
                self._controls += [self._events.on(field, partial(self._edit, key, field)), self._notes[key].box]
        self._explain()

    def _edit(self, key: Key, field: Any) -> None:
        if key not in self._notes:  # its field has gone since
            return
        text = field.value
        self.refused.pop(key, None)
        if not (self.refused and self._takes_with_the_refused(key, text)):
            try:
                self._document.change(setting(key, text))
            except KinobsError as error:
                self.refused[key] = text, ": ".join(filter(None, (error.place, error.cause)))
        self._explain()
        if key not in self.refused:
            self._changed()

    def _takes_with_the_refused(self, key: Key, text: str) -> bool:
        try:
            self._document.change(setting(key, text), *(setting(at, each) for at, (each, _) in self.refused.items()))
        except KinobsError:
            return False
        self.refused = {}
        return True

    def _explain(self) -> None:
        for key, note in self._notes.items():
            note.say(f"Not applied. {self.refused[key][1]}" if key in self.refused else "", "bad")

    def _fit(self, end: str) -> None:
        vehicle, kind = self._document.draft.vehicle(), self._ends[end].value
        if vehicle is None or kind == (before := getattr(vehicle.assembly, end).type):
            return
        try:
            self._document.change(fitting(vehicle, end, kind))
        except KinobsError as error:
            self._ends[end].value = before
            self._message.say(f"A {kind} does not fit. {error}", "bad")
            return
        self._changed()
        self.reload()
