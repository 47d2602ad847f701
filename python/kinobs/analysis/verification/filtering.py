"""The compiled filter against the reference filter: running apart from the start, and step by step along a run."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from kinobs.analysis.verification.checks import Check, Limits
from kinobs.analysis.verification.faults import EVENTS, event_steps
from kinobs.analysis.verification.monitoring import covariance_steps_of
from kinobs.analysis.verification.recording import Run
from kinobs.analysis.verification.scales import Motion, Scales
from kinobs.host.reference_filter import ReferenceObserver
from kinobs.reference.filters.base import Belief, Outcome
from kinobs.reference.filters.kalman import shortest
from kinobs.reference.filters.monitor import Monitor
from kinobs.support.structs import real_type
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Status
from kinobs_codegen.model.sensors import Encoder
from kinobs_codegen.symbolic.vectors import Floats
from kinobs_codegen.tolerances.sources import length_of

MOST_STEPS, LEAST_STEPS, EFFORT = 400, 60, 1600
"""The reference's time for a step grows with the states, so larger models are followed for fewer steps."""
OUTPUT_STEPS = 6
"""Of the start, in which the outputs are compared too. They also are at the end of each window."""
CONVERSION, LEAST_REACH = 1e-6, 1000.0
"""Some roundings of single precision, in which a height of hundreds of metres is given too."""
FAILURES = (KinobsError, np.linalg.LinAlgError)


def affordable_steps(reference: ReferenceObserver) -> int:
    delay = max(sensor.delay for sensor in reference.setup.rules.sensors)
    return int(np.clip(EFFORT / len(reference.setup.initial), LEAST_STEPS, MOST_STEPS)) + delay


def start_checks(reference: ReferenceObserver, run: Run, scales: Scales, limits: Limits) -> list[Check]:
    """Both filters start alike and share nothing but the samples, until the bundle starts again in some way."""
    own = run.estimates
    has_diverged = np.append(False, own.status[:-1] & Status.DIVERGED != 0)
    count = int(np.append(run.is_replaced | (has_diverged & run.is_starting), True).argmax())
    states = len(scales.states)
    try:
        outcomes = reference.filter.run(run.samples[:count], run.pose_flags)
        reported = np.linspace(count / OUTPUT_STEPS, count, OUTPUT_STEPS).astype(int) - 1
        outputs = np.array([_output_errors(reference, outcomes[k], run, k, scales) for k in reported])
    except FAILURES as error:
        return [Check("filter", f"the reference filter fails from this start: {error}", 1.0, 0)]
    x, stds = np.array([each.x for each in outcomes]), np.sqrt([np.diag(each.p) for each in outcomes])
    widened = np.array([_widened(reference, outcome) for outcome in outcomes])
    errors, spread = np.abs(own.values[:count, :states] - x), np.abs(own.stds[:count, :states] / widened - 1)
    # While a filter converges it magnifies the rounding of its own state, by as much as its sensors are precise.
    is_magnified, first = own.interface.precision == "single", f"over the first {count} steps"
    found = [
        (f"states {first}, of their range", errors / scales.states, None if is_magnified else limits.value),
        (
            f"states {first}, of their standard deviation",
            errors / np.minimum(stds, scales.states),
            limits.in_deviations,
        ),
        (f"standard deviations {first}, relative", spread, 10 * limits.jacobian),
    ]
    if outputs.size:
        found.append((f"outputs {first}, of their standard deviation", outputs[:, 0], limits.in_deviations))
        found.append((f"outputs' standard deviations {first}, relative", outputs[:, 1], 10 * limits.jacobian))
    return [Check("filter", name, float(np.max(error)), limit) for name, error, limit in found]


def conversion_checks(run: Run) -> list[Check]:
    """The bundle takes fixes to the origin's axes, from which the simulation has brought them."""
    if not run.conversions.size:
        return []
    reach = max(np.nanmax(np.abs(run.samples.sensors[:, run.estimates.interface.degrees])), LEAST_REACH)
    name = "receivers' samples in the origin's axes, of the distance from it"
    return [Check("filter", name, float(run.conversions.max() / reach), CONVERSION)]


