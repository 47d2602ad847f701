"""Chooses the filter that a model's settings ask for."""

import math

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.base import KalmanFilter
from kinobs_codegen.filters.ekf import Ekf
from kinobs_codegen.filters.equations import SMALL_STATES, has_costly_sensors
from kinobs_codegen.filters.integrators import IMPLICIT
from kinobs_codegen.filters.joint_sigma_point import JointSigmaPoint
from kinobs_codegen.filters.multirate import Multirate
from kinobs_codegen.filters.points import point_set
from kinobs_codegen.filters.sigma_point import SigmaPoint
from kinobs_codegen.filters.transition import Transition

MAX_COVARIANCE_STEPS = 32


def select_filter(transition: Transition) -> KalmanFilter:
    name = transition.reduced.system.model.observer.filter
    if (steps := _covariance_steps(transition)) > 1:
        return Multirate(transition, steps)
    if points := point_set(name, transition.size):
        # Leapfrog's points for the step lie half a step from those for the sensors.
        can_share = transition.size > SMALL_STATES and transition.integrator != "leapfrog"
        return (JointSigmaPoint if can_share and has_costly_sensors(transition) else SigmaPoint)(transition, points)
    return Ekf(transition, is_continuous=name == "cekf")


def _covariance_steps(transition: Transition) -> int:
    system = transition.reduced.system
    observer, place = system.model.observer, "observer.covariance_step"
    span = system.scope.positive(observer.covariance_step, "s", place=place, or_zero=True)
    steps = math.floor(span / system.step + 1e-9)
    is_stiff = observer.integrator in IMPLICIT or observer.formulation == "penalty"  # these need each step's own A
    if steps < 2 or observer.filter != "ekf" or observer.adaptive or is_stiff:
        return 1
    if steps > MAX_COVARIANCE_STEPS:
        raise KinobsError(f"is {steps} steps, but the limit is {MAX_COVARIANCE_STEPS}", place)
    return steps
