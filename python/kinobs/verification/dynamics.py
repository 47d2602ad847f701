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
Reporter = Callable[[Floats, Floats, float], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Visited:
    """Where the observer went in the simulation, a row for each step."""

    states: Floats
    inputs: Floats
    ranges: Floats
    """Of each state: from its least value to its greatest, but no less than its initial deviation."""

    def spread(self, count: int) -> list[int]:
        return np.linspace(0, len(self.states) - 1, count).astype(int).tolist()


def dynamics_checks(
    observer: Observer, kalman: Kalman, report: Reporter, visited: Visited, limits: Limits, seed: int
) -> list[Check]:
    pairs = defaultdict(list)
    for k, x, u in _random_states(observer, visited, seed):
        found = observer.probe(x, u, k)
        if np.all(found["margins"] >= 0):
            with suppress(KinobsError):  # the reference could not reach a state that lies off the motion
                for name, pair in _compare(found, kalman, report, x, u, k * kalman.step).items():
                    pairs[name].append(pair)
    if (count := len(pairs["rates"])) < STATES / 4:
        return [Check("dynamics", "share of random states in which the loops do not close", 1 - count / STATES, 0.75)]
    rounding = 4 * np.finfo(real_type(observer.interface)).eps
    names = {"rates": "accelerations and other rates", "readings": "sensor readings", "outputs": "outputs"}
    slopes = {"F": "transition Jacobian F", "H": "sensor Jacobian H", "G": "output Jacobian"}
    checks = [
        Check("dynamics", f"{text}, of their peak", _value_error(pairs[name]), limits.value)
        for name, text in names.items()
        if pairs[name]
    ]
    return checks + [
        Check(
            "dynamics",
            f"{text}, of each row's peak",
            _slope_error(pairs[name], visited.ranges, rounding * (name == "F")),
            limits.slope,
        )
        for name, text in slopes.items()
        if pairs[name]
    ]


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
    found: dict[str, Floats], kalman: Kalman, report: Reporter, x: Floats, u: Floats, t: float
) -> dict[str, tuple[Floats, Floats]]:
    """Pairs of the C's value and the reference's."""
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
        transition, unit = transition_matrix(kalman.integrator, a, kalman.step, dynamics.positions), np.eye(len(x))
        pairs |= {
            "F": (found["transition"] - unit, transition - unit),
            "H": (found["jacobian"], dynamics.measure_jacobian(x, u, t)),
        }
    return pairs


def _relative(errors: Floats, peaks: Floats) -> float:
    """A quantity that is zero throughout has only the reference's rounding to be compared with."""
    return float(np.max(errors / np.maximum(peaks, 1e-3)))


def _value_error(pairs: list[tuple[Floats, Floats]]) -> float:
    own, reference = np.array(pairs).swapaxes(0, 1)
    return _relative(np.abs(own - reference).max(axis=0), np.abs(reference).max(axis=0))


def _slope_error(pairs: list[tuple[Floats, Floats]], ranges: Floats, rounding: float) -> float:
    """Each column counts by its state's range. F's diagonal is near 1, and cannot be held closer than `rounding`."""
    own, reference = np.array(pairs).swapaxes(0, 1)
    errors = np.maximum(np.abs(own - reference) - rounding * np.eye(*own.shape[1:]), 0) * ranges
    return _relative(errors.max(axis=(0, 2)), np.abs(reference * ranges).max(axis=(0, 2)))
