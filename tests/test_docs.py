"""The manual does what it says, and leaves nothing out."""

import re

import pandas as pd
import pytest
import typer

from kinobs import parts
from kinobs.cli import COMMANDS, application
from kinobs_codegen.model.expressions import FUNCTIONS
from kinobs_codegen.physics.motion_scope import MOTION_FUNCTIONS
from manual import ELSEWHERE, FILES_FOR, PAGES, blocks, follow_blocks, lines, text_of
from support import ROOT

SLOW_PAGES = {"figures.md"}  # which needs the data sets, too
OWN_TESTS = {"tutorial.md", "model.md", "contributing.md"}  # the last one's example is itself a test
WITH_EXAMPLES = [page for page in PAGES if any(block.language in ("sh", "python") for block in blocks(page))]


def follow(page, folder, capsys):
    """Only the tutorial's text is what its commands print."""
    given = [block for block in blocks(page) if block.language != "text" or block.file or page == "tutorial.md"]
    return follow_blocks(given, folder, capsys)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * (page in SLOW_PAGES))
        for page in WITH_EXAMPLES
        if page not in OWN_TESTS
    ],
)
def test_a_page_s_examples_run(page, folder, capsys):
    if page in FILES_FOR:
        FILES_FOR[page]()
    assert list(follow(page, folder, capsys))


def test_the_tutorial(folder, capsys):
    runs = [
        pd.read_csv("estimates.csv") for done in follow("tutorial.md", folder, capsys) if done.startswith("kinobs run")
    ]
    misled, mended = (((run.angle - pd.read_csv("log.csv").ref_angle) ** 2).mean() ** 0.5 for run in runs)
    truth = pd.read_csv("log.csv").ref_angle
    assert ((runs[0].angle - truth).abs() < 3 * runs[0].angle_std).all()
    assert round(misled, 2) == 0.16 and mended < 0.001 and round(runs[1].snow.iloc[-1], 1) == 2.0


def test_the_model_references_python(folder, capsys):
    assert list(follow("model.md", folder, capsys))
    assert "wind_std" in (folder / "vane_c" / "vane.h").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_option_that_is_named_exists(page):
    """This also covers commands within sentences, and those that run elsewhere."""
    commands = typer.main.get_command(application()).commands
    typed = [line for block in blocks(page) if block.language == "sh" for line in lines(block.code)]
    typed += re.findall(r"`(kinobs [^`]+)`", text_of(page))
    for name, rest in re.findall(r"^kinobs (\w+)([^#\n]*)", "\n".join(typed), re.MULTILINE):
        assert name in commands
        known = {flag for each in commands[name].params for flag in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r"--[\w-]+", rest)) <= known, f"kinobs {name}{rest}"


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_and_path_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./]*)(?:#([\w-]+))?\)", text_of(page)):
        target = PAGES[page].parent / (file or page)
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"
    named = re.findall(r"(?<![\w/])(?:tests|scripts|targets|runtime_c|codegen|python)/[\w/.*-]*\w", text_of(page))
    assert [path for path in [*named, *ELSEWHERE.values()] if not any(ROOT.glob(path))] == []


def test_the_model_reference_has_every_key_and_function():
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text_of("model.md")))))
    keys = {key for name in parts.__all__ for key in getattr(getattr(parts, name), "model_fields", ())}
    assert not {*keys, *FUNCTIONS, *MOTION_FUNCTIONS} - words


def test_every_command_is_listed():
    assert set(re.findall(r"^\| `kinobs (\w+)", text_of("commands.md"), re.MULTILINE)) == set(COMMANDS)
