"""The compiled plant reads roads, drivers and recordings as the reference does."""

from dataclasses import replace

import numpy as np
import pytest

import kinobs
from kinobs.analysis.assessment.machines import HALTED, Fleet
from kinobs.analysis.assessment.population import population_of
from kinobs.parts import Lookup
from sketches import assert_within, sketch

SLIDER = sketch("""
gravity = [0, 0]
bodies.slider = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "slider"], at = [0, 0], axis = "x", drive = "force + slope" }
inputs.force = "N"
variables.slope = 0
sensors.rail = { type = "encoder", joint = "x", noise = 0.001 }
simulation = { duration = 2, signals = { force = "played" }, variables = { slope = "rise" } }
""")


def with_lookups(hill, step=0.002):
    lookups = {
        "hill": Lookup(argument="[x, x_rate]", read=hill, results={"rise": 0.0}),
        "recording": Lookup(read=lambda _, time: [np.interp(time, [0, 1], [0, 3])], results={"played": 0.0}),
    }
    simulation = SLIDER.simulation.but(lookups=lookups, step=step)
    return SLIDER.but(simulation=simulation, observer=SLIDER.observer.but(step=0.01))


def hollow(motion, time):
    return [-4 * motion[0] - motion[1]]


def motion_of(model, **changes):
    fleet = Fleet(population_of(model, kinobs.Options()), seed=0, duration=2, rest=0)
    return fleet.motion(replace(fleet.machine(0), values={}, **changes))


@pytest.mark.parametrize("step", [0.002, 0.01])
def test_the_plant_moves_as_the_reference_does(step):
    model = with_lookups(hollow, step)
    motion, log = motion_of(model), kinobs.simulate(model)
    assert log["ref_x"].max() > 0.5 and not motion.ending
    assert_within(motion.truth["x"], log["ref_x"], 1e-9)
    assert_within(motion.inputs["force"], 3 * np.minimum(motion.time, 1), 1e-12)


def test_a_recording_pauses_during_a_rest():
    assert not motion_of(with_lookups(hollow), rest_start=-1.0, rest_length=5.0).inputs["force"].round(12).any()


def failing(error):
    def hill(motion, time):
        if time > 0.5:
            raise error
        return [0.0]

    return with_lookups(hill)


def test_a_machine_that_leaves_its_road_ends_there():
    motion = motion_of(failing(kinobs.KinobsError("off the road")))
    assert motion.ending == HALTED and motion.time[-1] == pytest.approx(0.5)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_other_errors_reach_the_caller(error):
    with pytest.raises(error):
        motion_of(failing(error))


def test_workers_can_take_the_lookups():
    assessment = kinobs.assess(with_lookups(hollow), machines=4, rest=0, jobs=2)
    assert not assessment.lost and "x" in assessment.estimates
