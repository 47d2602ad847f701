"""Equilibria and modes against closed forms. The bicycle is in reference/test_bicycle.py."""

import json
from math import acos, pi, sqrt, tau

import numpy as np
import pytest

from command_line import exit_code
from kinobs import KinobsError, linearise, sweep_modes
from sketches import sketch

HANGING = """
bodies.block = { mass = 2, centre = [0, 0] }
joints.y = { type = "prismatic", bodies = ["ground", "block"], at = [0, 0], axis = "y", stiffness = 50, damping = 4 }
"""
CONICAL = """
bodies.shaft = { mass = 1, centre = [0, 0], inertia = 1 }
bodies.bob = { mass = 1, centre = [0, -0.5] }
joints.spin = { type = "revolute", bodies = ["ground", "shaft"], at = [0, 0], axis = "y" }
joints.swing = { type = "revolute", bodies = ["shaft", "bob"], at = [0, 0] }
start = { spin_rate = 8, swing = 1 }
"""


def modes_command(capsys, *words):
    return exit_code("modes", *words), *capsys.readouterr()


def test_a_hanging_mass():
    found = linearise(sketch(HANGING))
    assert found.equilibrium == pytest.approx({"y": -0.4, "y_rate": 0})
    assert [(mode.frequency, mode.damping, mode.state) for mode in found.modes] == [
        (pytest.approx(sqrt(24) / tau), pytest.approx(0.2), "y")
    ]


def test_the_quarter_car_has_the_roots_of_its_quartic():
    body, wheel, spring, damper, tyre = 320, 42, 24e3, 2e3, 210e3
    strut = np.poly1d([damper, spring])
    roots = ((np.poly1d([body, 0, 0]) + strut) * (np.poly1d([wheel, 0, tyre]) + strut) - strut**2).roots
    expected = sorted(roots[roots.imag > 0], key=abs)
    assert [mode.eigenvalue for mode in linearise("quarter_car").modes] == pytest.approx(expected)


def test_a_conical_pendulum_keeps_its_spin():
    speeds = [6, 8]
    found = sweep_modes(sketch(CONICAL), "spin_rate", speeds)
    assert [each.equilibrium["swing"] for each in found] == pytest.approx([acos(20 / speed**2) for speed in speeds])
    assert not any(each.is_unstable for each in found)


def test_a_drive_against_damping_finds_its_own_speed():
    found = linearise(sketch(CONICAL.replace('axis = "y"', 'axis = "y", drive = 21, damping = 3')))
    assert [found.equilibrium[name] for name in ("spin_rate", "swing")] == pytest.approx([7, acos(20 / 49)])


def test_a_start_near_upright_finds_the_unstable_equilibrium():
    found = sweep_modes("pendulum", "angle", [3.0])[0]
    assert found.is_unstable and found.equilibrium["angle"] == pytest.approx(pi)
    assert sorted(mode.eigenvalue.real for mode in found.modes) == pytest.approx([-sqrt(9.81), sqrt(9.81)])


def test_a_falling_mass_has_no_equilibrium():
    with pytest.raises(KinobsError, match=r"no rest or steady motion.*'y_rate' keeps changing"):
        linearise(sketch(HANGING.replace(", stiffness = 50, damping = 4", "")))


def test_the_command_sweeps_a_parameter(capsys):
    code, out, _ = modes_command(capsys, "pendulum", "--sweep", "length=1:3:3", "--json")
    found = [point["modes"][0]["frequency_hz"] for point in json.loads(out)["points"]]
    assert code == 0 and found == pytest.approx([sqrt(9.81 / length) / tau for length in (1, 2, 3)])


def test_the_command_prints_tables(capsys):
    code, out, _ = modes_command(capsys, "pendulum", "--set", "length=25 cm")
    assert code == 0 and "No mode grows" in out and "0.997" in out


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("length=1:3", "NAME=FROM:TO:COUNT"),
        ("length=1:3:1", "COUNT from 2"),
        ("lenght=1:3:2", "did you mean 'length'"),
        ("length=0:1:2", "without moving any mass; give a body some mass or inertia (with length = 0)"),
    ],
)
def test_a_bad_sweep(capsys, sweep, message):
    code, _, error = modes_command(capsys, "pendulum", "--sweep", sweep)
    assert code == 2 and message in error
