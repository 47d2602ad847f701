"""What each source adds to each estimate's mean square error, found by changing one source at a time.

A regression on the machines' draws would miss whatever changes sign with the motion or comes and goes, and could not
tell one sensor's noise from another's.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import hadamard

from kinobs.analysis.assessment.machines import BLEW_UP, Fleet, Machine, Motion
from kinobs.analysis.assessment.trials import Run, mean_where, observe
from kinobs.host.observer import Observer
from kinobs.support.samples import Floats
from kinobs_codegen.tolerances.sources import Source

REMAINDER = "the start and the estimated parameters"
RUNS_PER_GROUP = 4
"""With orthogonal signs, these tell apart so many sources, such as one at each corner of a car."""
_OWNERS = re.compile(r"(?<=^parameters\.)[^_]+(?=_)|(?<=\.)[^.]+(?=\.)|(?<=^unmodelled force on ).+")


def groups_of(sources: Sequence[Source]) -> dict[str, list[int]]:
    """The sources that differ only in their part, by a place such as `bodies.*.mass`."""
    groups: dict[str, list[int]] = {}
    for k, source in enumerate(sources):
        groups.setdefault(re.sub(r"\.[xyz]$", "", _OWNERS.sub("*", source.place, count=1)), []).append(k)
    return {place if len(members) > 1 else sources[members[0]].place: members for place, members in groups.items()}


def budget_of(fleet: Fleet, observer: Observer, number: int, skip: float | None, in_groups: bool) -> dict[str, Floats]:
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
    for place, deviations in _experiments(fleet.population.sources, in_groups, machine.seed):
        changed = [replace(machine, deviations=each) for each in deviations]
        motions = [fleet.motion(each) for each in changed]
        if all(each.ending != BLEW_UP for each in motions):
            runs = [run_of(*each) for each in zip(changed, motions, strict=True)]
            rows = slice(min(len(run.errors) for run in [base, *runs]))
            errors, usual = np.array([run.errors[rows] for run in runs]), base.errors[rows]
            # With both signs of one source, the product of its error and the others cancels.
            added = (errors - usual) ** 2 if in_groups else errors**2 - usual**2
            is_valid = np.all([run.valid[rows] for run in runs], axis=0)
            parts[place] = mean_where(added.mean(axis=0), base.counted[rows] & is_valid)
    return parts


def _experiments(sources: Sequence[Source], in_groups: bool, seed: int) -> Iterator[tuple[str, Floats]]:
    """Each entry of the budget, with a row of deviations for each of its runs."""
    units = np.eye(len(sources))
    if not in_groups:
        yield from ((source.place, np.array([unit, -unit])) for source, unit in zip(sources, units, strict=True))
        return
    random = np.random.default_rng(seed)
    for place, members in groups_of(sources).items():
        count = min(2 ** (len(members) - 1).bit_length(), RUNS_PER_GROUP)
        signs = hadamard(count)[:, np.arange(len(members)) % count] * random.choice([-1, 1], len(members))
        yield place, signs @ units[members]


def _noises(fleet: Fleet, observer: Observer) -> Iterator[tuple[str, str]]:
    """Each with its place, and the name by which a machine reseeds it."""
    for signal in observer.interface.sensors:
        yield f"sensors.{signal.name}.noise", signal.name
        if fleet.population.instruments[signal.name].bias:
            yield f"sensors.{signal.name}.bias", f"{signal.name}_bias"
    yield from ((f"inputs.{name}.noise", name) for name, noise in fleet.population.input_noise.items() if noise)
