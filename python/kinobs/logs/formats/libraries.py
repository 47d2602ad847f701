"""The libraries that read other people's formats, and their failures in a user's words."""

import io
import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from importlib import import_module
from typing import Any

from kinobs.support.extras import install_hint
from kinobs_codegen.errors import KinobsError


def optional(module: str, extra: str, file: object) -> Any:
    package = module.partition(".")[0]
    try:
        library = import_module(module)
    except ImportError:
        cause = f"this format needs the package {package}; {install_hint(extra)}"
        raise KinobsError(cause, file=str(file)) from None
    logging.getLogger(package).setLevel(logging.CRITICAL)  # what they log is raised too, and named below
    return library


@contextmanager
def decoding(file: object, kind: str) -> Iterator[None]:
    """On damaged bytes these libraries raise whatever their parsers run into."""
    try:
        yield
    except (KinobsError, MemoryError):
        raise
    except Exception as error:
        raise damaged(file, kind, error) from error


def decoded(content: bytes) -> str:
    """For formats that Windows tools write in their code page, and newer tools in UTF-8."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


def hushed() -> AbstractContextManager[object]:
    """asammdf prints timings and tracebacks, which would spoil a command's JSON."""
    return redirect_stdout(io.StringIO())


def damaged(file: object, kind: str, error: Exception, place: str = "") -> KinobsError:
    detail = " ".join(str(error).split())[:160] or type(error).__name__
    return KinobsError(f"cannot be read as {kind}; it may be cut off or damaged ({detail})", place, str(file))
