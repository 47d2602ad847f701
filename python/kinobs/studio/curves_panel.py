"""A vehicle's suspension curves, beside those from before the last edit."""

from typing import Any

import numpy as np
import viser

from kinobs.assemblies.vehicles.motorcycle.machine import ENDS
from kinobs.studio.scene.benches import Suspension, suspension
from kinobs.studio.scene.draft import Draft
from kinobs.studio.widgets import BLUE, PALE_BLUE, Events, Message, PanelPlot, floating, offer


class CurvesPanel:
    def __init__(self, gui: viser.GuiApi, events: Events) -> None:
        self.window, tab = floating(gui, "Suspension curves", x=12, y=-12)
        with tab:
            self._message = Message(gui)
            self._choice: Any = events.on(
                gui.add_dropdown("Curve", [""], hint="Pale: before the last edit"), self._plot
            )
            self._chart = PanelPlot(gui, height=140)
        self._now = self._before = Suspension({}, [])

    def update(self, draft: Draft) -> None:
        vehicle = draft.vehicle()
        if vehicle is None:
            return
        self._before, self._now = self._now, Suspension({}, [])
        with self._message.explaining():
            self._now = suspension(draft, vehicle)
            self._message.say(" ".join(self._now.warnings), "warning")
            names = [f"{end} {name}" for end in ENDS for name in list(self._now.ends[end])[1:]]
            offer(self._choice, sorted(names, key=lambda name: not name.startswith("front trail")))
        self._plot()

    def _plot(self) -> None:
        end, _, name = self._choice.value.partition(" ")
        if end not in self._now.ends:
            self._chart.clear()
            return
        curves, before = self._now.ends[end], self._before.ends.get(end, {})
        x_title = next(iter(curves))
        x, y = curves[x_title], curves[name]
        earlier = np.interp(x, before[x_title], before[name]) if name in before else y
        self._chart.show(f"wheel's {x_title}", x, name, {"before": (earlier, PALE_BLUE), "now": (y, BLUE)})
