"""Observers side by side."""

import json
from dataclasses import replace

import numpy as np
import pytest

import kinobs
import oscillator as linear
from command_line import command
from kinobs import KinobsError, Options
from kinobs.analysis.comparison.outcome import Comparison, Row
from kinobs.analysis.comparison.variants import Variant
from kinobs.report.comparison import comparison_results
from kinobs.targets.cost import Cost
from sketches import rms

MODEL = linear.oscillator()
HERE = {"target": "host", "jobs": 1}


def figures(comparison):
    """All but the host's time, which no two runs share."""
    return [replace(row, cost=None) for row in comparison.rows]


def test_its_figures_are_those_of_running_each_log():
    logs = [linear.oscillator_log(800, seed) for seed in range(3)]
    comparison = kinobs.compare(MODEL, logs, sensor_sets=[["ruler"], ["ruler", "tacho"]], skip=1, **HERE)
    for row, sensors in zip(comparison.rows, (["ruler"], ["ruler", "tacho"]), strict=True):
        errors = [(kinobs.run(MODEL, log, Options(sensors=sensors))["x"] - log["ref_x"])[100:] for log in logs]
        assert row.rmse == {"x": pytest.approx(rms(errors), rel=1e-6)}
        assert (row.nees, row.nis) == (pytest.approx(1, abs=0.25), pytest.approx(1, abs=0.1))
    assert comparison.recommended.variant.flags == "--sensors ruler,tacho"


def test_one_core_many_cores_and_a_cluster_give_identical_results():
    distributed = pytest.importorskip("distributed")
    asked = {"filters": ["ekf"], "runs": 25, "duration": 0.3, "drawn": True, "target": "host"}
    alone = figures(kinobs.compare(MODEL, jobs=1, **asked))
    assert figures(kinobs.compare(MODEL, jobs=2, **asked)) == alone
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert figures(kinobs.compare(MODEL, scheduler=cluster.scheduler_address, **asked)) == alone
        assert cluster.scheduler.n_tasks > 0
    assert figures(kinobs.compare(MODEL, jobs=1, seed=100, **asked)) != alone


def test_every_filter_is_consistent_on_the_five_bar_with_encoders():
    options, runs = Options(sensors=["encoder1", "encoder2"]), {"runs": 200, "duration": 1, "drawn": True}
    comparison = kinobs.compare("five_bar", None, options, filters=["all"], skip=0, target="host", **runs)
    for row in comparison.rows:
        print(f"{row.variant.flags}: NEES {row.nees:.3f}")
        assert 0.876 < row.nees < 1.134  # the 0.5 % and 99.5 % points of χ² with 800 degrees of freedom, over 800
        assert row.nees_interval == pytest.approx((0.876, 1.134), abs=1e-3)
    assert len(comparison.rows) == 5


def test_with_no_truth_it_goes_by_the_innovations_and_sees_overconfidence():
    log = {name: column for name, column in linear.oscillator_log(800).items() if not name.startswith("ref_")}
    options = Options(values={"ruler_noise": linear.POSITION_NOISE / 3, "tacho_noise": 1.0})
    comparison = kinobs.compare(MODEL, log, options, sensor_sets=[["ruler"]], **HERE)
    notes = " ".join(comparison_results(comparison).notes)
    assert comparison.rows[0].error == pytest.approx(linear.POSITION_NOISE, rel=0.3)
    assert "innovations stand in" in notes and "kinobs tune" in notes


def test_it_recommends_the_cheapest_sound_observer_that_is_about_as_good_as_the_best():
    def row(name, error, instructions, step=0.01, **more):
        sizes = {"steps": 1, "ram_bytes": 0, "step_s": step, "instructions_mean": instructions}
        cost = Cost(model="m", target="t", filter="ekf", precision="single", **sizes)
        return Row(
            Variant({"filter": name}, Options()), rmse={"x": error}, error=error, cost=cost, **{"nees": 1} | more
        )

    rows = [
        row("best", 1.0, 1000),
        row("nearly as good", 1.05, 400),
        row("poor", 1.2, 100),
        row("short steps", 1.02, 300, step=0.001),
        row("diverges", 1.0, 200, diverged_runs=1),
        row("overconfident", 1.0, 200, nees=9),
    ]
    assert Comparison(None, "simulation", 1, "t", {"x": "m"}, rows, []).recommended is rows[1]


def test_the_command_reports_a_variant_that_cannot_work_and_goes_on(tmp_path, capsys):
    page, more = tmp_path / "page.html", ["--runs=2", "--duration=1", "--target=host", "--jobs=1"]
    ran = command(capsys, "compare", "quarter_car", "--steps=2ms,100ms", "--json", "--report", page, *more)
    result = json.loads(ran.out)
    assert ran.code == 0 and result["recommended"] == {"step": "2ms"}
    assert "failure" in result["rows"][1] and np.isfinite(result["rows"][0]["nees"])
    assert "Use --step 2ms" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"filters": ["ufk"]}, "did you mean 'ukf'"),
        ({"sensor_sets": [["rular"]]}, "did you mean 'ruler'"),
        ({"filters": ["ekf"], "score": ["y"]}, "--score: unknown estimate"),
        ({"filters": ["ekf"], "skip": 99}, "--skip: leaves no step"),
        ({"logs": "log.csv", "drawn": True}, "for simulated runs"),
        ({"scheduler": "nonsense://127.0.0.1"}, "--scheduler: no Dask scheduler answers"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(KinobsError, match=message):
        kinobs.compare(MODEL, **arguments, **HERE)
