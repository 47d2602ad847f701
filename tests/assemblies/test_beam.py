"""Beams, elastic gears and the start at equilibrium, against closed forms."""

import tomllib

import numpy as np
import pytest

import kinobs
from kinobs.host.generation import generate_code
from sketches import assert_within, at_start, reduced_of

L, M, EI = 6.0, 120.0, 2e7
BEAM = f'assemblies.b = {{ type = "beam", on = "ground", length = {L}, mass = {M}, stiffness = {EI} }}\n'
LOADED = f"""{BEAM}
parameters.load = 150
bodies.basket = {{ mass = "load", centre = "b_end" }}
joints.hook = {{ type = "fixed", bodies = ["b_tip", "basket"] }}
sensors.gauge = {{ type = "strain_gauge", beam = "b", along = 0.5, offset = "10 cm", noise = 1e-6 }}
start.equilibrium = true
"""


def model_of(text):
    return kinobs.assemble({"gravity": [0, -10], "observer": {"step": 0.002}} | tomllib.loads(text), "m.toml")


def sag(load):
    return 10 * L**3 / EI * (load / 3 + M / 8)


def modes(model):
    reduced = reduced_of(model)
    roots = np.linalg.eigvals(reduced.rate_jacobian(reduced.drawn, [0] * len(model.inputs), [], 0))
    return sorted(roots[roots.imag > 1e-6], key=abs)


@pytest.mark.parametrize(("hinges", "errors"), [(2, [-1.01, 62.61]), (3, [0.05, -8.35]), (4, [-0.01, 0.47])])
def test_a_cantilever_s_frequencies_and_damping(hinges, errors):
    first, second, *_ = modes(model_of("gravity = [0, 0]\n" + BEAM.replace("on =", f"hinges = {hinges}, on =")))
    exact = np.array([1.87510407, 4.69409113]) ** 2 * np.sqrt(EI / (M * L**3))
    assert_within(100 * (np.abs([first, second]) / exact - 1), errors, 0.01)
    assert -first.real / abs(first) == pytest.approx(0.01, rel=0.02)


def test_a_loaded_cantilever_starts_sagged_and_its_gauge_reads_the_moment():
    height, rate, strain = at_start(model_of(LOADED), "position(b_tip, b_end).y", "b_bend1_accel", "gauge")
    moment = 10 * (150 * (L - 0.5) + M / L * (L - 0.5) ** 2 / 2)
    assert [height, strain] == pytest.approx([-sag(150), 0.1 * moment / EI], rel=1e-4) and abs(rate) < 1e-6


def test_two_beams_in_a_turned_frame_bend_sideways_as_one():
    half = f'type = "beam", length = {L / 2}, mass = {M / 2}, stiffness = 1e9, lateral_stiffness = {EI}, hinges = 2'
    model = model_of(f"""gravity = [0, 0, -10]
    frames.f = {{ at = [1, 2], angle = 1 }}
    assemblies.a = {{ {half}, frame = "f", on = "ground" }}
    assemblies.b = {{ {half}, frame = "f", on = "a_tip", at = "a_end" }}
    sensors.top = {{ type = "strain_gauge", beam = "a", along = "1.5 - 1.5/sqrt(3)", lateral_offset = 0.1, noise = 1 }}
    start.equilibrium = true""")
    moment = 10 * M / L * (L - 1.5 + 1.5 / np.sqrt(3)) ** 2 / 2
    assert at_start(model, "position(b_tip, b_end).z", "top") == pytest.approx([-sag(0), 0.1 * moment / EI], rel=1e-4)


def test_a_given_coordinate_is_held_and_the_observer_is_not_told_the_truth_s_load():
    text = (
        LOADED.replace('on = "ground", ', "")
        + """
    joints.luff = { type = "revolute", bodies = ["ground", "b_root"], at = [0, 0] }
    start.luff = "60 deg"
    simulation.parameters.load = 400"""
    )
    model, weights = model_of(text), np.polynomial.legendre.leggauss(4)
    arm, share = L * (1 - weights[0][0]) / 2, L * weights[1][0] / 2
    guesses = {each.name: each.value for each in generate_code(model).interface.parameters}
    for found, load in ((at_start(model, "b_bend1")[0], 400), (guesses["b_bend1_initial"], 150)):
        assert found == pytest.approx(-5 * (load * arm + M / L * arm**2 / 2) * share / EI, rel=0.01)
    assert model.start["luff"] == "60 deg"


