"""The progress of the one job that runs at a time, and its Cancel button."""

from collections.abc import Callable
from typing import Any

import viser

from kinobs.studio.jobs import Job
from kinobs.studio.widgets import Events, Message


class WorkPanel:
    def __init__(self, gui: viser.GuiApi, events: Events) -> None:
        self.message = Message(gui)
        self._bar: Any = gui.add_progress_bar(0, visible=False, animated=True)
        self._cancel = events.on(gui.add_button("Cancel", color="gray", visible=False), self.cancel)
        self.starters: list[Any] = []
        """Buttons that wait while a job runs."""
        self._job: Job | None = None

    def start(self, then: Callable[..., None], work: Callable[..., tuple[Any, ...]], *arguments: Any) -> None:
        """`then` takes the items of the result."""
        if self._job is None:
            self._then = then
            self._set_job(Job(work, *arguments))

    def cancel(self) -> None:
        if self._job:
            self._job.stop()
            self._set_job(None)
            self.message.say("Cancelled.")

    def tick(self) -> None:
        if (job := self._job) is None:
            return
        is_running = False
        with self.message.explaining():
            if is_running := not job.has_finished():
                self.message.say(f"{job.stage}: {job.fraction:.0%}" if job.fraction else f"{job.stage}…")
                self._bar.value = 100 * min(job.fraction, 1.0) or 100.0
            else:
                self.message.say()
                self._then(*job.result)
        if not is_running:
            self._set_job(None)

    def _set_job(self, job: Job | None) -> None:
        self._job = job
        self._bar.visible = self._cancel.visible = job is not None
        for button in self.starters:
            button.disabled = job is not None
