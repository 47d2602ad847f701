"""Mechanisms and steps that cannot work are refused in the user's own terms."""

import pytest

import kinobs
from kinobs import KinobsError, Options
from kinobs.host.generation import generate_code
from sketches import sketch

# Its rocker swings through about 46 degrees.
WIPER = """
points = { A = [0, 0], B = [0, 0.1], C = { between = ["B", "D"], lengths = [0.4, 0.3] }, D = [0.35, 0] }
bodies.crank = { mass = 0.2, rod = ["A", "B"] }
bodies.arm = { mass = 0.5, rod = ["D", "C"] }
joints.motor = { type = "revolute", bodies = ["ground", "crank"], at = "A" }
joints.wiper = { type = "revolute", bodies = ["ground", "arm"], at = "D" }
joints.link = { type = "distance", bodies = ["crank", "arm"], points = ["B", "C"] }
sensors.pot = { type = "encoder", joint = "wiper", noise = 0.01 }
"""
BRACE = 'joints.brace = { type = "distance", bodies = ["ground", "arm"], points = ["A", "C"] }'
SPRUNG = """
bodies.mass = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "mass"], at = [0, 0], axis = "x", stiffness = 1e6 }
sensors.ruler = { type = "encoder", joint = "x", noise = 0.01 }
"""


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        (BRACE, "joints: the mechanism is locked: .* link, brace"),
        ("start.wiper = '80 deg'", "start: the loop cannot close with 'wiper' at 1.39626: it moves from"),
        (
            "observer.coordinates = ['motor', 'wiper']",
            "observer.coordinates: 'wiper' .* follows from motor .*1 degree of freedom",
        ),
        (
            "observer.coordinates = ['crank']",
            "observer.coordinates: unknown joint coordinate 'crank'; choose from motor",
        ),
        ("bodies.blade = { mass = 1, centre = 'C' }", "bodies.blade: no chain of joints leads from the ground"),
    ],
)
def test_generate_names_the_parts(addition, message):
    with pytest.raises(KinobsError, match=message):
        generate_code(sketch(WIPER + addition))


def test_simulate_names_a_start_that_cannot_be_assembled():
    with pytest.raises(KinobsError, match=r"start: the mechanism cannot be assembled at wiper = 1\.39626"):
        kinobs.simulate(sketch(WIPER + "start.wiper = '80 deg'"))


def test_an_unstable_step_is_refused_and_each_remedy_works():
    # Heun's method grows by (1 + (ωh)⁴/4)^½ a step: 2 % at ωh = 0.634.
    message = (
        r"observer.step: heun is unstable .* 1e\+03 rad/s; use a step of 0.0005 s, or .* trapezoidal or rosenbrock"
    )
    with pytest.raises(KinobsError, match=message):
        generate_code(sketch(SPRUNG))
    for remedy in (Options(step=0.0005), Options(integrator="trapezoidal"), Options(integrator="rosenbrock")):
        assert generate_code(sketch(SPRUNG), remedy).files


def test_a_stop_counts_before_it_is_touched():
    stop = 'forces.end = { type = "stop", joint = "x", upper = 1, stiffness = 1e6 }'
    with pytest.raises(KinobsError, match="against its stops, 'x"):
        generate_code(sketch(SPRUNG.replace("1e6", "1") + stop))
