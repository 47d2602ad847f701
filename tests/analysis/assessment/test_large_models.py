"""What `assess` leaves out for a large model, and what a model says of its own truth."""

import math
from dataclasses import replace

import numpy as np
import pytest

import kinobs
from kinobs.analysis.assessment import procedure
from kinobs.analysis.assessment.budget import groups_of
from kinobs.analysis.assessment.machines import Fleet
from kinobs.analysis.assessment.population import population_of
from kinobs_codegen.tolerances.sources import Source
from sketches import assert_within, sketch

# The observer takes the mean of each two samples as it is.
GAUGES = """
gravity = [0, 0]
bodies.slider = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "slider"], at = [0, 0], axis = "x", stiffness = 4 }
sensors.left = { type = "encoder", joint = "x", noise = 0.01, mounting_error = "9 mm" }
sensors.right = { type = "encoder", joint = "x", noise = 0.01, mounting_error = "12 mm" }
observer = { step = 0.01, process_noise = 300, exact_model = false }
simulation.duration = 2
"""
PUSHED = """
gravity = [0, 0]
parameters.push = 2
bodies.slider = { mass = "1 ± 0", centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "slider"], at = [0, 0], axis = "x", drive = "push" }
states.rail_bias = { std = 0.1 }
sensors.rail = { type = "encoder", joint = "x", noise = 0.001 }
sensor_errors.rail = "rail_bias"
observer.exact_model = false
simulation = { duration = 1, parameters.push = "3 ± 10 %", truths.x_local = "x - t" }
"""


def test_a_large_model_gets_fewer_machines_and_a_budget_of_groups(monkeypatch):
    monkeypatch.setattr(procedure, "MOST_WORK", 1000.0)
    found = kinobs.assess(sketch(GAUGES), rest=0, jobs=1)
    assert found.machines == 20 and "--machines" in found.notes[0] and "in groups" in found.notes[1]
    budget = found.estimates["x"].budget
    assert budget["sensors.*.mounting_error"] == pytest.approx(math.hypot(0.009, 0.012) / 2 / math.sqrt(3), rel=0.05)


def test_sources_are_grouped_by_their_kind():
    places = ["bodies.a.centre.x", "bodies.b.centre.y", "bodies.a.mass", "parameters.a_grip", "parameters.b_grip"]
    places += ["parameters.span", "unmodelled force on x", "unmodelled force on y"]
    assert groups_of([Source(place, 1.0, "", False) for place in places]) == {
        "bodies.*.centre": [0, 1],
        "bodies.a.mass": [2],
        "parameters.*_grip": [3, 4],
        "parameters.span": [5],
        "unmodelled force on *": [6, 7],
    }


def test_the_machines_have_the_truths_and_the_tolerances_of_the_simulation():
    fleet = Fleet(population_of(sketch(PUSHED), kinobs.Options()), seed=0, duration=1, rest=0)
    places = np.array([source.place for source in fleet.population.sources])
    assert "sensors.rail.bias" not in places
    at_bound = math.sqrt(3) * (places == "parameters.push")
    motion = fleet.motion(replace(fleet.machine(0), values={}, deviations=at_bound))
    assert_within(motion.truth["x"], 3.3 * motion.time**2 / 2 - motion.time, 1e-5)
