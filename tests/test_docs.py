"""The manual does what it says, and leaves nothing out."""

import re
import shlex
import shutil

import pandas as pd
import pytest

from kinobs import parts
from kinobs.cli import COMMANDS, main
from kinobs_codegen.model.expressions import FUNCTIONS
from kinobs_codegen.physics.scene import MOTION_FUNCTIONS
from support import ROOT
from toolchain import succeed


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(text):
    """Each block's language, its text, and the file that the sentence before it names."""
    found = re.findall(r"(?:Save this as `(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [(language, code, file) for file, language, code in found]


def run_command(line):
    words = shlex.split(line)
    if words[0] != "kinobs":
        print(succeed(*words))
        return
    if "--target" in words and not (shutil.which("qemu-system-arm") and shutil.which("arm-none-eabi-gcc")):
        words = words[: words.index("--target")]
    with pytest.raises(SystemExit) as stop:
        main(words[1:])
    assert stop.value.code == 0, line


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names, printed, runs = {}, "", []
    for language, code, file in blocks(page("tutorial.md")):
        if language == "text":
            assert code in printed
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.splitlines():
                run_command(line)
                runs += [pd.read_csv("estimates.csv")] if line.startswith("kinobs run") else []
        else:
            (tmp_path / file).write_text(code, encoding="utf-8")
        printed = capsys.readouterr().out or printed
    misled, mended = (((run.angle - pd.read_csv("log.csv").ref_angle) ** 2).mean() ** 0.5 for run in runs)
    assert round(misled, 2) == 0.11 and mended < 0.001 and round(runs[1].snow.iloc[-1], 1) == 2.0


def test_the_model_references_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _, code, _ in blocks(page("model.md")):
        exec(code, {})
    assert "wind_std" in (tmp_path / "vane_c" / "vane.h").read_text(encoding="utf-8")


def test_the_model_reference_has_every_key_and_function():
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page("model.md")))))
    keys = {key for name in parts.__all__ for key in getattr(getattr(parts, name), "model_fields", ())}
    assert not {*keys, *FUNCTIONS, *MOTION_FUNCTIONS} - words


def test_every_command_is_listed():
    assert set(re.findall(r"^\| `kinobs (\w+)", page("commands.md"), re.MULTILINE)) == set(COMMANDS)
