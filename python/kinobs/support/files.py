"""Writing files so that a failure leaves the old ones, and nothing half-written."""

import hashlib
import json
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Bundle

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath, keep: Iterable[object] = ()) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends well.

    `keep` lists the command's inputs: `path` may be none of those that are paths.
    """
    path = Path(path)
    _check_destination(path, keep)
    is_stream = path.exists() and not path.is_file()  # a pipe or a device must stay what it is
    try:
        with path.open("wb") if is_stream else _beside(path.resolve()) as file:
            yield file
    except OSError as error:
        if error.filename and not str(error.filename).endswith(".partial"):
            raise
        raise KinobsError(f"cannot be written: {error.strerror or error}", file=str(path)) from error


def replacing_if_given(path: FilePath | None, keep: Iterable[object]) -> AbstractContextManager[BinaryIO | None]:
    """For a report. Open it before the work, so that a name that will not do is refused at once."""
    return replacing(path, keep) if path else nullcontext()


@contextmanager
def _beside(path: Path) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.partial")
    with exiting_on_termination():
        try:
            with partial.open("xb") as file:
                yield file
            if path.exists():
                shutil.copymode(path, partial)
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink()


@contextmanager
def exiting_on_termination() -> Iterator[None]:
    """By default these signals end Python without any `finally`. A program's own handlers are left in place."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for each in signal.Signals:
                if each.name in ("SIGTERM", "SIGHUP") and signal.getsignal(each) == signal.SIG_DFL:
                    stack.callback(signal.signal, each, signal.SIG_DFL)
                    signal.signal(each, lambda number, _: sys.exit(128 + number))
        yield


def _check_destination(path: Path, keep: Iterable[object]) -> None:
    if path.is_dir():
        raise KinobsError("is a folder; give the name of a file", file=str(path))
    if not path.parent.is_dir():
        raise KinobsError(f"cannot be written: there is no folder '{path.parent}'", file=str(path))
    if any(_same_file(path, Path(other)) for other in keep if isinstance(other, str | os.PathLike)):
        raise KinobsError("this command also uses that file; write to another", file=str(path))


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.is_file() and one.samefile(other)
    return one.resolve() == other.resolve()


def write_new(path: FilePath, content: bytes) -> None:
    """Write a file where there is none yet."""
    if os.path.lexists(path):
        raise KinobsError("exists already; choose another name", file=str(path))
    with replacing(path) as file:
        file.write(content)


def write_bundle(bundle: Bundle, folder: FilePath, *, force: bool = False) -> list[Path]:
    """Write all of a bundle's files or none, and return their paths.

    A record of what was written tells kinobs's files from the user's, such as an edited `main.c`.
    The user's are replaced only with `force`, and never removed.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise KinobsError("is a file; give the name of a folder", file=str(folder))
    record = folder / f".{bundle.interface.prefix}.kinobs.json"
    contents = {folder / name: text.encode() for name, text in bundle.files.items()}
    digests = {name: _digest(contents[folder / name]) for name in bundle.files}
    ours = _unchanged(folder, _read_record(record))
    users = {path for path in contents if path.exists()} - ours - _unchanged(folder, digests)
    if users and not force:
        names = ", ".join(sorted(path.name for path in users))
        cause = f"would replace files that were edited, or are not this model's: {names}"
        raise KinobsError(f"{cause}; choose another folder, or replace them with --force", file=str(folder))
    _write_together({record: json.dumps(digests, indent=2).encode() + b"\n", **contents})
    for stale in ours - contents.keys():
        stale.unlink()
    return list(contents)


def _digest(content: bytes) -> str:
    # A checkout on Windows may change the line ends, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read_record(record: Path) -> dict[str, str]:
    try:
        return dict(json.loads(record.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _unchanged(folder: Path, digests: dict[str, str]) -> set[Path]:
    paths = {folder / name: digest for name, digest in digests.items()}
    inside = [path for path in paths if path.is_file() and path.resolve().is_relative_to(folder.resolve())]
    return {path for path in inside if _digest(path.read_bytes()) == paths[path]}


def _write_together(contents: dict[Path, bytes]) -> None:
    """No file is replaced until all have reached the disk."""
    new_folders = sorted({parent for path in contents for parent in path.parents if not parent.exists()})
    try:
        with ExitStack() as stack:
            for folder in new_folders:
                folder.mkdir(exist_ok=True)
            for path, content in contents.items():
                file = stack.enter_context(replacing(path))
                file.write(content)
                file.flush()
    except BaseException:
        for folder in reversed(new_folders):
            with suppress(OSError):
                folder.rmdir()
        raise