def test_equilibrium_follows_signals_and_states_through_a_loop():
    model = model_of("""
    bodies = { a = { mass = 0 }, b = { mass = 2, rod = [[0, -1], [1, -1]] }, c = { mass = 0 } }
    inputs.u = "N"
    states.push = "u - push"
    forces.wind = { type = "load", body = "b", force = ["push", 0] }
    start.equilibrium = true
    simulation.signals.u = "5 * cos(t)"
    [joints]
    q = { type = "revolute", bodies = ["ground", "a"], at = [0, 0], range = [-1, 1] }
    r = { type = "revolute", bodies = ["a", "b"], at = [0, -1] }
    s = { type = "revolute", bodies = ["b", "c"], at = [1, -1] }
    w = { type = "revolute", bodies = ["ground", "c"], at = [1, 0] }""")
    assert_within(at_start(model, "q", "push"), [np.arctan(5 / 20), 5], 1e-6)


def test_the_equilibrium_follows_set_and_the_truth_s_variables():
    model = model_of("""
    parameters = { stiffness = "100 N/m", mass = "stiffness / 50" }
    variables.pull = 0
    bodies.weight = { mass = "mass", centre = [0, 0] }
    sensors.speed = { type = "tachometer", joint = "y", noise = 0.1 }
    start.equilibrium = true
    simulation.variables.pull = 6
    [joints.y]
    type = "prismatic"
    bodies = ["ground", "weight"]
    at = [0, 0]
    axis = "y"
    stiffness = "stiffness"
    drive = "pull" """)
    for values, guess, truth in ({}, -0.2, -0.14), ({"stiffness": 200}, -0.2, -0.17), ({"mass": 5}, -0.5, -0.44):
        options = kinobs.Options(values=values, exact_model=True)
        assert_within(kinobs.simulate(model, options, duration=0.1)["ref_y"], truth, 1e-9)
        guesses = {each.name: each.value for each in generate_code(model, options).interface.parameters}
        assert guesses["y_initial"] == pytest.approx(guess)


GEARED = """gravity = [0, 0]
bodies.arm = { mass = 2, centre = [1, 0] }
joints.q = { type = "revolute", bodies = ["ground", "arm"], at = [0, 0], drawn = 0.2 }
assemblies.motor = { type = "elastic_gear", joint = "q", ratio = 50, stiffness = 8000, rotor_inertia = 1e-3, drive = 0.4, backlash = 0.02 }
start.q = 0.5
"""  # noqa: E501


@pytest.mark.parametrize(("twist", "torque"), [(None, 0), (0.009, 0), (0.011, 8), (-0.013, -24)])
def test_an_elastic_gear_passes_torque_only_beyond_its_backlash(twist, torque):
    start = {} if twist is None else {"motor": 50 * (0.5 + twist)}
    found = at_start(model_of(GEARED), "q_accel", "motor_accel", **start)
    assert_within(found, [torque / 2, (0.4 - torque / 50) / 1e-3], 1e-7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BEAM.replace("on =", 'axis = "x", on ='), "assemblies.b.axis: must be at right angles"),
        (BEAM.replace(str(EI), '"2 N m"'), "assemblies.b.stiffness: wrong unit"),
        (LOADED.replace("along = 0.5", "along = 7"), "sensors.gauge.along: must be on the beam"),
        (LOADED.replace('beam = "b"', 'beam = "bb"'), "sensors.gauge.beam: unknown beam assembly 'bb'"),
        (LOADED.replace('offset = "10 cm"', "offset = 0"), "sensors.gauge.offset: a fibre on the neutral axis"),
        (GEARED.replace('joint = "q"', 'joint = "r"'), "assemblies.motor.joint: unknown revolute joint 'r'"),
        (GEARED.replace("start.q = 0.5", "start.equilibrium = true"), "start.equilibrium: there is none near"),
    ],
    ids=range(7),
)
def test_mistakes_name_their_place(text, message):
    with pytest.raises(kinobs.KinobsError, match=f"m.toml: {message}"):
        model_of(text)
