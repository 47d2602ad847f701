"""Finds the most likely values, by Fisher scoring with Levenberg-Marquardt damping.

Each offset has a standard normal prior. Any log outweighs it, yet it holds still what the logs do not determine.
"""

from dataclasses import dataclass

import numpy as np

from kinobs.analysis.fitting.likelihood import Likelihood
from kinobs.analysis.fitting.unknowns import NOISE_SPREAD, is_process_noise
from kinobs.support.progress import Progress
from kinobs.support.samples import Floats

MAX_ITERATIONS = 100
_NEGLIGIBLE = 0.01
"""Of log-likelihood: being one standard deviation off costs a half."""
_LONGEST_STEP = 0.5
_FACTORS = (1.0, 10.0, 0.1, 100.0, 0.01)


@dataclass(frozen=True)
class Found:
    offsets: Floats
    cost: float
    has_converged: bool = False


def search(likelihood: Likelihood, progress: Progress) -> Found:
    """A filter that has lost track gives no useful slope, so this sets out from several levels of process noise."""
    along = np.array([is_process_noise(each.name) for each in likelihood.unknowns]) / NOISE_SPREAD
    starts = [_at(likelihood, along * np.log(factor)) for factor in _FACTORS[: None if along.any() else 1]]
    starts = sorted(starts, key=lambda start: start.cost)[:2]
    found = []
    for index, start in enumerate(starts):
        found.append(descend(likelihood, start.offsets, f"Fitting, from start {index + 1} of {len(starts)}", progress))
    return min(found, key=lambda each: each.cost)


def descend(likelihood: Likelihood, offsets: Floats, stage: str, progress: Progress) -> Found:
    best, damping = _at(likelihood, offsets), 0.0
    for iteration in range(MAX_ITERATIONS):
        progress(stage, iteration / MAX_ITERATIONS)
        better, damping = _step(likelihood, best, damping / 10)
        if best.cost - better.cost < _NEGLIGIBLE:
            return Found(better.offsets, better.cost, has_converged=True)
        best = better
    return best


def _step(likelihood: Likelihood, here: Found, damping: float) -> tuple[Found, float]:
    derivatives, identity = likelihood.derivatives(here.offsets), np.eye(len(here.offsets))
    gradient, information = (
        derivatives.gradients.sum(axis=0) + here.offsets,
        derivatives.informations.sum(axis=0) + identity,
    )
    while True:
        step = -np.linalg.lstsq(information + damping * identity, gradient)[0]
        if not -step @ gradient > _NEGLIGIBLE:
            return here, damping
        if np.abs(step).max() <= _LONGEST_STEP and (there := _at(likelihood, here.offsets + step)).cost < here.cost:
            return there, damping
        damping = max(3 * damping, 1.0)


def _at(likelihood: Likelihood, offsets: Floats) -> Found:
    return Found(offsets, likelihood.cost(offsets) + float(offsets @ offsets) / 2)
