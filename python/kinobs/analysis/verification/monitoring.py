"""The bundle's status, validity and faults against the reference's monitor, in every step of a run."""

from dataclasses import dataclass, replace

import numpy as np

from kinobs.analysis.verification.checks import Check
from kinobs.analysis.verification.faults import event_steps
from kinobs.analysis.verification.recording import Run
from kinobs.host.observer import Observer
from kinobs.host.reference_filter import ReferenceObserver
from kinobs.reference.filters.health import Reading
from kinobs.reference.filters.monitor import Mask, Monitor, Rules
from kinobs.support.structs import real_type
from kinobs_codegen.interface import Status

ROUNDINGS = 32
"""By so many roundings the bundle's averages of its innovations may differ from the reference's."""
MOST_UNCHECKED = 0.5


@dataclass(frozen=True)
class Verdicts:
    """The reference's, with a row for each step."""

    status: np.ndarray
    valid: Mask
    faults: Mask
    monitors: dict[int, Monitor]
    """As it was before some of the steps."""


def monitor_checks(reference: ReferenceObserver, run: Run, wanted: set[int]) -> tuple[list[Check], dict[int, Monitor]]:
    """Also gives the monitor before each of the `wanted` steps.

    It judges the bundle's own innovations and deviations, so the two can differ only where a decision lies within a few
    roundings of its threshold. The bundle must then agree in every step with thresholds that are moved by that much.
    """
    rules, own, counted = reference.setup.rules, run.estimates, ~run.is_unchecked
    nudge, attempts = ROUNDINGS * float(np.finfo(real_type(own.interface)).eps), []
    for factor in (1, 1 - nudge, 1 + nudge):
        moved = replace(
            rules, gate=rules.gate * factor, degraded=rules.degraded * factor, max_stds=rules.max_stds * factor
        )
        found = _follow(reference, moved, run, wanted)
        status, valid, faults = found.status ^ own.status, found.valid ^ own.valid, found.faults ^ own.faults
        attempts.append((verdict_checks(status[counted], valid[counted], faults[counted]), found.monitors))
        if all(check.passed for check in attempts[-1][0]):
            break
    else:
        del attempts[1:]
    checks, monitors = attempts[-1]
    failures = run.has_failed[: event_steps(len(counted))[1]].sum()
    failed = Check("monitor", "steps before the first fault that are not finite", float(failures), 0)
    name = "share of those steps that go unchecked, as the bundle starts or recovers"
    return [*checks, failed, Check("monitor", name, float(1 - counted.mean()), MOST_UNCHECKED)], monitors


def verdict_checks(status: np.ndarray, valid: Mask, faults: Mask) -> list[Check]:
    """Each argument has the bits that differ."""
    flags = Status(int(np.bitwise_or.reduce(status))).name
    found = {
        f"another status{f' ({flags})' if flags else ''}": status != 0,
        "another _valid": valid.any(axis=1),
        "another _fault": faults.any(axis=1),
    }
    return [Check("monitor", f"steps of {len(each)} with {name}", float(each.sum()), 0) for name, each in found.items()]


def calibration_check(observer: Observer) -> Check:
    """Every parameter and setting in turn is made NaN."""
    missed, sensors = 0, np.zeros(len(observer.interface.sensors))
    for name, value in observer.parameters.items():
        observer.set({name: np.nan})
        observer.reset()
        step = observer.step(sensors, fresh=False)
        missed += not step.status & Status.BAD_CALIBRATION or bool(step.valid.any())
        observer.set({name: value})
    observer.reset()
    return Check("monitor", "impossible parameters that go without BAD_CALIBRATION", float(missed), 0)


def covariance_steps_of(run: Run) -> tuple[Mask, Mask, Mask]:
    """The steps that open a covariance step, those that close one, and those that have a forecast to judge samples by.

    A bundle that starts again opens a covariance step there and then, and has no forecast during it.
    """
    if run.estimates.interface.covariance_steps == 1:
        every = np.ones(len(run.memory), bool)
        return every, every, every
    after = run.memory["core"]["multirate"]
    has_forecast = after["has_forecast"] & np.append(False, after["has_forecast"][:-1])
    return after["step"] == 1, after["step"] == 0, has_forecast


def _follow(reference: ReferenceObserver, rules: Rules, run: Run, wanted: set[int]) -> Verdicts:
    design, learner, own, samples = reference.design, reference.setup.learner, run.estimates, run.samples
    found = Verdicts(np.zeros_like(own.status), np.zeros_like(own.valid), np.zeros_like(own.faults), {})
    steps, late = own.interface.covariance_steps, design.retrodiction.sensors
    order = list(dict.fromkeys([*late, *design.filter.linear_sensors, *design.filter.other_sensors]))
    is_given = samples.fresh.copy()  # one from before a jump of the state is dropped, which the windows check
    is_given[:, late] &= ~(np.isnan(run.innovations[:, 0]) & np.isfinite(samples.sensors))[:, late]
    variances, blank = run.variances, learner.start()
    monitor, unbounded = Monitor.start(rules, reference.setup.initial_variances), 0
    is_restored, is_withheld, pose_flags = run.is_unchecked, run.is_withheld, run.pose_flags
    opens, closes, has_forecast = covariance_steps_of(run)
    has_heading = run.has_heading.tolist()
    for k, (values, fresh) in enumerate(zip(samples.sensors.tolist(), is_given.tolist(), strict=True)):
        if k in wanted:
            found.monitors[k] = monitor.copy()
        monitor.begin(samples.inputs[k], variances[max(k - 1, 0)])
        if opens[k] or not k:
            place = (run.predictions.x[k - 1] if k else reference.setup.initial), monitor.input
            if steps > 1:
                opening = run.memory["core"]["multirate"][k]
                place = opening["x"], opening["input"][: len(monitor.input)]
            monitor.rules = reference.setup.rules_at(rules, *place)
            noise = monitor.noise.tolist()
        for slot, j in enumerate(late):
            noise[j] = float(run.memory["core"]["lag"]["variances"][k, slot])
        for j in order if has_forecast[k] else ():
            if fresh[j]:
                innovation, variance = run.innovations[k, :, j].tolist()
                monitor.admit(j, Reading(values[j], innovation, variance, noise[j]))
            else:
                monitor.miss(j)
        monitor.status |= pose_flags[k]
        inflations = monitor.inflations if steps == 1 else run.memory["core"]["multirate"]["is_inflating"][k]
        uninflated = variances[k] - inflations * reference.setup.inflations  # the bundle has stored them inflated
        if steps == 1:
            monitor.status |= reference.filter.unbounded(np.diag(uninflated))
            monitor.end(uninflated)
        else:  # a covariance step's flag shows in the next, and its inflation is added later
            unbounded *= bool(has_forecast[k])
            monitor.status |= unbounded
            monitor.end(variances[k])
            if closes[k]:
                unbounded = reference.filter.unbounded(np.diag(uninflated))
        learning, x = run.learning(k, blank), run.predictions.x[k]
        monitor.has_heading = has_heading[k]
        status = monitor.flag_unknown(monitor.status | Status.PARAMETER_LIMIT * learner.is_at_limit(learning, x))
        found.status[k] = status = status | Status.CONVERGING * bool(is_withheld[k])
        stds = own.stds[k].astype(float)
        found.valid[k] = monitor.validity(status, stds, learner.implausible(learning, x)) & np.isfinite(
            own.values[k] + stds
        )
        found.faults[k] = monitor.faults
        if is_restored[k]:
            run.restore(monitor, k)
    return found
