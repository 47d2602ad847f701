"""The program that shows progress on standard error: a bar on a terminal, and elsewhere a line now and then.

It is a process of its own, since a thread could not run during CasADi's long calls, which hold the interpreter's lock.
Each line of its input is a JSON list: a stage and the fraction of it that is done, or one of the words below.
"""

import json
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

HIDE, END = "hide", "end"
"""The command wants the terminal, and waits for a line in answer; the command has ended."""
QUIET_SECONDS = 0.5
"""Nothing is shown until the command has been silent for so long."""
SECONDS_BETWEEN_LINES = 3.0


def _reports(hide: Callable[[], None] = lambda: None) -> Iterator[list[Any]]:
    for line in sys.stdin:
        if (message := json.loads(line)) == [END]:
            return
        if message == [HIDE]:
            hide()
            print(flush=True)
        else:
            yield message


def _print_lines(started: float) -> None:
    reports, ended = _reports(), threading.Event()
    if not (latest := next(reports, [])):
        return

    def repeat(due: float) -> None:
        while not ended.wait(due - time.time()):
            stage, fraction = latest
            done = "" if fraction is None else f"{fraction:.0%} after "
            sys.stderr.write(f"{stage}: {done}{time.time() - started:.0f} s\n")
            due = time.time() + SECONDS_BETWEEN_LINES

    threading.Thread(target=repeat, args=[started + SECONDS_BETWEEN_LINES]).start()
    try:
        for report in reports:
            latest = report
    finally:
        ended.set()


def _draw_bar(started: float) -> None:
    from rich import progress

    columns = progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    settings: dict[str, Any] = {"transient": True, "get_time": time.time, "redirect_stdout": False}
    bar = progress.Progress(*columns, progress.TimeElapsedColumn(), console=_console(), **settings)
    bar.add_task("", total=None)
    task, comeback = bar.tasks[0], threading.Timer(0, bar.start)
    task.start_time = started

    def hide() -> None:
        comeback.cancel()
        comeback.join()
        bar.stop()

    def hide_for_a_while() -> None:
        nonlocal comeback
        hide()
        comeback = threading.Timer(QUIET_SECONDS, bar.start)
        comeback.start()

    comeback.start()
    try:
        for stage, fraction in _reports(hide_for_a_while):
            # Just short of the whole, since a finished task stops its clock and another stage may follow.
            task.total = None if fraction is None else 1.001
            bar.update(task.id, description=stage, completed=fraction or 0)
    finally:
        hide()


def _console() -> Any:
    from rich.console import Console

    return Console(stderr=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command takes it, and then ends this
    (_draw_bar if sys.stderr.isatty() and _console().is_interactive else _print_lines)(float(sys.argv[1]))
