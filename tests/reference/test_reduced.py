"""The reference through a filter's state: branches, singular poses and derivatives."""

import numpy as np
import pytest

from kinobs import KinobsError, load
from kinobs.reference.penalties import AugmentedLagrangian
from kinobs.reference.playback import play
from kinobs.reference.reduced import Reduced
from kinobs.simulation.plant import plant_of
from kinobs_codegen.physics.freedoms import Freedoms, Phase
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.symbolic.vectors import stack
from random_models import SPATIAL_LOOPS, hanging_chain, random_planar_loops, random_spatial_loop
from sketches import reduced_of, sketch

NOTHING = [], [], 0.0

SLIDER_CRANK = """
[parameters]
r = { value = 0.2, estimate = true }
l = { value = 0.7, tunable = true }
m = { value = 2, estimate = true }
[points]
B = [0, "r"]
C = ["sqrt(l^2 - r^2)", 0]
[bodies]
crank = { mass = 0, inertia = 0.3 }
rod = { mass = 0 }
slider = { mass = "m", centre = "C" }
[joints]
angle = { type = "revolute", bodies = ["ground", "crank"], at = [0, 0], drawn = "90 deg", drive = "torque" }
pin = { type = "revolute", bodies = ["crank", "rod"], at = "B" }
wrist = { type = "revolute", bodies = ["rod", "slider"], at = "C" }
slide = { type = "prismatic", bodies = ["ground", "slider"], at = "C", axis = "x" }
[inputs]
torque = "N m"
[outputs]
x = "position(slider, C).x"
push = "reaction_force(wrist).x"
[observer]
coordinates = ["angle"]
"""


def slider_crank(angle, rate, r, m, torque=1.5, length=0.9):
    """Lagrange's equation in the crank's angle: its acceleration, the slider's place, and the force on the slider."""
    sin, cos = np.sin(angle), np.cos(angle)
    root = np.sqrt(length**2 - (r * sin) ** 2)
    slope = -r * sin - r**2 * sin * cos / root
    bend = -r * cos - r**2 * np.cos(2 * angle) / root - r**4 * (sin * cos) ** 2 / root**3
    acceleration = (torque - m * slope * bend * rate**2) / (0.3 + m * slope**2)
    return np.array([acceleration, r * cos + root, m * (slope * acceleration + bend * rate**2)])


def test_values_and_jacobians_where_geometry_and_mass_vary():
    reduced, x, givens = reduced_of(sketch(SLIDER_CRANK)), np.array([-8.0, 3.0, 0.35, 1.2]), ([1.5], [0.9], 0.0)
    found = [reduced.rate(x, *givens)[1], *reduced.outputs(x, *givens)]
    assert found == pytest.approx(slider_crank(*x), abs=1e-12)
    by_complex_step = np.transpose([slider_crank(*(x + 1e-30j * e)).imag / 1e-30 for e in np.eye(4)])
    jacobian = np.vstack([reduced.rate_jacobian(x, *givens)[1], reduced.output_jacobian(x, *givens)])
    assert jacobian == pytest.approx(by_complex_step, abs=1e-11)


def test_rows_are_points():
    reduced, points = reduced_of(sketch(SLIDER_CRANK)), np.array([[1.0, 2, 0.2, 1], [4.0, -1, 0.3, 2]])
    assert reduced.rate(points, [1.5], [0.9], 0)[:, 1] == pytest.approx(slider_crank(*points.T)[0])
    assert reduced.measure(points, [1.5], [0.9], 0).shape == (2, 0)


@pytest.mark.parametrize("offset", [0, 1e-12, -1e-9, 1e-7, -1e-5, 1e-4, -1e-3, 4e-3, -0.02, 0.04])
def test_the_double_four_bar_is_smooth_in_and_near_its_flat_pose(offset):
    reduced, gain = reduced_of(load("double_four_bar")), 9.81 * 3.5 / 3
    for angle in (offset, -0.5, -np.pi + offset, offset, 7.0):
        x = [angle, -5.0]
        assert reduced.rate(x, *NOTHING) == pytest.approx([-5, -gain * np.cos(angle)], abs=1e-6)
        assert reduced.rate_jacobian(x, *NOTHING)[1] == pytest.approx([gain * np.sin(angle), 0], abs=1e-4)
        assert reduced.coordinates(x, *NOTHING)["pivot2"][:2] == pytest.approx(x, abs=1e-9)


