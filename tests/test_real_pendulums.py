"""Real recordings through the generated single-precision C, which reads the first encoder alone."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from kinobs import Options, build
from kinobs.host.recordings import read_recording
from sketches import as_released, rms
from support import shared_file

# Each with its angle, and the RMSE in degrees that the whole file and any later start must meet.
RECORDINGS = [
    ("double_pendulum", "part1", "theta2", 0.21, 0.25),
    ("double_pendulum", "part3", "theta2", 0.21, 0.25),
    ("triple_pendulum", "part1", "theta3", 0.42, 0.6),
    ("triple_pendulum", "part2", "theta3", 0.42, 0.6),
]


@cache
def observer_of(example, name):
    return build(as_released(example), Options(filter=name))


def error_after_two_seconds(example, name, log, angle):
    observer = observer_of(example, name)
    observer.reset()
    estimates = observer.replay(read_recording(log[["t_s", "theta1_rad"]], observer.interface).samples)
    errors = estimates[angle] - np.interp(estimates.time, log["t_s"], log[f"{angle}_rad"])
    return np.degrees(rms(errors[estimates.time > estimates.time[0] + 2]))


@pytest.mark.parametrize("name", ["ekf", "ukf"])
@pytest.mark.parametrize(("example", "part", "angle", "limit", "cut_limit"), RECORDINGS)
def test_the_unmeasured_link_is_found_from_any_start(example, part, angle, limit, cut_limit, name):
    log = pd.read_csv(shared_file(f"data/pendulum_{example.split('_')[0]}_multiarm/{part}.csv"))
    whole = error_after_two_seconds(example, name, log, angle)
    starts = np.linspace(0, len(log) - 6000, 41)[1:].astype(int)
    worst = max(error_after_two_seconds(example, name, log.iloc[start:], angle) for start in starts)
    print(f"whole file {whole:.3f} deg, worst of 40 starts {worst:.3f} deg")
    assert whole <= limit
    assert worst <= cut_limit
