"""What each source adds to each estimate's mean square error, found by changing one source at a time.

A regression on the machines' draws would miss whatever changes sign with the motion or comes and goes, and could not
tell one sensor's noise from another's.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kinobs.analysis.assessment.machines import BLEW_UP, Fleet, Machine, Motion
from kinobs.analysis.assessment.trials import Run, mean_where, observe
from kinobs.host.observer import Observer
from kinobs.support.samples import Floats

REMAINDER = "the start and the estimated parameters"


def budget_of(fleet: Fleet, observer: Observer, number: int, skip: float | None) -> dict[str, Floats]:
    """For a machine that is built as drawn, but has this one's start, noise and estimated parameters."""
    drawn = fleet.machine(number, may_rest=False)
    machine = replace(drawn, deviations=np.zeros_like(drawn.deviations))
    motion = fleet.motion(machine)
    if motion.ending == BLEW_UP:
        return {}

    def run_of(changed: Machine, its_motion: Motion) -> Run:
        return observe(observer, *fleet.read(changed, its_motion, observer.interface), skip)

    base, parts = run_of(machine, motion), {}
    squares = mean_where(base.errors**2, base.counted)
    for place, name in _noises(fleet, observer):
        # Jansen's estimator: two runs that differ in one random source differ by twice its variance.
        other = run_of(replace(machine, reseeded={name: machine.seed + 1}), motion)
        parts[place] = mean_where((other.errors - base.errors) ** 2 / 2, base.counted & other.valid)
    parts[REMAINDER] = squares - sum(parts.values())
    for source, unit in zip(fleet.population.sources, np.eye(len(machine.deviations)), strict=True):
        # With both signs, the product of this error and the others cancels.
        pair = [replace(machine, deviations=sign * unit) for sign in (1, -1)]
        motions = [fleet.motion(each) for each in pair]
        if all(each.ending != BLEW_UP for each in motions):
            runs = [run_of(*each) for each in zip(pair, motions, strict=True)]
            rows = slice(min(len(run.errors) for run in [base, *runs]))
            added = (runs[0].errors[rows] ** 2 + runs[1].errors[rows] ** 2) / 2 - base.errors[rows] ** 2
            parts[source.place] = mean_where(added, base.counted[rows] & runs[0].valid[rows] & runs[1].valid[rows])
    return parts


def _noises(fleet: Fleet, observer: Observer) -> Iterator[tuple[str, str]]:
    """Each with its place, and the name by which a machine reseeds it."""
    for signal in observer.interface.sensors:
        yield f"sensors.{signal.name}.noise", signal.name
        if fleet.population.instruments[signal.name].bias:
            yield f"sensors.{signal.name}.bias", f"{signal.name}_bias"
    yield from ((f"inputs.{name}.noise", name) for name, noise in fleet.population.input_noise.items() if noise)
