"""The studio's page, and the loop that serves it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import viser

from kinobs.loading.catalog import example_names
from kinobs.logs.fileset import Log, files_read
from kinobs.studio.build_panel import BuildPanel
from kinobs.studio.curves_panel import CurvesPanel
from kinobs.studio.document import Document
from kinobs.studio.editor import Editor
from kinobs.studio.fields import TextFields
from kinobs.studio.figure import BLUE
from kinobs.studio.jobs import recorded_log, zipped_bundle
from kinobs.studio.meshes import users_meshes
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
from kinobs.studio.shapes import Shape
from kinobs.studio.stage import Stage
from kinobs.studio.status import remarks
from kinobs.studio.widgets import STYLE, Events, Message, offer
from kinobs.studio.work_panel import WorkPanel
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.options import DEFAULTS, Options

_FRAME_S, _IDLE_S = 0.02, 0.1


class Studio:
    def __init__(self, model: str | Path, log: Log | None = None, port: int = 0, options: Options = DEFAULTS) -> None:
        for file in files_read(log) if log else ():
            if not Path(file).is_file():
                raise KinobsError("no such log", file=str(file))
        self.editor, self._log, self._events = Editor(Document(model, options)), log, Events()
        self._server = LocalServer(port, "kinobs studio")
        self._stage, self._is_open, self._curves_are_stale = Stage(self._server), True, False
        self._drawn: Poser | None = None
        self._named: Document | None = None
        """The document that the file name and the camera were set for."""
        self._lay_out(self._server.gui)
        self._attempt(self._take_up_file)
        if log:
            self._attempt(self._replay_log)

    @property
    def document(self) -> Document:
        return self.editor.document

    @property
    def port(self) -> int:
        return self._server.get_port()

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    def serve(self) -> None:
        """Until `close`, or an interrupt."""
        try:
            while self._is_open:
                self._turn(_FRAME_S if self._replay.is_playing else _IDLE_S)
        finally:
            self._work.cancel()
            self._server.stop()

    def close(self) -> None:
        self._is_open = False

    def _turn(self, patience: float) -> None:
        actions = self._events.take(patience)
        for action in (self._follow_file, *actions, self._work.tick, self._replay.tick):
            self._attempt(action)
        if self._curves_are_stale and not actions:  # the drawing and further edits come first
            self._curves_are_stale = False
            self._attempt(lambda: self._curves.update(self.document.draft))

    def _attempt(self, action: Callable[[], None]) -> None:
        """No error ends the studio, which may hold unsaved edits."""
        with self._message.explaining():
            action()

    def _lay_out(self, gui: viser.GuiApi) -> None:
        events = self._events
        gui.configure_theme(control_width="large", show_logo=False, show_share_button=False, brand_color=BLUE)
        gui.main_panel.dock_right()
        gui.add_html(STYLE)
        self._texts = TextFields(gui, events)
        self._problems, self._message = Message(gui, "pinned"), Message(gui, "pinned")
        self._missing_meshes = Message(gui)
        self._work, self._curves = WorkPanel(gui, events, self._message), CurvesPanel(gui, events)
        tabs = gui.add_tab_group()
        for title in ("Replay", "Build", "Pose", "File") if self._log else ("Build", "Pose", "Replay", "File"):
            with tabs.add_tab(title):
                getattr(self, f"_lay_out_{title.lower()}")(gui)

    def _lay_out_build(self, gui: viser.GuiApi) -> None:
        self._on_rig = self._events.on(gui.add_checkbox("On the test rig", False), self._draw_afresh)
        self._undo = self._events.on(gui.add_button("Undo the last edit", color="gray"), self._undo_last)
        self._build = BuildPanel(gui, self._events, self._texts, self.editor, self._changed)

    def _lay_out_pose(self, gui: viser.GuiApi) -> None:
        self._pose = PosePanel(gui, self._events, self._stage)
        self._events.on(gui.add_button("Fit the view", color="gray"), self._stage.frame_all)

    def _lay_out_replay(self, gui: viser.GuiApi) -> None:
        self._replay = ReplayPanel(gui, self._events, self._stage, self._draw_afresh)
        self._manoeuvre: Any = gui.add_dropdown("Manoeuvre", [""])
        self._speed = gui.add_number("Speed, m/s", 12.0, min=1.0, max=80.0, step=0.5)
        self._observes = gui.add_checkbox("With the observer", True, hint="It needs a C compiler")
        self._work.starters.append(self._events.on(gui.add_button("Run the manoeuvre"), self._perform))
        if self._log:
            self._work.starters.append(self._events.on(gui.add_button("Replay the log"), self._replay_log))

    def _lay_out_file(self, gui: viser.GuiApi) -> None:
        self._saving = Message(gui)
        self._name_field: Any = self._texts.add("File name", "", self._rename)
        self._events.on(gui.add_button("Save"), self._save)
        self._work.starters.append(self._events.on(gui.add_button("Download the C bundle"), self._generate))
        self._example = gui.add_dropdown("Example", example_names())
        self._events.on(gui.add_button("Start again from the example", color="gray"), self._start_again)

    def _changed(self) -> None:
        """Brings the whole page in line with the editor."""
        document, vehicle = self.document, self.document.draft.vehicle()
        self._on_rig.visible = self._speed.visible = vehicle is not None
        self._undo.disabled = not self.editor.can_undo
        offer(self._manoeuvre, manoeuvres(vehicle))
        self._message.say()
        self._problems.say(" ".join(self.editor.problems()), "bad")
        state = "Saved." if document.is_saved else "Not saved yet."
        self._saving.say("Nothing can be saved until the mistake is mended." if document.mistake else state)
        self._build.show()
        if document is not self._named:
            self._named, self._drawn = document, None
            self._name_field.value = self._file_name = document.file_name
        if document.poser is not self._drawn:
            is_first, self._drawn, self._curves_are_stale = self._drawn is None, document.poser, True
            (self._draw_afresh if is_first or self._replay.replay else self._draw)()

    def _draw(self) -> None:
        self._replay.attach(None)
        self._curves.window.visible = self.document.draft.vehicle() is not None
        if self.document.poser:
            poser = self._poser(self.document.draft, self.document.poser, self._on_rig.value)
            self._stage.draw(poser.sketch, self._meshes(self.document.draft, self.document.poser))
            self._pose.attach(poser)

    def _draw_afresh(self) -> None:
        self._message.say()
        self._draw()
        self._stage.frame_all()

    def _poser(self, draft: Draft, on_road: Poser, on_rig: bool) -> Poser:
        if not on_rig or (vehicle := draft.vehicle()) is None:
            return on_road
        mounted = sketch(rig_model(draft, vehicle))
        wheels = {name: each for name, each in on_road.sketch.wheels.items() if each.centre.body in mounted.centres}
        return Poser(replace(mounted, wheels=wheels))

    def _meshes(self, draft: Draft, poser: Poser) -> dict[str, Shape]:
        with self._missing_meshes.explaining():
            meshes, errors = users_meshes(draft, poser.sketch)
            more = f" ({len(errors)} meshes in all are not shown)" * (len(errors) > 1)
            self._missing_meshes.say(f"Not shown: {errors[0]}{more}" if errors else "", "warning")
            return meshes
        return {}

    def _follow_file(self) -> None:
        if self.editor.follow_file():
            self._take_up_file()

    def _take_up_file(self) -> None:
        self._changed()
        self._build.show_mistake()

    def _undo_last(self) -> None:
        self.editor.undo()
        self._changed()

    def _start_again(self) -> None:
        left = self.document.file_name
        self.editor.start_from(self._example.value)
        self._changed()
        self._saving.say(f"This is a new file, not saved yet. Undo goes back to {left}, with its edits.")

    def _rename(self, text: str) -> None:
        self._file_name = text

    def _save(self) -> None:
        self._saving.say("Checking the model…")
        try:
            path = self.editor.save(self._file_name)
        except KinobsError as error:
            self._saving.say(f"Not saved. {error}", "bad")
            return
        self._changed()
        left_out = ", ".join(".".join(key) for key in self.editor.refused)
        without = f", without the refused {left_out}" if left_out else ""
        self._saving.say(f"Saved {path.name}{without}.", "warning" if left_out else "plain")

    def _sound(self) -> tuple[Draft, Poser]:
        """What a job may start from. The view may show an older text, if the present one has a mistake."""
        if self.document.mistake or self.document.poser is None:
            raise KinobsError("Mend the model first.")
        return self.document.draft, self.document.poser

    def _generate(self) -> None:
        send = partial(self._server.send_file_download, save_immediately=True)
        self._work.start(send, zipped_bundle, self._sound()[0])

    def _perform(self) -> None:
        (draft, poser), manoeuvre = self._sound(), self._manoeuvre.value
        show = partial(self._show, draft, self._poser(draft, poser, manoeuvre == SWEEP), self._meshes(draft, poser))
        self._work.start(show, perform, draft, manoeuvre, self._speed.value, self._observes.value)

    def _replay_log(self) -> None:
        draft, poser = self._sound()
        show = partial(self._show, draft, poser, self._meshes(draft, poser))
        self._work.start(show, recorded_log, draft, self._log, self._observes.value)

    def _show(self, draft: Draft, poser: Poser, meshes: dict[str, Shape], recorded: Recorded, remark: str) -> None:
        replay = Replay(draft, poser, recorded)
        self._stage.draw(poser.sketch, meshes, replay)
        self._curves.window.visible = False
        self._pose.attach(poser, is_enabled=False)
        self._replay.attach(replay)
        self._stage.frame_all()
        is_old = draft.tables != self.document.draft.tables
        said = [remark, *remarks(replay), "This is the model as it was before your last edits." * is_old]
        is_bad = recorded.results is not None and recorded.results.tone == "bad"
        self._message.say(" ".join(filter(None, said)), "bad" if is_bad else "warning")
