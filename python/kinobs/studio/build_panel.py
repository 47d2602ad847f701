"""The builder: a vehicle's suspensions, and a field for each value of the file."""

from collections.abc import Callable
from functools import partial
from typing import Any

import viser

from kinobs.assemblies.tyres.law import TyreLaw
from kinobs.assemblies.vehicles.motorcycle.machine import ENDS
from kinobs.studio.editor import Editor, Field
from kinobs.studio.fields import TextFields
from kinobs.studio.rewriting import Key
from kinobs.studio.widgets import Events, Message, offer, remove_all
from kinobs_codegen.errors import KinobsError


class BuildPanel:
    def __init__(
        self, gui: viser.GuiApi, events: Events, texts: TextFields, editor: Editor, changed: Callable[[], None]
    ) -> None:
        self._gui, self._events, self._texts, self._editor, self._changed = gui, events, texts, editor, changed
        self._ends = {end: events.on(gui.add_dropdown(end.title(), [""]), partial(self._fit, end)) for end in ENDS}
        self._message = Message(gui)
        self._part = events.on(gui.add_dropdown("Edit", [""], hint="Enter, or leaving a field, applies it"), self.show)
        self._folder = gui.add_folder(None)
        self._controls: dict[Key, tuple[Any, Message]] = {}
        self._shown: dict[Key, str] = {}
        self._layout: object = None

    def show(self) -> None:
        """Fields whose value is the same are left alone, since the user may be typing in one."""
        draft, parts = self._editor.document.draft, self._editor.parts()
        vehicle = draft.vehicle()
        for end, dropdown in self._ends.items():
            dropdown.visible = vehicle is not None
            if vehicle:
                offer(dropdown, self._editor.kinds(end))
                dropdown.value = getattr(vehicle.assembly, end).type
        offer(self._part, list(parts) or [""])
        self._message.say()
        fields = parts.get(self._part.value, {})
        tyres = [name for name, each in draft.assemblies().items() if isinstance(each, TyreLaw)]
        choices = {key: tyres for key, field in fields.items() if key[-1].endswith("tyre") and field.text in tyres}
        if (layout := (list(fields), choices)) != self._layout:
            self._layout = layout
            self._add_fields(fields, choices)
        for key, field in fields.items():
            control, note = self._controls[key]
            if self._shown[key] != field.text:
                control.value = self._shown[key] = field.text
            note.say(field.note, "bad" if field.is_wrong else "plain")

    def show_mistake(self) -> None:
        """Turns to the part that has it."""
        if self._editor.document.mistake:
            wrong = [
                name for name, part in self._editor.parts().items() if any(each.is_wrong for each in part.values())
            ]
            self._part.value = next(iter(wrong), self._part.value)
            self.show()

    def _add_fields(self, fields: dict[Key, Field], choices: dict[Key, list[str]]) -> None:
        remove_all([each for control, note in self._controls.values() for each in (control, note.box)])
        self._controls, self._shown = {}, {key: field.text for key, field in fields.items()}
        for key, field in fields.items():
            name = ".".join(key).partition(f"{self._part.value}.")[2] or key[-1]
            label, enter = name.replace(".", " "), partial(self._enter, key)
            with self._folder:
                if key in choices:
                    control: Any = self._gui.add_dropdown(label, choices[key], initial_value=field.text)
                    self._events.on(control, partial(self._choose, key, control))
                else:
                    control = self._texts.add(label, field.text, enter)
                self._controls[key] = control, Message(self._gui, "note")

    def _choose(self, key: Key, dropdown: Any) -> None:
        self._enter(key, dropdown.value)

    def _enter(self, key: Key, text: str) -> None:
        self._shown[key] = text
        self._editor.enter(key, text)
        self._changed()

    def _fit(self, end: str) -> None:
        kind = self._ends[end].value
        try:
            self._editor.fit(end, kind)
        except KinobsError as error:
            self.show()
            self._message.say(f"A {kind} does not fit. {error}", "bad")
        else:
            self._changed()
