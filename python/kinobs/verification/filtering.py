"""The compiled filter against its reference twin, step by step."""

from dataclasses import replace

import casadi as ca
import numpy as np

from kinobs.observer import Observer
from kinobs.reference.filters.kalman import Kalman
from kinobs.reference.filters.twin import Setup, Twin
from kinobs.samples import Samples
from kinobs.structs import real_type
from kinobs.verification.checks import Check, Limits
from kinobs_codegen.filters import housekeeping
from kinobs_codegen.filters.design import Design
from kinobs_codegen.interface import Status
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
    own, outcomes = observer.replay(samples), Twin(kalman, setup).run(samples)
    x, stds = np.array([each.x for each in outcomes]), np.sqrt([np.diag(each.p) for each in outcomes])
    errors, flags = np.abs(own.values[:, :states] - x), Status.REJECTED_SAMPLE | Status.DIVERGED
    checks = [
        Check(
            "filter",
            f"estimates over {len(samples)} steps, of each state's range",
            float((errors / ranges).max()),
            limits.value,
        ),
        Check("filter", "estimates, of their standard deviation", float((errors / stds).max()), limits.in_deviations),
        Check(
            "filter",
            "standard deviations, relative",
            float(np.abs(own.stds[:, :states] / stds - 1).max()),
            10 * limits.slope,
        ),
    ]
    if not max(setup.delays):  # a late sample's flags show in another step than the twin's
        differing = np.count_nonzero(own.status & flags != [each.status for each in outcomes])
        checks.append(Check("filter", "steps with another verdict on a sample", float(differing), 0))
    return checks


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
        integrals={names.index(name): names.index(name.removesuffix("_rate")) for name in speeds},
        r=np.array([values[f"{channel.name}_noise"] for channel in channels]) ** 2,
        gate=values["gate"],
        delays=[channel.delay for channel in channels],
        seeds={sensor: seed.state for sensor, seed in enumerate(design.seeds) if seed},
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
