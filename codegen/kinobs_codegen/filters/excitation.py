"""How much information on a parameter the filter draws from sensor noise alone.

The filter's slope for a parameter is evaluated at its estimate of the other states, which noise keeps moving. So it
seems to learn even when nothing excites the parameter, and what it learns is biased: regression with errors in the
regressor. A covariance analysis at a few operating points finds the size of that, and real excitation must exceed it.
"""

from collections.abc import Iterator

import casadi as ca
import numpy as np
from scipy.linalg import expm

from kinobs_codegen.filters.housekeeping import noise_matrix
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.physics.system import symbols_of, values_of
from kinobs_codegen.vectors import Floats, stack

POINTS, STEPS, RUNS = 12, 300, 16
QUANTILE = 0.8
"""Of the points, since some random ones are far from any real motion."""
MARGIN = 25.0
"""A regressor must be five times what noise makes of it, or hours of rest would still let some noise through."""


def thresholds(transition: Transition, settings: Settings, parameters: list[int]) -> dict[int, float]:
    """For each of these states, the information in one step, in its unit to the power -2, that counts as real."""
    if not parameters:
        return {}
    analysis = _Analysis(transition, settings, parameters)
    with np.errstate(all="ignore"):
        found = np.array([each for point in analysis.points() if (each := analysis.information(point)) is not None])
    worst = np.quantile(found, QUANTILE, axis=0) if len(found) else np.zeros(len(parameters))
    return {state: float(f"{MARGIN * each:.1e}") for state, each in zip(parameters, worst, strict=True)}


class _Analysis:
    """It works in units of each state's initial deviation and of each sensor's noise."""

    def __init__(self, transition: Transition, settings: Settings, parameters: list[int]) -> None:
        reduced, system = transition.reduced, transition.reduced.system
        self._transition, self._parameters, self._random = transition, parameters, np.random.default_rng(0)
        self._others = [index for index in range(transition.size) if index not in parameters]
        self._start = np.array(settings.initial())
        self._drawn = np.array([element.drawn for element in settings.elements])
        self._stds = np.array([settings.variables[f"{name}_initial_std"].value for name in reduced.names])
        noises = [
            settings.variables[f"{each.name}_noise"].value * max(each.interval, 1) ** 0.5 for each in system.channels
        ]
        self._scales = np.concatenate([self._stds, noises])[:, None] / self._stds
        q = noise_matrix(transition, settings, transition.step) / np.outer(self._stds, self._stds)
        self._q = q[np.ix_(self._others, self._others)]
        memory = stack(slot.symbol for slot in reduced.memory)
        context = stack([symbols_of(system.parameters), symbols_of(system.inputs), system.time])
        self._context = [*values_of(system.parameters), *values_of(system.inputs), 0.0]
        both, arguments = reduced.rate.beside(reduced.measurements), [reduced.state, memory, context]
        following = stack(slot.following for slot in reduced.memory)
        self._close = ca.Function("close", arguments, [following, reduced.loop_margins])
        self._change = ca.Function("change", [*arguments, both.direction], [both.change]).map(transition.size)

    def points(self) -> Iterator[Floats]:
        """About the start, with each state anywhere from near it to a whole initial deviation away."""
        for _ in range(POINTS):
            way = self._random.standard_normal(len(self._start)) * 10 ** self._random.uniform(-2, 0, len(self._start))
            way[self._parameters] = 0
            yield self._start + self._stds * way

    def information(self, point: Floats) -> Floats | None:
        """None where the model cannot be evaluated."""
        memory = [slot.drawn for slot in self._transition.reduced.memory]
        for fraction in np.linspace(0, 1, 9):
            memory, margins = self._close(self._drawn + fraction * (point - self._drawn), memory, self._context)
        nudges = np.eye(len(point))[self._parameters] * self._stds * 1e-3
        at, *nudged = (self._slopes(point + nudge, memory) for nudge in (0, *nudges))
        if not (np.all(margins.full() >= 0) and np.all(np.isfinite([at, *nudged]))):
            return None
        found = self._through_filter(at, (np.array(nudged) - at) * 1e3) / self._stds[self._parameters] ** 2
        return found if np.all(np.isfinite(found)) else None

    def _slopes(self, state: Floats, memory: ca.DM) -> Floats:
        """A above H, without the parameters."""
        whole = self._change(state, memory, self._context, np.eye(len(state))).full() / self._scales
        return np.asarray(np.delete(np.delete(whole, self._parameters, 0), self._parameters, 1))

    def _through_filter(self, slopes: Floats, mixed: Floats) -> Floats:
        """`mixed` has the slopes' own derivatives by each parameter."""
        n, step = len(self._others), self._transition.step
        halfway, h, p = expm(step / 2 * slopes[:n]), slopes[n:], np.eye(n)
        f = halfway @ halfway
        for _ in range(STEPS):
            inverse = np.linalg.pinv(np.nan_to_num(h @ p @ h.T) + np.eye(len(h)), hermitian=True)
            gain = p @ h.T @ inverse
            kept = np.eye(n) - gain @ h
            p = f @ (kept @ p @ kept.T + gain @ gain.T) @ f.T + self._q
        errors, sensitivities, total = np.zeros((n, RUNS)), np.zeros((len(mixed), n, RUNS)), np.zeros(len(mixed))
        for noise in self._random.standard_normal((STEPS, len(h), RUNS)):
            regressors = h @ sensitivities + mixed[:, n:] @ errors
            total += np.sum(regressors * (inverse @ regressors), axis=(1, 2))
            errors = kept @ errors + gain @ noise
            sensitivities = f @ (sensitivities - gain @ regressors) + step * halfway @ mixed[:, :n] @ errors
            errors = f @ errors
        return total / (STEPS * RUNS)
