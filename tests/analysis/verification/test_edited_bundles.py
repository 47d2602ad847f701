"""`verify` compiles the C that lies in a folder, and each of its checks notices an edit of the kind that it is for."""

import re
from functools import cache

import numpy as np
import pytest

import kinobs
from command_line import command
from kinobs import KinobsError, Options
from kinobs.analysis.verification import procedure
from kinobs.host.generation import generate_code
from kinobs.support.files import write_bundle
from sketches import sketch

ARM = sketch("""
name = "arm"
parameters.mass = { value = 1, std = 0.2 }
bodies.arm = { mass = "mass", centre = [0, -0.5], inertia = 0.05 }
joints.angle = { type = "revolute", bodies = ["ground", "arm"], at = [0, 0], drive = "torque", range = [-2, 2] }
inputs.torque = { unit = "N m", timeout = 0.05 }
sensors.encoder = { type = "encoder", joint = "angle", noise = 0.002 }
sensors.tacho = { type = "gyro", body = "arm", noise = 0.01 }
sensors.gyro = { type = "gyro", body = "arm", noise = 0.01, bias = 0.02 }
outputs.height = { value = "-0.5 * cos(angle)", unit = "m" }
observer = { soft_start = 0.3, process_noise = { angle = 0.02 } }
simulation = { duration = 6, signals.torque = "sin(2 * t)" }
start.angle = 0.5
""")
MODELS = {"arm": (ARM, Options(estimate=["mass"])), "four_bar": ("four_bar", Options())}


@cache
def bundle_of(name):
    return generate_code(*MODELS[name])


@pytest.fixture(scope="module", autouse=True)
def model_work_done_once():
    """No edit changes a model's design or its simulated motion."""

    def once(function):
        found = {}

        def recall(model, *arguments, **keywords):
            if model.name not in found:
                found[model.name] = function(model, *arguments, **keywords)
            return found[model.name]

        return recall

    with pytest.MonkeyPatch.context() as patch:
        for name in ("make_design", "true_motion"):
            patch.setattr(procedure, name, once(getattr(procedure, name)))
        yield


def delivered(folder, name, file=None, pattern="", replacement=""):
    write_bundle(bundle_of(name), folder)
    if file:
        text, count = re.subn(pattern, replacement, (folder / file).read_text(encoding="utf-8"))
        assert count, f"{file} no longer has {pattern}"
        (folder / file).write_text(text, encoding="utf-8")
    return folder


def failures(folder, name):
    return [check.name for check in kinobs.verify(*MODELS[name], bundle=folder).checks if not check.passed]


def after_the_step(statement):
    return "arm.c", r"(?s)(uint32_t arm_step\(.*?)return status;", rf"\1{statement} return status;"


def test_a_folder_as_it_was_written_passes(tmp_path):
    assert failures(delivered(tmp_path, "arm"), "arm") == []


LATE = "if (observer->core.steps > 450U)"
MISSED = [
    "CONVERGING",
    "INVALID_SAMPLE",
    "REJECTED_SAMPLE",
    "MISSING_SAMPLES",
    "STUCK_SENSOR",
    "FAULTY_SENSOR",
    "LOST_INPUT",
]
INVENTED = ["DIVERGED", "UNBOUNDED", "PARAMETER_LIMIT"]
EDITS = {
    "a default": (("arm.c", r"\.gate = [\d.]+F", ".gate = 60.0F"), "default parameters .*: gate"),
    "an output": (after_the_step("outputs->height += 0.002F;"), "outputs over the first"),
    "an output's deviation": (after_the_step("outputs->height_std *= 1.1F;"), "outputs' standard deviations over"),
    "an output, late": (after_the_step(f"{LATE} {{ outputs->height += 0.002F; }}"), "outputs in those steps"),
    "an output's deviation, late": (
        after_the_step(f"{LATE} {{ outputs->height_std *= 1.1F; }}"),
        "outputs' standard deviations in those",
    ),
    "a state, late": (after_the_step(f"{LATE} {{ observer->core.belief.x[1] += 0.002F; }}"), r"states in \d+ steps"),
    "a reported state, late": (after_the_step(f"{LATE} {{ outputs->angle += 0.01F; }}"), r"states in \d+ steps"),
    "a variance, late": (
        after_the_step(f"{LATE} {{ observer->core.belief.p[1][1] *= 1.1F; }}"),
        "standard deviations in those",
    ),
    "an innovation": (after_the_step("observer->core.health[1].innovation *= 1.5F;"), "innovations in those"),
    "its variance": (after_the_step("observer->core.health[1].variance *= 1.5F;"), "innovations' standard"),
    "_valid": (after_the_step("outputs->height_valid = (status & KO_NONE_VALID) == 0U;"), "another _valid"),
    "a sensor's _fault": (after_the_step("outputs->gyro_fault = false;"), "another _fault"),
    "an input's _fault": (after_the_step("outputs->torque_fault = false;"), "another _fault"),
    "flags missed": (after_the_step("if (status != 0U) { return 0U; }"), "another status .*" + ".*".join(MISSED)),
    "flags invented": (
        after_the_step(f"{LATE} {{ return status | KO_{' | KO_'.join(INVENTED)}; }}"),
        "another status .*" + ".*".join(INVENTED),
    ),
    "NEAR_SINGULAR": (after_the_step(f"{LATE} {{ return status | KO_NEAR_SINGULAR; }}"), "a wrong OUT_OF_RANGE"),
    "never out of range": (("arm_model.h", r"margins\[0\] = [^;]+;", "margins[0] = 1.0F;"), "a wrong OUT_OF_RANGE"),
    "BAD_CALIBRATION": (
        ("arm_model.h", r".*is_sound && ko_is_between\(p->gyro_noise.*", ""),
        "without BAD_CALIBRATION",
    ),
    "the soft start": (("arm_model.h", r"KO_SOFT_STEPS 30U", "KO_SOFT_STEPS 33U"), "standard deviations over"),
    "learning": (("arm.c", r"(KO_ACQUIRING KO_REAL\()[\d.]+", r"\g<1>0.1"), "standard deviations over"),
    "learning, late": (
        after_the_step(f"{LATE} {{ observer->core.learning[0].acquiring += 0.01F; }}"),
        "weights of learning",
    ),
    "not finite": (
        after_the_step("if (observer->core.steps == 100U) { observer->core.belief.p[0][0] = -1.0F; }"),
        "not finite",
    ),
    "never started": (after_the_step("observer->core.initialisation.is_active = true;"), "go unchecked"),
}


