"""What the examples find that no sensor measures, in the reference's simulation."""

import numpy as np
import pytest
from scipy.signal import butter, sosfiltfilt

import kinobs
from sketches import rms


@pytest.mark.parametrize("mass_scale", [0.98, 1.02])
def test_the_excavator_weighs_its_load_although_its_own_masses_are_2_percent_off(mass_scale):
    log = kinobs.simulate("excavator", kinobs.Options(values={"mass_scale": mass_scale}))
    payload = kinobs.run("excavator", log)["payload"]
    print(f"{payload[-1]:.0f} kg at the end of the cycle")
    assert payload[-1] == pytest.approx(log["ref_payload"][-1], rel=0.03)


def test_the_quarter_car_finds_the_road_above_1_hz():
    log = kinobs.simulate("quarter_car")
    high_pass = butter(4, 1.0, "highpass", fs=1 / np.diff(log["t_s"]).mean(), output="sos")
    inner = (log["t_s"] > 1) & (log["t_s"] < log["t_s"][-1] - 1)  # the ends belong to the high-pass filter
    found, true = (sosfiltfilt(high_pass, x)[inner] for x in (kinobs.run("quarter_car", log)["road"], log["ref_road"]))
    print(f"{rms(found - true) / rms(true):.1%} RMS")
    assert rms(found - true) <= 0.2 * rms(true)
