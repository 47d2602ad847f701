"""The compiled filter against its reference twin, step by step."""

from collections.abc import Iterator
from dataclasses import replace

import casadi as ca
import numpy as np

from kinobs.observer import Observer, Trace
from kinobs.reference.filters.kalman import Dynamics, Kalman, shortest
from kinobs.reference.filters.rounds import RoundTwin
from kinobs.reference.filters.twin import Outcome, Setup, Twin
from kinobs.samples import Samples
from kinobs.structs import real_type
from kinobs.verification.checks import Check, Limits
from kinobs_codegen.filters import housekeeping
from kinobs_codegen.filters.design import Design
from kinobs_codegen.interface import Status
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.vectors import Floats, numbers, stack

MOST_STEPS, LEAST_STEPS, EFFORT = 400, 60, 1600
"""The twin's time for a step grows with the states, so larger models are followed for fewer steps."""
OUTLIER = 1000
GAP = 5


def filter_checks(
    design: Design, observer: Observer, kalman: Kalman, samples: Samples, ranges: Floats, limits: Limits
) -> list[Check]:
    setup, states = setup_of(design, observer.parameters), len(ranges)
    steps = int(np.clip(EFFORT / states / (1 + max(setup.delays)), LEAST_STEPS + max(setup.delays), MOST_STEPS))
    samples = _with_faults(samples[:steps], setup, real_type(observer.interface))
    observer.reset()
    trace, twin = observer.trace(samples, beliefs=True), twin_of(design, kalman, setup)
    outcomes, own = twin.run(samples), trace.estimates
    x, stds = np.array([each.x for each in outcomes]), np.sqrt([np.diag(each.p) for each in outcomes])
    errors, spread = np.abs(own.values[:, :states] - x), np.abs(own.stds[:, :states] / stds - 1)
    whole_run, is_late = f"estimates over {len(samples)} steps", max(setup.delays) > 0
    # While a filter converges it magnifies the rounding of its own state, by as much as its sensors are precise.
    is_stepwise = observer.interface.precision == "single" and not is_late
    found = [
        (f"{whole_run}, of each state's range", (errors / ranges).max(), None if is_stepwise else limits.value),
        (f"{whole_run}, of their standard deviation", (errors / stds).max(), limits.in_deviations),
        ("standard deviations, relative", spread.max(), 10 * limits.slope),
    ]
    if is_stepwise:
        stepwise = max((error / ranges).max() for error in _step_errors(twin, outcomes, trace, samples))
        found.insert(0, ("each step from the bundle's own belief, of each state's range", stepwise, limits.value))
    if not is_late:  # a late sample's flags show in another step than the twin's
        differing = own.status & (Status.REJECTED_SAMPLE | Status.DIVERGED) != [each.status for each in outcomes]
        found.append(("steps with another verdict on a sample", np.count_nonzero(differing), 0))
    return [Check("filter", name, float(error), limit) for name, error, limit in found]


def _step_errors(twin: Twin, outcomes: list[Outcome], trace: Trace, samples: Samples) -> Iterator[Floats]:
    """The twin takes each step from the state and covariance that the C had stored."""
    posteriors, stored, periods = trace.posteriors, trace.predictions, twin.setup.periods
    assert posteriors and stored
    for k, outcome in enumerate(outcomes):
        before = outcome.before
        if k and not before.unseeded:
            before = twin.resumed(before, before.x + shortest(stored.x[k - 1] - before.x, periods), stored.p[k - 1])
        again, after = twin.step(before, samples.inputs[k], samples.sensors[k], samples.fresh[k], k * twin.kalman.step)
        yield np.abs(shortest(np.array([posteriors.x[k] - again.x, stored.x[k] - after.x]), periods))


def twin_of(design: Design, kalman: Kalman, setup: Setup) -> Twin:
    if not (rounds := design.rounds):
        return Twin(kalman, setup)
    inputs = np.array(values_of(design.system.inputs))
    return RoundTwin(kalman, setup, rounds.steps, rounds.schedule.linearised, inputs)


def kalman_of(design: Design, dynamics: Dynamics) -> Kalman:
    observer, step, drift = design.system.model.observer, design.system.step, None
    if design.points and design.transition.drift is not None:
        drift = np.eye(design.transition.size) + numbers(
            ca.densify(ca.jacobian(design.transition.drift, design.reduced.state))
        ).reshape(design.transition.size, -1)
    linear = design.linear_sensors if design.draws_once else None
    if design.draws_once:
        drift = np.eye(design.transition.size)[design.levels.order]
    return Kalman(dynamics, observer.filter, observer.integrator, step, design.linearises_once, drift, linear)


def setup_of(design: Design, values: dict[str, float]) -> Setup:
    elements, channels, names = design.settings.elements, design.system.channels, design.reduced.names
    speeds = [
        name
        for name in design.reduced.parametrisation.freedoms.speeds
        if name.removesuffix("_rate") in design.reduced.positions
    ]
    variables = stack(variable.symbol for variable in design.settings.variables.values())
    _, doubts, caps = (
        numbers(ca.substitute(column, variables, stack(values.values()))) ** 2
        for column in housekeeping.spreads(design.transition, design.settings)
    )
    return Setup(
        initial=np.array([values[f"{name}_initial"] for name in names]),
        initial_variances=np.array([values[f"{name}_initial_std"] for name in names]) ** 2,
        densities=np.array([values.get(element.noise_name, 0.0) for element in elements]) ** 2,
        periods=np.array(design.reduced.periods),
        integrals={names.index(name): names.index(name.removesuffix("_rate")) for name in speeds},
        r=np.array([values[f"{channel.name}_noise"] for channel in channels]) ** 2,
        softening=lambda time: float(housekeeping.softening(design.transition, time)),
        gate=values["gate"],
        delays=[channel.delay for channel in channels],
        seeds={sensor: seed.state for sensor, seed in enumerate(design.initialisation.seeds) if seed},
        ties={seed.state: (seed.tied, seed.ratio) for seed in design.initialisation.seeds if seed and seed.tied >= 0},
        fit=design.initialisation.fitted if design.precision == "single" else ((), ()),
        attitudes=housekeeping.attitudes(design.transition),
        adaptive=design.system.model.observer.adaptive,
        doubts=doubts,
        caps=caps,
        lost_steps=design.steps_in(housekeeping.LOST),
    )


def _with_faults(samples: Samples, setup: Setup, real: type[np.floating]) -> Samples:
    """An outlier, a sample that is not a number and a gap; and all rounded as the C will round it."""
    sensors, fresh, count = samples.sensors.copy(), samples.fresh.copy(), len(samples)
    sensors[count * 6 // 10, 0] += OUTLIER * np.sqrt(setup.r[0])
    sensors[count * 7 // 10, -1] = np.nan
    fresh[count * 8 // 10 :][:GAP] = False
    return replace(
        samples,
        inputs=samples.inputs.astype(real).astype(float),
        sensors=sensors.astype(real).astype(float),
        fresh=fresh,
    )
