"""Keeps every command from falling silent. `progress_display` does the showing."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from contextvars import ContextVar
from typing import IO, Any

from kinobs.cli import progress_display
from kinobs.cli.progress_display import END, HIDE, QUIET_SECONDS


class Display:
    """Its process starts once the command proves not to be a quick one. A display that fails stops no work."""

    def __init__(self) -> None:
        self._started, self._lock, self._has_ended = time.time(), threading.RLock(), False
        self._process: subprocess.Popen[str] | None = None
        self._latest: tuple[str, float | None] = "Starting", None
        self._timer = threading.Timer(QUIET_SECONDS, self._start)
        self._timer.start()

    def report(self, stage: str, fraction: float | None) -> None:
        self._latest = stage, None if fraction is None else float(fraction)
        self._send(*self._latest)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        with self._lock:
            self._send(HIDE)
            if self._process and self._process.stdout:
                self._process.stdout.readline()
            yield

    def end(self) -> None:
        self._timer.cancel()
        with self._lock:
            self._send(END)
            process, self._process, self._has_ended = self._process, None, True
        if process:
            process.communicate()

    def _start(self) -> None:
        command = [sys.executable, "-P", progress_display.__file__, str(self._started)]
        with self._lock, suppress(OSError):
            if not self._has_ended:
                self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
                self._send(*self._latest)

    def _send(self, *message: object) -> None:
        with self._lock, suppress(OSError):
            if self._process and self._process.stdin:
                print(json.dumps(message), file=self._process.stdin, flush=True)


class _Terminal:
    """A stream that takes the bar off the screen before it writes."""

    def __init__(self, stream: IO[str], display: Display) -> None:
        self._stream, self._display = stream, display

    def write(self, text: str) -> int:
        with self._display.hidden():
            return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


current_display: ContextVar[Display] = ContextVar("display")


def with_display(command: Callable[..., None]) -> Callable[..., None]:
    return _displaying()(command)


@contextmanager
def _displaying() -> Iterator[None]:
    with ExitStack() as stack:
        display = Display()
        stack.callback(current_display.reset, current_display.set(display))
        stack.callback(display.end)
        if sys.stderr.isatty():
            # Standard output too, even if it is a pipe: the program at its other end may write to this terminal.
            stack.enter_context(redirect_stdout(_Terminal(sys.stdout, display)))
            stack.enter_context(redirect_stderr(_Terminal(sys.stderr, display)))
        yield
