"""The ranges of estimated parameters. The expected ends follow from each expression by hand."""

from math import inf

import pytest

import kinobs
from kinobs.report.findings import findings_results
from kinobs_codegen.model.variants import plant, with_options
from kinobs_codegen.options import Options
from kinobs_codegen.physics.ranges import with_ranges
from kinobs_codegen.physics.resolution import resolve

ARM = {"mass": 2, "centre": [1, 0], "inertia": 0.1}
HINGE = {"type": "revolute", "bodies": ["ground", "arm"], "at": [0, 0]}
WELD = {"type": "fixed", "bodies": ["arm", "load"]}


def pendulum(p, arm=None, hinge=None, **tables):
    table = {
        "gravity": [0, -9.81],
        "parameters": {"p": {"estimate": True, "std": 1} | (p if isinstance(p, dict) else {"value": p})},
        "bodies": {"arm": ARM | (arm or {})},
        "joints": {"angle": HINGE | (hinge or {})},
        "sensors": {"encoder": {"type": "encoder", "joint": "angle", "noise": 0.01}},
        "observer": {"step": 0.01},
    }
    return kinobs.assemble(table | {key: table.get(key, {}) | added for key, added in tables.items()})


def ranges(model):
    return {name: state.range for name, state in with_ranges(resolve(model)).states.items()}


def output(text):
    return {"outputs": {"y": text}}


def load(mass, **arm):
    return {"arm": arm, "bodies": {"load": {"mass": mass, "centre": [2, 0]}}, "joints": {"weld": WELD}}


def gearbox(**keys):
    box = {"type": "gearbox", "joints": ["motor", "angle"], "ratio": 10, "stiffness": 100} | keys
    motor = HINGE | {"bodies": ["ground", "rotor"]}
    return {"assemblies": {"box": box}, "bodies": {"rotor": ARM}, "joints": {"motor": motor}}


@pytest.mark.parametrize(
    ("value", "use", "expected"),
    [
        (2, {"arm": {"mass": "p"}}, (0.1, inf)),
        (2, {"arm": {"mass": "10 - 3*p"}}, (-inf, 9.8 / 3)),
        (2, {"arm": {"mass": "exp(p)"}}, (-inf, inf)),
        (2, {"arm": {"mass": "1 / p"}}, (0.1, inf)),
        (2, {"arm": {"inertia": "3 * p^2"}}, (0.1, inf)),
        (2, {"arm": {"inertia": "p + 3", "inertia_about": [0, 0]}}, (-0.85, inf)),
        (2, {"arm": {"rod": [[0, 0], ["0.6 * p", "0.8 * p"]]}}, (0.1, inf)),
        (0.1, {"arm": {"rod": [[0, 0], [1, "p"]]}}, (-inf, inf)),
        (2, {"arm": {"centre": [1, "p"]}}, (-inf, inf)),
        (0, load("p"), (0, inf)),
        (500, load("p"), (0, inf)),
        (500, load("p", centre=[0, 0], inertia=0), (25, inf)),
        (2, {"hinge": {"damping": "p"}}, (0, inf)),
        (2, {"hinge": {"friction": "p * abs(angle)"}}, (0, inf)),
        (0, {"hinge": {"stiffness": "5 * (1 + p)"}}, (-1, inf)),
        (-2, {"hinge": {"stiffness": "p"}}, (-inf, inf)),
        (2, {"hinge": {"stiffness": 3, "rest": "p", "drive": "p"}}, (-inf, inf)),
        (2, {"hinge": {"drive": "p * (0.3 - angle)"}}, (0, inf)),
        (0, {"hinge": {"drive": "p * angle_rate"}}, (-inf, inf)),
        (0.1, {"hinge": {"drive": "-3 * sin(angle - p)"}}, (-inf, inf)),
        (2, {"states": {"lag": "p * (angle - lag)"}}, (0, inf)),
        (-2, output("angle / p"), (-inf, -0.1)),
        (2, output("1 / (p * (2 + angle))"), (0.1, inf)),
        (2, output("1 / (p + 0.001 * angle_rate)"), (0.1, inf)),
        (0.1, output("1 / (1 + angle - p)"), (-inf, inf)),
        (0, output("sqrt(1 - p^2)"), (-(0.95**0.5), 0.95**0.5)),
        (2, output("log(p) + p^1.5"), (0.1, inf)),
        (2, output(lambda scene: scene.angle / scene.p), (0.1, inf)),
        (0.8, gearbox(efficiency="p"), (0.04, 1)),
        (0.01, gearbox(backlash="p"), (0, inf)),
    ],
)
def test_physics_gives_the_range(value, use, expected):
    assert ranges(pendulum(value, **use))["p"] == pytest.approx(expected, rel=1e-7, abs=0)


def test_the_terms_of_a_mass_cannot_cancel():
    found = ranges(pendulum(10, {"mass": "p + q"}, parameters={"q": {"value": 1, "estimate": True}}))
    assert found == {"p": (0.5, inf), "q": (0.05, inf)}


def test_a_car_keeps_its_radius_slope_and_friction_positive():
    found = ranges(kinobs.load("car_basic"))
    assert [found[name] for name in ("rolling_radius", "tyre_slope")] == [(0.05, inf)] * 2
    assert found["friction"] == (0.05, 1.6)
    assert found["steering_offset"] == found["squash"] == (-inf, inf)


def test_an_excavator_may_be_empty():
    assert ranges(kinobs.load("excavator"))["payload"] == (0, inf)


@pytest.mark.parametrize(
    ("given", "use", "expected"),
    [
        (["10 g", "3 kg"], {"arm": {"mass": "p"}}, (0.01, 3)),
        ([1, inf], {"arm": {"mass": "p"}}, (1, inf)),
        ([0, "inf"], {"arm": {"mass": "p"}}, (0.1, inf)),
        ([-inf, 3], {"arm": {"mass": "p"}}, (0.1, 3)),
        ([-1, 3], load("p"), (-1, 3)),
    ],
)
def test_a_given_range_stands_unless_the_model_is_singular_in_it(given, use, expected):
    assert ranges(pendulum({"value": "2 kg", "range": given}, **use))["p"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([3, 1], "low below high"),
        ([3, inf], "leaves out the value, 2 kg"),
        (["1 m", 3], "wrong unit"),
        ([float("nan"), 3], "finite number"),
    ],
)
def test_a_wrong_range_is_named(given, cause):
    with pytest.raises(kinobs.KinobsError, match=rf"parameters\.p\.range.*{cause}"):
        ranges(pendulum({"value": "2 kg", "range": given}))


def test_the_option_keeps_range_and_save_and_the_truth_may_leave_the_range():
    given = {"value": 2, "estimate": False, "range": [1, inf], "save": False}
    model = pendulum(given, {"mass": "p"}, simulation={"parameters": {"p": 0.5}})
    model = with_options(model, Options(estimate=("p",)))
    assert ranges(model)["p"] == (1, inf)
    assert not model.parameters["p"].save
    assert float(resolve(plant(model)).mechanism.bodies["arm"].mass) == 0.5


def test_check_shows_the_range():
    model = pendulum({"value": "2 kg", "save": False}, {"mass": "p"}, simulation={"duration": 0.1})
    (table,) = (each for each in findings_results(kinobs.check(model)).tables if each.title == "Estimated parameters")
    assert table.rows == [["p", 2, 0.1, None, "kg", "no"]]
