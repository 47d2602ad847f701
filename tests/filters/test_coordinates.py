"""A filter in other coordinates than the model's own."""

import json

import numpy as np
import pytest

import kinobs
from command_line import command
from kinobs import KinobsError, Options
from kinobs.loading.settings import read_options
from kinobs.simulation import true_motion
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.mechanics.choice import alternatives
from kinobs_codegen.mechanics.loops import Loops
from kinobs_codegen.physics.resolution import resolve
from parallel_machines import delta, hexapod, model_of
from sketches import assert_verified, sketch
from targets.probe import needs

# Two sliders on the x axis carry rods of 0.5 m, which meet at (x, y).
SLIDERS = """
[bodies]
left = { mass = 1, centre = [-0.3, 0] }
right = { mass = 1, centre = [0.3, 0] }
tool = { mass = 2, centre = [0, -0.4] }
carriage = { mass = 0, centre = [0, -0.4] }
[joints]
a = { type = "prismatic", bodies = ["ground", "left"], at = [-0.3, 0], axis = "x", drawn = -0.3, stiffness = 200 }
b = { type = "prismatic", bodies = ["ground", "right"], at = [0.3, 0], axis = "x", drawn = 0.3, stiffness = 300 }
x = { type = "prismatic", bodies = ["ground", "carriage"], at = [0, -0.4], axis = "x" }
y = { type = "prismatic", bodies = ["carriage", "tool"], at = [0, -0.4], axis = "y", drawn = -0.4 }
left_rod = { type = "distance", bodies = ["left", "tool"], points = [[-0.3, 0], [0, -0.4]] }
right_rod = { type = "distance", bodies = ["right", "tool"], points = [[0.3, 0], [0, -0.4]] }
[sensors]
across = { type = "encoder", joint = "x", noise = 1e-3 }
down = { type = "encoder", joint = "y", noise = 1e-3 }
[start]
a = -0.35
b = 0.45
b_rate = 0.2
[observer]
step = 0.002
initial_std = { a = 0.03, b = 0.04 }
process_noise = { a = 0.6, b = 0.8 }
[simulation]
duration = 1
"""


def test_what_was_set_for_the_model_s_coordinates_is_converted():
    """x = (a + b) / 2, and y = -√(0.25 - w²) for w = (b - a) / 2. At the start, w = 0.4 and dy/dw = 4/3."""
    options = Options(coordinates=("x", "y"), values={"a_rate_initial": -0.1, "b_process_noise": 2.5, "gate": 5})
    designed = design(sketch(SLIDERS), options)
    values = {name: variable.value for name, variable in designed.settings.variables.items()}
    expected = {"x_initial": 0.05, "y_initial": -0.3, "x_rate_initial": 0.05, "y_rate_initial": 0.2, "gate": 5}
    expected |= {"x_initial_std": 0.025, "y_initial_std": 0.025 * 4 / 3}
    expected |= {"x_process_noise": np.hypot(0.3, 1.25), "y_process_noise": np.hypot(0.3, 1.25) * 4 / 3}
    assert {name: values[name] for name in expected} == pytest.approx(expected)
    assert designed.system.model.start == pytest.approx({"x": 0.05, "y": -0.3, "x_rate": 0.1, "y_rate": 0.4 / 3})
    assert designed.outputs == {"a": "m", "a_rate": "m/s", "b": "m", "b_rate": "m/s"}


def test_a_platform_s_pose_may_stand_for_its_arms():
    model, options = model_of(delta("PSS"), start={"arm1": 0.03}), Options(coordinates=("platform",), exact_model=True)
    truth, observer = true_motion(model, options, duration=0.5), kinobs.build(model, options)
    assert [state.name for state in observer.interface.states[:3]] == [f"platform_pose_{axis}" for axis in "xyz"]
    estimates = observer.replay(truth.samples())
    for name in ("arm1", "arm2_rate", "platform_pose_x"):
        errors = (estimates[name] - truth.values[name])[100:]
        assert np.mean(np.abs(errors) < 3 * estimates[f"{name}_std"][100:]) > 0.95
        assert np.abs(errors).max() < 0.1 * np.ptp(truth.values[name])


def test_such_a_filter_is_verified():
    assert_verified(sketch(SLIDERS), coordinates=("x", "y"), precision="double")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("z",), "--coordinates: unknown joint coordinate or body 'z'"),
        (("a", "b", "x"), "'x' cannot be set on its own"),
    ],
)
def test_a_wrong_choice_is_named(names, message):
    with pytest.raises(KinobsError, match=message):
        design(sketch(SLIDERS), Options(coordinates=names))


def test_the_candidates_are_a_platform_s_pose_and_the_measured_coordinates():
    assert alternatives(Loops(resolve(model_of(hexapod()))))[1:] == [("platform",)]
    assert alternatives(Loops(resolve(sketch(SLIDERS))))[:2] == [("a", "b"), ("x", "y")]
    assert alternatives(Loops(resolve(kinobs.load("four_bar")))) == []


def test_the_search_tries_other_coordinates_and_its_file_applies_them(tmp_path, capsys):
    """With so much process noise both filters err alike, and the sensors cost less in x and y."""
    (model := tmp_path / "sliders.toml").write_text(
        "gravity = [0, -10]" + SLIDERS.replace("a = 0.6, b = 0.8", "a = 60, b = 60")
    )
    out, limited = tmp_path / "cheapest.toml", ["--filters=ekf", "--integrators=heun", "--covariance-step=0"]
    limited += ["--runs=2", "--jobs=1", "--exact-model", f"--target={needs('cortex-m4f')}"]
    found = json.loads(command(capsys, "compare", model, "--cheapest", "--out", out, "--json", *limited).out)
    assert [row["coordinates"] for row in found["rows"]] == ["a,b", "x,y"]
    assert read_options(out).coordinates == ("x", "y")
    assert command(capsys, "generate", model, "--settings", out, "--out", tmp_path / "c").code == 0
    manifest = json.loads((tmp_path / "c" / "manifest.json").read_text(encoding="utf-8"))
    assert [state["name"] for state in manifest["states"]] == ["x", "y", "x_rate", "y_rate"]


def test_tune_keeps_the_options_of_its_settings_file_but_not_its_other_flags(tmp_path, capsys):
    (model := tmp_path / "sliders.toml").write_text("gravity = [0, -10]" + SLIDERS)
    (old := tmp_path / "old.toml").write_text('[options]\nintegrator = "rk4"\ncoordinates = ["x", "y"]\n')
    log, out = tmp_path / "log.csv", tmp_path / "new.toml"
    assert command(capsys, "simulate", model, "--out", log).code == 0
    flags = ["--settings", old, "--sensors=across,down", "--exact-model", "--out", out]
    assert command(capsys, "tune", model, log, *flags).code == 0
    found = read_options(out)
    assert (found.integrator, found.coordinates, found.sensors) == ("rk4", ("x", "y"), None)
    assert "x_process_noise" in found.values
