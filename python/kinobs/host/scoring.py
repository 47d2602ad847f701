"""Estimates against the truth, where one pose can be written in more than one way."""

import math
from collections.abc import Mapping

import numpy as np

from kinobs.support.samples import Estimates, Floats
from kinobs_codegen.interface import Attitude


def errors(estimates: Estimates, truth: Mapping[str, Floats]) -> dict[str, Floats]:
    """Each estimate that has a truth less that truth, and NaN where it is unknown.

    Angles a whole turn apart are equal, and so are the two forms of an attitude and of its rates.
    """
    interface, truth, found = estimates.interface, in_nearest_form(estimates, truth), {}
    rodrigues = {name for each in interface.attitudes if each.mirror is None for name in each.coordinates}
    for index, signal in enumerate(interface.estimates):
        if signal.name in truth:
            with np.errstate(all="ignore"):  # an estimate that has diverged may be anything
                error = estimates.values[:, index] - truth[signal.name]
                found[signal.name] = _wrapped(error) if signal.unit == "rad" and signal.name not in rodrigues else error
    return found


def in_nearest_form(estimates: Estimates, truth: Mapping[str, Floats]) -> dict[str, Floats]:
    """The truth, with each attitude in the form that the estimate has in that step, and NaN where it is not finite."""
    found = {name: np.where(np.isfinite(column), column, np.nan) for name, column in truth.items()}
    values = {signal.name: estimates.values[:, k] for k, signal in enumerate(estimates.interface.estimates)}
    unknown = np.full(len(estimates.time), np.nan)
    for attitude in estimates.interface.attitudes:
        names = [*attitude.coordinates, *(f"{name}_rate" for name in attitude.coordinates), *attitude.heading_speeds]
        estimate, true = (np.array([each.get(name, unknown) for name in names], float) for each in (values, found))
        with np.errstate(all="ignore"):  # the drawn attitude has its other form at infinity
            nearest = _nearest_form(attitude, estimate, true)
        found |= {name: line for name, line in zip(names, nearest, strict=True) if name in found}
    return found


def _nearest_form(attitude: Attitude, estimate: Floats, truth: Floats) -> Floats:
    """The estimate stands in for the lines that the truth lacks. Both forms must then agree on which is nearer."""
    is_known = ~np.isnan(truth)
    is_compared = (is_known & ~np.isnan(estimate))[:3]

    def distance(one: Floats, other: Floats) -> Floats:
        gaps = one[:3] - other[:3]
        return np.sum(np.square(gaps if attitude.mirror is None else _wrapped(gaps)), axis=0, where=is_compared)

    other_estimate = _other_form(attitude, estimate)
    other_truth = _other_form(attitude, np.where(is_known, truth, other_estimate))
    is_nearer = np.maximum(distance(other_estimate, truth), distance(estimate, other_truth)) < distance(estimate, truth)
    return np.where(is_nearer & is_known, other_truth, truth)


def _other_form(attitude: Attitude, lines: Floats) -> Floats:
    """`lines` are the three coordinates, their rates and the heading speeds."""
    angles, rates = lines[:3], lines[3:6]
    if attitude.mirror is None:  # the shadow set of 4 tan(θ/4) n
        size = np.sum(angles**2, axis=0)
        return -16 / size * np.vstack([angles, rates - 2 * angles * np.sum(angles * rates, axis=0) / size])
    first, middle, last = angles
    return np.vstack([first + math.pi, attitude.mirror - middle, last + math.pi, rates * [[1], [-1], [1]], -lines[6:]])


def _wrapped(angles: Floats) -> Floats:
    return angles - math.tau * np.rint(angles / math.tau)
