import numpy as np
import pandas as pd
import pytest

import kinobs
from sketches import as_released
from support import shared_file


@pytest.mark.parametrize(("name", "limit"), [("push_10.8kph", 1.7), ("push_18kph", 0.9), ("shake_1.0Hz", 1.25)])
def test_the_steer_angle_is_found_without_its_encoder(name, limit):
    log = pd.read_csv(shared_file(f"data/bicycle_tudelft_sbw/{name}.csv"))
    estimates = kinobs.run(
        as_released("bicycle"), log[["t_nominal_s", "speed_mps", "roll_rate_radps", "steer_torque_cmd_Nm"]]
    )
    errors = np.degrees(estimates["steer"] - log["steer_rad"])[log["t_nominal_s"] >= 2]
    print(f"steer RMSE {np.sqrt(np.mean(errors**2)):.2f} deg; {np.mean(estimates.status != 0):.1%} of steps flagged")
    assert np.sqrt(np.mean(errors**2)) <= limit
