"""What a page was made from."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields

from kinobs.logs.fileset import LogFiles
from kinobs_codegen.options import MappingFile, Options

_LABELS = {
    "values": "Changed values",
    "estimate": "Estimated parameters",
    "mapping": "Channel mapping",
    "model": "Model file",
}
_STATED: ContextVar[Mapping[str, str]] = ContextVar("stated")


def described(options: Options, **arguments: object) -> dict[str, str]:
    """Every argument and option that has a value, by a label for reading."""
    given = arguments | {field.name: getattr(options, field.name) for field in fields(options)}
    texts = {_LABELS.get(name, name.replace("_", " ").capitalize()): _text(value) for name, value in given.items()}
    return {label: text for label, text in texts.items() if text}


def _text(value: object) -> str:
    if isinstance(value, LogFiles):
        shifts = [f"{name} shifted by {seconds:g} s" for name, seconds in value.shifts.items()]
        more = _text([*(f"decoded by {each}" for each in value.dbc), *shifts])
        return f"{value} ({more})" if more else str(value)
    if isinstance(value, MappingFile):
        return value.name
    if isinstance(value, Mapping):
        return ", ".join(f"{name} = {each}" for name, each in value.items())
    if isinstance(value, list | tuple):
        texts = list(map(_text, value))
        return ("; " if any("," in text for text in texts) else ", ").join(texts)
    return "yes" if value is True else "" if value is None or value is False else str(value)


@contextmanager
def stating(facts: Mapping[str, str]) -> Iterator[None]:
    """Every page that is made in the block lists these, so that no command can leave one out."""
    token = _STATED.set(facts)
    try:
        yield
    finally:
        _STATED.reset(token)


def stated() -> Mapping[str, str]:
    return _STATED.get({})
