"""kinobs works once installed, away from its checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support import ROOT

OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--disable-pip-version-check"]


def run(*arguments, **keywords):
    process = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **keywords)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the working tree as it stands, without what git ignores."""
    if not shutil.which("git"):
        pytest.skip("git is absent")
    git = [
        "git",
        "--git-dir",
        folder / ".git",
        "--work-tree",
        ROOT,
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@a.invalid",
    ]
    run("git", "init", folder)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "commit.gpgsign=false", "commit", "--no-verify", "--message", "Snapshot")
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_demo(tmp_path, source):
    home = tmp_path / "venv"
    venv.create(home)
    paths = sysconfig.get_paths("venv", vars={"base": str(home)})
    python, kinobs = (Path(paths["scripts"], name + sysconfig.get_config_var("EXE")) for name in ("python", "kinobs"))
    # Borrow the dependencies. A folder named in a .pth file does not bring its own, so the checkout stays out of sight.
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(python, "-m", "pip", "install", "--ignore-installed", *OFFLINE, source(tmp_path / "source"))
    away = {"cwd": tmp_path, "env": {**os.environ, "KINOBS_CACHE": str(tmp_path / "cache"), "PYTHONPATH": ""}}

    where = "import kinobs, kinobs_codegen.shipped as c; print(kinobs.__file__, c.RUNTIME, c.TARGETS, sep='\\n')"
    for path in map(Path, run(python, "-c", where, **away).splitlines()):
        assert path.exists() and path.is_relative_to(home)
    assert json.loads(run(kinobs, "demo", "--json", "--out", "demo", "--report", "demo.html", **away))["passed"]
    assert (tmp_path / "demo" / "four_bar_c" / "four_bar.h").exists()
