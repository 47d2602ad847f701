"""Faults to put into a sensor's samples, and what an observer makes of them."""

from dataclasses import replace

import numpy as np

KINDS = ("zero", "railed", "offset")
RAILS = {"m/s^2": 156.9, "rad/s": 400.0, "m/s": 90.0, "rad": 6.0, "m": 100.0}


def with_fault(observer, samples, name, kind, span):
    """`span` is a slice of the steps. An offset is twenty times the sensor's noise."""
    index = [sensor.name for sensor in observer.interface.sensors].index(name)
    sensors, unit = samples.sensors.copy(), observer.interface.sensors[index].unit
    offset = sensors[span, index] + 20 * observer.parameters[f"{name}_noise"]
    sensors[span, index] = {"zero": 0.0, "railed": RAILS[unit], "offset": offset, "frozen": sensors[span.start, index]}[
        kind
    ]
    return replace(samples, sensors=sensors)


def afresh(observer, samples):
    observer.reset()
    return observer.replay(samples)


def misleading(estimates, truth):
    """The steps in which one of these estimates is valid and more than five standard deviations off."""
    found = np.zeros(len(estimates.time), bool)
    for index, signal in enumerate(estimates.interface.estimates):
        if signal.name in truth:
            error = estimates.values[:, index] - truth[signal.name][: len(found)]
            error = np.angle(np.exp(1j * error)) if signal.unit == "rad" else error
            found |= estimates.valid[:, index] & (np.abs(error) > 5 * estimates.stds[:, index])
    return found


def fault_trials(observer, samples, truth, scored, onsets, seed):
    """Each sensor with each kind of fault, from 10 ms to 5 s long, at onsets drawn from (first, last, count).

    Gives, for each trial, its share of misleading steps up to 3 s after the fault, and the error of `scored` in the
    last of those seconds over the healthy run's, there or on the whole if that is larger.
    """
    random, second = np.random.default_rng(seed), round(1 / observer.interface.step)
    healthy = np.square(afresh(observer, samples)[scored] - truth[scored])
    for sensor in observer.interface.sensors:
        for kind in KINDS:
            for trial in range(onsets[2]):
                start = round(random.uniform(*onsets[:2]) * second)
                end = start + max(round([5, 0.01, 1, 0.05, 0.3][trial % 5] * second), 1)
                later = slice(end + 2 * second, end + 3 * second)
                found = afresh(
                    observer, with_fault(observer, samples, sensor.name, kind, slice(start, end))[: later.stop]
                )
                error = np.square(found[scored][later] - truth[scored][later]).mean()
                ratio = np.sqrt(error / max(healthy[later].mean(), healthy[3 * second :].mean()))
                yield {
                    "sensor": sensor.name,
                    "kind": kind,
                    "misleading": misleading(found, truth)[start:].mean(),
                    "ratio": ratio,
                }
