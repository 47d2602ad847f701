"""Stiffness and observability, against closed forms."""

import json
import math

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

import kinobs
from command_line import exit_code
from hatch import hatch_file
from kinobs import Options
from kinobs.report.findings import findings_results
from sketches import sketch

OSCILLATOR = """
parameters = { m = 2, k = 50, c = 0 }
bodies.mass = { mass = "m", centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "mass"], at = [0, 0], axis = "x", stiffness = "k", damping = "c" }
sensors.ruler = { type = "encoder", joint = "x", noise = 0.001 }
sensors.drifting = { type = "accelerometer", body = "mass", at = [0, 0], axis = "x", noise = 0.01, bias = 1 }
start.x = 0.5
observer = { sensors = ["ruler"], process_noise = { x = 0.01 } }
simulation.duration = 3
"""


def check(text=OSCILLATOR, **options):
    return kinobs.check(sketch(text), Options(**options))


def lasting(observability):
    return [blindness.change for blindness in observability.unobservable if not blindness.fades]


def test_the_largest_steps_of_an_undamped_oscillator():
    stiffness = check().stiffness
    # Each limit is where the method's amplification reaches 1.02; z is ωh, with ω = 5.
    rk4 = math.sqrt(max(np.roots([1 / 576, -1 / 72, 0, 0, 1 - 1.02**2]).real))
    z = {"euler": math.sqrt(1.02**2 - 1), "heun": (4 * (1.02**2 - 1)) ** 0.25, "rk4": rk4}
    z["taylor"] = z["heun"]
    z |= {"leapfrog": math.sqrt(2 + 1.02 + 1 / 1.02), "trapezoidal": math.inf, "rosenbrock": math.inf}
    assert stiffness.fastest_rad_s == pytest.approx(5)
    assert stiffness.largest_step_s == pytest.approx({name: each / 5 for name, each in z.items()}, rel=2e-4)


def test_a_model_that_generate_refuses_for_its_step_has_findings():
    found = check(step=0.2)
    assert "observer.step: heun is unstable" in found.refusal and findings_results(found).tone == "bad"
    assert found.stiffness.largest_step_s["heun"] < 0.2 and found.in_motion.unobservable == []


def test_stiffness_that_only_the_motion_meets_is_a_warning():
    hardening = 'forces.wall = { type = "actuator", joint = "x", value = "-2e5 * min(x, 0)" }'
    found = check(OSCILLATOR.replace("duration = 3", "duration = 1") + hardening, step=0.005)
    assert found.stiffness.fastest_rad_s == pytest.approx(math.sqrt((2e5 + 50) / 2))
    assert not found.refusal and "heun needs a step under 0.002 s" in found.warnings[0]


def test_mass_and_stiffness_show_only_in_their_ratio_and_only_in_motion():
    found = check(estimate=["m", "k"])
    (change,) = lasting(found.in_motion)
    assert change.keys() == {"m", "k"} and change["k"] / change["m"] == pytest.approx(50 / 2, rel=1e-3)
    assert lasting(found.at_rest) == [{"m": 1}, {"k": 1}]
    notes = findings_results(found).notes
    assert "cannot tell m and k apart" in notes[0] and notes[1] == "At rest the sensors cannot observe m, k."
    assert lasting(check(estimate=["k"]).in_motion) == []


def test_an_accelerometers_bias_hides_a_steady_force():
    pushed = OSCILLATOR.replace('"c" }', '"c", drive = "push" }') + "states.push = { std = 5, unit = 'N' }"
    (change,) = lasting(check(pushed, sensors=["drifting"]).in_motion)
    assert change.keys() == {"x", "push"} and change["push"] / change["x"] == pytest.approx(50, rel=1e-3)


def test_a_gyro_tells_a_pendulums_angle_only_through_gravity():
    model = kinobs.load("pendulum").but(simulation={"duration": 1})
    assert lasting(kinobs.check(model).in_motion) == []
    assert lasting(kinobs.check(model.but(gravity=(0, 0))).in_motion) == [{"angle": 1}]


def test_a_pendulum_that_is_drawn_level_rests_hanging():
    model = kinobs.load("pendulum").but(points={"tip": (1, 0)}, start={}, simulation={"duration": 1})
    assert lasting(kinobs.check(model).at_rest) == []


def test_a_state_that_no_sensor_sees_fades_or_lasts():
    found = check(OSCILLATOR + "states = { cooling = '-5*cooling', odometer = 'x_rate' }").in_motion
    assert {(*each.change, each.fades) for each in found.unobservable} == {("cooling", True), ("odometer", False)}


def test_the_expected_deviations_solve_the_riccati_equation():
    h = 0.01
    transition, noise = np.array([[1, h], [0, 1]]), 0.01**2 * np.array([[h**3 / 3, h**2 / 2], [h**2 / 2, h]])
    steady = solve_discrete_are(transition.T, np.array([[1], [0]]), noise, np.array([[0.001**2]]))
    found = check(values={"k": 0})
    for observability in (found.in_motion, found.at_rest):
        assert list(observability.final_std.values()) == pytest.approx(np.sqrt(np.diag(steady)), rel=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        (
            'drawn = "30 deg"',
            "drawn = 30",
            'joints.hinge.drawn is 30 rad, more than a turn. For degrees write "30 deg"',
        ),
        ("position(lid, tip).y", "tip.y", "outputs.height is a constant"),
        ('body = "lid"', 'body = "lid", axis = "x"', "The sensor gyro responds to no state"),
        ('"tip"] }', '"tip"], inertia = 2, inertia_about = "H" }', "bodies.lid has a negative inertia"),
        ("damping = 0.5", "range = ['29.9 deg', '30.1 deg']", "a joint leaves its range"),
    ],
)
def test_warnings(old, new, warning, tmp_path):
    (found,) = kinobs.check(hatch_file(tmp_path, old, new)).warnings
    assert warning in found


def test_the_command(tmp_path, capsys):
    def run(*arguments):
        return exit_code("check", hatch_file(tmp_path), *arguments), capsys.readouterr().out

    code, out = run("--json", "--report", str(tmp_path / "check.html"))
    result = json.loads(out)
    assert code == 0 and result["warnings"] == [] and result["stiffness"]["largest_step_s"]["rosenbrock"] is None
    assert "Ranges of motion" in (tmp_path / "check.html").read_text(encoding="utf-8")
    code, out = run("--step", "0.25")
    assert code == 1 and "No observer can be generated" in out and "Largest stable step" in out
