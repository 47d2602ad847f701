"""The model file that is being edited: its text, the texts before it, and the file on disk."""

import codecs
import os
import tomllib
from dataclasses import replace
from itertools import count, groupby
from pathlib import Path
from typing import Any

from kinobs.loading.catalog import EXAMPLES, is_imported, model_path
from kinobs.loading.modelfile import needs_others, read_tables, whole_text
from kinobs.studio.checks import explained, observer_refusal, require_model
from kinobs.studio.rewriting import Change, Key, rebased, rewritten
from kinobs.studio.scene.draft import Draft
from kinobs.studio.scene.outline import outline
from kinobs.studio.scene.poser import Poser
from kinobs.support.files import replacing, write_new
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.options import DEFAULTS, Options

_SMALL = 8
"""With up to this many coordinates, deriving the observer is quick enough to do for each edit."""


def _needs_others(path: Path) -> bool:
    """A file that cannot be read is opened as it is, so that it can be mended."""
    try:
        return is_imported(path) or needs_others(path)
    except (KinobsError, OSError):
        return False


class Document:
    """The text is always TOML. Only another program can put a mistake in it, since a bad `change` raises instead."""

    def __init__(self, model: str | Path, options: Options = DEFAULTS, folder: Path | None = None) -> None:
        path = model_path(model).resolve()
        is_example = path.parent == EXAMPLES.resolve()
        is_copy = _needs_others(path)
        self.path = None if is_example or is_copy else path
        """None until it is saved, for an example, an imported file or one that extends another."""
        self.folder = (folder or Path.cwd()) if is_example else path.parent
        self.file_name, self.options = path.name, options
        self.text = self._saved = ""
        self.draft, self._earlier = self._draft(""), list[str]()
        self.poser: Poser | None = None
        """It and `draft` are of the last text that could be drawn."""
        self.mistake: KinobsError | None = None
        """In the text."""
        self.file_problem: KinobsError | None = None
        """Why the file on disk cannot be read now."""
        self.overruled: dict[Key, Any] = {}
        """The unsaved values that another program's last edit replaced."""
        self._seen: bytes | None = None
        if is_copy:
            self.file_name = self.free_name(path.name.partition(".")[0])
            self._merge(whole_text(path))
        else:
            self._read(path)

    @property
    def is_saved(self) -> bool:
        return self.path is not None and self.text == self._saved and not self.file_problem

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def free_name(self, stem: str) -> str:
        """For a new model file in the folder."""
        names = (f"{stem}_{number}.toml" if number > 1 else f"{stem}.toml" for number in count(1))
        return next(name for name in names if not os.path.lexists(self.folder / name))

    def change(self, *changes: Change) -> None:
        with explained():
            if (text := rewritten(self.text, *changes)) == self.text:
                return
            draft = self._draft(text)
            require_model(model := draft.model(), self.options)
            poser = Poser(outline(draft, model))
            is_small = len(poser.sketch.system.mechanism.coordinates) <= _SMALL
            if is_small or draft.tables.get("observer") != self.draft.tables.get("observer"):
                self._require_observer(draft, self.text)
        self._earlier.append(self.text)
        self.text, self.draft, self.poser, self.mistake, self.overruled = text, draft, poser, None, {}

    def undo(self) -> None:
        if self._earlier:
            self._adopt(self._earlier.pop())
            self.overruled = {}

    def follow_file(self) -> bool:
        """Take up what another program did to the file, and say whether it did anything."""
        return self.path is not None and self._read(self.path)

    def save(self, file_name: str) -> Path:
        """Over the opened file, or as a new one beside it, where the files that the model names are found."""
        if Path(file_name).name != file_name or Path(file_name).suffix != ".toml":
            raise KinobsError(f"give a name such as machine.toml; it is saved in {self.folder}", file=file_name)
        if self.mistake or self.poser is None:
            raise self.mistake or KinobsError("there is no model to save")
        with explained():
            self._require_observer(self.draft, self._saved)
            path, content = self.folder / file_name, self._content()
            if path != self.path or not path.exists():
                write_new(path, content)
            elif self.file_problem or path.read_bytes() != self._seen:
                raise KinobsError(
                    "another program has changed it; mend it there, or choose another name", file=file_name
                )
            else:
                with replacing(path) as file:
                    file.write(content)
        self.path, self.file_name, self._saved, self._seen, self.file_problem = (
            path,
            file_name,
            self.text,
            content,
            None,
        )
        self.draft, self.overruled = self._draft(self.text), {}
        return path

    def keep_unsaved(self) -> Path | None:
        """Writes the text to a new file, unchecked, if it has unsaved edits."""
        if self.text == self._saved:
            return None
        path = self.folder / self.free_name(f"{Path(self.file_name).stem}_unsaved")
        write_new(path, self._content())
        return path

    def _content(self) -> bytes:
        return self.text.encode("utf-8-sig" if (self._seen or b"").startswith(codecs.BOM_UTF8) else "utf-8")

    def _require_observer(self, draft: Draft, before: str) -> None:
        """A model that is still being written, and has no sensor yet, may be edited and saved with that same lack.

        The command line's options are not saved, so they must not hide a mistake in the file.
        """
        for options in (self.options,) if self.options == DEFAULTS else (self.options, DEFAULTS):
            if refusal := observer_refusal(replace(draft, options=options)):
                known = observer_refusal(replace(self._draft(before), options=options))
                if known is None or known.place != refusal.place:
                    raise refusal

    def _read(self, path: Path) -> bool:
        try:
            content = path.read_bytes()
        except OSError as error:
            self.file_problem = KinobsError(f"cannot be read: {error.strerror}", file=path.name)
            seen, self._seen = self._seen, None
            return seen is not None
        if content == self._seen:
            return False
        self._seen = content
        try:
            with explained():
                read_tables(path)  # for its account of what is wrong with a file
                self._merge(content.decode("utf-8-sig"))
        except KinobsError as error:
            self.file_problem = KinobsError(error.cause, error.place, path.name)
        else:
            self.file_problem = None
        return True

    def _merge(self, theirs: str) -> None:
        """The file's changes go into the earlier texts too, so that `undo` takes back only what was done here."""
        if not tomllib.loads(theirs):  # as while an editor writes it; no unsaved edit would outlive a merge with this
            raise KinobsError("is empty")
        text, overruled = rebased(self._saved, self.text, theirs)
        earlier = [rebased(self._saved, each, theirs)[0] for each in self._earlier]
        self._earlier = [each for each, _ in groupby([*earlier, text])][:-1]
        self._saved, self.overruled = theirs, overruled
        self._adopt(text)

    def _adopt(self, text: str) -> None:
        draft = self._draft(text)
        self.text, self.mistake = text, None
        try:
            with explained():
                require_model(draft.model(), self.options)
        except KinobsError as error:
            self.mistake = error
        try:
            with explained():
                self.draft, self.poser = draft, Poser(outline(draft, draft.model()))
        except KinobsError as error:
            self.mistake = self.mistake or error

    def _draft(self, text: str) -> Draft:
        tables = {key.lower(): value for key, value in tomllib.loads(text).items()}
        return Draft({"name": Path(self.file_name).stem} | tables, self.file_name, self.folder, self.options)
