"""The motor-driven pendulum's second angle, from its first and the torques, on the real recordings."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import kinobs
from kinobs import Options
from sketches import as_released, rms
from support import shared_file

MODEL = as_released("driven_pendulum")
FILES = ["sysid_00", "sysid_02", "sysid_06", "swingup_180839"]
UNTUNED_EKF = [9.17, 2.07, 4.10, 4.23]  # from the data's README


def recording(name):
    return pd.read_csv(shared_file(f"data/pendulum_double_dfki/{name}.csv"))


def error_in_degrees(name, options):
    table = recording(name)
    found = kinobs.run(MODEL, table[["t_s", "q1_rad", "tau1_Nm", "tau2_Nm"]], options)
    error = np.interp(table["t_s"], found.time, found["q2"]) - table["q2_rad"]
    degrees = np.degrees(rms(np.angle(np.exp(1j * error[table["t_s"] > 2]))))
    print(f"{name}: {degrees:.2f} deg")
    return degrees


@pytest.mark.parametrize("name", ["ekf", "ukf"])
def test_with_the_published_parameters(name):
    errors = np.array([error_in_degrees(file, Options(filter=name)) for file in FILES])
    assert np.all(errors <= [3.0, 1.9, 2.5, 3.7]) and np.all(errors <= UNTUNED_EKF)


@cache
def identified():
    """As on a test bench, with both encoders."""
    bench, chosen = Options(filter="ukf", sensors=["q1_rad", "q2_rad"]), ["r1", "r2", "I1", "I2", "Ir", "b*", "cf*"]
    logs = [recording(name) for name in FILES[:2]]
    return kinobs.identify(MODEL, logs, bench, fit=chosen, horizon=0.1, keep_noise=True).values


STICKING = pytest.mark.xfail(reason="the joints stick in this run, and the first two hardly show that", strict=True)


@pytest.mark.parametrize(
    ("name", "limit"), [(FILES[0], 2.6), (FILES[1], 1.6), pytest.param(FILES[2], 1.3, marks=STICKING), (FILES[3], 4.0)]
)
def test_with_parameters_identified_on_the_first_two(name, limit):
    assert error_in_degrees(name, Options(values=identified())) <= limit


def test_where_friction_makes_the_ekf_chaotic_the_fit_goes_on_with_the_ukf():
    fit = kinobs.tune(MODEL, recording("sysid_00")[:3000], fit=["*_process_noise"])
    assert fit.interface.filter == "ukf" and fit.is_smooth
    assert "too rough" in fit.warnings[0]
