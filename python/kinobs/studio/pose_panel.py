"""A slider for each degree of freedom, and the markers to show."""

import math
from functools import partial
from typing import Any

import viser

from kinobs.studio.figure import LAYERS
from kinobs.studio.scene.poser import Handle, Poser, shown_in
from kinobs.studio.stage import Stage
from kinobs.studio.widgets import Events, Message, remove_all

_HINTS = {"Joints": "Dark", "Sensors": "Green", "Centres of mass": "Yellow", "Names": "Of joints and sensors"}


class PosePanel:
    def __init__(self, gui: viser.GuiApi, events: Events, stage: Stage) -> None:
        self._gui, self._events, self._stage = gui, events, stage
        self._message, self._folder = Message(gui), gui.add_folder("Degrees of freedom")
        self._handles: dict[str, Handle] = {}
        self._sliders: list[Any] = []
        self._moved: dict[str, float] = {}
        events.on(gui.add_button("Back to the drawn pose"), self._reset)
        with gui.add_folder("Show"):
            for layer in LAYERS:
                box = gui.add_checkbox(layer, layer != "Names", hint=_HINTS[layer])
                events.on(box, partial(self._toggle, layer, box))

    def attach(self, poser: Poser, is_enabled: bool = True) -> None:
        """A model with the same degrees of freedom keeps its pose."""
        self._poser, handles = poser, poser.handles()
        if handles.keys() != self._handles.keys():
            self._moved = {}
        if handles != self._handles:
            self._handles = handles
            self._add_sliders()
        for slider in self._sliders:
            slider.disabled = not is_enabled
        self._message.say("" if is_enabled else "Close the replay to move the degrees of freedom.")
        if is_enabled and self._moved:
            self._pose()

    def _add_sliders(self) -> None:
        remove_all(self._sliders)
        for name, handle in self._handles.items():
            unit, scale = shown_in(handle.unit)
            digits = -math.floor(math.log10(scale * (handle.high - handle.low) / 200))
            now = min(max(self._moved.get(name, handle.drawn), handle.low), handle.high)
            low, high, value = (round(scale * each, digits) for each in (handle.low, handle.high, now))
            with self._folder:
                slider = self._gui.add_slider(f"{name}, {unit}".rstrip(", "), low, high, 10.0**-digits, value, marks=())
            self._sliders.append(self._events.on(slider, partial(self._slide, name, slider, scale)))

    def _slide(self, name: str, slider: Any, scale: float) -> None:
        self._moved[name] = slider.value / scale
        self._pose()

    def _pose(self) -> None:
        with self._message.explaining():
            self._stage.move(self._poser.pose(self._moved))
            self._message.say()

    def _reset(self) -> None:
        if self._sliders and not any(slider.disabled for slider in self._sliders):
            self._moved = {}
            self._add_sliders()
            self._pose()

    def _toggle(self, layer: str, box: Any) -> None:
        self._stage.show(layer, box.value)
