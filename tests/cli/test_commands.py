"""The commands, as a user types them."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import command_line
import kinobs


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `kinobs` in an empty folder. Text is split at spaces; further arguments are taken whole."""
    monkeypatch.chdir(tmp_path)
    return lambda words, *more: command_line.command(capsys, *words.split(), *more)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "log.csv"
    kinobs.write_log(path, kinobs.simulate("four_bar", duration=2))
    return path


def test_from_a_copied_example_to_estimates_and_a_report(command, tmp_path):
    assert command("new four_bar mine.toml").code == 0
    assert command("simulate mine.toml --out log.csv --duration 2 --seed 3").code == 0
    result = json.loads(command("run mine.toml log.csv --out out.csv --report out.html --json").out)
    log, estimates = pd.read_csv("log.csv"), pd.read_csv("out.csv")
    assert list(estimates)[:4] == ["t_s", "status", "z1", "z1_std"]
    assert estimates.t_s.tolist() == log.t_s.tolist() and result["steps"] == len(log)
    rmse = np.sqrt(np.mean((estimates.z1 - log.ref_z1) ** 2))
    assert result["errors"]["z1"]["rmse"] == pytest.approx(rmse, rel=1e-3) and rmse < 0.1 * log.ref_z1.std()
    assert "Estimates of mine" in (tmp_path / "out.html").read_text(encoding="utf-8")


def test_python_gives_what_the_command_writes_and_never_sees_the_truth(command, log):
    command("run four_bar --out out.csv", log)
    blind = pd.read_csv(log).filter(regex="^(?!ref_)")
    assert kinobs.run("four_bar", blind)["z1"].tolist() == pd.read_csv("out.csv", dtype=np.float32).z1.tolist()


def test_a_nan_and_a_gap_are_flagged_and_exit_with_0(command, log):
    table = pd.read_csv(log)
    table.loc[200, "gyro1"] = np.nan
    table.drop(range(300, 340)).to_csv("holes.csv", index=False, na_rep="NaN")
    result = command("run four_bar holes.csv --out out.csv")
    estimates = pd.read_csv("out.csv")
    assert result.code == 0 and "INVALID_SAMPLE" in result.out and "MISSING_SAMPLES" in result.out
    assert np.flatnonzero(estimates.status & int(kinobs.Status.INVALID_SAMPLE)).tolist() == [200]
    assert len(estimates) == len(table) and abs(estimates.z1 - table.ref_z1).iloc[-1] < 0.01


def test_generate_writes_a_bundle(command, tmp_path):
    result = json.loads(command("generate four_bar --out c --filter UKF --precision double --json").out)
    assert (result["filter"], result["precision"]) == ("ukf", "double")
    assert "four_bar_step" in (tmp_path / "c" / "four_bar.h").read_text(encoding="utf-8")


def test_the_demo_leaves_only_what_is_asked_for(command, tmp_path):
    assert json.loads(command("demo --json --report demo.html").out)["passed"]
    assert [path.name for path in tmp_path.iterdir()] == ["demo.html"]


@pytest.mark.parametrize(("passed", "code", "word"), [(True, 0, "passed"), (False, 1, "FAILED")])
def test_verify_exits_by_its_verdict(command, monkeypatch, tmp_path, passed, code, word):
    check = SimpleNamespace(part="filter", name="[bold]x[/y] :smile:", error=0.5, limit=0.1, passed=passed)
    verification = SimpleNamespace(passed=passed, checks=[check], interface=kinobs.build("four_bar").interface)
    monkeypatch.setattr("kinobs.analysis.verification.verify", lambda *_, **__: verification)
    result = command("verify four_bar --report checks.html")
    assert result.code == code and word in result.out and check.name in result.out
    assert word in (tmp_path / "checks.html").read_text(encoding="utf-8")


def test_shared_options_reach_the_api(command, monkeypatch, tmp_path):
    seen = []
    truth = SimpleNamespace(time=[0.0], log=lambda _: {"t_s": [0.0]})
    monkeypatch.setattr("kinobs.simulation.true_motion", lambda _, options, **__: seen.append(options) or truth)
    (tmp_path / "tuned.toml").write_text('[values]\ng = 9\nmass = "2 kg"\ngyro.noise = 0.1\n')
    flags = "--settings tuned.toml --set g=8.81 --sensors a,b --estimate m --estimate k --unknown-forces --adaptive"
    command(f"simulate four_bar --out log.csv --integrator rk4 --formulation penalty {flags} --step", "2 ms")
    assert seen == [
        kinobs.Options(
            integrator="rk4",
            formulation="penalty",
            step="2 ms",
            sensors=("a", "b"),
            values={"g": 8.81, "mass": "2 kg", "gyro.noise": 0.1},
            estimate=("m", "k"),
            unknown_forces=True,
            adaptive=True,
        )
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("new fourbar x.toml", "did you mean 'four_bar'"),
        ("new four_bar mine.toml", "mine.toml: exists already"),
        ("generate four_bar --out c --filter ekff", "did you mean 'ekf'"),
        ("generate four_bar --out c --set g", "expected NAME=VALUE"),
        ("generate four_bar --out c --settings log.csv", "log.csv: not TOML"),
        ("generate four_bar --out c --settings mine.toml", "mine.toml: g: a setting belongs under a [values]"),
        ("simulate mine.toml --out mine.toml", "also uses that file"),
        ("run four_bar [red]absent.csv --out out.csv", "[red]absent.csv: No such file"),
        ("run four_bar log.csv --out log.csv", "also uses that file"),
        ("run four_bar log.csv --out out.csv --report out.csv", "also uses that file"),
        ("run four_bar log.csv --out out.csv --report out.html --json", "log.csv: line 3: in column 'gyro1'"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(command, tmp_path, words, message):
    files = {"mine.toml": "g = 1\n", "log.csv": "t,gyro1\n0,0\n0.005,x\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = command(words)
    assert (result.code, result.out) == (2, "") and message in result.err.splitlines()[-1]
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def imported_by(*arguments):
    process = [sys.executable, "-X", "importtime", "-m", "kinobs", *map(str, arguments)]
    lines = subprocess.run(process, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_help_and_a_cached_run_import_nothing_slow(log, tmp_path):
    slow = {"casadi", "scipy", "pandas", "pint", "plotly", "jinja2"}  # not pydantic, which typer itself imports
    assert imported_by("--help") & {*slow, "numpy", "typer"} == {"typer"}
    for more in [], ["--smooth"]:
        kinobs.run("four_bar", log, smooth=bool(more))
        assert imported_by("run", "four_bar", log, "--out", tmp_path / "out.csv", *more) & {*slow, "numpy"} == {"numpy"}


def test_every_public_name_exists():
    assert [getattr(kinobs, name).__name__.rpartition(".")[2] for name in kinobs.__all__] == kinobs.__all__
