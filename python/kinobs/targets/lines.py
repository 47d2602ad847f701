"""The byte streams to a firmware: a child process's pipes, or a serial port."""

import queue
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Protocol

from kinobs.support.extras import install_hint
from kinobs.support.tools import find_tool
from kinobs.targets.target import Target
from kinobs_codegen.errors import KinobsError

QUIET_SECONDS = 0.1
_BITS_PER_BYTE = 10


class Line(Protocol):
    name: str

    def timeout(self, byte_count: int) -> float:
        """The seconds to allow for a request and its reply, which together have this many bytes."""

    def write(self, data: bytes) -> None: ...

    def read(self) -> bytes:
        """What has arrived, or nothing if the line stays quiet for `QUIET_SECONDS`."""


class _Pipes:
    def __init__(self, name: str, process: subprocess.Popen[bytes], errors: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self.name, self._process, self._input, self._errors = name, process, process.stdin, errors
        self._arrived: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        # Only a thread can wait on a pipe with a time limit on every system.
        self.reader = threading.Thread(target=self._collect, args=[process.stdout], daemon=True)
        self.reader.start()

    def _collect(self, output: Any) -> None:
        while data := output.read1():
            self._arrived.put(data)

    def timeout(self, byte_count: int) -> float:
        return 4.0

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # the process has ended, and `read` will say why
            self._input.write(data)
            self._input.flush()

    def read(self) -> bytes:
        with suppress(queue.Empty):
            return self._arrived.get(timeout=QUIET_SECONDS)
        if self._process.poll() is None:
            return b""
        self._errors.seek(0)
        last_words = self._errors.read(2000).decode(errors="replace").strip()
        raise KinobsError(f"stopped with exit code {self._process.returncode}\n{last_words}".strip(), self.name)


@contextmanager
def process_line(target: Target, image: Path, emulator_options: Sequence[str] = ()) -> Iterator[Line]:
    """Run an image: in the target's emulator, or as it is on the host."""
    command = [str(image)] if target.is_host else [*emulator(target), *emulator_options, "-kernel", str(image)]
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        pipes = _Pipes(target.name, process, errors)
        try:
            yield pipes
        finally:
            process.kill()
            pipes.reader.join(timeout=1)
            process.communicate()


def emulator(target: Target) -> list[str]:
    if not target.emulator:
        raise KinobsError(f"target '{target.name}' has no emulator; name its board's serial port with --port")
    program, *options = target.emulator
    return [find_tool(program), *options, "-nodefaults", "-display", "none"]


class _Serial:
    def __init__(self, name: str, port: Any) -> None:
        self.name, self._port = name, port

    def timeout(self, byte_count: int) -> float:
        return 1.0 + byte_count * _BITS_PER_BYTE / self._port.baudrate

    def write(self, data: bytes) -> None:
        with _serial_errors(self.name, "the connection was lost"):
            self._port.write(data)

    def read(self) -> bytes:
        with _serial_errors(self.name, "the connection was lost"):
            return self._port.read(max(1, self._port.in_waiting))


@contextmanager
def _serial_errors(port: str, cause: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise KinobsError(f"{cause}: {error}", port) from error


@contextmanager
def serial_line(target: Target, port: str) -> Iterator[Line]:
    if target.baud is None:
        raise KinobsError(f"target '{target.name}' has no serial port; name the board's target with --target")
    try:
        import serial
    except ImportError as error:
        raise KinobsError(f"a board needs pyserial; {install_hint('board')}") from error
    with _serial_errors(port, "cannot be opened"):
        device = serial.Serial(port, target.baud, timeout=QUIET_SECONDS, write_timeout=5, exclusive=True)
    with device:
        yield _Serial(port, device)
