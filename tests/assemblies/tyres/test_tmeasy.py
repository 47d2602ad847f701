"""TMeasy against its table and its exact properties."""

import json

import casadi as ca
import numpy as np
import pytest

import kinobs
from car_trials import car_with, example_table
from kinobs.assemblies.tyres.contact import Contact
from kinobs.assemblies.tyres.tmeasy import TMeasy
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import numbers
from support import shared_file

KEYS = {"slope": "dF0", "peak_slip": "sM", "peak_force": "FM", "sliding_slip": "sS", "sliding_force": "FS"}
EXAMPLE = example_table()["assemblies"]["tyre"] | {"stiffness": [250e3, 175e3, 200e3], "slope_factor": 1}
del EXAMPLE["radius_sensitivity"]
SCOPE = Scope(kinobs.load("pendulum"), {}, {})
DEFLECTION = 3500 / 200e3
RADIUS = 0.3469 - DEFLECTION / 3


def steady_forces(tyre, load, sx, sy, friction=1.0):
    grip = tyre.grip(SCOPE, ca.SX(load), ca.SX(sx), ca.SX(sy), friction)
    return float(grip.per_slip * sx / grip.scale_x), float(grip.per_slip * sy / grip.scale_y)


def respond(vx, vy, tread, deflections, sink=DEFLECTION):
    contact = Contact(*map(ca.SX, (sink, 0, vx, vy, tread / RADIUS, 0, 1, 0)))
    response = TMeasy(**EXAMPLE).respond(SCOPE, contact, list(map(ca.SX, deflections)), 1.0)
    return numbers(response.force), numbers(response.torque), numbers(ca.vertcat(*response.rates))


def test_steady_forces_match_the_table():
    data = json.loads(shared_file("data/models/tmeasy/road_215_55R18.json").read_text())
    names = {"driving": "x_drive", "braking": "x_brake", "lateral": "y"}
    curves = {ours: {key: data[theirs][short] for key, short in KEYS.items()} for ours, theirs in names.items()}
    table = np.loadtxt(shared_file("data/models/tmeasy/road_215_55R18.expected.csv"), delimiter=",", skiprows=1)
    tyre = TMeasy(**EXAMPLE | curves)
    worst = np.abs([steady_forces(tyre, *row[:3]) - row[3:] for row in table]).max()
    print(f"{worst:.2g} N")
    assert worst < 0.01


def test_friction_scales_the_peak_but_not_the_slope():
    tyre = TMeasy(**EXAMPLE)
    assert steady_forces(tyre, 3500, 0, 0.08, friction=0.5)[1] == pytest.approx(3650 / 2)
    assert steady_forces(tyre, 3500, 0, 3e-4, friction=0.5)[1] == pytest.approx(80e3 * 3e-4, rel=0.01)


@pytest.mark.parametrize("direction", [1, -1])
def test_the_carcass_settles_at_the_steady_force_forward_and_in_reverse(direction):
    force, torque, rates = respond(20 * direction, -0.05 * 20.01, 20 * direction, [0, 2550.13 / 175e3])
    assert force == pytest.approx([0, 2550.13, 3500], abs=0.01)
    assert rates == pytest.approx([0, 0], abs=1e-5)
    assert np.all(torque[1:] * direction < 0)


def test_at_rest_it_is_a_spring_and_a_damper():
    force, _, rates = respond(1e-4, 0, 0, [-0.002, 0])
    assert force[0] == pytest.approx(-0.002 * 250e3, rel=1e-3)
    assert rates[0] == pytest.approx(-1e-4 + 0.01 * 500 / 100e3, rel=0.1)


def test_in_the_air_it_exerts_nothing():
    force, torque, rates = respond(10, 3, 0, [0.01, 0.01], sink=-0.01)
    assert not force.any() and not torque.any() and np.all(rates < 0)


@pytest.mark.parametrize(
    ("tyre", "message"),
    [
        ({"lateral": {"sliding_force": [4000, 7000]}}, "lateral.sliding_force: is above the peak force, 3650 N"),
        ({"driving": {"sliding_slip": [0.05, 0.45]}}, "driving.sliding_slip: must be above the peak slip"),
        ({"driving": {"slope": [-1e5, 1.9e5]}}, "driving.slope: must be above zero"),
        ({"lateral": {"slope": [80e3, 60e3]}}, "lateral.slope: its two values are too far apart"),
        ({"stiffness": [250, 175, 200]}, "stiffness: the nominal load would press the tyre flat"),
        ({"radius": "0.3 kg"}, "radius: wrong unit"),
    ],
)
def test_an_impossible_tyre_is_refused(tyre, message):
    with pytest.raises(kinobs.KinobsError, match=f"car.toml: assemblies.tyre.{message}"):
        car_with(tyre=tyre)
