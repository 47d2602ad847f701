"""The covariances that every filter is given: R, Q, and those at a start."""

from collections.abc import Mapping
from itertools import product

import casadi as ca
import numpy as np

from kinobs_codegen.filters.attitudes import attitudes
from kinobs_codegen.filters.kernel import Argument, Kernel, matrix_argument, one_stage
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.filters.wrapping import rounding_variances
from kinobs_codegen.physics.states import DRIFT_TIME
from kinobs_codegen.symbolic.vectors import Floats, numbers, stack

LEAST_VARIANCE = 1e-30
"""Keeps a fading state with no noise from reaching a variance of zero."""


def sensor_noise(
    transition: Transition, settings: Settings, model_noise: Mapping[str, float], factors: ca.SX
) -> Kernel:
    names = [channel.name for channel in transition.reduced.system.channels]
    added = stack(settings.symbol("tolerance_scale") * model_noise[j] if j in model_noise else 0 for j in names)
    added *= factors
    variances = (
        stack(settings.symbol(f"{name}_noise") for name in names) ** 2 + added**2 + rounding_variances(transition)
    )
    purpose, is_short = "R: the variance of each sensor.", factors.is_constant()
    return one_stage("sensor_noise", purpose, [], [Argument("variances", variances)], inline=is_short)


def steady_positions(transition: Transition) -> list[int]:
    """The attitudes whose rates' noise stands for tolerances. Their torques hardly change within a step, and white
    noise would turn the body between two samples of a gyro by far more than the gyro's own noise does."""
    is_exact = transition.reduced.system.model.observer.exact_model
    return [] if is_exact else [index for rotation, _ in attitudes(transition) for index in rotation]


def noise_entries(transition: Transition, settings: Settings, scales: ca.SX, h: float) -> dict[tuple[int, int], ca.SX]:
    """White noise on a speed reaches its position within the step: Q = q [[h³/3, h²/2], [h²/2, h]].

    One that is held over the step has h³/4 there."""
    steady = set(steady_positions(transition))
    reduced, names = transition.reduced, transition.reduced.names
    speeds, added = reduced.parametrisation.freedoms.speeds, {}
    noises = {each.name: settings.symbol(each.noise_name) for each in settings.elements[transition.positions :]}

    def reach(name: str) -> list[tuple[int, int]]:
        """The states that its noise drives, and how often it is integrated on the way."""
        position = name.removesuffix("_rate")
        is_rate = name in speeds and position in reduced.positions
        return [(names.index(name), 0), *([(names.index(position), 1)] if is_rate else [])]

    for (first, second), correlation in ({(name, name): 1.0 for name in noises} | {**settings.correlations}).items():
        one, other = scales[names.index(first)], scales[names.index(second)]
        density = noises[first] * noises[second] * (one if ca.is_equal(one, other) else ca.sqrt(one * other))
        for (row, i), (column, j) in product(reach(first), reach(second)):
            divisor = 4 if i and j and steady & {row, column} else i + j + 1
            added[min(row, column), max(row, column)] = density * (correlation * h ** (i + j + 1) / divisor)
    for index in map(names.index, reduced.system.states):
        added[index, index] += LEAST_VARIANCE
    return added


def noise_matrix(transition: Transition, settings: Settings, span: float) -> Floats:
    """Q, with the settings as they are."""
    variables, q = settings.variables.values(), np.zeros((transition.size, transition.size))
    entries = noise_entries(transition, settings, ca.SX.ones(transition.size), span)
    symbols, values = stack(each.symbol for each in variables), stack(each.value for each in variables)
    for place, entry in zip(entries, numbers(ca.substitute(stack(entries.values()), symbols, values)), strict=True):
        q[place] = q[place[::-1]] = entry
    return q


def process_noise(transition: Transition, settings: Settings, scales: ca.SX, span: float) -> Kernel:
    added = noise_entries(transition, settings, scales, span)
    before, places = ca.SX.sym("p", len(added)), list(added)
    given, result = (matrix_argument("p", places, value) for value in (before, before + stack(added.values())))
    return one_stage("add_noise", "Adds Q to the upper triangle of P.", [given], [result])


def spreads(transition: Transition, settings: Settings) -> tuple[ca.SX, ca.SX, ca.SX]:
    """Standard deviations: at the start, to add when the filter is lost, and at most."""
    stds, inflations, caps = [], [], []
    for index, element in enumerate(settings.elements):
        std = settings.symbol(f"{element.name}_initial_std")
        stds.append(std)
        if index in transition.reduced.turns:
            period = transition.reduced.turns[index][1]
            inflations.append(ca.fmax(std, 0.3))
            caps.append(ca.fmax(2 * std, period / 4))
        else:
            spread = std + (settings.symbol(element.noise_name) if element.noise_name else 0)
            is_speed = element.name in transition.reduced.parametrisation.freedoms.speeds
            if element.name in transition.reduced.system.learned:
                inflations.append(ca.sqrt(std**2 + DRIFT_TIME * settings.symbol(element.noise_name) ** 2))
            else:
                inflations.append(3 * spread if is_speed else std)
            caps.append((100 if is_speed else 1000) * spread)
    return stack(stds), stack(inflations), stack(caps)


def start(transition: Transition, settings: Settings) -> Kernel:
    columns = zip(("variances", "inflations", "caps"), spreads(transition, settings), strict=True)
    outputs = [Argument(name, column**2) for name, column in columns]
    initial = Argument("initial", stack(settings.symbol(f"{element.name}_initial") for element in settings.elements))
    purpose = "The initial state, and variances: at the start, to add when lost, and at most."
    return one_stage("spreads", purpose, [], [initial, *outputs], inline=False)
