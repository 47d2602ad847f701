"""`assess` finds each way in which an observer can mislead, once the remedy is taken out of its C."""

import re
from functools import cache

import pytest

import kinobs
from kinobs import Options
from kinobs.analysis.assessment import procedure
from kinobs.host.generation import generate_code
from kinobs.support.files import write_bundle
from sketches import sketch

WINCH = sketch("""
name = "winch"
parameters.drag = { value = 2, std = 0.5, estimate = true }
bodies.drum = { mass = 1, centre = [0, 0], inertia = 0.1 }
joints.angle = { type = "revolute", bodies = ["ground", "drum"], at = [0, 0], drive = "torque", damping = "drag" }
inputs.torque = { unit = "N m", timeout = 0.01 }
sensors.encoder = { type = "encoder", joint = "angle", noise = 0.002 }
sensors.tacho = { type = "tachometer", joint = "angle", noise = 0.05 }
sensors.gyro = { type = "gyro", body = "drum", noise = 0.05 }
outputs.rope = { value = "0.1 * angle", unit = "m" }
outputs.power = { value = "torque * angle_rate", unit = "W" }
observer.process_noise = 0.3
simulation = { duration = 8, signals.torque = "6 * sin(2 * t)" }
""")
FOUR_BAR = kinobs.load("four_bar")
MODELS = {"winch": WINCH, "four_bar": FOUR_BAR.but(sensors={"gyro1": FOUR_BAR.sensors["gyro1"]})}
OPTIONS = Options(exact_model=True)


@pytest.fixture(scope="module", autouse=True)
def model_work_done_once():
    """No edit changes a model's design or its plant."""

    def once(function):
        by_name = cache(lambda name: function(MODELS[name], OPTIONS))
        return lambda model, _: by_name(model.name)

    with pytest.MonkeyPatch.context() as patch:
        for name in ("design", "population_of"):
            patch.setattr(procedure, name, once(getattr(procedure, name)))
        yield


@cache
def bundle_of(name):
    return generate_code(MODELS[name], OPTIONS)


def assessed(name, folder=None):
    return kinobs.assess(MODELS[name], OPTIONS, machines=40, rest=60 * (name == "winch"), bundle=folder, jobs=1)


as_generated = cache(assessed)


def without(folder, name, function, result):
    """The function returns this result at once."""
    write_bundle(bundle_of(name), folder)
    source = folder / f"{name}.c"
    text, count = re.subn(
        rf"(?m)^KO_\w+ \w+ {function}\([^)]*\)\s*\{{", rf"\g<0> return {result};", source.read_text(encoding="utf-8")
    )
    assert count == 1
    source.write_text(text, encoding="utf-8")
    return assessed(name, folder)


def fault(assessment, subject):
    return next(each for each in assessment.faults if f"{each.source}.{each.kind}" == subject)


@pytest.mark.parametrize(
    ("name", "function", "result", "subject"),
    [
        ("winch", "ko_is_lost", "false", "torque.lost"),
        ("winch", "ko_contradicts", "false", "encoder.first_sample"),
        ("four_bar", "ko_judge_repeat", "0U", "gyro1.frozen"),
        ("four_bar", "ko_test_solution", "0U", "z1.wrong_start"),
    ],
)
def test_a_fault_misleads_without_its_remedy(tmp_path, name, function, result, subject):
    before, after = fault(as_generated(name), subject), fault(without(tmp_path, name, function, result), subject)
    print(f"{subject} misleads in {before.misleading:.1%} of the steps, and {after.misleading:.1%} without {function}")
    assert before.misleading <= 0.01 < after.misleading


def test_without_isolation_healthy_sensors_are_blamed_and_validity_is_lost(tmp_path):
    before = fault(as_generated("winch"), "tacho.offset")
    after = fault(without(tmp_path, "winch", "ko_isolate", ""), "tacho.offset")
    assert before.blamed_another == 0 and after.blamed_another > 0.5
    assert before.invalid < 0.1 < after.invalid


def test_a_rest_ruins_a_parameter_that_is_learned_without_excitation(tmp_path):
    before = as_generated("winch").estimates["drag"]
    after = without(tmp_path, "winch", "ko_is_excited", "true").estimates["drag"]
    assert before.misleading_with_rest <= 0.01 < after.misleading_with_rest
