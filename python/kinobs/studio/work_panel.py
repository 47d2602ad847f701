"""The progress of the one job that runs at a time, and its Cancel button."""

from collections.abc import Callable
from typing import Any

import viser

from kinobs.studio.jobs import Job
from kinobs.studio.widgets import Events, Message, floating


class WorkPanel:
    def __init__(self, gui: viser.GuiApi, events: Events, message: Message) -> None:
        self._message = message
        self._window, tab = floating(gui, "Progress", x=-12, y=12)
        with tab:
            self._stage = Message(gui)
            self._bar: Any = gui.add_progress_bar(0, animated=True)
            events.on(gui.add_button("Cancel", color="gray"), self.cancel)
        self.starters: list[Any] = []
        """Buttons that wait while a job runs."""
        self._job: Job | None = None

    def start(self, then: Callable[..., None], work: Callable[..., tuple[Any, ...]], *arguments: Any) -> None:
        """`then` takes the items of the result."""
        if self._job is None:
            self._then = then
            self._message.say()
            self._set_job(Job(work, *arguments))

    def cancel(self) -> None:
        if self._job:
            self._job.stop()
            self._set_job(None)
            self._message.say("Cancelled.")

    def tick(self) -> None:
        if (job := self._job) is None:
            return
        is_running = False
        with self._message.explaining():
            if is_running := not job.has_finished():
                self._stage.say(f"{job.stage}: {job.fraction:.0%}" if job.fraction else f"{job.stage}…")
                self._bar.value = 100 * min(job.fraction, 1.0) or 100.0
            else:
                self._then(*job.result)
        if not is_running:
            self._set_job(None)

    def _set_job(self, job: Job | None) -> None:
        self._job = job
        self._window.visible = job is not None
        for button in self.starters:
            button.disabled = job is not None
