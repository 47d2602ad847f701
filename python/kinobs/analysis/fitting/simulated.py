"""Noise settings from machines that are drawn from the tolerances, whose truth is known."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kinobs.analysis.assessment.machines import BLEW_UP, Fleet
from kinobs.analysis.assessment.population import population_of
from kinobs.analysis.assessment.procedure import run_times
from kinobs.analysis.assessment.trials import observe
from kinobs.analysis.fitting.fit import Fit, Fitted
from kinobs.analysis.fitting.unknowns import NOISE_SPREAD, Unknown, is_process_noise, noise_unknowns, values_at
from kinobs.host.building import build
from kinobs.host.observer import Observer
from kinobs.loading.modelfile import ModelSource, load
from kinobs.support.progress import Progress
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import Options
from kinobs_codegen.physics.resolution import resolve

MACHINES = 12
"""The search sees so many, and as many others judge its result."""
STRIDES = (3.0, 1.5)
LEAST_FACTOR = 0.4
"""On a derived setting: the simulation shows one duty, and the real machine has others."""
BAND, OUTSIDE, INVALID = 2.0, 0.03, 0.05
"""So many deviations should hold all but this share of the errors, and no more than the last should be invalid."""
WIDTH, PENALTY, LEAST_GAIN, MOST_WORSENING = 0.25, 10.0, 0.005, 1.1
Run = tuple[Samples, dict[str, Floats]]


class _Score(NamedTuple):
    """For each estimate that has a truth, over the settled steps of all machines."""

    names: list[str]
    errors: Floats
    stds: Floats
    outside: Floats
    invalid: Floats

    def cost(self, start: "_Score") -> float:
        """No estimate may be given up for the others."""
        with np.errstate(all="ignore"):
            errors, stds = np.nan_to_num(np.log([self.errors / start.errors, self.stds / start.stds]))
        excess = np.maximum([self.outside - OUTSIDE, self.invalid - INVALID, errors - math.log(MOST_WORSENING) / 2], 0)
        return float(np.mean((1 - WIDTH) * errors + WIDTH * stds) + PENALTY * excess.max(axis=1).sum())


def tune_on_machines(
    source: ModelSource, options: Options, fit: Sequence[str] | None, skip: float | None, seed: int, tell: Progress
) -> Fit:
    tell("Building the observer and the plant", 0.0)
    observer, model = build(source, options), load(source)
    with located(file=model.file):
        if model.inputs and not model.simulation.signals and not model.simulation.lookups:
            cause = "nothing drives the inputs, so the machines would show no duty; give signals, or a log to tune on"
            raise KinobsError(cause, "simulation.signals")
        duration, _, skip = run_times(resolve(with_options(model, options)), None, 0.0, skip)
        runs = _runs(Fleet(population_of(model, options), seed, duration, 0.0), observer, tell)
    unknowns, starts = _unknowns(observer, fit), observer.parameters

    def scored(offsets: Floats, machines: Sequence[Run]) -> _Score:
        observer.set(values_at(unknowns, offsets))
        return _score(observer, machines, skip)

    start, seen, others = np.zeros(len(unknowns)), runs[::2], runs[1::2]
    first = scored(start, seen)
    lowest = [math.log(LEAST_FACTOR) / NOISE_SPREAD if each.name in _derived(observer) else -1 for each in unknowns]
    found = _compass_search(lambda offsets: scored(offsets, seen).cost(first), np.array(lowest), tell)
    before, after = scored(start, others), scored(found, others)
    if after.cost(before) >= before.cost(before) or (after.errors > MOST_WORSENING * before.errors).any():
        found, after = start, before
    units = {each.name: each.unit for each in (*observer.interface.parameters, *observer.interface.estimates)}
    noise = {
        name: Fitted(units[name], starts[name], float(f"{v:.4g}")) for name, v in values_at(unknowns, found).items()
    }
    errors = {
        name: Fitted(units[name], *pair) for name, *pair in zip(after.names, before.errors, after.errors, strict=True)
    }
    outside = {n: Fitted("", *pair) for n, *pair in zip(after.names, before.outside, after.outside, strict=True)}
    warnings = [
        f"The deviation of {name} is still too small: {share:.0%} of its errors lie beyond {BAND:g} of them."
        for name, share in zip(after.names, after.outside, strict=True)
        if share > 3 * OUTSIDE
    ]
    origin = f"{len(seen)} machines drawn from the tolerances"
    return Fit(
        observer.interface,
        options,
        [origin],
        {},
        noise,
        [],
        0.0,
        [],
        [],
        True,
        warnings,
        errors=errors,
        outside=outside,
    )


def _runs(fleet: Fleet, observer: Observer, tell: Progress) -> list[Run]:
    runs: list[Run] = []
    for number in range(8 * MACHINES):
        tell("Running the machines", len(runs) / (2 * MACHINES))
        motion = fleet.motion(machine := fleet.machine(number, may_rest=False))
        if motion.ending != BLEW_UP and len(motion.time) > machine.steps / 2:
            runs.append(fleet.read(machine, motion, observer.interface))
        if len(runs) == 2 * MACHINES:
            return runs
    cause = "most machines blow up or leave their range early; steady them by feedback in the signals"
    raise KinobsError(f"{cause}, or give a shorter simulation.step", "simulation")


def _derived(observer: Observer) -> list[str]:
    return [*observer.interface.derived_noise, "tolerance_scale"]


def _unknowns(observer: Observer, patterns: Sequence[str] | None) -> list[Unknown]:
    """The simulated sensors have their declared noise, so that stays unless it is named."""
    found, derived = noise_unknowns(observer.interface, patterns), observer.interface.derived_noise
    if patterns:
        return found
    found = [each for each in found if (each.name in derived if derived else is_process_noise(each.name))]
    if scale := observer.parameters.get("tolerance_scale"):
        found.append(Unknown("tolerance_scale", "", scale, NOISE_SPREAD))
    if not found:
        raise KinobsError("every process noise is zero; give one a value to start from with --set")
    return found


def _score(observer: Observer, machines: Sequence[Run], skip: float) -> _Score:
    rows = []
    for samples, truth in machines:
        run = observe(observer, samples, truth, skip)
        figures = np.nan_to_num([run.errors**2, run.stds**2, run.sigmas > BAND, ~run.valid], posinf=1e100)
        rows.append(figures[:, run.settled].mean(axis=1))
    squares, variances, outside, invalid = np.mean(rows, axis=0)
    return _Score(run.names, np.sqrt(squares), np.sqrt(variances), outside, invalid)


def _compass_search(cost: Callable[[Floats], float], lowest: Floats, tell: Progress) -> Floats:
    """Along all offsets together, and then along each. It needs no derivatives, which the shares do not have."""
    best = np.zeros(len(lowest))
    least, directions = cost(best), [np.ones(len(best)), *np.eye(len(best))]
    moves = [math.log(stride) / NOISE_SPREAD * each for stride in STRIDES for each in directions]
    for done, move in enumerate(moves):
        tell("Tuning on the machines", done / len(moves))
        for sign in (1, -1):
            before = least
            while (found := cost(tried := np.clip(best + sign * move, lowest, 1))) < least - LEAST_GAIN:
                best, least = tried, found
            if least < before:
                break
    return best
