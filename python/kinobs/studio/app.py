"""The studio's page, and the loop that serves it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import viser

from kinobs.loading.catalog import example_names
from kinobs.studio.build_panel import BuildPanel
from kinobs.studio.curves_panel import CurvesPanel
from kinobs.studio.document import Document
from kinobs.studio.figure import BLUE
from kinobs.studio.jobs import recorded_log, zipped_bundle
from kinobs.studio.pose_panel import PosePanel
from kinobs.studio.replay_panel import ReplayPanel
from kinobs.studio.scene.benches import rig_model
from kinobs.studio.scene.draft import Draft
from kinobs.studio.scene.manoeuvres import SWEEP, manoeuvres, perform
from kinobs.studio.scene.poser import Poser
from kinobs.studio.scene.recording import Recorded
from kinobs.studio.scene.replay import Replay
from kinobs.studio.scene.sketch import sketch
from kinobs.studio.server import LOOPBACK, LocalServer
from kinobs.studio.shapes import Shape, users_meshes
from kinobs.studio.stage import Stage
from kinobs.studio.widgets import Events, Message, offer
from kinobs.studio.work_panel import WorkPanel
from kinobs_codegen.errors import KinobsError

_FRAME_S, _IDLE_S = 0.02, 0.1


class Studio:
    def __init__(self, model: str | Path, log: Path | None = None, port: int = 0) -> None:
        if log and not log.is_file():
            raise KinobsError("no such log", file=str(log))
        self.document, self._log, self._events = Document(model), log and log.resolve(), Events()
        self._server = LocalServer(port, "kinobs studio")
        self._stage, self._is_open, self._curves_are_stale = Stage(self._server), True, True
        self._lay_out(self._server.gui)
        self._reload()
        self._stage.frame_all()
        if log:
            self._replay_log()

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self._server.get_port()}"

    def serve(self) -> None:
        """Until `close`, or an interrupt."""
        try:
            while self._is_open:
                self._turn()
        finally:
            self._work.cancel()
            self._server.stop()

    def close(self) -> None:
        self._is_open = False

    def _turn(self) -> None:
        actions = self._events.take(_FRAME_S if self._replay.is_playing else _IDLE_S)
        for action in (*actions, self._follow_file, self._work.tick, self._replay.tick):
            with self._message.explaining():
                action()
        if self._curves_are_stale and not actions:  # the drawing and further typing come first
            self._curves_are_stale = False
            self._curves.update(self.document.draft)

    def _lay_out(self, gui: viser.GuiApi) -> None:
        events = self._events
        gui.configure_theme(
            control_layout="fixed", control_width="large", show_logo=False, show_share_button=False, brand_color=BLUE
        )
        self._message, self._work = Message(gui), WorkPanel(gui, events)
        tabs = gui.add_tab_group()
        for title in ("Replay", "Build", "Pose", "File") if self._log else ("Build", "Pose", "Replay", "File"):
            with tabs.add_tab(title):
                getattr(self, f"_lay_out_{title.lower()}")(gui)

    def _lay_out_build(self, gui: viser.GuiApi) -> None:
        self._curves = CurvesPanel(gui, self._events)
        self._on_rig = self._events.on(gui.add_checkbox("On the test rig", False), self._mount)
        self._undo = self._events.on(gui.add_button("Undo the last edit", color="gray"), self._undo_last)
        self._build = BuildPanel(gui, self._events, self.document, self._changed)

    def _lay_out_pose(self, gui: viser.GuiApi) -> None:
        self._pose = PosePanel(gui, self._events, self._stage)
        self._events.on(gui.add_button("Fit the view", color="gray"), self._stage.frame_all)

    def _lay_out_replay(self, gui: viser.GuiApi) -> None:
        self._replay = ReplayPanel(gui, self._events, self._stage, self._draw)
        self._manoeuvre: Any = gui.add_dropdown("Manoeuvre", [""])
        self._speed = gui.add_number("Speed, m/s", 12.0, min=1.0, max=80.0, step=0.5)
        self._observes = gui.add_checkbox("With the observer", True, hint="It needs a C compiler")
        self._work.starters.append(self._events.on(gui.add_button("Run the manoeuvre"), self._perform))
        if self._log:
            self._work.starters.append(self._events.on(gui.add_button("Replay the log"), self._replay_log))

    def _lay_out_file(self, gui: viser.GuiApi) -> None:
        self._saving = Message(gui)
        self._file_name = gui.add_text("File name", self.document.file_name)
        self._events.on(gui.add_button("Save"), self._save)
        self._work.starters.append(self._events.on(gui.add_button("Download the C bundle"), self._generate))
        self._example = gui.add_dropdown("Example", example_names())
        self._events.on(gui.add_button("Start again from the example", color="gray"), self._start_again)

    def _reload(self) -> None:
        self._changed()
        self._build.reload()

    def _changed(self) -> None:
        vehicle = self.document.draft.vehicle()
        self._on_rig.visible = self._speed.visible = vehicle is not None
        self._undo.disabled, self._curves_are_stale = not self.document.can_undo, True
        offer(self._manoeuvre, manoeuvres(vehicle))
        self._message.say()
        self._saving.say("Saved." if self.document.is_saved else "Not saved yet.")
        self._draw()

    def _draw(self) -> None:
        poser = self._poser(self.document.draft, self.document.poser, self._on_rig.value)
        self._replay.attach(None)
        self._stage.draw(poser.sketch, self._meshes())
        self._pose.attach(poser)

    def _poser(self, draft: Draft, on_road: Poser, on_rig: bool) -> Poser:
        if not on_rig or (vehicle := draft.vehicle()) is None:
            return on_road
        mounted = sketch(rig_model(draft, vehicle))
        wheels = {name: each for name, each in on_road.sketch.wheels.items() if each.centre.body in mounted.centres}
        return Poser(replace(mounted, wheels=wheels))

    def _meshes(self) -> dict[str, Shape]:
        with self._message.explaining():
            return users_meshes(self.document.folder / f"{Path(self.document.file_name).stem}_meshes")
        return {}

    def _mount(self) -> None:
        self._draw()
        self._stage.frame_all()

    def _follow_file(self) -> None:
        had_edits = not self.document.is_saved
        if self.document.follow_file():
            self._reload()
            if had_edits:
                self._message.say("Another program changed the file. Undo brings your unsaved edits back.", "warning")

    def _undo_last(self) -> None:
        self.document.undo()
        self._reload()

    def _start_again(self) -> None:
        self.document.start_from(self._example.value)
        self._reload()
        self._stage.frame_all()

    def _save(self) -> None:
        with self._saving.explaining():
            path = self.document.save(self._file_name.value.strip())
            left_out = ", ".join(".".join(key) for key in self._build.refused)
            without = f", without the refused {left_out}" if left_out else ""
            self._saving.say(f"Saved {path.name}{without}.", "warning" if left_out else "plain")

    def _generate(self) -> None:
        send = partial(self._server.send_file_download, save_immediately=True)
        self._work.start(send, zipped_bundle, self.document.draft)

    def _perform(self) -> None:
        draft, manoeuvre = self.document.draft, self._manoeuvre.value
        show = partial(self._show, draft, self._poser(draft, self.document.poser, manoeuvre == SWEEP))
        self._work.start(show, perform, draft, manoeuvre, self._speed.value, self._observes.value)

    def _replay_log(self) -> None:
        show = partial(self._show, self.document.draft, self.document.poser)
        self._work.start(show, recorded_log, self.document.draft, self._log, self._observes.value)

    def _show(self, draft: Draft, poser: Poser, recorded: Recorded, remark: str) -> None:
        replay = Replay(draft, poser, recorded)
        self._stage.draw(poser.sketch, self._meshes(), replay)
        self._pose.attach(poser, is_enabled=False)
        self._replay.attach(replay)
        if draft.tables != self.document.draft.tables:
            remark += " This is the model as it was before your last edits."
        self._work.message.say(remark.strip(), "warning")
