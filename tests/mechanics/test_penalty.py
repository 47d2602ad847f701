"""The penalty formulation, on models that give no settings for the coordinates that it frees."""

import numpy as np
import pytest

import kinobs
from kinobs import Options, Status
from kinobs.simulation import true_motion
from sketches import rms


def test_a_linkage_whose_noise_comes_from_its_tolerances():
    model = kinobs.load("four_bar")
    model = model.but(observer=model.observer.but(process_noise={}, exact_model=False, sensors=["gyro1", "encoder1"]))
    truth = true_motion(model, duration=5)
    found = kinobs.build(model, Options(formulation="penalty")).replay(truth.samples())
    errors = (found["z1"] - truth.values["z1"])[400:]
    assert np.degrees(rms(errors)) < 0.5 and np.mean(np.abs(errors) < 3 * found["z1_std"][400:]) > 0.9


@pytest.mark.slow
def test_the_car_runs_through_a_lane_change():
    observer, truth = kinobs.build("car", Options(formulation="penalty")), true_motion("car")
    found = observer.replay(truth.samples())
    error = np.degrees(rms((found["sideslip"] - truth.values["sideslip"])[2000:]))
    print(f"{len(observer.interface.states)} states; sideslip within {error:.3f} deg")
    assert len(observer.interface.states) > 64 and not np.any(found.status & Status.DIVERGED)
    assert error < 0.25 and found["sideslip_valid"][2500:].mean() > 0.9
