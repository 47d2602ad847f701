"""A seeded random user, who works the studio's own controls without a browser."""

import asyncio
import json
import random
from types import SimpleNamespace

import pytest

import kinobs
from hatch import HATCH, hatch_file
from kinobs.studio.app import Studio
from kinobs.studio.edits import from_text, parts_of

NONSENSE = [
    "banana",
    "",
    "2134 N",
    "-1",
    "0",
    "1e12",
    "nan",
    "true",
    "[]",
    "[1, 2, 3, 4]",
    "{ a = 1 }",
    '"',
    "lid",
    "1/0",
]


class User:
    def __init__(self, file, seed):
        self.app, self.file, self.random, self.saves = Studio(file), file, random.Random(seed), 0

    def do(self, action):
        self.app._events.post(object(), action)
        self.app._turn(0)

    def enter(self, field, text):
        field.value = text
        entry = SimpleNamespace(value=json.dumps([field._impl.uuid, text, 0]))
        asyncio.run(self.app._texts._heard(SimpleNamespace(target=entry)))
        self.app._turn(0)

    def open_part(self, name):
        self.app._build._part.value = name
        self.do(self.app._build.show)
        return self.app._build._controls

    def edit(self):
        field, _ = self.random.choice(list(self.open_part(self.random.choice(self.app._build._part.options)).values()))
        text, at = field.value, self.random.randrange(len(field.value) or 1)
        digit = "".join(str(self.random.randrange(1, 10)) if each in "123456789" else each for each in text)
        self.enter(field, self.random.choice([digit, digit, text[:at] + text[at + 1 :], self.random.choice(NONSENSE)]))

    def pose(self):
        slider = self.random.choice(self.app._pose._sliders)
        slider.value = self.random.uniform(slider.min, slider.max)
        name = slider.label.partition(",")[0]
        self.do(lambda: self.app._pose._slide(name, slider, 57.3))

    def undo(self):
        self.do(self.app._undo_last)

    def start_again(self):
        self.app._example.value, before = "pendulum", self.file.exists() and self.file.read_bytes()
        self.do(self.app._start_again)
        self.save()
        assert before == (self.file.exists() and self.file.read_bytes())
        self.undo()

    def use_another_editor(self):
        sound = HATCH.replace("12 kg", f"{self.random.randrange(8, 16)} kg")
        text = self.random.choice([sound, sound, sound, sound.replace('"lid"], p', '"li"], p'), "half = [", None])
        self.file.unlink(missing_ok=True) if text is None else self.file.write_text(text)
        self.app._turn(0)

    def save(self):
        self.do(self.app._save)
        if "Not saved." in self.app._saving.box.content:
            return
        self.saves += 1
        text = self.app.document.path.read_text(encoding="utf-8")
        assert kinobs.check(self.app.document.path).refusal is None, text
        for name, part in parts_of(text).items():
            controls = self.open_part(name)
            for key, value in part.items():
                field, note = controls[key]
                assert from_text(field.value) == value or (note.box.visible and "Not applied" in note.box.content)


@pytest.mark.parametrize("actions", [80, pytest.param(500, marks=pytest.mark.slow)])
def test_no_action_ends_the_studio_or_saves_a_refused_or_unseen_value(tmp_path, capsys, actions):
    user = User(hatch_file(tmp_path), seed=0)
    weights = {
        user.edit: 30,
        user.undo: 6,
        user.pose: 3,
        user.use_another_editor: 4,
        user.save: 4,
        user.start_again: 0.5,
    }
    try:
        for action in user.random.choices(list(weights), list(weights.values()), k=actions):
            action()
    finally:
        user.app.close()
        user.app.serve()
    assert user.saves >= actions // 40
    assert "Traceback" not in (printed := capsys.readouterr().err), printed
