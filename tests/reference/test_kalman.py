"""The reference filters against FilterPy's, on a nonlinear model."""

import numpy as np
from filterpy.kalman import ExtendedKalmanFilter, JulierSigmaPoints, UnscentedKalmanFilter

import kinobs
from kinobs.host.reference_filter import setup_of
from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.ekf import Ekf
from kinobs.reference.filters.kalman import update
from kinobs.reference.filters.sigma_point import SigmaPoint
from kinobs.reference.filters.transforms import unscented
from kinobs_codegen.filters.drafting import design
from sketches import assert_within

STEP, R = 0.02, np.array([0.01, 0.04])
START, P, Q = np.array([1.0, 0.3]), np.array([[0.2, 0.05], [0.05, 0.3]]), np.array([[1e-3, 4e-4], [4e-4, 2e-2]])
READINGS = np.array([0.7, 0.2]) + 0.3 * np.random.default_rng(0).standard_normal((50, 2))


class Pendulum:
    positions, periods = 1, np.zeros(2)

    def rate(self, x, *_):
        return np.stack([x[..., 1], -9 * np.sin(x[..., 0]) - 0.2 * x[..., 1] ** 3], axis=-1)

    def measure(self, x, *_):
        return np.stack([np.sin(x[..., 0]), x[..., 1] * np.cos(x[..., 0])], axis=-1)

    def rate_jacobian(self, x, *_):
        return np.array([[0, 1], [-9 * np.cos(x[0]), -0.6 * x[1] ** 2]])

    def measure_jacobian(self, x, *_):
        return np.array([[np.cos(x[0]), 0], [-x[1] * np.sin(x[0]), np.cos(x[0])]])


MODEL = Pendulum()


def euler(x, _=None):
    return x + STEP * MODEL.rate(x)


def posteriors(kind, *choices):
    """The forecast and the prediction read nothing of the setup, so any with two states will do."""
    planned = design(kinobs.load("pendulum"), kinobs.Options())
    setup = setup_of(planned, {name: variable.value for name, variable in planned.settings.variables.items()})
    ours, x, p = kind(DiscreteModel(MODEL, "euler", STEP), setup, *choices), START, P
    for reading in READINGS:
        forecast, prior = ours.forecast(x, p, [], 0), x
        x, p = update(x, p, forecast, reading - forecast.mean, R, [0, 1])
        yield x, p
        x, p = ours.predict(prior, x, p, [], 0)
        p = p + Q


def test_the_ekf_agrees_with_filterpy():
    theirs = ExtendedKalmanFilter(2, 2)
    theirs.x, theirs.P, theirs.Q, theirs.R = START, P, Q, np.diag(R)
    for reading, (x, p) in zip(READINGS, posteriors(Ekf), strict=True):
        theirs.update(reading, MODEL.measure_jacobian, MODEL.measure)
        assert_within([x, *p], [theirs.x, *theirs.P], 1e-12)
        theirs.F, following = np.eye(2) + STEP * MODEL.rate_jacobian(theirs.x), euler(theirs.x)
        theirs.predict()
        theirs.x = following


def test_the_ukf_agrees_with_filterpy():
    points = JulierSigmaPoints(2, kappa=1)
    theirs = UnscentedKalmanFilter(2, 2, STEP, MODEL.measure, euler, points)
    theirs.x, theirs.P, theirs.Q, theirs.R = START.copy(), P.copy(), Q, np.diag(R)
    for reading, (x, p) in zip(READINGS, posteriors(SigmaPoint, unscented, np.eye(2)), strict=True):
        theirs.sigmas_f = points.sigma_points(theirs.x, theirs.P)  # drawn after Q is added, as kinobs does
        theirs.update(reading)
        assert_within([x, *p], [theirs.x, *theirs.P], 1e-12)
        theirs.predict()
