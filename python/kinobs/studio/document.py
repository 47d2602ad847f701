"""The model file that is being edited. Its text keeps the user's comments, and is always a model that assembles."""

import tomllib
from collections.abc import Callable
from pathlib import Path

import tomlkit

from kinobs.loading.catalog import EXAMPLES, model_path
from kinobs.loading.modelfile import read_tables
from kinobs.studio.scene.draft import Draft
from kinobs.studio.scene.poser import Poser
from kinobs.studio.scene.sketch import sketch
from kinobs.support.files import replacing, write_new
from kinobs_codegen.errors import KinobsError, located

Change = Callable[[tomlkit.TOMLDocument], None]


class Document:
    """Each method that changes it raises a `KinobsError` instead, if the result would be no model."""

    def __init__(self, model: str | Path) -> None:
        path = model_path(model).resolve()
        self.path = None if path.parent == EXAMPLES.resolve() else path
        """None for an example that has not been saved."""
        self.folder = self.path.parent if self.path else Path.cwd()
        self.file_name, self._earlier = path.name, list[str]()
        self._saved = self._seen = path.read_bytes()
        self._become(_text_of(path))

    @property
    def is_saved(self) -> bool:
        return self.path is not None and self.text == self._saved.decode("utf-8-sig")

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def change(self, *changes: Change) -> None:
        tree = tomlkit.parse(self.text)
        for change in changes:
            change(tree)
        self._advance(tomlkit.dumps(tree))

    def start_from(self, example: str) -> None:
        self._advance(_text_of(EXAMPLES / f"{example}.toml"))

    def undo(self) -> None:
        if self._earlier:
            self._become(self._earlier[-1])
            self._earlier.pop()

    def follow_file(self) -> bool:
        """Take up another program's edit, and say whether there was one. What it replaces can be had back by `undo`."""
        try:
            content = self.path.read_bytes() if self.path else self._seen
        except OSError:  # an editor is replacing it
            return False
        if self.path is None or content == self._seen:
            return False
        self._seen = content
        self._advance(_text_of(self.path))
        self._saved = content
        return True

    def save(self, file_name: str) -> Path:
        """Over the opened file, or as a new one beside it, where the files that the model names are found."""
        if Path(file_name).name != file_name or Path(file_name).suffix != ".toml":
            raise KinobsError(f"give a name such as machine.toml; it is saved in {self.folder}", file=file_name)
        path, content = self.folder / file_name, self.text.encode()
        if path != self.path or not path.exists():
            write_new(path, content)
        elif path.read_bytes() != self._saved:
            raise KinobsError("another program has changed it; mend it there, or choose another name", file=file_name)
        else:
            with replacing(path) as file:
                file.write(content)
        self.path, self.file_name, self._saved, self._seen = path, file_name, content, content
        self.draft = self._draft(self.text)
        return path

    def _advance(self, text: str) -> None:
        if (before := self.text) != text:
            self._become(text)
            self._earlier.append(before)

    def _become(self, text: str) -> None:
        draft = self._draft(text)
        with located(file=self.file_name):
            poser = Poser(sketch(draft.model()))
        self.text: str = text
        self.draft, self.poser = draft, poser

    def _draft(self, text: str) -> Draft:
        tables = {key.lower(): value for key, value in tomllib.loads(text).items()}
        return Draft({"name": Path(self.file_name).stem} | tables, self.file_name, self.folder)


def _text_of(path: Path) -> str:
    read_tables(path)  # for its account of what is wrong with a file
    return path.read_bytes().decode("utf-8-sig")
