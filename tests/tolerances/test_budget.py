"""What the tolerances add to the deviations, against closed forms, and the noise that is learned while running."""

import math
import tomllib

import numpy as np
import pytest

import kinobs
from kinobs import Options, Status
from kinobs_codegen.filters.drafting import draft
from sketches import assert_verified, rms, samples_of, sketch

SCALE = """
parameters.k = "1000 N/m ± 12 %"
states.load = { unit = "N", std = 100, noise = 1 }
bodies.pan = { mass = 1, centre = [0, 0] }
sensors.travel = { type = "encoder", joint = "x", noise = 1e-4 }
outputs.pointer = { value = "x + zero", unit = "m" }
parameters.zero = { value = "0 m", std = "3 mm" }
joints.x = { type = "prismatic", bodies = ["ground", "pan"], at = [0, 0], axis = "x", stiffness = "k", damping = 40, \
drive = "load" }
observer = { exact_model = false, process_noise = { x = 0.001 } }
"""
CART = """
inputs.push = "N"
bodies.cart = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", drive = "push" }
sensors.ruler = { type = "encoder", joint = "x", noise = 1e-3 }
observer.exact_model = false
"""
FELT = """
sensors.shake = { type = "accelerometer", body = "cart", at = [0, 0], axis = "x", noise = 0.01, range = 0.9 }
simulation.signals.push = "cos(2 * t)"
"""


def noisy(values, std, seed=0):
    return values + std * np.random.default_rng(seed).standard_normal(len(values))


def test_a_spring_balance_is_as_uncertain_as_its_spring():
    found = kinobs.build(sketch(SCALE)).replay(samples_of(0.01, noisy(np.full(500, 0.05), 1e-4)))
    assert found["load"][-1] == pytest.approx(50, rel=0.01)
    assert found["load_std"][-1] == pytest.approx(50 * 0.12 / math.sqrt(3), rel=0.1)
    assert found["pointer_std"][-1] == pytest.approx(0.003, rel=0.05)


def test_an_exact_model_drops_them():
    observer = kinobs.build(sketch(SCALE), Options(exact_model=True))
    found = observer.replay(samples_of(0.01, noisy(np.full(500, 0.05), 1e-4)))
    assert found["load_std"][-1] < 0.3 and "tolerance_scale" not in observer.parameters


def test_the_budget_names_the_source_of_each_error():
    variances = draft(sketch(SCALE), Options()).budget.variances
    assert [max(variances[name], key=variances[name].get) for name in ("load", "pointer")] == [
        "parameters.k",
        "parameters.zero",
    ]


def test_a_given_process_noise_rules_and_a_tuned_model_gets_no_default_tolerances():
    design = draft(sketch(SCALE), Options())
    assert design.settings.variables["x_process_noise"].value == 0.001
    assert all(source.is_stated for source in design.budget.sources)


def test_the_process_noise_follows_the_size_of_the_machine():
    """Gravity turns a pendulum that is a hundred times as long a hundredth as hard."""
    text = """
    bodies.bob = {{ mass = 1, centre = [0, -{}] }}
    joints.angle = {{ type = "revolute", bodies = ["ground", "bob"], at = [0, 0] }}
    sensors.encoder = {{ type = "encoder", joint = "angle", noise = 1e-3 }}
    observer.exact_model = false
    """
    short, long = (draft(sketch(text.format(size)), Options()).budget.process_noise for size in (0.2, 20))
    assert 20 < short["angle_rate"] / long["angle_rate"] < 500


@pytest.mark.parametrize("exact", [True, False])
def test_a_sensor_that_is_noisier_than_declared_is_learned(exact):
    observer = kinobs.build(sketch(CART), Options(exact_model=exact))
    trace = observer.trace(samples_of(0.01, noisy(np.zeros(3000), 0.015), np.zeros(3000)))
    found, late = trace.estimates, slice(1000, None)
    is_honest = found.valid[late].all() and rms(found["x"][late] / found["x_std"][late]) < 1.5
    assert is_honest == (not exact)
    assert exact or np.sqrt(trace.variances[late].mean()) == pytest.approx(0.015, rel=0.2)


def test_learning_the_noise_hides_no_offset():
    twin = 'sensors.other = { type = "encoder", joint = "x", noise = 1e-3 }\n'
    readings = np.column_stack([noisy(np.zeros(2000), 0.004, seed) for seed in (1, 2)])
    readings[1500:, 0] += 0.06
    found = kinobs.build(sketch(CART + twin)).replay(samples_of(0.01, readings, np.zeros(2000)))
    assert not found.faults[1000:1500].any() and (found.status[1510:] & Status.FAULTY_SENSOR).all()
    assert np.abs(found["x"][1000:]).max() < 0.01


def test_a_force_far_beyond_the_tolerances_raises_the_process_noise():
    time = 0.01 * np.arange(2000)
    samples = samples_of(0.01, noisy(0.5 * (1 - np.cos(4 * time)), 1e-3), np.zeros(2000))
    found = kinobs.build(sketch(CART)).replay(samples)
    scores = (found["x_rate"] - 2 * np.sin(4 * time)) / found["x_rate_std"]
    assert found.valid[500:].all() and np.mean(np.abs(scores[500:]) > 3) < 0.05


