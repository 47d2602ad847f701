"""The cars' deviations on machines that are drawn from their tolerances."""

import pickle

import cloudpickle
import pytest

import kinobs
from car_trials import car_with
from kinobs_codegen.physics.scope import Scope
from sketches import as_released


def test_the_pose_allows_for_tyres_that_differ_by_15_per_cent():
    model, height = car_with(), 0.15 * 1500 * 9.81 / 4 / 200e3
    floors = [Scope(model, {}, {}).number(model.observer.allowances[f"chassis_{n}"].floor) for n in ("pitch", "roll")]
    assert floors == pytest.approx([1.25 * height / 2.475, 1.25 * height / 1.5225])


def test_the_allowance_of_the_mass_goes_to_whatever_is_estimated():
    assert car_with().observer.allowances["mass"].about == 1500
    assert car_with(car={"mass": 1500}).observer.allowances["payload"].floor == pytest.approx(22.5)


def test_a_car_that_is_tuned_by_hand_gets_no_allowances():
    assert not as_released("car").observer.allowances


DRIFTS = pytest.mark.xfail(reason="one machine's bank drifts in a slow cruise: 1.2 % of all steps mislead", strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["saloon", pytest.param("by_wire_car", marks=DRIFTS)])
def test_every_estimate_is_honest(name):
    assert kinobs.assess(name, seed=21, require=["misleading=1%", "within=95%", "invalid=10%"]).passed


@pytest.mark.parametrize("name", ["saloon", "by_wire_car"])
def test_a_car_can_be_sent_to_the_workers_of_assess(name):
    model = kinobs.load(name)
    assert pickle.loads(cloudpickle.dumps(model)).variables.keys() == model.variables.keys()
