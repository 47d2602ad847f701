"""The search for the cheapest observer, and the settings file that applies it."""

import json
from itertools import product

import pytest

import kinobs
from command_line import command
from kinobs import KinobsError, Options
from kinobs.analysis.comparison.outcome import Comparison, Row
from kinobs.analysis.comparison.search import search
from kinobs.loading.settings import read_options
from kinobs.targets.cost import Cost
from targets.probe import needs

FILTERS = {"ekf": (1.0, 1.0), "cekf": (1.02, 0.9), "ukf": (0.99, 3.0)}
INTEGRATORS = {"heun": (1.0, 1.0), "euler": (1.5, 0.5), "taylor": (1.01, 0.7), "rosenbrock": (1.0, 2.0)}
RATES = {"0": (1.0, 1.0), "20ms": (1.01, 0.8), "40ms": (1.04, 0.5), "80ms": (1.2, 0.4), "160ms": (1.0, 0.3)}
"""Each choice's factors on the error and on the cost. The last rate is overconfident, and a longer one fails."""


def invented(variant, last_nees, staleness):
    if variant.choices["covariance_step"] not in RATES:
        return Row(variant, "unstable")
    factors = [table[name] for table, name in zip((FILTERS, INTEGRATORS, RATES), variant.choices.values(), strict=True)]
    error, work = (a * b * c for a, b, c in zip(*factors, strict=True))
    error *= staleness if variant.choices["integrator"] == "taylor" and variant.choices["covariance_step"] != "0" else 1
    sizes = {"steps": 1, "ram_bytes": 0, "step_s": 0.01, "instructions_mean": 1000 * work}
    cost = Cost(model="m", target="t", filter="ekf", precision="single", **sizes)
    nees = last_nees if variant.choices["covariance_step"] == "160ms" else 1
    return Row(variant, rmse={"x": error}, error=error, nees=nees, cost=cost)


def searched(budget, last_nees=9, staleness=1):
    rows = []

    def judge(variants):
        rows.extend(invented(variant, last_nees, staleness) for variant in variants)
        return Comparison(None, "simulation", 1, "t", {"x": "m"}, rows, [], budget, is_search=True)

    axes = {"filter": list(FILTERS), "integrator": list(INTEGRATORS)}
    return search(kinobs.load("pendulum"), Options(integrator="heun"), axes, judge)


@pytest.mark.parametrize(
    ("budget", "flags"),
    [
        ({}, "--filter ekf --integrator taylor --covariance-step 40ms"),
        ({"instructions_mean": 5000}, "--filter ukf --integrator heun --covariance-step 0"),
        ({"instructions_mean": 300}, "--filter ekf --integrator taylor --covariance-step 80ms"),
    ],
)
def test_the_search_finds_the_best_with_few_builds(budget, flags):
    comparison = searched(budget)
    assert comparison.recommended.variant.flags == flags
    tried = [row.variant.flags for row in comparison.rows]
    assert len(set(tried)) == len(tried) < len(list(product(FILTERS, INTEGRATORS, RATES))) / 2


def test_an_integrator_that_suffers_from_an_old_jacobian_does_not_hide_the_multirate_filter():
    assert (
        searched({}, staleness=2).recommended.variant.flags == "--filter ekf --integrator heun --covariance-step 40ms"
    )


@pytest.mark.parametrize(("nees", "rate"), [(0.3, "160ms"), (0.2, "40ms")])
def test_deviations_over_twice_as_wide_as_needed_are_not_honest_either(nees, rate):
    assert searched({}, nees).recommended.variant.choices["covariance_step"] == rate


def test_the_file_that_it_writes_gives_the_observer_that_it_measured(tmp_path, capsys):
    out, target = tmp_path / "cheapest.toml", f"--target={needs('cortex-m4f')}"
    limited = ["--filters=cekf", "--integrators=rk4,leapfrog", "--runs=2", "--duration=1", "--jobs=1", "--set=gate=6"]
    ran = command(capsys, "compare", "pendulum", "--cheapest", "--out", out, "--json", target, *limited)
    assert json.loads(ran.out)["recommended"] == {"filter": "cekf", "integrator": "leapfrog", "covariance_step": "0"}
    assert read_options(out) == Options("cekf", "leapfrog", covariance_step=0, values={"gate": 6})
    for words, expected in [([], ("cekf", "leapfrog")), (["--integrator=heun"], ("cekf", "heun"))]:
        assert command(capsys, "generate", "pendulum", "--settings", out, "--out", tmp_path / "c", *words).code == 0
        manifest = json.loads((tmp_path / "c" / "manifest.json").read_text(encoding="utf-8"))
        assert (manifest["filter"], manifest["integrator"]) == expected


def test_with_none_in_the_budget_it_fails_and_keeps_the_old_file(tmp_path, capsys):
    (out := tmp_path / "old.toml").write_text("[values]\n")
    limited = ["--filters=ekf", "--runs=1", "--duration=1", "--jobs=1", "--target=host"]
    ran = command(capsys, "compare", "pendulum", "--budget=ram_bytes=1", "--out", out, *limited)
    assert (ran.code, out.read_text()) == (1, "[values]\n")
    assert "within the budget" in ran.out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('filtre = "ekf"', "did you mean 'filter'"),
        ('filter = "efk"', "options.filter.*unknown filter"),
        ("integrator = 4", "options.integrator: expected a name"),
        ("step = true", "options.step: expected seconds"),
        ('sensors = "gyro"', "options.sensors: expected a list"),
    ],
)
def test_a_mistake_in_the_options_is_named(line, message, tmp_path):
    (path := tmp_path / "settings.toml").write_text(f"[options]\n{line}\n")
    with pytest.raises(KinobsError, match=f"settings.toml.*{message}"):
        read_options(path)