def test_an_accelerometer_gets_the_force_that_it_feels_as_a_state():
    assert draft(sketch(CART + FELT), Options()).reduced.names == ["x", "x_rate", "x_force"]
    assert draft(sketch(CART + FELT), Options(exact_model=True)).reduced.names == ["x", "x_rate"]


@pytest.mark.parametrize("choices", [{}, {"filter": "ukf"}, {"covariance_step": 0.02}], ids=str)
def test_the_reference_agrees(choices):
    wrong = "parameters.m = 1\nsimulation.parameters.m = 0.7\nstart.x_rate = 0.1\n"
    assert_verified(sketch(CART.replace("mass = 1", 'mass = "m"') + FELT + wrong), **choices)


ARM = """
inputs.torque = "N m"
bodies.arm = { mass = 4, rod = [[0, 0], [1, 0]] }
bodies.load = { mass = "10 kg ± 60 %", centre = [1, 0] }
joints.angle = { type = "revolute", bodies = ["ground", "arm"], at = [0, 0], damping = 3, drive = "torque" }
joints.grip = { type = "fixed", bodies = ["arm", "load"] }
sensors.encoder = { type = "encoder", joint = "angle", noise = 1e-3 }
observer.exact_model = false
"""


def test_a_value_that_dominates_the_errors_is_estimated():
    """The torque that holds the arm level weighs its load."""
    torque = np.full(1000, 10 * (4 / 2 + 14.5))
    found = kinobs.build(sketch(ARM)).replay(samples_of(0.01, noisy(np.zeros(1000), 1e-3), torque))
    assert found["load_mass"][-1] == pytest.approx(14.5, rel=0.01) and found["load_mass_std"][-1] < 1
    rows = [each for each in kinobs.check(sketch(ARM)).tolerances if each.treatment == "estimated"]
    assert [each.estimate for each in rows] == ["load_mass"]


@pytest.mark.parametrize(("keys", "states"), [("", ["m"]), (", estimate = false", []), (", tunable = true", [])])
def test_the_model_has_the_last_word_on_what_is_estimated(keys, states):
    text = ARM.replace('"10 kg ± 60 %"', '"m"') + 'parameters.m = { value = "10 kg ± 60 %"' + keys + " }"
    assert draft(sketch(text), Options()).reduced.names[2:] == states


def test_a_narrow_tolerance_is_only_considered():
    assert draft(sketch(ARM.replace("60 %", "1 %")), Options()).reduced.names == ["angle", "angle_rate"]


def test_an_error_that_nothing_corrects_grows_with_the_way():
    """A tachometer's gain error of 3 % is the same share of the distance."""
    text = CART.replace('ruler = { type = "encoder"', 'tacho = { gain_error = "3 %", type = "tachometer"')
    found = kinobs.build(sketch(text + "outputs.way = 'x'")).replay(
        samples_of(0.01, noisy(np.full(20000, 2.0), 1e-3), np.zeros(20000))
    )
    assert found["x"][-1] == pytest.approx(400, rel=0.01)
    assert found["x_std"][-1] == pytest.approx(400 * 0.03 / math.sqrt(3), rel=0.3)


def test_an_error_that_goes_with_an_angle_does_not_grow_with_its_turns():
    text = ARM.replace('"10 kg ± 60 %"', "0.1") + 'outputs.pull = "reaction_force(angle).x"'
    angle = 0.05 * np.arange(4000)
    torque = 10 * 2.1 * np.cos(angle + 0.025) + 15
    stds = kinobs.build(sketch(text)).replay(samples_of(0.01, noisy(angle, 1e-3), torque)).stds
    assert (stds[-500:].max(axis=0) < 1.5 * stds[500:1000].max(axis=0)).all()


BOOM = """
gravity = [0, -9.81]
parameters.load = { value = "100 kg", estimate = true, std = "150 kg" }
inputs.ram = "N m"
frames.heel = { at = [0, 2], angle = "20 deg" }
assemblies.boom = { type = "beam", frame = "heel", length = 12, mass = "480 ± 1 %", stiffness = 2e7, hinges = 2 }
bodies.crew = { mass = "load", centre = "boom_end" }
joints.luff = { type = "revolute", bodies = ["ground", "boom_root"], at = "heel_origin", drive = "ram", inertia = 2000 }
joints.floor = { type = "fixed", bodies = ["boom_tip", "crew"], at = "boom_end" }
sensors.angle = { type = "encoder", joint = "luff", noise = "0.01 deg" }
sensors.gauge = { type = "strain_gauge", beam = "boom", along = 1.5, offset = 0.15, noise = 2e-6 }
observer = { exact_model = false, step = "1 ms", integrator = "rosenbrock" }
"""


def test_the_noise_of_a_bending_boom_is_correlated_and_a_covariance():
    """A force that turns the root one way bends the first hinge the other way."""
    budget = (design := draft(kinobs.assemble(tomllib.loads(BOOM)), Options())).budget
    assert min(budget.correlations.values()) < -0.9
    assert (
        np.linalg.eigvalsh(np.eye(len(design.reduced.names)) + budget.correlation_matrix(design.reduced.names))[0] > 0
    )


def test_the_reference_agrees_on_correlated_noise():
    assert draft(kinobs.load("driven_pendulum"), Options()).budget.correlations
    assert_verified(kinobs.load("driven_pendulum"))
