"""Finds the unknown forces that logs call for, and whether they fade or swing."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from kinobs.analysis.fitting.fit import Fit
from kinobs.analysis.fitting.unknowns import NOISE_SPREAD, Unknown
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Interface
from kinobs_codegen.options import Options

BEYOND_TOLERANCES = 1.5
"""Forces are tried if the logs raise the derived process noise by more than this factor."""
MOST_STATES = 24
"""And if the observer has no more states, since each attempt is a build and a fit."""
PLAIN = 1.5
"""A force counts as real if its estimate is so many times its deviation."""
LEAST_GAIN = 10.0
"""Of log-likelihood for each added state."""
MOST_WIDENING = 1.1
"""A force that the sensors cannot tell from an estimate widens that one's deviation. It is then left out."""
RATE_SPREAD, FASTEST = 1.5, 0.3
"""For a decay or a frequency: the spread of its logarithm, and the most in one step."""


def force_unknowns(interface: Interface, options: Options) -> list[Unknown]:
    """The settings of the forces that the options add."""
    values, found = {each.name: each for each in interface.parameters}, []
    for force in _forces(interface):
        rates = [values[name] for name in (f"{force}_decay", f"{force}_frequency") if name in options.values]
        if rates or (options.unknown_forces and f"{force}_process_noise" not in interface.derived_noise):
            noise = values.get(f"{force}_rate_process_noise") or values[f"{force}_process_noise"]
            found.append(Unknown(noise.name, noise.unit, noise.value, NOISE_SPREAD))
            found += [Unknown(e.name, e.unit, e.value, RATE_SPREAD, most=FASTEST / interface.step) for e in rates]
    return [each for each in found if each.start > 0]


def with_forces_called_for(fit: Fit, attempt: Callable[[Options], Fit]) -> Fit:
    """`attempt` tunes with other options. Forces that wander freely show which are real, and at what frequency."""
    options, interface = fit.options, fit.interface
    is_chosen = any(f"{force}_decay" in options.values for force in _forces(interface))
    derived = [fit.noise[name] for name in interface.derived_noise]
    is_beyond = any(each.value > BEYOND_TOLERANCES * each.start for each in derived)
    if is_chosen or not (options.unknown_forces or is_beyond) or len(interface.states) > MOST_STATES:
        return fit
    try:
        free = fit if options.unknown_forces else attempt(replace(options, unknown_forces=True))
        courses = {force: free.courses[force] for force in _forces(free.interface)}
        real = {
            name: min(e.frequency, FASTEST / interface.step) for name, e in courses.items() if e.size > PLAIN * e.std
        }
        fading = {f"{force}_decay": frequency / 2 for force, frequency in real.items()}
        swinging = fading | {f"{force}_frequency": frequency for force, frequency in real.items()}
        best = fit
        for values in filter(None, [swinging] if options.unknown_forces else [fading, swinging]):
            other = attempt(replace(options, values={**options.values, **values}))
            best = other if _is_better(other, best) else best
    except KinobsError:  # such as a force that makes the step unstable
        return fit
    added = [each.name for each in best.interface.states if each.name not in {s.name for s in interface.states}]
    noise = {name: replace(each, start=fit.noise.get(name, each).start) for name, each in best.noise.items()}
    return replace(
        best, noise=noise, added_states=added, before=fit.before, gain=fit.gain + (fit.cost - best.cost) / fit.count
    )


def _is_better(new: Fit, old: Fit) -> bool:
    added = len(new.interface.states) - len(old.interface.states)
    return old.cost - new.cost > LEAST_GAIN * added and _widening(new, old) <= MOST_WIDENING


def _widening(new: Fit, old: Fit) -> float:
    """The forces themselves are only a means."""
    shared = old.courses.keys() & new.courses.keys() - {*_forces(new.interface)}
    stds: Mapping[str, tuple[float, float]] = {name: (new.courses[name].std, old.courses[name].std) for name in shared}
    return max((after / before for after, before in stds.values() if before > 0), default=math.inf)


def _forces(interface: Interface) -> list[str]:
    """The states that are unknown forces on coordinates."""
    estimates = {each.name for each in interface.estimates}
    coordinates = [each.name.removesuffix("_force") for each in interface.states if each.name.endswith("_force")]
    return [f"{name}_force" for name in coordinates if estimates & {f"{name}_rate", f"{name}_speed"}]
