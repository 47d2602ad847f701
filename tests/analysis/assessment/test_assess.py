"""The figures of `assess` against closed forms, its requirements, and its command."""

import json
import math
from functools import cache

import distributed
import pytest

import kinobs
from command_line import command
from kinobs import KinobsError, Options
from kinobs.analysis.assessment.faults import Fault
from kinobs.analysis.assessment.requirements import judge, read_requirements
from kinobs.report.assessment import assessment_results
from kinobs_codegen.physics.resolution import resolve
from sketches import sketch

# With so much process noise, the observer takes each sample as it is. Its error is then the sensor's.
GAUGE = """
name = "gauge"
gravity = [0, 0]
bodies.slider = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "slider"], at = [0, 0], axis = "x", drive = "force" }
inputs.force = { unit = "N", timeout = 0.2 }
sensors.coarse = { type = "encoder", joint = "x", noise = 0.01, mounting_error = "60 mm" }
sensors.fine = { type = "encoder", joint = "x", noise = 0.001 }
observer = { step = 0.01, sensors = ["coarse"], process_noise = 300, exact_model = false }
simulation = { duration = 4, signals.force = "20 * (sin(t) - x) - 8 * x_rate" }
"""
NOISE, BIAS, MOUNTING = 0.01, 0.01, 0.06 / math.sqrt(3)


@cache
def gauge():
    return kinobs.assess(sketch(GAUGE), machines=100, rest=2, jobs=1)


def test_the_error_and_its_budget_are_the_sensors():
    x = gauge().estimates["x"]
    assert x.error == pytest.approx(math.hypot(NOISE, BIAS, MOUNTING), rel=0.1)
    expected = {"sensors.coarse.mounting_error": MOUNTING, "sensors.coarse.noise": NOISE, "sensors.coarse.bias": BIAS}
    assert set(list(x.budget)[:3]) == set(expected) and next(iter(x.budget)) == "sensors.coarse.mounting_error"
    assert {place: x.budget[place] for place in expected} == pytest.approx(expected, rel=0.1)
    assert x.within > 0.99 and x.misleading == 0


def test_an_optional_sensor_buys_its_own_precision():
    assert gauge().optional_sensors["fine"].errors["x"] == pytest.approx(math.hypot(0.001, 0.001), rel=0.15)


def test_a_lost_input_is_named_and_a_lone_sensors_drift_misleads_unnoticed():
    faults = {(each.source, each.kind): each for each in gauge().faults}
    lost, drift = faults["force", "lost"], faults["coarse", "drift"]
    assert (lost.trials, lost.detected, lost.named, lost.delay, lost.misleading) == (10, 1, 1, 0, 0)
    assert drift.detected == 0 and math.isnan(drift.delay) and drift.most_misled == "x"
    assert 20 * NOISE < drift.worst_errors["x"] < 20 * NOISE + 0.06 + 5 * NOISE


def test_it_says_that_a_tuned_model_gets_default_tolerances():
    assert any("--exact-model" in note for note in assessment_results(gauge()).notes)


def requirements(*texts):
    faults = [Fault(each.source, each.kind) for each in gauge().faults]
    return read_requirements(texts, resolve(sketch(GAUGE)).scope, {"x": "m", "x_rate": "m/s"}, faults)


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("x.error=50mm", True),
        ("x.error=20 mm", False),
        ("within=95%", True),
        ("x.width=0.5", False),
        ("force.detected=1", True),
        ("detected=50%", False),
        ("lost.delay=10ms", True),
        ("coarse.drift.delay=100 s", False),
        ("fault_misleading=0", False),
    ],
)
def test_requirements(text, passes):
    assert judge(requirements(text)[0], gauge()).passed == passes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("misleading", "expected FIGURE=LIMIT"),
        ("misleding=1%", "did you mean 'misleading'"),
        ("z.error=1", "unknown estimate 'z'"),
        ("error=1", "name its estimate"),
        ("x.error=1 kg", "wrong unit"),
        ("invalid=10", "write 10%"),
        ("coarse.melted.detected=1", "unknown fault"),
    ],
)
def test_a_bad_requirement_is_refused(text, message):
    with pytest.raises(KinobsError, match=f"--require {text}: .*{message}"):
        requirements(text)


def test_the_command_exits_with_1_past_a_limit_and_writes_its_page(tmp_path, capsys):
    (model := tmp_path / "gauge.toml").write_text(GAUGE, encoding="utf-8")
    asked = ["assess", model, "--sensors", "coarse,fine", "--machines", 8, "--rest", 0, "--jobs", 1, "--require"]
    met = command(capsys, *asked, "x.error=5mm", "--json")
    assert met.code == 0 and json.loads(met.out)["passed"]
    missed = command(capsys, *asked, "x.error=0.1mm", "--report", tmp_path / "page.html")
    assert missed.code == 1 and "NOT MET" in missed.out
    assert "Error budget" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_machines_that_blow_up_are_reported_and_fail_a_requirement():
    """The slider runs away if it starts over 0.1 m from the middle, as some do."""
    model = sketch("""
    bodies.slider = { mass = 1, centre = [0, 0] }
    joints.x = { type = "prismatic", bodies = ["ground", "slider"], at = [0, 0], axis = "x", drive = "push" }
    variables.push = "10000 * x^3 + force - 20 * x_rate"
    inputs.force = "N"
    sensors.rail = { type = "encoder", joint = "x", noise = 0.001 }
    observer.initial_std = 0.1
    simulation = { duration = 2, signals.force = "-100 * x" }
    """)
    assessment = kinobs.assess(model, machines=20, rest=0, require=["invalid=100%"], jobs=1)
    assert 0 < len(assessment.lost) < 20 and {each.cause for each in assessment.lost} == {"blew up"}
    assert [each.passed for each in assessment.verdicts] == [True, False]
    assert f"{len(assessment.lost)} of the machines blew up" in assessment_results(assessment).notes[0]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"machines": 0}, "--machines"),
        ({"duration": 0.1}, "--duration"),
        ({"rest": -1}, "--rest"),
        ({"skip": 9}, "--skip"),
    ],
)
def test_impossible_runs_are_refused(keywords, message):
    with pytest.raises(KinobsError, match=message):
        kinobs.assess(sketch(GAUGE), jobs=1, **keywords)


@pytest.mark.slow
def test_cores_and_a_cluster_give_the_same_figures():
    def figures(**keywords):
        found = kinobs.assess(sketch(GAUGE), Options(sensors=["coarse", "fine"]), machines=20, rest=1, **keywords)
        return json.dumps(found.to_dict())

    alone = figures(jobs=1)
    assert figures(jobs=2) == alone != figures(jobs=1, seed=1)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert figures(scheduler=cluster.scheduler_address) == alone
