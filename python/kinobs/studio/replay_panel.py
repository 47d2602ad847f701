"""Play, pause and scrub, with plots that keep step."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import viser

from kinobs.studio.scene.recording import Recorded
from kinobs.studio.scene.replay import Replay
from kinobs.studio.stage import Stage
from kinobs.studio.status import legend, status_at, timeline
from kinobs.studio.widgets import BLUE, ORANGE, PALE_BLUE, Events, Message, PanelPlot, offer

_RATES = {"0.1×": 0.1, "0.25×": 0.25, "1×": 1.0, "4×": 4.0}
_WINDOW_S, _MOST_POINTS = 5.0, 500
_FIRST_SHOWN = ("sideslip", "roll", "speed")
_SENSOR = "sensor "


class ReplayPanel:
    def __init__(self, gui: viser.GuiApi, events: Events, stage: Stage, close: Callable[[], None]) -> None:
        self._stage, self._folder = stage, gui.add_folder(None, visible=False)
        with self._folder:
            self._button = events.on(gui.add_button("Play"), lambda: self._set_playing(not self.is_playing))
            self._slider = events.on(gui.add_slider("Time, s", 0.0, 1.0, 0.01, 0.0, marks=()), self._scrub)
            self._timeline, self._status = gui.add_html(""), Message(gui)
            self._plots = [
                (events.on(gui.add_dropdown(f"Plot {n}", [""]), self._show), Message(gui), PanelPlot(gui, 105))
                for n in (1, 2)
            ]
            self._message = Message(gui)
            events.on(gui.add_button("Close the replay", color="gray"), close)
            self._rate = gui.add_dropdown("Rate", list(_RATES), initial_value="1×")
            self._apart = events.on(gui.add_slider("Truth aside, m", 0.0, 1.0, 0.01, 0.0, marks=()), self._show)
            self._follows = events.on(gui.add_checkbox("Camera follows", True), self._show)
        self.replay: Replay | None = None
        self.is_playing, self._clock = False, 0.0
        self._start = self._now = self._end = 0.0
        """On the log's clock."""

    def attach(self, replay: Replay | None) -> None:
        self.replay, self._folder.visible = replay, replay is not None
        self._set_playing(False)
        if replay is None:
            return
        recorded = replay.recorded
        self._start, self._now, self._end = recorded.time[[0, 0, -1]].tolist()
        self._slider.min, self._slider.max = round(self._start, 2), round(self._end, 2)
        self._slider.value, self._timeline.content = self._slider.min, timeline(recorded)
        self._follows.value, size = replay.path is not None, replay.poser.sketch.bounds()[1]
        wheels = len(replay.poser.sketch.wheels)
        share = 0.6 if wheels > 2 else 0.3 if wheels else 0.05  # enough to clear a car, a motorcycle or a linkage
        self._apart.max, self._apart.value = round(size, 2), round(share * size, 2)
        self._apart.visible = replay.draws_estimate and replay.draws_truth
        names = sorted(recorded.estimate or recorded.truth, key=lambda name: name not in _FIRST_SHOWN)
        names += [_SENSOR + name for name in recorded.sensors]
        for index, (choice, _, _) in enumerate(self._plots):
            offer(choice, names)
            choice.value = names[min(index, len(names) - 1)]
        self._show()

    def tick(self) -> None:
        if self.is_playing:
            before, self._clock = self._clock, time.monotonic()
            self._now = min(self._now + (self._clock - before) * _RATES[self._rate.value], self._end)
            self._slider.value = round(self._now, 2)
            self._set_playing(self._now < self._end)
            self._show()

    def _set_playing(self, is_playing: bool) -> None:
        if is_playing and not self.is_playing:
            self._clock = time.monotonic()
            self._now = self._start if round(self._now, 2) >= self._slider.max else self._now
        self.is_playing, self._button.label = is_playing, "Pause" if is_playing else "Play"

    def _scrub(self) -> None:
        self._now = min(max(self._slider.value, self._start), self._end)
        self._set_playing(False)
        self._show()

    def _show(self) -> None:
        if self.replay is None:
            return
        recorded = self.replay.recorded
        self._status.say(*status_at(recorded, recorded.row(self._now)) if recorded.estimate else ())
        with self._message.explaining():
            moment = self.replay.moment(self._now)
            self._stage.play(moment, self._apart.value, self._follows.value)
            self._message.say(legend(self.replay) + " Arrows are the estimated tyre forces." * bool(moment.tyre_forces))
        # The last few seconds, up to the moment that is shown.
        first, last = recorded.row(self._now - _WINDOW_S), recorded.row(self._now)
        for choice, reading, chart in self._plots:
            plot = _plot_sensor if choice.value.startswith(_SENSOR) else _plot_estimate
            reading.say(plot(recorded, choice.value.removeprefix(_SENSOR), first, last, chart))


def _plot_estimate(recorded: Recorded, name: str, first: int, last: int, chart: PanelPlot) -> str:
    """Gives the values at the last row."""
    rows = np.unique(np.linspace(first, max(last, first + 1), _MOST_POINTS).astype(int))
    lines: dict[str, Any] = {}
    unit, values = recorded.units.get(name, ""), []
    if name in recorded.estimate:
        value, spread = recorded.estimate[name][rows], 3 * np.nan_to_num(recorded.stds[name][rows])
        lines = {"low": (value - spread, PALE_BLUE), "high": (value + spread, PALE_BLUE), "estimate": (value, BLUE)}
        band = f"± {3 * std:.2g}" if np.isfinite(std := recorded.stds[name][last]) else "± unknown"
        values.append(f"estimate {recorded.estimate[name][last]:.4g} {band} {unit}".strip())
    if name in recorded.truth:
        lines["truth"] = recorded.truth[name][rows], ORANGE
        values.append(f"truth {recorded.truth[name][last]:.4g} {unit}".strip())
    chart.show("time, s", recorded.time[rows], unit, lines)
    return ", ".join(values)


def _plot_sensor(recorded: Recorded, name: str, first: int, last: int, chart: PanelPlot) -> str:
    """Gives the latest sample."""
    values, unit = recorded.sensors[name], recorded.sensor_units[name]
    rows = first + np.flatnonzero(np.isfinite(values[first : last + 1]))
    chart.show("time, s", recorded.time[rows], unit, {"samples": (values[rows], BLUE)})
    if not len(rows):
        return f"no sample in the last {_WINDOW_S:g} s"
    return f"sample {values[rows[-1]]:.4g} {unit}".strip() + f" at {recorded.time[rows[-1]]:.2f} s"
