"""Long work runs in a process of its own, so that the page stays alive and cancelling is immediate."""

import io
import multiprocessing
import time
import zipfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from kinobs.export.bundle import generate
from kinobs.logs.fileset import Log
from kinobs.studio.scene.draft import Draft
from kinobs.studio.scene.recording import Recorded, record
from kinobs.support.progress import Progress
from kinobs_codegen.errors import KinobsError

_SECONDS_BETWEEN_REPORTS = 0.2


class Job:
    """Calls `work(*arguments, progress)`."""

    def __init__(self, work: Callable[..., Any], *arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self._news, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_work, args=(theirs, work, arguments), daemon=True)
        self._process.start()
        theirs.close()
        self.stage, self.fraction = "Starting", 0.0
        self.result: Any = None

    def has_finished(self) -> bool:
        """Takes in the news. If the work has failed, this raises its error."""
        while self._news.poll():
            try:
                kind, content = self._news.recv()
            except EOFError:
                kind, content = "failed", "the work stopped unexpectedly; the terminal may say why"
            if kind == "progress":
                self.stage, self.fraction = content
                continue
            self.stop()
            if kind == "failed":
                raise KinobsError(content)
            self.result = content
            return True
        return False

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()
        self._news.close()


def _work(news: Connection, work: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    last_stage, last_time = "", 0.0

    def progress(stage: str, fraction: float) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time > _SECONDS_BETWEEN_REPORTS:
            last_stage, last_time = stage, time.monotonic()
            news.send(("progress", (stage, fraction)))

    try:
        news.send(("done", work(*arguments, progress)))
    except (KinobsError, OSError) as error:
        news.send(("failed", str(error)))
    except KeyboardInterrupt:  # the studio got it too, and is closing
        return


def zipped_bundle(draft: Draft, progress: Progress) -> tuple[str, bytes]:
    """The file's name and content."""
    progress("Generating the C", 0.0)
    bundle, content = generate(draft.model(), draft.options), io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in bundle.files.items():
            archive.writestr(f"{bundle.interface.prefix}/{name}", text)
    return f"{bundle.interface.prefix}.zip", content.getvalue()


def recorded_log(draft: Draft, log: Log, with_observer: bool, progress: Progress) -> tuple[Recorded, str]:
    return record(draft.model(), log, draft.options, with_observer=with_observer, progress=progress), ""
