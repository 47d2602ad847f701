"""The example cars on real recordings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kinobs
from car_trials import rav4_table, rms
from kinobs.host.recordings import read_recording
from sketches import as_released
from support import shared_file


@pytest.mark.parametrize("name", ["race_car_planar", pytest.param("race_car", marks=pytest.mark.slow)])
def test_the_ferrari_s_sideslip_in_the_half_that_was_fitted_and_the_half_that_was_not(name):
    table = pd.read_csv(shared_file("data/car_revs_250lm/part1.csv"))
    model = as_released(name) if name == "race_car_planar" else name  # with noise settings fitted to the first half
    estimates = kinobs.run(model, table.drop(columns=["ref_vy_mps", "ref_sideslip_rad"]))
    errors = np.degrees(np.interp(table.t_s, estimates.time, estimates["sideslip"]) - table.ref_sideslip_rad.to_numpy())
    first, second = map(rms, np.array_split(errors, 2))
    print(f"{first:.3f} deg, {second:.3f} deg")
    assert first <= 0.30 and second <= 0.35


def test_the_rav4_keeps_its_speed_through_a_loss_of_all_wheel_speeds_at_any_time():
    table, pose = rav4_table(), pd.read_csv(shared_file("data/car_comma2k19_rav4/ref_pose.csv"))
    true_speed = np.linalg.norm(pose[["ecef_vx_mps", "ecef_vy_mps", "ecef_vz_mps"]], axis=1)
    observer, worst = kinobs.build("car_basic"), []
    samples = read_recording(table, observer.interface).samples
    is_wheel = np.array([sensor.name.endswith("_speed") for sensor in observer.interface.sensors])
    for start in table.t_s[0] + np.arange(3, 58, 2):
        is_lost = np.outer((samples.time >= start) & (samples.time <= start + 2), is_wheel)
        observer.reset()
        estimates = observer.replay(replace(samples, fresh=samples.fresh & ~is_lost))
        during = pose.t_s.between(start, start + 2)
        worst.append(np.abs(np.interp(pose.t_s, estimates.time, estimates["speed"]) - true_speed)[during].max())
        assert estimates.status[np.searchsorted(estimates.time, start + 1)] & kinobs.Status.MISSING_SAMPLES
    print(f"worst {max(worst):.2f} m/s, median {np.median(worst):.2f} m/s", np.round(worst, 2))
    assert max(worst) < 0.5
