"""The compiled kernels against the reference, at random states near the simulated motion."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.integrate import solve_ivp

from kinobs.observer import Observer
from kinobs.reference.filters.integrators import transition_matrix
from kinobs.reference.filters.kalman import Kalman, shortest
from kinobs.structs import real_type
from kinobs.verification.checks import Check, Limits
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.vectors import Floats

STATES = 40
INTEGRATED_STATES = 8
NOISES = 100
"""A reading or an output counts as at least this many of its standard deviations."""
Pairs = list[tuple[Floats, Floats]]
Reporter = Callable[[Floats, Floats, float], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Visited:
    """Where the observer went in the simulation, a row for each step."""

    states: Floats
    inputs: Floats
    ranges: Floats
    """Of each state: from its least value to its greatest, but no less than its initial deviation."""
    sensor_noises: Floats
    output_stds: Floats

    def spread(self, count: int) -> list[int]:
        return np.linspace(0, len(self.states) - 1, count).astype(int).tolist()


def dynamics_checks(
    observer: Observer, kalman: Kalman, report: Reporter, visited: Visited, limits: Limits, seed: int
) -> list[Check]:
    pairs: dict[str, Pairs] = defaultdict(list)
    integrator = kalman.integrator if observer.interface.round_steps == 1 else "euler"
    for k, x, u in _random_states(observer, visited, seed):
        found = observer.probe(x, u, k)
        if np.all(found["margins"] >= 0):
            with suppress(KinobsError):  # the reference could not reach a state that lies off the motion
                for name, pair in _compare(found, kalman, report, x, u, k * kalman.step, integrator).items():
                    pairs[name].append(pair)
    if (count := len(pairs["rates"])) < STATES / 4:
        return [Check("dynamics", "share of random states in which the loops do not close", 1 - count / STATES, 0.75)]
    return list(_checks(pairs, visited, limits, rounding=4 * float(np.finfo(real_type(observer.interface)).eps)))


def _checks(pairs: dict[str, Pairs], visited: Visited, limits: Limits, rounding: float) -> Iterator[Check]:
    """A quantity can stay near zero, as an accelerometer does in free fall. Its size is then what matters of it."""
    ranges, readings, outputs = visited.ranges, NOISES * visited.sensor_noises, NOISES * visited.output_stds
    values = {"rates": ("accelerations and other rates", ranges), "readings": ("sensor readings", readings)}
    for key, (name, least) in (values | {"outputs": ("outputs", outputs)}).items():
        if pairs[key]:
            own, reference = np.array(pairs[key]).swapaxes(0, 1)
            yield Check("dynamics", f"{name}, of their peak", _share(own - reference, reference, least), limits.value)
    slopes = {"F": ("transition Jacobian F", ranges / 1000), "H": ("sensor Jacobian H", readings)}
    for key, (name, least) in (slopes | {"G": ("output Jacobian", outputs)}).items():
        if pairs[key]:
            own, reference = np.array(pairs[key]).swapaxes(0, 1)
            # F is compared less its unit diagonal, next to which rounding does not shrink.
            errors = np.maximum(np.abs(own - reference) - rounding * (key == "F") * np.eye(*own.shape[1:]), 0)
            error = _share((errors * ranges).max(axis=2), np.abs(reference * ranges).max(axis=2), least)
            yield Check("dynamics", f"{name}, of each row's peak", error, limits.slope)


def _share(errors: Floats, reference: Floats, least: Floats) -> float:
    sizes = np.maximum(np.abs(reference).max(axis=0), np.maximum(least, 1e-6))
    return float((np.abs(errors).max(axis=0) / sizes).max())


def integrator_check(kalman: Kalman, visited: Visited) -> Check:
    errors = []
    for k in visited.spread(INTEGRATED_STATES):
        x, u, t = visited.states[k], visited.inputs[k], k * kalman.step
        with suppress(KinobsError):
            stepped = kalman.advance(x, u, t, kalman.linearise(x, u, t))
            span, tolerance = (t, t + kalman.step), 1e-11 * visited.ranges
            exact = solve_ivp(
                lambda t, x, u: kalman.dynamics.rate(x, u, t), span, x, "LSODA", args=(u,), rtol=1e-10, atol=tolerance
            )
            errors.append(np.abs((stepped - exact.y[:, -1]) / visited.ranges).max())
    name = f"{kalman.integrator}'s error in one step against a converged solution, of each state's range"
    return Check("integrator", name, float(max(errors, default=np.nan)), None)


def _random_states(observer: Observer, visited: Visited, seed: int) -> Iterator[tuple[int, Floats, Floats]]:
    """Rounded as the C will round them, so that both sides see the same numbers."""
    random, real = np.random.default_rng(seed), real_type(observer.interface)
    stds = np.array([observer.parameters[f"{state.name}_initial_std"] for state in observer.interface.states])
    for k in visited.spread(STATES):
        x = visited.states[k] + np.minimum(visited.ranges / 10, stds) * random.normal(size=len(stds))
        yield k, x.astype(real).astype(float), visited.inputs[k].astype(real).astype(float)


def _compare(
    found: dict[str, Floats], kalman: Kalman, report: Reporter, x: Floats, u: Floats, t: float, integrator: str
) -> dict[str, tuple[Floats, Floats]]:
    """Pairs of the C's value and the reference's. The probe's F is that of `integrator`."""
    dynamics, a = kalman.dynamics, kalman.linearise(x, u, t)
    readings = dynamics.measure(x, u, t)
    pairs = {
        "rates": (found["change"] / kalman.step, (kalman.advance(x, u, t, a) - x) / kalman.step),
        "readings": (readings + shortest(found["expected"] - readings, dynamics.periods), readings),
    }
    if len(found["outputs"]):
        outputs, gradients = report(x, u, t)
        pairs |= {"outputs": (found["outputs"], outputs), "G": (found["gradients"], gradients)}
    if kalman.is_extended:
        transition, unit = transition_matrix(integrator, a, kalman.step, dynamics.positions), np.eye(len(x))
        pairs |= {
            "F": (found["transition"] - unit, transition - unit),
            "H": (found["jacobian"], dynamics.measure_jacobian(x, u, t)),
        }
    return pairs