def windows(reference: ReferenceObserver, count: int) -> list[range]:
    """Around each event. A multirate window is whole covariance steps, and the first two only prime the reference."""
    steps = reference.design.filter.covariance_steps
    share = max(affordable_steps(reference) // 2, LEAST_STEPS) / len(EVENTS)
    lead, length = _lead(steps), steps * (math.ceil(share / steps) + (steps > 1))
    starts = [event // steps * steps for event in event_steps(count)]
    return [range(start - lead, min(start + length, count)) for start in starts if start > lead]


def window_checks(
    reference: ReferenceObserver, run: Run, monitors: dict[int, Monitor], motion: Motion, scales: Scales, limits: Limits
) -> list[Check]:
    """The reference takes each step from the belief that the bundle had stored."""
    errors, planned = defaultdict[str, list[float]](list), windows(reference, len(run.samples))
    first, reached, taken = reference.filter.start(), 0, 0
    for window in planned:
        for k in range(reached, window.start, 10):  # the reference's pose stays on its branch by short moves
            with suppress(KinobsError):
                reference.dynamics.pose(motion.states[k], motion.inputs[k], k * reference.model.step)
        with suppress(*FAILURES):  # the bundle has gone where the mechanism cannot
            for found in _window_errors(reference, first, run, _in_phase(window, run), monitors, scales):
                taken += 1
                for name, error in found.items():
                    errors[name].append(float(np.max(error, initial=0)))
        reached = window.stop
    count = sum(len(window) - _lead(run.estimates.interface.covariance_steps) for window in planned)
    along = f"in {taken} steps up to {reached * reference.model.step:.3g} s"
    names = {
        "states": (f"states {along}, each from the bundle's own belief, of their range", limits.value),
        "stds": ("standard deviations in those steps, relative", 10 * limits.jacobian),
        "innovations": ("innovations in those steps, of their standard deviation", limits.in_deviations),
        "variances": ("innovations' standard deviations in those steps, relative", 10 * limits.jacobian),
        "learning": ("weights of learning in those steps", limits.jacobian),
        "outputs": ("outputs in those steps, of their standard deviation", limits.in_deviations),
        "output_stds": ("outputs' standard deviations in those steps, relative", 10 * limits.jacobian),
    }
    checks = [
        Check("filter", name, float(np.max(errors[key])), limit) for key, (name, limit) in names.items() if errors[key]
    ]
    return [*checks, Check("filter", "share of the planned steps that go unchecked", 1 - taken / (count or 1), 0.5)]


def _in_phase(window: range, run: Run) -> range:
    """From the first step that opens a covariance step with a forecast, until the bundle starts again."""
    opens, _, has_forecast = covariance_steps_of(run)
    start = next((k for k in window if opens[k] and has_forecast[k]), window.stop)
    return range(start, next((k for k in range(start, window.stop) if not has_forecast[k]), window.stop))


def _lead(covariance_steps: int) -> int:
    return 2 * covariance_steps if covariance_steps > 1 else 0


def _window_errors(
    reference: ReferenceObserver, belief: Belief, run: Run, window: range, monitors: dict[int, Monitor], scales: Scales
) -> Iterator[dict[str, Floats]]:
    setup, learner, samples, stored = reference.setup, reference.setup.learner, run.samples, run.predictions
    steps = run.estimates.interface.covariance_steps
    belief = replace(belief, progress=replace(belief.progress, awaited={}))
    is_skipped, pose_flags, periods = run.is_unchecked, run.pose_flags, setup.periods
    lengths = _lengths_behind(reference)
    for k in window:
        belief = reference.filter.resumed(belief, stored.x[k - 1], stored.p[k - 1])
        belief = replace(belief, monitor=monitors[k], learning=run.learning(k - 1, belief.learning))
        if setup.adaptive:
            belief = replace(belief, scales=run.memory["core"]["noise_scale"][k - 1].astype(float))
        given = replace(reference.filter.given(samples, k, pose_flags[k]), judged=run.innovations[k])
        outcome, belief = reference.filter.step(run.with_lag(belief, k - 1, reference), given)
        learning = run.learning(k, belief.learning)
        if k < window.start + _lead(steps) or is_skipped[k] or learner.is_tie(belief.learning, learning):
            continue
        reported = run.estimates.values[k, : len(periods)].astype(float)
        misses = [_beyond_rounding(reported - outcome.x, reported, run), shortest(stored.x[k] - belief.x, periods)]
        spreads = [run.estimates.stds[k, : len(periods)] / _widened(reference, outcome)]
        if (k + 1 - window.start) % steps == 0:
            spreads.append(np.sqrt(np.diag(stored.p[k]) / np.diag(belief.p)))
        is_judged = np.isfinite(outcome.innovations[0])
        (ours, variances), (theirs, their_variances) = (
            outcome.innovations[:, is_judged],
            run.innovations[k][:, is_judged],
        )
        misjudged = _beyond_rounding(
            shortest(theirs - ours, reference.dynamics.periods[is_judged]), samples.sensors[k, is_judged], run
        )
        # A precise sensor's prediction is rounded too, and no gain passes more of that on than this.
        eps = float(np.finfo(real_type(run.estimates.interface)).eps)
        sizes = (np.abs(samples.sensors[k]) + lengths)[is_judged]
        carried = np.sqrt(np.diag(outcome.p)) * np.sum(eps * sizes / np.sqrt(variances))
        found = {
            "states": np.maximum(np.abs(misses) - carried, 0) / scales.states,
            "stds": np.abs(np.array(spreads) - 1),
            "innovations": misjudged / np.sqrt(variances),
            "variances": np.abs(np.sqrt(their_variances / variances) - 1),
        }
        if len(learner.states):
            found["learning"] = learner.difference(belief.learning, learning)
        if k == window[-1] and reference.design.outputs:
            found["outputs"], found["output_stds"] = _output_errors(reference, outcome, run, k, scales)
        yield found


def _lengths_behind(reference: ReferenceObserver) -> Floats:
    """A stroke that follows from a loop is a difference of the mechanism's lengths, and is rounded as those are."""
    system, solved = reference.design.system, reference.design.reduced.kinematics.solver.names
    sensors = [channel.sensor for channel in system.channels if channel.unit == "m"]
    strokes = [sensor for sensor in sensors if isinstance(sensor, Encoder) and sensor.joint in solved]
    return np.array([length_of(system) if channel.sensor in strokes else 0.0 for channel in system.channels])


def _output_errors(reference: ReferenceObserver, outcome: Outcome, run: Run, k: int, scales: Scales) -> Floats:
    """In a row for the values and a row for the deviations.

    A deviation counts as no more than the output's scale, and no less than the accuracy to which the kernels are held.
    """
    states = len(outcome.x)
    values, stds = (each[states:] for each in reference.estimates(outcome))
    own, own_stds, least = run.estimates.values[k, states:], run.estimates.stds[k, states:], 1e-3 * scales.outputs
    return np.array(
        [np.abs(own - values) / np.clip(stds, least, scales.outputs), np.abs(own_stds - stds) / np.maximum(stds, least)]
    )


def _widened(reference: ReferenceObserver, outcome: Outcome) -> Floats:
    return reference.setup.with_tolerances(outcome.x, np.sqrt(np.diag(outcome.p)), *outcome.centre[1:])


def _beyond_rounding(errors: Floats, values: Floats, run: Run) -> Floats:
    return np.maximum(np.abs(errors) - 4 * float(np.finfo(real_type(run.estimates.interface)).eps) * np.abs(values), 0)
