"""What the Build and File tabs do and show, apart from their widgets."""

from pathlib import Path
from typing import Any, NamedTuple

from kinobs.loading.catalog import example_path
from kinobs.studio.document import Document
from kinobs.studio.edits import as_text, design_of, designs_for, fitting, parts_of, setting
from kinobs.studio.rewriting import Key
from kinobs_codegen.errors import KinobsError


class Field(NamedTuple):
    text: str
    note: str = ""
    is_wrong: bool = False


class Editor:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.refused: dict[Key, Field] = {}
        self._just_refused: Key | None = None
        self._left: list[Document] = []
        """The documents that an example has taken the place of."""
        self._removed: dict[tuple[Document, str, str], dict[str, Any]] = {}
        """Suspensions that were taken off, by end and type."""

    @property
    def can_undo(self) -> bool:
        return self._just_refused in self.refused or self.document.can_undo or bool(self._left)

    @property
    def documents(self) -> list[Document]:
        """All that may hold unsaved edits."""
        return [*self._left, self.document]

    def parts(self) -> dict[str, dict[Key, Field]]:
        parts = parts_of(self.document.text)
        return {name: {key: self._field(key, value) for key, value in part.items()} for name, part in parts.items()}

    def _field(self, key: Key, value: Any) -> Field:
        text, mistake, changed = as_text(value), self.document.mistake, self.document.options.values
        if key in self.refused:
            return self.refused[key]
        if mistake and _is_about(mistake, key, text):
            return Field(text, mistake.cause, True)
        if key[0].lower() == "parameters" and key[1] in changed and key[2:] in ((), ("value",)):
            return Field(text, f"The command line makes this {changed[key[1]]}. That is shown, but not saved.")
        return Field(text)

    def enter(self, key: Key, text: str) -> None:
        """A refused value stays in its field, and is tried again with those beside it: some changes need two."""
        part = next((part for part in parts_of(self.document.text).values() if key in part), None)
        if part is None:
            return
        self.refused.pop(key, None)
        self._just_refused = None
        if text == as_text(part[key]):
            return
        waiting = {at: field.text for at, field in self.refused.items() if at in part}
        if waiting and self._try(waiting | {key: text}) is None:
            self.refused = {at: field for at, field in self.refused.items() if at not in waiting}
        elif error := self._try({key: text}):
            cause = ": ".join(filter(None, (error.place, error.cause)))
            self.refused[key], self._just_refused = Field(text, f"Not applied. {cause}", True), key

    def _try(self, texts: dict[Key, str]) -> KinobsError | None:
        try:
            self.document.change(*(setting(key, text) for key, text in texts.items()))
        except KinobsError as error:
            return error
        return None

    def fit(self, end: str, kind: str) -> None:
        """A type that was fitted before comes back as it was left."""
        document, vehicle = self.document, self.document.draft.vehicle()
        if vehicle is None or kind == (before := getattr(vehicle.assembly, end).type):
            return
        if document.mistake:
            raise document.mistake
        removed = design_of(document.text, vehicle, end)
        design = self._removed.get((document, end, kind)) or designs_for(vehicle, end)[kind]
        document.change(fitting(vehicle, end, design))
        self._removed[document, end, before], self._just_refused = removed, None
        self.refused = {key: field for key, field in self.refused.items() if key[1:3] != (vehicle.name, end)}

    def kinds(self, end: str) -> list[str]:
        """The types that can be fitted, with the present one among them."""
        if (vehicle := self.document.draft.vehicle()) is None:
            return []
        removed = [kind for document, at, kind in self._removed if (document, at) == (self.document, end)]
        return list(dict.fromkeys([*designs_for(vehicle, end), *removed, getattr(vehicle.assembly, end).type]))

    def undo(self) -> None:
        if self._just_refused in self.refused:
            del self.refused[self._just_refused]
            return
        self.refused = {}
        if self.document.can_undo:
            self.document.undo()
        elif self._left:
            self.document = self._left.pop()

    def start_from(self, example: str) -> None:
        """As a new file with a free name. The opened one is left as it is, and `undo` goes back to it."""
        document = Document(example_path(example), self.document.options, self.document.folder)
        document.file_name = document.free_name(example)
        self._left.append(self.document)
        self.document, self.refused = document, {}

    def follow_file(self) -> bool:
        before = self.document.text
        if not self.document.follow_file():
            return False
        old, new = (_values(text) for text in (before, self.document.text))
        self.refused = {key: field for key, field in self.refused.items() if old.get(key) == new.get(key)}
        return True

    def save(self, file_name: str) -> Path:
        return self.document.save(file_name.strip())

    def problems(self) -> list[str]:
        """What is wrong now, for as long as it is."""
        document = self.document
        found = [_sentence(error) for error in (document.file_problem, document.mistake) if error]
        if self.refused:
            found.append(f"Refused, and not saved: {', '.join('.'.join(key) for key in self.refused)}.")
        return found + [
            f"Another program changed {'.'.join(key)}. Your unsaved value was {as_text(value)}."
            for key, value in document.overruled.items()
        ]


def _sentence(error: KinobsError) -> str:
    return f"{error}" if str(error).endswith(("?", ".")) else f"{error}."


def _values(text: str) -> dict[Key, Any]:
    return {key: value for part in parts_of(text).values() for key, value in part.items()}


def _is_about(error: KinobsError, key: Key, text: str) -> bool:
    """Its place is this key, or is the key's table and its cause quotes something in the value."""
    path, place = ".".join(key).lower() + ".", error.place.lower().partition("[")[0] + "."
    quoted = error.cause.split("'")[1:2]
    is_quoted = any(word == text or f'"{word}"' in text for word in quoted)
    return place.startswith(path) or (path.startswith(place) and is_quoted)
