"""The reference against published solutions and closed forms."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from kinobs import Options, load, simulate
from kinobs.reference.penalties import AugmentedLagrangian, Penalty
from kinobs.reference.playback import play
from kinobs.simulation.plant import plant_of
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.symbolic.vectors import stack
from random_models import four_bar_row
from sketches import assert_within, at_start
from support import shared_file


@pytest.mark.parametrize(
    ("example", "exact"),
    [
        ("four_bar", {"z1": (-0.01542441, -4.91261946)}),
        ("five_bar", {"z1": (-2.97431401, -3.46443639), "z2": (5.67427235, 5.67583393)}),
    ],
)
def test_linkage_angles_at_1_and_10_s(example, exact):
    log = simulate(example)
    assert_within([log[f"ref_{name}"][[200, 2000]] for name in exact], list(exact.values()), 1e-6)


@pytest.mark.parametrize(
    ("example", "exact"),
    [("pendulum", (-0.2750874626, -0.9614192051)), ("double_four_bar", (0.3284581115, 0.9445185382))],
)
def test_tip_at_10_s(example, exact):
    log = simulate(example)
    assert log["t_s"][-1] == 10
    assert_within([log["ref_x"][-1], log["ref_y"][-1]], exact, 1e-6)


def test_andrews_angles_at_30_ms():
    exact = {
        "beta": 15.81077119629904,
        "Theta": -15.75637105984298,
        "gamma": 0.04082224013073101,
        "Phi": -0.5347301163226948,
        "delta": 0.5244099658805304,
        "Omega": 0.5347301163226948,
        "epsilon": 1.048080741042263,
    }
    log = simulate("andrews", duration=0.03)
    assert_within([log[f"ref_{name}"][-1] for name in exact], list(exact.values()), 1e-6)


def test_bricard_keeps_its_energy():
    plant = plant_of(load("bricard"))
    equations = plant.reduced.equations
    recorded = stack([equations.energy, equations.scene.lookup("hinge0")])
    energy, angle = play(plant.reduced, plant.start, recorded, np.linspace(0, 10, 201)).T
    assert np.ptp(angle) > 3
    assert_within(energy, 9.81 * (0 - 0.5 - 1 - 1 - 0.5), 1e-6)


def test_slider_crank_starts_with_the_benchmarks_velocities():
    wanted = [f"{vector}.{axis}" for vector in ("velocity(rod, (B+C)/2)", "angular_velocity(rod)") for axis in "xyz"]
    found = at_start(load("slider_crank"), "slide_rate", *wanted)
    assert found == pytest.approx([0.24, 0.12, -0.24, 0, 1.92, -0.96, 0.48], abs=1e-12)


@pytest.fixture(scope="module")
def forty_loops():
    plant, time = plant_of(with_options(four_bar_row(40), Options(step=0.05))), np.arange(401) / 20
    recorded = stack(plant.reduced.equations.scene.lookup(name) for name in ("pivot0", "pivot40"))
    return time, play(plant.reduced, plant.start, recorded, time)


def test_forty_loops_against_the_closed_form(forty_loops):
    time, angles = forty_loops
    gain = 9.81 * (41 / 2 + 40) / (41 / 3 + 40)
    exact = solve_ivp(
        lambda _, y: [y[1], gain * np.sin(y[0])], (0, 20), [0, -1], "DOP853", time, rtol=1e-13, atol=1e-13
    )
    assert_within(angles, exact.y[0][:, None], 1e-6)


def test_forty_loops_against_the_published_path(forty_loops):
    published = np.loadtxt(shared_file("data/benchmarks/lim_A02_40fourbar_reference.txt"), comments="%")
    angle = forty_loops[1][: len(published), 0]
    assert_within(np.column_stack([-np.sin(angle), np.cos(angle)]), published[:, 1:], 1e-5)


@pytest.fixture(scope="module")
def flyball():
    plant = plant_of(load("flyball"))
    height = plant.reduced.equations.scene.lookup("height")
    return plant, height, play(plant.reduced, plant.start, height, np.arange(2001) * 0.005)


@pytest.mark.parametrize("formulation", [Penalty, AugmentedLagrangian])
def test_formulations_agree_on_the_flyballs_height(flyball, formulation):
    plant, height, by_matrix_r = flyball
    assert np.ptp(by_matrix_r) > 0.2
    found = formulation(plant.reduced, substeps=4).play(plant.start, height, len(by_matrix_r))
    assert_within(found, by_matrix_r, 1e-4)


@pytest.mark.parametrize("formulation", [Penalty, AugmentedLagrangian])
def test_penalties_carry_the_double_four_bar_through_its_flat_poses(formulation):
    plant = plant_of(load("double_four_bar"))
    tip = formulation(plant.reduced, substeps=5).play(plant.start, plant.reduced.equations.outputs[:2], 2001)[-1]
    assert_within(tip, (0.3284581115, 0.9445185382), 1e-3)
