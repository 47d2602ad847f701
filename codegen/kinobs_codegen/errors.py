"""Errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class KinobsError(Exception):
    """A cause, and as much of the file and the place in it as is known."""

    def __init__(self, cause: str, place: str = "", file: str = "") -> None:
        super().__init__(cause)
        self.cause, self.place, self.file = cause, place, file

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.place, self.cause) if part)


@contextmanager
def located(place: str = "", file: str = "") -> Iterator[None]:
    """Give errors raised inside the block a place and a file, unless they know better."""
    try:
        yield
    except KinobsError as error:
        error.place, error.file = error.place or place, error.file or file
        raise


def unknown(kind: str, name: str, known: Iterable[str], place: str = "") -> KinobsError:
    """The error for a name that does not exist, with the nearest one that does."""
    choices = {choice.lower(): choice for choice in known}
    if close := get_close_matches(name.lower(), choices, n=1):
        hint = f"; did you mean '{choices[close[0]]}'?"
    elif choices:
        hint = "; choose from " + ", ".join(list(choices.values())[:24]) + (", ..." if len(choices) > 24 else "")
    else:
        hint = "; there is none"
    return KinobsError(f"unknown {kind} '{name}'{hint}", place)
