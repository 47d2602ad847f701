"""What a user of version 0.1.0 wrote still works.

The archive holds that release's example files and tutorial, and its public names with their arguments. Never change it.
"""

import inspect
import json
import pkgutil
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import kinobs
from manual import blocks_in, follow_blocks

RELEASE = zipfile.Path(Path(__file__).with_name("0.1.0.zip"))
NAMES = json.loads((RELEASE / "names.json").read_text(encoding="utf-8"))
EXAMPLES = sorted(file.stem for file in (RELEASE / "examples").iterdir())
# By Grübler's count.
DEGREES_OF_FREEDOM = {"pendulum": 1, "double_pendulum": 2, "four_bar": 1, "five_bar": 2, "slider_crank": 1}


def example_file(name, folder):
    path = folder / f"{name}.toml"
    path.write_bytes((RELEASE / "examples" / path.name).read_bytes())
    return path


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_file_loads(name, tmp_path):
    model = kinobs.load(example_file(name, tmp_path))
    assert model.bodies and model.sensors
    assert name in kinobs.example_names()


@pytest.mark.parametrize(("name", "count"), DEGREES_OF_FREEDOM.items())
def test_a_small_example_is_checked_and_generated(name, count, tmp_path):
    path = example_file(name, tmp_path)
    findings = kinobs.check(path)
    assert not findings.refusal and len(findings.freedoms) == count
    assert f"{name}_step(" in kinobs.generate(path, self_test=False).files[f"{name}.h"]


def test_the_tutorial_still_works(tmp_path, monkeypatch, capsys):
    """Messages may be reworded and estimates may move, so its programs are held to the truth and not to their text."""
    monkeypatch.chdir(tmp_path)
    found = blocks_in((RELEASE / "tutorial.md").read_text(encoding="utf-8"))
    steps = follow_blocks([block for block in found if block.language != "text"], tmp_path, capsys)
    printed = "".join(capsys.readouterr().out for _ in steps)
    (angle,) = re.findall(r"^angle (\S+) deg, status 0$", printed, re.MULTILINE)
    assert angle == "20.0"
    assert "snow 2.0 kg\nthe same angle: True\nverified: True\n" in printed


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_takes_the_arguments_that_it_took(name):
    found, positional, keywords = pkgutil.resolve_name(name), NAMES[name]["positional"], NAMES[name]["keywords"]
    if hasattr(found, "model_fields"):
        assert set(keywords) <= set(found.model_fields)
    elif positional or keywords:
        signature = inspect.signature(found)
        assert list(signature.parameters)[: len(positional)] == positional
        signature.bind(*positional, **dict.fromkeys(keywords))


def test_a_result_has_its_page_after_a_bare_import():
    script = "import kinobs; print(kinobs.linearise('pendulum')._repr_html_()[:7])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "<iframe"
