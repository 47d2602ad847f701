"""`verify` passes what is right, and fails what is not."""

import itertools

import casadi as ca
import pytest

from kinobs import Options, generate, load, verify
from kinobs.host.generation import generate_code
from kinobs_codegen.mechanics.implicit import Smooth
from sketches import assert_verified

CORE = ["four_bar", "five_bar", "double_pendulum", "triple_pendulum", "driven_pendulum"]
MECHANISMS = [
    "pendulum",
    "double_four_bar",
    "bricard",
    "andrews",
    "slider_crank",
    "flyball",
    "six_bar",
    "excavator",
    "quarter_car",
]
FILTERS = ["ekf", "cekf", "ukf", "ssukf", "cdkf"]
INTEGRATORS = ["euler", "taylor", "heun", "leapfrog", "rk4", "trapezoidal", "rosenbrock"]


@pytest.mark.parametrize(
    ("example", "name", "precision"), list(itertools.product(CORE, ["ekf", "ukf"], ["single", "double"]))
)
def test_the_core_examples(example, name, precision):
    assert_verified(example, filter=name, precision=precision)


@pytest.mark.parametrize("example", MECHANISMS)
def test_the_benchmark_mechanisms(example):
    assert_verified(example)


@pytest.mark.parametrize(
    ("name", "integrator"),
    [
        pytest.param(name, integrator, marks=[pytest.mark.slow] * bool(name != "ekf" and (i + j) % 3))
        for (i, name), (j, integrator) in itertools.product(enumerate(FILTERS), enumerate(INTEGRATORS))
    ],
)
def test_every_filter_with_every_integrator(name, integrator):
    assert_verified("five_bar", filter=name, integrator=integrator, precision="double")


@pytest.mark.parametrize("extra", [{"unknown_forces": True}, {"estimate": ["g"]}, {"adaptive": True}], ids=str)
@pytest.mark.parametrize("name", ["ekf", "ssukf"])
def test_extra_states_and_adaptive_noise(name, extra):
    assert_verified("four_bar", filter=name, **extra)


def test_out_of_sequence_and_biased_sensors():
    model = load("five_bar")
    changed = {
        "gyro1": model.sensors["gyro1"].but(delay="15 ms"),
        "gyro2": type(model.sensors["gyro2"])(body="right_coupler", noise=1e-3, bias=0.01),
    }
    assert_verified(model.but(sensors=model.sensors | changed), precision="double")


def failures(example, bundle, name="ekf"):
    return [check.name for check in verify(example, Options(filter=name), bundle=bundle).checks if not check.passed]


@pytest.mark.parametrize("name", ["ekf", "ukf"])
@pytest.mark.parametrize(
    ("example", "body"), [("four_bar", "crank"), ("five_bar", "left_coupler"), ("triple_pendulum", "third")]
)
def test_a_mass_wrong_by_one_percent_fails(example, body, name):
    model = load(example)
    heavier = model.bodies[body].but(mass=f"1.01 * ({model.bodies[body].mass})")
    wrong = generate(model.but(bodies=model.bodies | {body: heavier}), Options(filter=name))
    assert any(name.startswith("accelerations") for name in failures(example, wrong, name))


@pytest.mark.parametrize(
    ("rows", "place", "caught_by"), [(4, (2, 3), "transition Jacobian"), (2, (1, 0), "sensor Jacobian")]
)
def test_a_missing_jacobian_term_fails(monkeypatch, rows, place, caught_by):
    whole = Smooth.jacobian.func

    def incomplete(self):
        matrix = ca.SX(whole(self))
        if matrix.size1() == rows:
            matrix[place] = 0
        return matrix

    with monkeypatch.context() as patch:
        patch.setattr(Smooth, "jacobian", property(incomplete))
        wrong = generate("five_bar")
    found = failures("five_bar", wrong)
    assert any(name.startswith(caught_by) for name in found)
    assert not any(name.startswith("accelerations") for name in found)


@pytest.mark.parametrize("covariance_step", [0, 0.015])
def test_one_function_that_solves_for_every_column_of_the_jacobian(covariance_step, monkeypatch):
    monkeypatch.setattr("kinobs_codegen.mechanics.implicit.COPIED_SOLVES", 0)  # as happens to a large model
    assert "common[" in generate_code("five_bar").files["five_bar_model.h"]
    assert_verified("five_bar", covariance_step=covariance_step, precision="double")
