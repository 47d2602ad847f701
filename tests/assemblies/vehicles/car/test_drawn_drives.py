"""The cars' observers on drives that differ from their models: loaded, worn, tilted, slipping, and real."""

import numpy as np
import pandas as pd
import pytest

import kinobs
from car_draws import drawn_log, drawn_motion, drive_scores
from sketches import rms, samples_of
from support import shared_file

FERRARI = {"mass": 982, "wheelbase": 2.4, "front_share": 1.07 / 2.4, "front_drive": 0, "height": 0.45, "track": 1.35}


def test_the_basic_car_follows_the_ferrari_from_brochure_values():
    """The log has no pitch gyro, and its wheel speeds are made from its speed and yaw rate."""
    log = pd.read_csv(shared_file("data/car_revs_250lm/part1.csv"))
    rate, speed, steer = log["yaw_rate_radps"], log["vx_mps"], log["steer_rad"]
    rear = [speed - 0.675 * rate, speed + 0.675 * rate]
    front = [each * np.cos(steer) + 1.33 * rate * np.sin(steer) for each in rear]
    sensors = np.column_stack([log["ax_mps2"], log["ay_mps2"], np.full(len(log), np.nan), rate, *front, *rear])
    values = FERRARI | {"steering_ratio": 15, "roll_gradient": 0.0027}
    found = kinobs.build("car_basic", kinobs.Options(values=values)).replay(samples_of(0.01, sensors, 15 * steer))
    error = np.degrees(rms(found["sideslip"] - log["ref_sideslip_rad"]))
    print(f"{error:.2f} deg")
    assert error < 0.6


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ordinary", "wheelspin", "anti-lock"])
def test_the_full_car_does_not_mislead(kind):
    log = drawn_log(drawn_motion(kind, 100), 100)
    found = pd.DataFrame(kinobs.run("car_everyday", pd.DataFrame(log)).columns())
    scores = drive_scores(found, {name: log[f"ref_{name}"] for name in ("sideslip", "speed")})
    print(scores)
    assert scores["misleading"] <= 0.02 and scores["valid"] >= 0.9
