"""Play, pause and scrub, with plots that keep step."""

import time
from collections.abc import Callable
from typing import Any

import viser

from kinobs.studio.scene.replay import Replay
from kinobs.studio.stage import Stage
from kinobs.studio.widgets import BLUE, ORANGE, PALE_BLUE, Events, Message, PanelPlot, offer

_RATES = {"0.1×": 0.1, "0.25×": 0.25, "1×": 1.0, "4×": 4.0}
_WINDOW_S, _MOST_POINTS = 5.0, 500
_FIRST_SHOWN = ("sideslip", "roll", "speed")


class ReplayPanel:
    def __init__(self, gui: viser.GuiApi, events: Events, stage: Stage, close: Callable[[], None]) -> None:
        self._stage, self._folder = stage, gui.add_folder(None, visible=False)
        with self._folder:
            self._message = Message(gui)
            self._button = events.on(gui.add_button("Play"), lambda: self._set_playing(not self.is_playing))
            self._slider = events.on(gui.add_slider("Time, s", 0.0, 1.0, 0.01, 0.0, marks=()), self._scrub)
            self._plots = [
                (events.on(gui.add_dropdown(f"Plot {n}", [""]), self._show), PanelPlot(gui, 130)) for n in (1, 2)
            ]
            self._rate = gui.add_dropdown("Rate", list(_RATES), initial_value="1×")
            self._apart = events.on(gui.add_slider("Truth aside, m", 0.0, 1.0, 0.01, 0.0, marks=()), self._show)
            self._follows = events.on(gui.add_checkbox("Camera follows", True), self._show)
            events.on(gui.add_button("Close the replay", color="gray"), close)
        self.replay: Replay | None = None
        self.is_playing, self._elapsed, self._clock = False, 0.0, 0.0

    def attach(self, replay: Replay | None) -> None:
        self.replay, self._elapsed, self._folder.visible = replay, 0.0, replay is not None
        self._set_playing(False)
        if replay is None:
            return
        recorded = replay.recorded
        self._slider.value, self._slider.max = 0.0, round(float(recorded.time[-1] - recorded.time[0]), 2)
        self._follows.value, size = replay.path is not None, replay.poser.sketch.bounds()[1]
        wheels = len(replay.poser.sketch.wheels)
        share = 0.6 if wheels > 2 else 0.3 if wheels else 0.05  # enough to clear a car, a motorcycle or a linkage
        self._apart.max, self._apart.value = round(size, 2), round(share * size, 2)
        names = sorted(recorded.estimate or recorded.truth, key=lambda name: name not in _FIRST_SHOWN)
        for index, (choice, _) in enumerate(self._plots):
            offer(choice, names)
            choice.value = names[min(index, len(names) - 1)]
        self._show()

    def tick(self) -> None:
        if self.is_playing:
            before, self._clock = self._clock, time.monotonic()
            self._elapsed = min(self._elapsed + (self._clock - before) * _RATES[self._rate.value], self._slider.max)
            self._slider.value = round(self._elapsed, 2)
            self._set_playing(self._elapsed < self._slider.max)
            self._show()

    def _set_playing(self, is_playing: bool) -> None:
        if is_playing and not self.is_playing:
            self._clock = time.monotonic()
            self._elapsed = 0.0 if self._elapsed >= self._slider.max else self._elapsed
        self.is_playing, self._button.label = is_playing, "Pause" if is_playing else "Play"

    def _scrub(self) -> None:
        self._elapsed = self._slider.value
        self._set_playing(False)
        self._show()

    def _show(self) -> None:
        if self.replay is None:
            return
        with self._message.explaining():
            moment = self.replay.moment(self.replay.recorded.time[0] + self._elapsed)
            self._stage.play(moment, self._apart.value, self._follows.value)
            both = "Blue is the estimate, with ±3σ, and orange the truth."
            alone = "This is the estimate." if moment.estimate else "This is the truth."
            arrows = " Arrows are the estimated tyre forces." if moment.tyre_forces else ""
            self._message.say((both if moment.estimate and moment.truth else alone) + arrows)
        for choice, chart in self._plots:
            self._plot(self.replay, choice.value, chart)

    def _plot(self, replay: Replay, name: str, chart: PanelPlot) -> None:
        """The last few seconds, up to the moment that is shown."""
        recorded = replay.recorded
        clock = recorded.time - recorded.time[0]
        first, last = clock.searchsorted([self._elapsed - _WINDOW_S, self._elapsed])
        rows = slice(first, max(last + 1, first + 2), (last - first) // _MOST_POINTS + 1)
        lines: dict[str, Any] = {}
        if name in recorded.estimate:
            value, spread = recorded.estimate[name][rows], 3 * recorded.stds[name][rows]
            lines = {"low": (value - spread, PALE_BLUE), "high": (value + spread, PALE_BLUE), "estimate": (value, BLUE)}
        if name in recorded.truth:
            lines["truth"] = recorded.truth[name][rows], ORANGE
        chart.show("time, s", clock[rows], f"{name}, {recorded.units.get(name, '')}".rstrip(", "), lines)