@pytest.mark.parametrize(("edit", "caught_by"), EDITS.values(), ids=EDITS)
def test_an_edit_is_noticed(tmp_path, edit, caught_by):
    found = failures(delivered(tmp_path, "arm", *edit), "arm")
    assert any(re.search(caught_by, name) for name in found), found


def test_a_bundle_cannot_excuse_its_errors_by_calling_them_out_of_range(tmp_path):
    wrong = r"margins[0] = -x[0]; change[1] += (x[0] > 0.0F) ? 0.01F : 0.0F;"
    found = failures(delivered(tmp_path, "arm", "arm_model.h", r"margins\[1\] = [^;]+;", rf"\g<0> {wrong}"), "arm")
    assert "states with a wrong OUT_OF_RANGE or NEAR_SINGULAR" in found
    assert "accelerations and other rates, of their peak" in found


def test_a_diverged_estimate_and_deviation_widen_no_limit(tmp_path):
    diverged = after_the_step(f"{LATE} {{ outputs->angle_rate = 1e12F; }} outputs->height_std = 1e12F;")
    model = delivered(tmp_path, "arm", *diverged) / "arm_model.h"
    text = model.read_text(encoding="utf-8")
    model.write_text(re.sub(r"(outputs\[0\]|change\[1\]) = ", r"\g<0>0.001F + ", text), encoding="utf-8")
    assert {"outputs, of their peak", "accelerations and other rates, of their peak"} <= set(failures(tmp_path, "arm"))


def test_a_wrong_piece_of_a_map_that_the_motion_never_reaches_fails(tmp_path):
    text = bundle_of("four_bar").files["four_bar_model.h"]
    rows = re.findall(r"\{[^{}]+\}", re.findall(r"(?s)ko_real ko_map_z1\[.*?= \{(.*?)\};", text)[0])
    visited = kinobs.simulate("four_bar")["ref_z1"] / (2 * np.pi) * len(rows)
    pieces = np.arange(len(rows))
    farthest = np.abs((pieces[:, None] - visited + len(rows) / 2) % len(rows) - len(rows) / 2).min(axis=1).argmax()
    scaled = rows[farthest].replace("F", "F * 1.01F")
    found = failures(delivered(tmp_path, "four_bar", "four_bar_model.h", re.escape(rows[farthest]), scaled), "four_bar")
    assert found == ["fitted map along z1: rates, readings and outputs, of their peak"]


def test_the_command_takes_a_folder(tmp_path, capsys):
    assert command(capsys, "generate", "pendulum", "--out", tmp_path).code == 0
    assert command(capsys, "verify", "pendulum", "--bundle", tmp_path).code == 0
    source = tmp_path / "pendulum.c"
    source.write_text(source.read_text(encoding="utf-8").replace("outputs->x = ", "outputs->x = -"), encoding="utf-8")
    result = command(capsys, "verify", "pendulum", "--bundle", tmp_path)
    assert result.code == 1 and "FAILED" in result.out


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("manifest.json", r"(?s).+", "[1"), r"manifest\.json: is not the manifest"),
        (("manifest.json", '"ekf"', '"ukf"'), r"manifest\.json: filter: is ukf, but ekf was expected"),
        (("arm.c", "return status;", "return status"), r"(?s)failed:.*arm\.c"),
        (("arm.h", r"\} arm_outputs;", "float more; } arm_outputs;"), r"structs .* in arm\.h have been changed"),
    ],
)
def test_a_folder_that_cannot_be_checked_is_refused(tmp_path, edit, message):
    with pytest.raises(KinobsError, match=message) as refusal:
        failures(delivered(tmp_path, "arm", *edit), "arm")
    assert refusal.value.file.startswith(str(tmp_path))


def test_a_folder_with_no_bundle_is_refused(tmp_path):
    with pytest.raises(KinobsError, match=r"manifest\.json: cannot be read"):
        failures(tmp_path, "arm")