@pytest.mark.parametrize(
    ("coupler", "rocker"), [(8, 5), (10, 2.01), (10, 2.0001)], ids=["ordinary", "near miss", "very near miss"]
)
def test_jumps_at_random_keep_to_the_branch(coupler, rocker):
    """Where a loop is almost a parallelogram, the other branch is the one that goes smoothly on."""
    model = load("four_bar")
    reduced = reduced_of(model.but(points=model.points | {"C": model.points["C"].but(lengths=(coupler, rocker))}))

    def bearing(angle):
        gap = 2 * np.exp(1j * angle) - 10
        return np.angle(-gap) - np.arccos((rocker**2 + abs(gap) ** 2 - coupler**2) / (2 * rocker * abs(gap)))

    for angle in [0.0, 0.003, np.pi, *np.random.default_rng(0).uniform(-10, 10, 30)]:
        found = reduced.coordinates([angle, 0], *NOTHING)["rocker_pivot"][0]
        assert found == pytest.approx(bearing(angle) - bearing(np.pi / 3), abs=1e-9)


def test_a_pose_out_of_reach_is_refused_and_forgotten():
    reduced = Reduced(resolve(load("four_bar")), Freedoms(("rocker_pivot",), ("rocker_pivot",)))
    for value in (2.0, np.nan):
        with pytest.raises(KinobsError, match=f"cannot be assembled at rocker_pivot = {value:g}"):
            reduced.rate([value, 0], *NOTHING)
    assert reduced.coordinates([0, 0], *NOTHING)["z1"][0] == pytest.approx(np.pi / 3)


def test_a_phase_goes_round_a_cycle_of_joints_that_reverse():
    phase = Phase({"rocker_pivot": (1, 0), "rocker_pin": (0, 1)}, (0.35, 0.28))
    reduced = Reduced(resolve(load("four_bar")), Freedoms(("phase",), ("phase",), {"phase": phase}))
    for turned in np.linspace(0, 2 * np.pi, 5):
        after = reduced.coordinates(reduced.drawn + np.array([turned, 0]), *NOTHING)
    assert abs(after["z1"][0] - np.pi / 3) == pytest.approx(2 * np.pi)
    assert after["rocker_pivot"][0] == pytest.approx(0, abs=1e-12)


def test_speeds_along_a_heading():
    model = sketch("""
        gravity = [0, 0]
        bodies.puck = { mass = 1, centre = [0, 0], inertia = 1 }
        joints.on = { type = "planar", bodies = ["ground", "puck"], at = [0, 0], names = ["x", "y", "yaw"] }""")
    names = ("x", "y", "yaw")
    reduced = Reduced(resolve(model), Freedoms(names, names, headings={"yaw": ("x", "y")}))
    assert reduced.rate([0, 0, np.pi / 2, 3, 1, 2], *NOTHING) == pytest.approx([-1, 3, 2, 1 * 2, -3 * 2, 0])


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(lambda: load("excavator"), id="excavator"),
        pytest.param(lambda: load("bricard"), id="bricard"),
        pytest.param(lambda: load("slider_crank"), id="slider_crank"),
        pytest.param(lambda: hanging_chain(20), id="twenty links"),
    ],
)
def test_jacobians_match_differences(model):
    reduced = reduced_of(model())
    x = reduced.drawn + 0.1 * reduced.scales * np.random.default_rng(1).uniform(size=len(reduced.names))
    direction = reduced.scales * np.random.default_rng(2).uniform(-1, 1, len(x))
    for function, jacobian in ((reduced.rate, reduced.rate_jacobian), (reduced.measure, reduced.measure_jacobian)):
        values = function(x + 1e-4 * np.outer([-2, -1, 1, 2], direction), *NOTHING)
        expected = np.array([1, -8, 8, -1]) @ values / 12e-4
        assert jacobian(x, *NOTHING) @ direction == pytest.approx(expected, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize(
    "model",
    [*map(random_planar_loops, range(3)), *map(random_spatial_loop, range(len(SPATIAL_LOOPS)))],
    ids=lambda model: model.name,
)
def test_random_loops_keep_their_energy_and_agree_with_index_3(model):
    plant = plant_of(model)
    equations = plant.reduced.equations
    sprung = {name: joint.stiffness for name, joint in model.joints.items() if hasattr(joint, "stiffness")}
    recorded = stack([equations.energy, *map(equations.scene.lookup, sprung)])
    rows = play(plant.reduced, plant.start, recorded, np.arange(200) * plant.system.step)
    assert np.ptp(rows[:, 0]) > 1e-3
    assert np.ptp(rows[:, 0] + rows[:, 1:] ** 2 @ list(sprung.values()) / 2) < 1e-7
    others = AugmentedLagrangian(plant.reduced, substeps=3).play(plant.start, recorded, len(rows))
    assert others[:, 1:] == pytest.approx(rows[:, 1:], abs=1e-4)
