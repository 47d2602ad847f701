"""The compiled plant against closed forms and the reference, and the spread of the machines."""

from dataclasses import replace

import numpy as np
import pytest

import kinobs
from kinobs import Options
from kinobs.analysis.assessment.machines import Fleet
from kinobs.analysis.assessment.population import population_of
from kinobs_codegen.emit.sources import signals_of
from kinobs_codegen.physics.resolution import resolve
from sketches import assert_within, sketch

# The slider feeds back its own motion, the boom follows a sampled motion, and the wind is a state with a signal.
RIG = sketch("""
gravity = [0, 0]
parameters.mass = "2 kg ± 10 %"
parameters.load = { value = 0, std = 1, estimate = true, range = [0, 5] }
bodies = { slider = { mass = "mass", centre = [0, 0] }, boom = { mass = 0 }, free = { mass = "mass", centre = [0, 0] } }
joints.x = { type = "prismatic", bodies = ["ground", "slider"], at = [0, 0], axis = "x", drive = "force + wind + load" }
joints.y = { type = "prismatic", bodies = ["ground", "free"], at = [0, 0], axis = "y", drive = "push" }
inputs = { force = { unit = "N", gain_error = "5 %", noise = 0.1 }, push = { unit = "N", default = 4 } }
states.wind = { unit = "N", noise = 1 }
sensors.rail = { type = "encoder", joint = "x", noise = 0.001, rate = 25 }
sensors.lift = { type = "encoder", joint = "y", noise = 0.001, bias = 0.1 }
observer.exact_model = false
simulation = { duration = 4, signals = { force = "20 * (sin(t) - x) - 8 * x_rate - wind", wind = "t", slew = "t" } }
[joints.turn]
type = "revolute"
bodies = ["ground", "boom"]
at = [0, 0]
motion = { signal = "slew", noise = 0.001, jerk = 1 }
""")


@pytest.fixture(scope="module")
def fleet():
    return Fleet(population_of(RIG, Options()), seed=0, duration=4, rest=6)


def as_drawn(fleet, **deviations):
    places = [source.place for source in fleet.population.sources]
    assert deviations.keys() <= set(places)
    return replace(fleet.machine(0), values={}, deviations=np.array([deviations.get(each, 0.0) for each in places]))


def test_the_machine_as_drawn_moves_as_the_reference_does(fleet):
    motion, log = fleet.motion(as_drawn(fleet)), kinobs.simulate(RIG)
    for name in ("x", "x_rate", "y", "wind", "turn", "turn_rate"):
        assert_within(motion.truth[name], log[f"ref_{name}"], 1e-6)
    assert_within(motion.inputs["force"], log["force"], 1e-5)


def test_a_tolerance_at_its_bound_changes_the_mass_by_that_much(fleet):
    std = fleet.population.sources[0].std
    assert std == pytest.approx(0.2 / 3**0.5)
    motion = fleet.motion(as_drawn(fleet, **{"parameters.mass": 0.2 / std}))
    assert_within(motion.truth["y"], 4 / 2.2 * motion.time**2 / 2, 1e-9)


def test_the_observer_is_told_inputs_and_readings_with_their_errors(fleet):
    machine = as_drawn(fleet, **{"inputs.force.gain_error": 3**0.5})
    motion = fleet.motion(machine)
    samples, truth = fleet.read(machine, motion, signals_of(resolve(RIG)))
    assert np.std(samples.inputs[:, 0] - motion.inputs["force"] / 1.05) == pytest.approx(0.1, rel=0.1)
    assert np.std(samples.sensors[:, 1] - truth["y"] - truth["lift_bias"]) == pytest.approx(0.001, rel=0.1)
    assert np.flatnonzero(samples.fresh[:, 0]).tolist() == list(range(0, 401, 4))


def test_draws_are_even_and_within_their_ranges(fleet):
    machines = [fleet.machine(number) for number in range(300)]
    masses, loads = np.array([(each.deviations[0], each.values["load"]) for each in machines]).T
    assert 1.65 < np.abs(masses).max() <= 3**0.5 and np.std(masses) == pytest.approx(1, abs=0.08)
    assert 0 <= loads.min() < 0.05 and 1.65 < loads.max() <= 3**0.5
    assert np.std([each.values["x_initial"] for each in machines]) > 0


@pytest.mark.parametrize("number", [3, 7], ids=["from the start", "on the way"])
def test_a_rest_holds_the_signals_and_then_lets_them_go_on(fleet, number):
    truth = fleet.motion(fleet.machine(number)).truth
    assert len(truth["turn"]) == 1001 and truth["turn"][0] == pytest.approx(0, abs=1e-12)
    assert_within(truth["wind"], truth["turn"], 1e-9)
    assert np.sum(np.abs(truth["turn_rate"]) < 1e-9) >= 500 and truth["turn_rate"][-1] == pytest.approx(1)
    assert truth["turn"][-1] == pytest.approx(4, abs=0.01)
    assert np.abs(np.diff(truth["turn_rate"])).max() < 0.02
