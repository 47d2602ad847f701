"""The self-test's vectors: a short run of the float64 reference filter, which needs no compiler."""

from dataclasses import dataclass

import numpy as np

from kinobs.host.reference_filter import ReferenceObserver
from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.setup import Setup
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.filters.design import Design
from kinobs_codegen.physics.system import values_of

STEPS, STRIDE = 24, 4
"""The estimates are checked in every STRIDE-th of the last STEPS steps."""
NARROWING = 0.1
"""Of the initial deviations. A filter that starts very unsure magnifies rounding, and would need loose tolerances."""
IN_DEVIATIONS, IN_VALUE, IN_OUTPUT = 0.02, 1e-5, 1e-4
"""The tolerance is a share of the standard deviation plus a share of the value; for an output, of 1 at least."""


@dataclass(frozen=True)
class Vectors:
    initial_stds: Floats
    samples: Samples
    checked: list[int]
    values: Floats
    stds: Floats
    tolerances: Floats
    """These three have a row for each checked step, and a column for each estimate."""


def record(design: Design) -> Vectors:
    system, reduced = design.system, design.reduced
    settings = {name: variable.value for name, variable in design.settings.variables.items()}
    settings |= {key: NARROWING * settings[key] for key in (f"{name}_initial_std" for name in reduced.names)}
    reference = ReferenceObserver(design, settings)
    setup, lead = reference.setup, 2 * steps if (steps := design.filter.covariance_steps) > 1 else 0
    samples = _samples(reference.model, setup, np.array(values_of(system.inputs)), lead)
    outcomes = reference.filter.run(samples)
    checked = list(range(len(samples) - STEPS + STRIDE - 1, len(samples), STRIDE))
    values, stds = np.swapaxes([reference.estimates(outcomes[k]) for k in checked], 0, 1)
    peaks, is_state = np.abs(values).max(axis=0), np.arange(values.shape[1]) < len(reduced.names)
    tolerances = IN_DEVIATIONS * stds + np.where(is_state, IN_VALUE * peaks, IN_OUTPUT * np.maximum(peaks, 1))
    return Vectors(np.sqrt(setup.initial_variances), samples, checked, values, stds, tolerances)


def _samples(model: DiscreteModel, setup: Setup, defaults: Floats, lead: int) -> Samples:
    """The model's own motion from a little off the filter's first guess, read with about the expected noise.

    `lead` steps more come first, for a filter that is slow to take samples in.
    """
    delays, stds = np.array(setup.delays), np.sqrt(setup.initial_variances)
    steps = np.arange(STEPS + delays.max() + lead)
    time, x, readings = steps * model.step, setup.initial + stds * _scatter(1, len(stds))[0], []
    swings = _input_swings(model, x, defaults, stds / (STEPS * model.step))
    inputs = _rounded(defaults + swings * np.cos(0.2 * steps[:, None] + np.arange(len(defaults))))
    for u, t in zip(inputs, time, strict=True):
        readings.append(model.dynamics.measure(x, u, t))
        x = model.advance(x, u, t, model.integrator_jacobian(x, u, t))
    taken = steps[:, None] - delays
    sensors = np.take_along_axis(np.array(readings), np.maximum(taken, 0), axis=0)
    fresh = np.broadcast_to(steps[:, None] != len(steps) - lead - STEPS // 2 + 1, sensors.shape)  # one step has none
    return Samples(time, inputs, _rounded(sensors + np.sqrt(setup.r) * _scatter(*sensors.shape)), fresh)


def _input_swings(model: DiscreteModel, x: Floats, defaults: Floats, rates: Floats) -> Floats:
    """How far each input may move, and change no state's rate by more than `rates`."""
    sizes, at_rest = np.maximum(np.abs(defaults), 1), model.dynamics.rate(x, defaults, 0.0)
    effects = [
        np.abs((model.dynamics.rate(x, defaults + push, 0.0) - at_rest) / rates).max() for push in np.diag(sizes)
    ]
    return sizes / np.maximum(effects, 1)


def _scatter(rows: int, columns: int) -> Floats:
    """Numbers within ±1 that look random, and that no version of a random generator can change."""
    return np.sin(np.arange(1.0, rows * columns + 1) ** 2).reshape(rows, columns)


def _rounded(values: Floats) -> Floats:
    return values.astype(np.float32).astype(float)
