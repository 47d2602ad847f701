"""On a linear model every filter is the Kalman filter."""

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter
from scipy.linalg import expm

from kinobs import Options, build
from sketches import samples_of, sketch

STEP, NOISES, DENSITIES = 0.002, np.array([0.01, 0.2]), np.array([0.7, 1.3])
TWO_MASSES = f"""
gravity = [0, 0]
inputs.push = "N"
bodies.first = {{ mass = 2, centre = [0, 0] }}
bodies.second = {{ mass = 0.5, centre = [1, 0] }}
sensors.gap = {{ type = "expression", value = "x2 - x1", noise = {NOISES[0]} }}
sensors.shake = {{ type = "accelerometer", body = "second", at = [1, 0], axis = "x", noise = {NOISES[1]} }}
[joints.x1]
type = "prismatic"
bodies = ["ground", "first"]
at = [0, 0]
axis = "x"
stiffness = 8
drive = "push"
[joints.x2]
type = "prismatic"
bodies = ["ground", "second"]
at = [1, 0]
axis = "x"
damping = 0.1
[forces.coil]
type = "spring"
bodies = ["first", "second"]
points = [[0, 0], [1, 0]]
stiffness = 3
damping = 0.4
[observer]
step = {STEP}
integrator = "rk4"
initial_std = 0.05
process_noise = {{ x1 = {DENSITIES[0]}, x2 = {DENSITIES[1]} }}
"""
A = np.array([[0, 0, 1, 0], [0, 0, 0, 1], [-5.5, 1.5, -0.2, 0.2], [6, -6, 0.8, -1.0]])
B = np.array([0, 0, 0.5, 0])


def kalman_filter(readings, pushes):
    exact = expm(STEP * np.block([[A, B[:, None]], [np.zeros((1, 5))]]))
    textbook = KalmanFilter(4, 2)
    textbook.x, textbook.P, textbook.F, textbook.B = np.zeros(4), 0.05**2 * np.eye(4), exact[:4, :4], exact[:4, 4:]
    textbook.H, textbook.R = np.array([[-1, 1, 0, 0], A[3]]), np.diag(NOISES**2)
    textbook.Q = np.kron([[STEP**3 / 3, STEP**2 / 2], [STEP**2 / 2, STEP]], np.diag(DENSITIES**2))
    for reading, push in zip(readings, pushes, strict=True):
        textbook.update(reading)
        yield textbook.x.copy(), textbook.P.copy()
        textbook.predict(np.array([push]))


@pytest.mark.parametrize("name", ["ekf", "ukf", "ssukf", "cdkf"])
def test_the_estimate_and_the_whole_covariance_are_the_kalman_filters(name):
    random = np.random.default_rng(0)
    readings, pushes = random.normal(size=(300, 2)) * NOISES, random.normal(size=300)
    observer = build(sketch(TWO_MASSES), Options(filter=name, precision="double"))
    found = observer.trace(samples_of(STEP, readings, pushes), beliefs=True).posteriors
    x, p = (np.array(column) for column in zip(*kalman_filter(readings, pushes), strict=True))
    np.testing.assert_allclose(found.x, x, rtol=0, atol=1e-10)
    np.testing.assert_allclose(found.p, p, rtol=1e-8, atol=1e-13)


def test_the_continuous_filter_has_the_same_covariance():
    readings, pushes = np.zeros((300, 2)), np.zeros(300)
    quiet = sketch(TWO_MASSES.replace(", noise = ", ", detect_stuck = false, noise = "))
    trace = build(quiet, Options(filter="cekf", precision="double")).trace(
        samples_of(STEP, readings, pushes), beliefs=True
    )
    np.testing.assert_allclose(
        trace.posteriors.p, [p for _, p in kalman_filter(readings, pushes)], rtol=1e-8, atol=1e-13
    )
